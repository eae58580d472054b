//! What a delivery asks before it sends anything.

use crate::config::Config;
use crate::core::graph::Inputs;
use crate::core::item::Item;
use crate::model::{ItemRef, Result, Wait};
use crate::store::records::{Session, SessionStatus};

/// Why nothing may be sent to this session's agent now.
pub fn hold(
    item: &Item,
    of: &ItemRef,
    config: &Config,
    inputs: &dyn Inputs,
) -> Result<Option<Wait>> {
    let session = item.sessions.session(of);
    if session.is_some_and(|session| session.status == SessionStatus::Paused) {
        return Ok(Some(Wait::Resume));
    }
    if of == item.id() && item.queue.is_blocked() {
        return Ok(Some(Wait::Blockers));
    }
    if item.allowance.overrun.is_some() {
        return Ok(Some(Wait::Budget));
    }
    if item.allowance.interrupted.contains_key(of) {
        return Ok(Some(Wait::Ending));
    }
    let at = item.position(config, inputs).filter(|_| !session.is_some_and(Session::was_launched));
    let is_at_gate = at.map(|at| at.holds_spawn());
    Ok(is_at_gate.transpose()?.unwrap_or(false).then_some(Wait::FirstGate))
}
