//! The operator's commands and replies. They pass through the inbox like anyone's, and the
//! caller waits to hear what became of them.

use std::fmt;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use super::{decide, lane, step};
use crate::core::engine::Engine;
use crate::core::sessions;
use crate::model::keyword::Command;
use crate::model::{Activity, Error, ItemRef, Kind, Origin, Result, System, text};
use crate::store::db::{Row, RowState};
use crate::store::records::SessionStatus;

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Controlled {
    pub verb: String,
    pub work_item: ItemRef,
    /// `started`, `queued`, `paused`, `resumed`, `stopped`, `cleaned`, `granted` or `revoked`.
    pub effect: String,
    /// The same in a sentence.
    pub output: String,
}

/// Runs a control word. With `comment`, the ticket gets a record of it.
pub fn control(
    engine: &Engine,
    item: &ItemRef,
    command: Command,
    actor: &str,
    comment: bool,
) -> Result<Controlled> {
    let verb = command.word.clone();
    let said = format!("{} {}", decide::phrase(&engine.config(), &verb), command.rest);
    let row = submit(
        engine,
        Activity::local(item, Origin::Operator, Kind::Command(command))
            .by(System::Local.person(actor)),
    )?;
    let (effect, output) = match (row.state, row.note.split_once(": ")) {
        (RowState::Done, Some(("refused" | "dropped", why))) => {
            return Err(Error::refused(format!("cannot {verb} {item}: {why}")));
        }
        (RowState::Done, Some((effect, kept))) => (effect, format!("{effect} {item}; {kept}")),
        (RowState::Done, None) if row.session.is_none() => {
            (row.note.as_str(), format!("{} {item}", row.note))
        }
        (RowState::New | RowState::Queued | RowState::Waiting | RowState::Held, _) => {
            ("queued", format!("accepted {verb} for {item}: {}", waits_for(&row)))
        }
        _ => ("started", format!("started {item}")),
    };
    if comment {
        let record = format!(
            "`{}`, run by {} on the operator's machine.",
            said.trim(),
            text::code_span(actor, 60)
        );
        step::comment(engine, &row.activity.key, item, record)?;
    }
    Ok(Controlled { verb, work_item: item.clone(), effect: effect.to_owned(), output })
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Replied {
    pub work_item: ItemRef,
    /// False while it waits in the inbox, from where it will still be delivered.
    pub delivered: bool,
    pub detail: String,
}

/// Says something to an item's agent. It answers no gate, because an agent can call this too.
pub fn reply(
    engine: &Engine,
    item: &ItemRef,
    words: &str,
    actor: &str,
    comment: bool,
) -> Result<Replied> {
    if words.trim().is_empty() {
        return Err(Error::invalid("the reply is empty"));
    }
    match sessions::record_of(engine, item)?.own().map(|own| own.status) {
        Some(SessionStatus::Active) => {}
        Some(SessionStatus::Paused) => {
            return Err(Error::refused(format!("{item} is paused; resume it first")));
        }
        _ => {
            return Err(Error::not_found(format!(
                "the session of {item} is closed; start it first"
            )));
        }
    }
    let kind = Kind::Message { text: words.to_owned(), answers_gate: false };
    let row = submit(
        engine,
        Activity::local(item, Origin::Operator, kind).by(System::Local.person(actor)),
    )?;
    if comment {
        let record = format!(
            "{} told the agent:\n\n{}",
            text::code_span(actor, 60),
            text::quote(&text::shorten(words, 30_000))
        );
        step::comment(engine, &row.activity.key, item, record)?;
    }
    let delivered = !row.state.is_undelivered();
    let detail = if delivered { String::new() } else { waits_for(&row).to_owned() };
    Ok(Replied { work_item: item.clone(), delivered, detail })
}

/// Accepts an activity, drains its lane, and returns its row as it then is.
fn submit(engine: &Engine, activity: Activity) -> Result<Row> {
    let lost =
        || Error::failed("the inbox did not keep the command; check the clock and try again");
    let mut id = engine.accept(std::slice::from_ref(&activity), &[])?[0].ok_or_else(lost)?;
    let mut drained = activity.target.clone();
    loop {
        lane::drain(engine, &drained, Duration::from_secs(60))?;
        let row = engine.db().row(id)?.ok_or_else(lost)?;
        // A command on a linked pull request is obeyed in its work item's lane.
        let is_copy = |other: &Row| other.id > id && other.activity.key == activity.key;
        let routed = row
            .note
            .starts_with("routed")
            .then(|| engine.db().rows(None, true, 200))
            .transpose()?;
        match routed.into_iter().flatten().find(is_copy) {
            Some(copy) => (id, drained) = (copy.id, copy.lane),
            None if row.attempts > 0 && row.state.is_undelivered() => {
                return Err(Error::failed(format!(
                    "{}; it stays in the inbox as row {id}, and a running daemon tries again",
                    row.note
                )));
            }
            None => return Ok(row),
        }
    }
}

fn waits_for(row: &Row) -> &str {
    if row.note.is_empty() { "it waits its turn" } else { &row.note }
}

impl fmt::Display for Controlled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.output)
    }
}

impl fmt::Display for Replied {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.delivered {
            true => write!(f, "delivered to {}", self.work_item),
            false => write!(f, "queued for {}: {}", self.work_item, self.detail),
        }
    }
}
