//! Runs a command outside on the agent's behalf.

use std::net::TcpStream;
use std::process::Command;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::model::Result;
use crate::sys::process;
use crate::sys::sandbox::socket::Answer;

pub fn run(
    command: &mut Command,
    input: &str,
    deadline: Duration,
    is_cancelled: &dyn Fn() -> bool,
) -> Result<Answer> {
    let output = process::run_cancellable(command, input.as_bytes(), deadline, is_cancelled)?;
    let code = output.status.code().and_then(|code| code.try_into().ok()).unwrap_or(1);
    Ok(Answer { code, stdout: output.stdout, stderr: output.stderr })
}

pub fn has_hung_up(connection: &TcpStream) -> bool {
    let mut wait = [PollFd::new(connection, PollFlags::RDHUP)];
    poll(&mut wait, Some(&Timespec::default())).is_ok_and(|ready| ready > 0)
}
