//! The first program inside a sandbox.

use std::ffi::OsString;
use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::net::{Ipv4Addr, Ipv6Addr, TcpListener};
use std::os::fd::{AsFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};

use super::plan::{ENTRY_FILE, Entry, is_inside};
use super::{furnishing, signals, socket};
use crate::config;
use crate::model::{Context, Error, Result};
use crate::store::file;

/// Opens the sockets, hands them to the host, and becomes the command. Returns only an error.
pub fn enter(channel: RawFd, command: &[OsString]) -> Result<()> {
    let (Some((program, arguments)), Some(home), true) =
        (command.split_first(), config::home(), is_inside())
    else {
        return Err(Error::invalid("this is not for people; use `the-loop sandbox run`"));
    };
    // SAFETY: the host passed this descriptor for this one use.
    let channel = unsafe { OwnedFd::from_raw_fd(channel) };
    let entry: Entry = file::read_json(Path::new(ENTRY_FILE))?.unwrap_or_default();
    for port in [socket::ADDRESS.port()].into_iter().chain(entry.ports.iter().copied()) {
        hand_out(&channel, port).context(|| format!("listen on port {port} in the sandbox"))?;
    }
    drop(channel);
    furnishing::furnish(&home, &entry);
    signals::obey_signals();
    Err(Command::new(program).args(arguments).exec())
        .context(|| format!("start {} in the sandbox", program.display()))
}

/// A socket stays in the network namespace that it was made in, whoever accepts on it.
fn hand_out(channel: &OwnedFd, port: u16) -> io::Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
    // Some clients take `localhost` for ::1 alone. The kernel may have no IPv6.
    let second = TcpListener::bind((Ipv6Addr::LOCALHOST, port)).ok();
    let passed: Vec<_> = [&listener].into_iter().chain(&second).map(AsFd::as_fd).collect();
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&passed));
    sendmsg(channel, &[IoSlice::new(b".")], &mut control, SendFlags::empty())?;
    Ok(())
}
