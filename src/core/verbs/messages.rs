//! The operator's words for an agent. Once the inbox has them they are accepted, whatever holds
//! them up: an error would have the caller send them again.

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use super::control::{is_with_its_agent, lost, submit};
use super::inbox::{self, Chosen};
use crate::core::access::{self, Right};
use crate::core::engine::Engine;
use crate::core::{standing, views};
use crate::model::{
    Activity, Caller, Error, ItemRef, Kind, Origin, Outcome, Result, Row, RowState, Target, digest,
};
use crate::store::records::SessionStatus;

/// How far back a repeat looks for its first row.
const RECENT_ROWS: u32 = 500;

pub struct Message<'a> {
    pub text: &'a str,
    /// Calls with the same key and words deliver once.
    pub key: Option<&'a str>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Replied {
    pub work_item: ItemRef,
    /// False while it waits in the inbox, from where it will still be delivered.
    pub delivered: bool,
    /// What it waits for.
    pub detail: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Said {
    pub name: String,
    /// False while it waits in the inbox, from where it will still be delivered.
    pub delivered: bool,
    /// What it waits for.
    pub detail: String,
}

/// Says something to an item's agent. It answers no gate, because an agent can call this too.
/// With `is_copied` the ticket gets the words once the agent has them.
pub fn reply(
    engine: &Engine,
    caller: &Caller,
    item: &ItemRef,
    message: &Message,
    is_copied: bool,
) -> Result<Replied> {
    access::require(&engine.config(), caller, Right::Work)?;
    require_words(message.text)?;
    let holder = views::holder_of(&engine.items(), item)?;
    match holder.sessions.own().map(|own| own.status) {
        Some(SessionStatus::Active) => {}
        Some(SessionStatus::Paused) => {
            return Err(Error::refused(format!("{item} is paused; resume it first")));
        }
        _ => {
            let why = format!("the session of {item} is closed; start it first");
            return Err(Error::not_found(why));
        }
    }
    let activity = message.activity(caller, item.into(), is_copied);
    let wait = send(engine, caller, &holder.id().into(), activity)?;
    let (delivered, detail) = (wait.is_none(), wait.unwrap_or_default());
    Ok(Replied { work_item: item.clone(), delivered, detail })
}

/// Says something to a standing session.
pub fn say(engine: &Engine, caller: &Caller, name: &str, message: &Message) -> Result<Said> {
    access::require(&engine.config(), caller, Right::Work)?;
    require_words(message.text)?;
    let lane = standing::expect_message(engine, name)?;
    let wait = send(engine, caller, &lane, message.activity(caller, lane.clone(), false))?;
    Ok(Said { name: name.to_owned(), delivered: wait.is_none(), detail: wait.unwrap_or_default() })
}

impl Message<'_> {
    fn activity(&self, caller: &Caller, to: Target, is_copied: bool) -> Activity {
        let kind = Kind::Message { text: self.text.to_owned(), answers_gate: false, is_copied };
        let named =
            |key| format!("local:{}", digest(&format!("{}\n{key}\n{}", to.key(), self.text)));
        let activity = match self.key.map(named) {
            Some(key) => Activity::keyed(key, to, Origin::Operator, kind),
            None => Activity::local(to, Origin::Operator, kind),
        };
        activity.by(caller.person())
    }
}

/// Returns what the words wait for, unless the agent has them.
fn send(
    engine: &Engine,
    caller: &Caller,
    lane: &Target,
    activity: Activity,
) -> Result<Option<String>> {
    let first = || repeated(engine, lane, &activity);
    match first()? {
        Some(row) if row.state == RowState::Parked => {
            inbox::retry(engine, caller, &Chosen::Lane(lane.clone()))?;
            Ok(Some(format!("it is tried again, after: {}", row.outcome)))
        }
        Some(row) => wait_of(engine, &row),
        None => match submit(engine, activity.clone())? {
            Some(row) => wait_of(engine, &row),
            None if !engine.db().has_seen(&activity.key)? => Err(lost()),
            // Its first call has just overtaken this one, or is so old that its row is gone.
            None => first()?.map_or(Ok(None), |row| wait_of(engine, &row)),
        },
    }
}

pub(super) fn require_words(words: &str) -> Result<()> {
    match words.trim() {
        "" => Err(Error::invalid("the text is empty; say something")),
        _ => Ok(()),
    }
}

/// The row that this would repeat.
pub(super) fn repeated(engine: &Engine, lane: &Target, again: &Activity) -> Result<Option<Row>> {
    let mut rows = engine.db().rows(Some(lane), true, RECENT_ROWS)?.into_iter();
    Ok(rows.rfind(|row| is_repeated_by(row, again)))
}

/// The same words from the same person are one message for as long as they wait.
fn is_repeated_by(row: &Row, again: &Activity) -> bool {
    let first = &row.activity;
    let is_same = (first.origin, &first.actor, &first.target, first.body())
        == (again.origin, &again.actor, &again.target, again.body());
    first.key == again.key || is_same && row.state.is_undelivered()
}

fn wait_of(engine: &Engine, row: &Row) -> Result<Option<String>> {
    match views::inbox::outcome(engine, row)? {
        fate @ (Outcome::Refused(_) | Outcome::Dropped(_)) => {
            Err(Error::refused(format!("the message to {} was {fate}", row.lane)))
        }
        Outcome::Queued(wait) if row.state == RowState::Parked => {
            Ok(Some(format!("{wait}; it is parked until `the-loop inbox retry {}`", row.id)))
        }
        Outcome::Queued(wait) if !is_with_its_agent(row) => Ok(Some(wait.to_string())),
        _ => Ok(None),
    }
}

impl fmt::Display for Replied {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.delivered {
            true => write!(f, "delivered to {}", self.work_item),
            false => write!(f, "accepted for {}: {}", self.work_item, self.detail),
        }
    }
}

impl fmt::Display for Said {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.delivered {
            true => write!(f, "sent to {}", self.name),
            false => write!(f, "accepted for {}: {}", self.name, self.detail),
        }
    }
}
