//! The process that stays outside a sandbox for as long as that lives, and answers its socket.

use std::ffi::OsString;
use std::io::{self, IoSliceMut};
use std::mem::MaybeUninit;
use std::net::TcpListener;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, ExitCode, ExitStatus, Stdio};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg};
use rustix::process::{Pid, PidfdFlags, Signal, getpid, kill_process, pidfd_open};

use super::plan::{self, Peer, Plan};
use super::{bubblewrap, probe, signals, socket};
use crate::model::{Context, Error, Result};
use crate::sys::process;

/// Further connections wait in the socket's backlog.
const MOST_CONNECTIONS: usize = 128;
/// How soon a server that has ended is reaped, and its place is free.
const REAPING: Duration = Duration::from_millis(100);

/// Runs the command in the sandbox that this process's plan describes, and ends as it did.
pub fn host(command: &[OsString]) -> Result<ExitCode> {
    let plan: Plan = plan::from_variable(Plan::VARIABLE)?;
    let (ours, theirs) = UnixStream::pair().context(|| "set up the sandbox")?;
    signals::ignore_signals();
    let mut inside = bubblewrap::spawn(&plan, theirs.into(), command)?;
    let listeners = receive(&ours, 1 + plan.entry.ports.len()).context(|| "set up the sandbox")?;
    if listeners.is_empty() {
        inside.wait().context(|| "wait for bubblewrap")?;
        // Otherwise the fault is in this plan, and bubblewrap has just named it.
        let why = probe::after_failure(&plan).map(|obstacle| format!(": {obstacle}"));
        return Err(Error::failed(format!(
            "the sandbox could not start{}",
            why.unwrap_or_default()
        )));
    }
    let server = Server { plan: &plan, peer: plan::encode(&plan.peer)?, cli: process::the_loop()? };
    server.serve(&listeners, &mut inside).map(end_alike).context(|| "serve the agent's socket")
}

/// None if the sandbox ended first.
fn receive(channel: &UnixStream, ports: usize) -> io::Result<Vec<TcpListener>> {
    let mut listeners = Vec::new();
    for _ in 0..ports {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
        let (mut control, mut byte) = (RecvAncillaryBuffer::new(&mut space), [0]);
        recvmsg(channel, &mut [IoSliceMut::new(&mut byte)], &mut control, RecvFlags::CMSG_CLOEXEC)?;
        let Some(RecvAncillaryMessage::ScmRights(passed)) = control.drain().next() else {
            return Ok(Vec::new());
        };
        listeners.extend(passed.map(TcpListener::from));
    }
    listeners.iter().try_for_each(|listener| listener.set_nonblocking(true))?;
    Ok(listeners)
}

struct Server<'a> {
    plan: &'a Plan,
    peer: String,
    cli: std::path::PathBuf,
}

impl Server<'_> {
    fn serve(&self, listeners: &[TcpListener], inside: &mut Child) -> io::Result<ExitStatus> {
        let exit = pidfd_open(Pid::from_child(inside), PidfdFlags::empty())?;
        let mut running: Vec<Child> = Vec::new();
        loop {
            let open = if running.len() < MOST_CONNECTIONS { listeners } else { &[] };
            let mut waits = vec![PollFd::new(&exit, PollFlags::IN)];
            waits.extend(open.iter().map(|listener| PollFd::new(listener, PollFlags::IN)));
            let patience = if open.is_empty() { REAPING } else { 100 * REAPING };
            let patience = Timespec::try_from(patience).ok().filter(|_| !running.is_empty());
            match poll(&mut waits, patience.as_ref()) {
                Ok(_) | Err(Errno::INTR) => {}
                Err(error) => return Err(error.into()),
            }
            if let Some(status) = inside.try_wait()? {
                return Ok(status);
            }
            running.retain_mut(|server| matches!(server.try_wait(), Ok(None)));
            for listener in open {
                match self.admit(listener) {
                    Ok(server) => running.push(server),
                    Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                    // The caller finds its connection closed. The agent must outlive that.
                    Err(error) => {
                        tracing::warn!("cannot answer the agent's socket: {error}");
                        std::thread::sleep(REAPING);
                    }
                }
            }
        }
    }

    fn admit(&self, listener: &TcpListener) -> io::Result<Child> {
        let (connection, _) = listener.accept()?;
        let mut server = process::command(&self.cli);
        server.args(["sandbox", "serve"]).env_remove(Plan::VARIABLE);
        let port = Some(listener.local_addr()?.port()).filter(|it| *it != socket::ADDRESS.port());
        server.args(port.map(|port| format!("--port={port}")));
        server.envs(&self.plan.outer_variables).env(Peer::VARIABLE, &self.peer);
        server.stdin(OwnedFd::from(connection)).stdout(Stdio::null()).stderr(Stdio::null());
        // A group of its own, so that a Ctrl-C for the agent cuts no push short.
        server.process_group(0).spawn()
    }
}

/// bubblewrap reports a death by signal as a shell does. tmux tells the two apart, and so do we.
fn end_alike(status: ExitStatus) -> ExitCode {
    let code = status.code().unwrap_or(128 + status.signal().unwrap_or_default());
    signals::obey_signals();
    if let Some(signal) =
        [Signal::KILL, Signal::TERM].into_iter().find(|it| 128 + it.as_raw() == code)
    {
        // If this fails, the code says as much.
        kill_process(getpid(), signal).ok();
    }
    ExitCode::from(code as u8)
}
