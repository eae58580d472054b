//! Messages to a standing session, and the thread that they come from.

use schemars::JsonSchema;
use serde::Serialize;

use super::record::{Record, lock, unknown};
use super::view::{agent, one};
use crate::core::access::{self, Right};
use crate::core::engine::Engine;
use crate::model::{Activity, Caller, Error, Kind, Origin, Result, Time};

#[derive(Debug, Serialize, JsonSchema)]
pub struct Said {
    pub name: String,
    /// It is in the inbox, from where it reaches the agent exactly once.
    pub delivered: bool,
}

pub fn say(engine: &Engine, caller: &Caller, name: &str, text: &str) -> Result<Said> {
    access::require(&engine.config(), caller, Right::Work)?;
    if text.trim().is_empty() {
        return Err(Error::invalid("the text is empty; say something"));
    }
    let session = one(engine, name)?;
    if agent(engine, name)?.is_none() {
        return Err(Error::refused(format!(
            "the standing session {name} is not running; run `the-loop standing start {name}`"
        )));
    }
    amend(engine, name, |record| record.last_message_at = Time::now().to_string())?;
    let message = Kind::Message { text: text.to_owned(), answers_gate: false };
    engine.accept(
        &[Activity::local(session.target, Origin::Operator, message).by(caller.person())],
        &[],
    )?;
    Ok(Said { name: session.name, delivered: true })
}

/// Notes the thread in which people talk to the session.
pub fn bind_thread(engine: &Engine, name: &str, channel: &str, thread: &str) -> Result<()> {
    amend(engine, name, |record| {
        (record.channel, record.thread) = (channel.to_owned(), thread.to_owned());
    })
}

fn amend(engine: &Engine, name: &str, change: impl FnOnce(&mut Record)) -> Result<()> {
    let _lock = lock(engine.layout(), name)?;
    let mut record = Record::read(engine.layout(), name)?.ok_or_else(|| unknown(name))?;
    change(&mut record);
    record.write(engine.layout())
}
