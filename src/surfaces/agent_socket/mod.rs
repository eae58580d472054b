//! All that a confined agent can ask of the world. One process answers one connection.
//!
//! The host of the sandbox says who calls. Nothing that comes over the connection is trusted.

mod child;
pub mod git;
mod hooks;
pub mod proxy;
mod verbs;

use std::io::Read;
use std::net::TcpStream;
use std::time::Duration;

use rustix::net::{RecvFlags, recv};

use crate::core::engine::Engine;
use crate::model::{Context, Error, Result};
use crate::sys::sandbox::Peer;
use crate::sys::sandbox::socket::{self, Answer, GREETING, Request};

/// For each silence before the request is whole.
const PATIENCE: Duration = Duration::from_secs(30);

pub fn serve<'a>(
    mut connection: TcpStream,
    peer: &Peer,
    run_verb: verbs::RunVerb,
    engine: impl FnOnce() -> Result<&'a Engine>,
) -> Result<()> {
    let mut opening = [0; GREETING.len()];
    let mut look = || -> std::io::Result<bool> {
        connection.set_read_timeout(Some(PATIENCE))?;
        connection.set_nodelay(true)?;
        recv(&connection, &mut opening, RecvFlags::PEEK | RecvFlags::WAITALL)?;
        if opening != GREETING.as_bytes() {
            return Ok(false);
        }
        connection.read_exact(&mut opening).map(|()| true)
    };
    if !look().context(|| "read from the agent's socket")? {
        return proxy::serve(&connection, &peer.owner);
    }
    let answer = match socket::read(&connection) {
        Ok(Request::Hook { payload }) => hooks::run(&connection, peer, &payload),
        Ok(Request::Verb(call)) => return verbs::serve(&connection, peer, &call, run_verb),
        Ok(Request::Git { repository }) => {
            return git::serve(&connection, engine(), &peer.owner, &repository);
        }
        Err(error) => Err(error),
    };
    socket::write(&connection, &answer.unwrap_or_else(|error| refusal(&error)))
}

fn refusal(error: &Error) -> Answer {
    Answer { code: 1, stdout: String::new(), stderr: format!("the-loop: {error}\n") }
}
