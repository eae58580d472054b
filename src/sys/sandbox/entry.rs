//! The first program inside a sandbox.

use std::ffi::OsString;
use std::fs;
use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::net::{Ipv4Addr, Ipv6Addr, TcpListener};
use std::os::fd::{AsFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};

use super::plan::{ENTRY_FILE, Entry, HomeEntry, is_inside};
use super::{signals, socket};
use crate::config;
use crate::model::{Context, Error, Result};
use crate::store::file::{self, absent_is_none, io_error};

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
    for port in [socket::ADDRESS.port()].into_iter().chain(entry.ports) {
        hand_out(&channel, port).context(|| format!("listen on port {port} in the sandbox"))?;
    }
    drop(channel);
    for (name, wanted) in &entry.home {
        let path = home.join(name);
        // The agent may have put anything there. That must not keep git or a restart from running.
        if let Err(error) = furnish(&path, wanted) {
            tracing::warn!("{}", io_error("write", &path, &error));
        }
    }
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

fn furnish(path: &Path, wanted: &HomeEntry) -> io::Result<()> {
    let make_room = || path.parent().map_or(Ok(()), fs::create_dir_all);
    match wanted {
        HomeEntry::Seed(_) if path.symlink_metadata().is_ok() => Ok(()),
        HomeEntry::Seed(text) => make_room().and_then(|()| fs::write(path, text)),
        // Also true below a folder that is linked as a whole.
        HomeEntry::Link(target) if leads_to(path, target) => Ok(()),
        HomeEntry::Link(target) => {
            make_room()?;
            match path.is_dir() && !path.is_symlink() {
                true => fs::remove_dir_all(path)?,
                false => drop(absent_is_none(fs::remove_file(path))?),
            }
            std::os::unix::fs::symlink(target, path)
        }
    }
}

fn leads_to(path: &Path, target: &Path) -> bool {
    path.read_link().is_ok_and(|to| to == target)
        || config::resolved(path) == config::resolved(target)
}
