//! A confined CLI's hooks run outside, as an unconfined one's do.

use std::net::TcpStream;
use std::time::Duration;

use super::child;
use crate::model::{Error, Result};
use crate::sys::process;
use crate::sys::sandbox::Peer;
use crate::sys::sandbox::socket::Answer;

/// The CLI has its own limit for each hook, and one waits for a person.
const DEADLINE: Duration = Duration::from_secs(2 * 86400);

pub fn run(connection: &TcpStream, peer: &Peer, payload: &str) -> Result<Answer> {
    let folder = peer.hook_folder.as_ref();
    let folder = folder.ok_or_else(|| Error::refused("only an agent's own CLI has hooks"))?;
    let mut hook = process::command(process::the_loop()?);
    hook.args(["hook", "event"]).arg(folder);
    child::run(&mut hook, payload, DEADLINE, &|| child::has_hung_up(connection))
}
