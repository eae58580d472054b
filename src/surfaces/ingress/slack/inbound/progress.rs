//! How far something from Slack has come in the inbox, in `mrkdwn` for its sender.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::adapters::slack::format::escape;
use crate::core::engine::Engine;
use crate::core::views;
use crate::model::{Outcome, Result, RowState, Time, Wait, text};

/// A wait that is part of every delivery is worth a word only after this long.
const USUAL_WAIT: Duration = Duration::from_secs(60);

pub enum Progress {
    UnderWay,
    Delayed(Delay, String),
    Done(String),
    /// Done, with something that the sender should know.
    DoneBut(String),
    Failed(String),
}

#[derive(Clone, Copy, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Delay {
    Waiting,
    /// It is no longer tried by itself.
    Parked,
}

pub fn of_row(engine: &Engine, id: i64) -> Result<Progress> {
    // A row that is gone was pruned when done.
    let Some(row) = engine.db().row(id)? else {
        return Ok(Progress::Done("Done.".to_owned()));
    };
    let row = views::inbox::follow(engine.db(), row)?;
    let outcome = views::inbox::outcome(engine, &row)?;
    let what = shown(engine, &outcome.to_string());
    Ok(match &outcome {
        Outcome::Queued(_) if row.state == RowState::Parked => {
            let retry = format!("`the-loop inbox retry {}`", escape(&row.lane.to_string()));
            let words = format!("This was parked: {what}\nOnce that is mended, run {retry}.");
            Progress::Delayed(Delay::Parked, words)
        }
        Outcome::Queued(Wait::Retry(why)) => {
            Progress::Delayed(Delay::Waiting, retried(engine, why))
        }
        Outcome::Queued(
            Wait::Turn | Wait::EarlierComments | Wait::Launch | Wait::Agent(_) | Wait::Ending,
        ) if Time::now().since(row.accepted_at) < USUAL_WAIT => Progress::UnderWay,
        Outcome::Queued(_) => {
            let words = format!("Not done yet: {what}\nI will tell you how it ends.");
            Progress::Delayed(Delay::Waiting, words)
        }
        Outcome::Refused(_) | Outcome::Dropped(_) => Progress::Failed(format!("This was {what}")),
        Outcome::Kept(..) => Progress::DoneBut(format!("This was {what}")),
        Outcome::Done(_) => Progress::Done(format!("Done: {what}.")),
    })
}

pub fn retried(engine: &Engine, why: &str) -> String {
    let why = shown(engine, why);
    format!("Not done yet: {why}\nI keep trying, and will tell you how it ends.")
}

fn shown(engine: &Engine, words: &str) -> String {
    escape(&text::shorten(&engine.config().without_home(words), 1000))
}
