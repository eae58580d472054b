//! An agent's verbs run in the process that serves its connection, to their end even if it hangs up.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::net::{Shutdown, TcpStream};
use std::os::fd::AsRawFd;
use std::process::ExitCode;

use rustix::fs::{MemfdFlags, memfd_create};

use crate::core::engine::Engine;
use crate::core::workers;
use crate::model::{Context, Event, Result};
use crate::sys::sandbox::Peer;
use crate::sys::sandbox::socket::{self, Answer, Call};

/// Of each stream, so that an answer fits a line of the socket.
const LONGEST_OUTPUT: u64 = 8 << 20;

/// Runs a command line and prints its answer. Also returns the engine, if it opened one.
pub type RunVerb<'a> = &'a dyn Fn(&Peer, &Call) -> (ExitCode, Option<Engine>);

pub fn serve(connection: &TcpStream, peer: &Peer, call: &Call, run: RunVerb) -> Result<()> {
    let [stdout, stderr] = capture().context(|| "capture a verb's output")?;
    let (ending, engine) = run(peer, call);
    let code = (0..=2).find(|code| ExitCode::from(*code) == ending).unwrap_or(1);
    let printed = || io::Result::Ok(Answer { code, stdout: read(stdout)?, stderr: read(stderr)? });
    let answer = printed().context(|| "read a verb's output");
    let answered = answer.and_then(|answer| socket::write(connection, &answer));
    // This fails only if the agent has hung up.
    connection.shutdown(Shutdown::Both).ok();
    // There may be no daemon to do what the verb has caused, and the agent needn't wait for it.
    if let Some(engine) = engine {
        let finished = workers::finish_for(&engine, &peer.owner);
        engine.report(finished, || Event::error("dispatch.stalled").item(&peer.owner));
    }
    answered
}

fn capture() -> io::Result<[File; 2]> {
    let in_place_of = |standard| {
        let stream = File::from(memfd_create("output", MemfdFlags::CLOEXEC)?);
        // SAFETY: both descriptors are open, and stay so.
        let is_done = unsafe { libc::dup2(stream.as_raw_fd(), standard) } >= 0;
        if is_done { Ok(stream) } else { Err(io::Error::last_os_error()) }
    };
    Ok([in_place_of(libc::STDOUT_FILENO)?, in_place_of(libc::STDERR_FILENO)?])
}

fn read(mut stream: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    stream.rewind()?;
    if stream.take(LONGEST_OUTPUT).read_to_end(&mut bytes)? as u64 == LONGEST_OUTPUT {
        bytes.extend(b"\n[the rest is cut off]\n");
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
