//! Commands from the CLI and the API. They pass through the inbox like anyone's, and
//! the caller waits to hear what became of them.

use std::fmt;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::owner;
use crate::core::access::{self, Right};
use crate::core::engine::{Engine, inbox, tasks};
use crate::core::{decide, queue, views, workers};
use crate::model::keyword::Command;
use crate::model::{
    Activity, Caller, Done, Error, ItemRef, Kept, Kind, Origin, Outcome, Outgoing, Result, Row,
    RowState, Target, Wait, text,
};
use crate::store::Job;
use crate::store::db::Commit;

/// How long a caller waits for another process that is at work on the item.
const PATIENCE: Duration = Duration::from_secs(60);
/// Among how many of a lane's rows one that was just accepted is looked for.
const NEWEST_ROWS: u32 = 200;

/// How an operation that was not refused has gone.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Completion {
    Done,
    /// Accepted, and it goes on by itself.
    Queued,
    /// Done, but a checkout was kept so that no work is lost.
    Kept,
}

impl Completion {
    pub(super) fn of(outcome: &Outcome) -> Self {
        match outcome {
            Outcome::Queued(_) => Self::Queued,
            Outcome::Kept(..) => Self::Kept,
            _ => Self::Done,
        }
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Controlled {
    pub verb: String,
    pub work_item: ItemRef,
    /// `started`, `queued`, `paused`, `resumed`, `switched`, `stopped`, `cleaned`, `granted` or `revoked`.
    pub effect: String,
    /// The same in a sentence.
    pub output: String,
    pub outcome: Completion,
    pub kept: Vec<Kept>,
}

impl Controlled {
    /// A refusal is an error, which each surface has its own way to show.
    pub fn new(verb: &str, item: &ItemRef, outcome: Outcome) -> Result<Self> {
        let refused =
            |why: &dyn fmt::Display| Error::refused(format!("cannot {verb} {item}: {why}"));
        let completion = Completion::of(&outcome);
        let (effect, output, kept) = match outcome {
            Outcome::Refused(why) => return Err(refused(&why)),
            Outcome::Dropped(why) => return Err(refused(&why)),
            Outcome::Queued(wait) => {
                let output = format!("accepted {verb} for {item}: {wait}");
                ("queued", output, Vec::new())
            }
            Outcome::Done(done) => (done.name(), format!("{} {item}", done.name()), Vec::new()),
            Outcome::Kept(done, kept) => {
                let places: String = kept.iter().map(|kept| format!("; {kept}")).collect();
                (done.name(), format!("{} {item}{places}", done.name()), kept)
            }
        };
        let (verb, work_item, effect) = (verb.to_owned(), item.clone(), effect.to_owned());
        Ok(Self { verb, work_item, effect, output, outcome: completion, kept })
    }
}

/// Runs a control word. With `comment`, the ticket gets a record of it unless it is refused.
pub fn control(
    engine: &Engine,
    caller: &Caller,
    item: &ItemRef,
    command: Command,
    comment: bool,
) -> Result<Outcome> {
    let (config, word) = (engine.config(), command.word.as_str());
    let approves = decide::starts(&config, word)
        || matches!(word, "add-collaborator" | "switch")
        || (word == "resume" && is_over_budget(engine, item)?);
    access::require(&config, caller, if approves { Right::Approve(word) } else { Right::Work })?;
    if command.next && word != "start" {
        return Err(Error::invalid(format!("`next` goes with start, not with {word}")));
    }
    let said = format!("{} {}", config.phrase(word), command.rest);
    let activity = Activity::local(item, Origin::Operator, Kind::Command(command));
    let row = submit(engine, activity.by(caller.person()))?.ok_or_else(lost)?;
    if let Outcome::Queued(Wait::Retry(error)) = &row.outcome {
        return Err(Error::failed(format!(
            "{error}; it stays in the inbox as row {}, and a running daemon tries again",
            row.id
        )));
    }
    let outcome = match views::inbox::outcome(engine, &row)? {
        _ if row.session.is_some() && is_with_its_agent(&row) => Outcome::Done(Done::Started),
        outcome => outcome,
    };
    if comment && !matches!(outcome, Outcome::Refused(_) | Outcome::Dropped(_)) {
        let by = text::code_span(caller.name(), 60);
        let body = format!("`{}`, run by {by} on the operator's machine.", said.trim());
        engine.post_once(&row.activity.key, Outgoing::Comment { item: item.clone(), body })?;
    }
    Ok(outcome)
}

/// An agent must not grant itself more.
fn is_over_budget(engine: &Engine, ticket: &ItemRef) -> Result<bool> {
    let items = engine.items();
    Ok(items.get(&items.work_item_of(ticket)?)?.allowance.overrun.is_some())
}

pub(super) fn is_with_its_agent(row: &Row) -> bool {
    !row.state.is_undelivered() && !matches!(row.outcome, Outcome::Dropped(_))
}

/// Accepts an activity, takes it as far as it goes at once, and returns its row as it then is.
/// `None` if its key was accepted before.
pub(super) fn submit(engine: &Engine, activity: Activity) -> Result<Option<Row>> {
    let Some(id) = accept(engine, activity)? else {
        return Ok(None);
    };
    let again = |row: &Row| engine.db().row(row.id)?.ok_or_else(lost);
    let mut row = engine.db().row(id)?.ok_or_else(lost)?;
    engine.refresh();
    loop {
        inbox::decide_quickly(engine, &row.lane)?;
        row = again(&row)?;
        if row.state != RowState::Done {
            workers::work_on(engine, &row.lane, PATIENCE)?;
            row = again(&row)?;
        }
        if row.state == RowState::Waiting || row.waits_for(&Wait::Launch) {
            queue::admit(engine)?;
            workers::work_on(engine, &row.lane, PATIENCE)?;
            row = again(&row)?;
        }
        // A command on a linked pull request is obeyed in its work item's lane.
        let followed = views::inbox::follow(engine.db(), row.clone())?;
        if followed.id == row.id {
            break;
        }
        row = followed;
    }
    if let (Outcome::Done(done), Some(item)) = (&row.outcome, row.lane.item())
        && done.is_ending()
    {
        tasks::run(engine, item)?;
    }
    Ok(Some(row))
}

/// In a cluster a linked pull request's own lane may be another member's, so what is said on it
/// goes straight into its work item's.
fn accept(engine: &Engine, activity: Activity) -> Result<Option<i64>> {
    let item = activity.target.item().filter(|_| engine.config().cluster.is_on());
    let lane = item.map(|item| owner::lane_of(engine, item, true)).transpose()?;
    let Some(lane) = lane.map(Target::from).filter(|lane| *lane != activity.target) else {
        return Ok(engine.accept(&[activity], &[])?[0]);
    };
    engine.may_act(&lane)?;
    let key = activity.key.clone();
    if engine.db().has_seen(&key)? {
        return Ok(None);
    }
    let activities = vec![(key.clone(), lane.clone(), activity)];
    engine.db().commit(&Commit { activities, ..Commit::default() })?;
    let rows = engine.db().rows(Some(&lane), true, NEWEST_ROWS)?;
    engine.wake(Job::Decide(lane));
    Ok(rows.iter().find(|row| row.activity.key == key).map(|row| row.id))
}

pub(super) fn lost() -> Error {
    Error::failed("the inbox did not keep it; check the clock and try again")
}

impl fmt::Display for Controlled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.output)
    }
}
