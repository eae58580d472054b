//! Messages to a standing session, its answers, and the thread that holds both.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::record::{Record, lock, unknown};
use super::view::{agent, one};
use crate::core::access::{self, Right};
use crate::core::engine::Engine;
use crate::model::{Agent, Caller, Error, Notice, Outgoing, Result, Target, Time, text};

const LONGEST_REPLY: usize = 65_000;

/// Notes that a message comes, and returns its lane. A session that is stopped takes none.
pub fn expect_message(engine: &Engine, name: &str) -> Result<Target> {
    let session = one(engine, name)?;
    if agent(engine, name)?.is_none() {
        return Err(Error::refused(format!(
            "the standing session {name} is not running; run `the-loop standing start {name}`"
        )));
    }
    amend(engine, name, |record| record.last_message_at = Time::now().to_string())?;
    Ok(session.target)
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Replied {
    pub name: String,
    /// It is in the outbox, from where it reaches the thread exactly once.
    pub queued: bool,
}

/// Posts the session's answer in its thread.
pub fn reply(engine: &Engine, caller: &Caller, name: &str, words: &str) -> Result<Replied> {
    access::require(&engine.config(), caller, Right::Verb)?;
    match caller {
        Caller::Agent(Some(_)) | Caller::Confined(Target::Item(_)) => {
            return Err(Error::refused("a work item's agent speaks with `the-loop comment`"));
        }
        Caller::Confined(Target::Standing(own)) if own != name => {
            return Err(Error::refused(format!("this session is {own}, and replies for no other")));
        }
        _ => {}
    }
    if text::clean(words).trim().is_empty() {
        return Err(Error::invalid("the text is empty; say something"));
    }
    if words.chars().count() > LONGEST_REPLY {
        return Err(Error::invalid(format!(
            "the text is over {LONGEST_REPLY} characters; shorten it"
        )));
    }
    let target = one(engine, name)?.target;
    engine.admit_words(caller, &target, &[words])?;
    let mut notice = Notice::new("standing.reply", target, words);
    let record = Record::read(engine.layout(), name)?
        .filter(|record| record.has_thread && engine.channel().wants(&notice.event_type));
    let record = record.ok_or_else(|| {
        Error::refused(format!("the standing session {name} has no thread; answer in its terminal"))
    })?;
    notice.detail.insert("channel".into(), record.channel.into());
    engine.post(Outgoing::Notice(notice))?;
    Ok(Replied { name: name.to_owned(), queued: true })
}

pub fn has_thread(engine: &Engine, name: &str) -> Result<bool> {
    Ok(Record::read(engine.layout(), name)?.is_some_and(|record| record.has_thread))
}

/// The running agent of this name and the channel of its thread, if its session has one.
pub fn agent_with_thread(engine: &Engine, agent_name: &str) -> Result<Option<(Agent, String)>> {
    let Some(name) = agent_name.strip_prefix(Agent::STANDING) else {
        return Ok(None);
    };
    // A start writes the record after the launch.
    let _lock = lock(engine.layout(), name)?;
    let is_heard = engine.channel().wants(Notice::STANDING_PERMISSION);
    let record = Record::read(engine.layout(), name)?.filter(|it| it.has_thread && is_heard);
    Ok(agent(engine, name)?.zip(record.map(|record| record.channel)))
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
