//! How far something from Slack has come in the inbox, in `mrkdwn` for its sender.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::lookups;
use crate::adapters::slack::format::escape;
use crate::adapters::slack::queue::Received;
use crate::core::engine::Engine;
use crate::core::views;
use crate::model::{Done, ItemRef, Outcome, Result, RowState, Target, Time, Wait, text};
use crate::store::db::Mail;

/// A wait that is part of every delivery is worth a word only after this long.
const USUAL_WAIT: Duration = Duration::from_secs(60);
/// After this long, a row that no owner shows is no longer looked for.
const LOOKED_FOR: Duration = Duration::from_secs(86_400);

pub enum Progress {
    UnderWay,
    Delayed(Delay, String),
    Done(String),
    /// Done, with something that the sender should know.
    DoneBut(String),
    Failed(String),
    /// It can no longer be followed.
    Untold(String),
}

/// Something on its way to the owner of a lane, in a cluster.
#[derive(Clone, Serialize, Deserialize)]
pub struct Relayed {
    pub lane: ItemRef,
    /// That of its activity.
    pub key: String,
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
    Ok(of_outcome(engine, &row.lane, row.state, &outcome, row.accepted_at))
}

/// Follows it by its key, in whichever member's inbox it is by now.
pub fn of_relayed(engine: &Engine, sent: &Relayed, received: &Received) -> Result<Progress> {
    let mut lane = sent.lane.clone();
    let mut mail = mail_of(engine, &lane, &sent.key)?;
    if let Some(Outcome::Done(Done::Routed(owners))) = find(&mail, &sent.key).map(|it| &it.outcome)
        && let Some(owner) = owners.first()
    {
        lane = owner.clone();
        mail = mail_of(engine, &lane, &sent.key)?;
    }
    if let Some(Mail { state, outcome, .. }) = find(&mail, &sent.key) {
        return Ok(of_outcome(engine, &lane.into(), *state, outcome, received.at()));
    }
    // An owner shows only its last finished rows. A channel's messages reach it in their order.
    let is_later = |it: &Mail| {
        let [own, other] = [&sent.key, &it.key].map(|key| key.rsplit_once(':'));
        own.zip(other).is_some_and(|(own, other)| own.0 == other.0 && own.1 < other.1)
    };
    let is_passed = received.as_message().is_some() && mail.iter().any(is_later);
    let (age, item) = (Time::now().since(received.at()), escape(&lane.short()));
    Ok(if is_passed || age > LOOKED_FOR {
        Progress::Untold(format!(
            "I passed this on, and can't see how it ended. {item} shows that."
        ))
    } else if age < USUAL_WAIT {
        Progress::UnderWay
    } else {
        let why = format!("no worker has shown that it has this for {item}");
        let words = format!("Not done yet: {why}; see `the-loop cluster status`.");
        Progress::Delayed(Delay::Waiting, words)
    })
}

fn find<'a>(mail: &'a [Mail], key: &str) -> Option<&'a Mail> {
    mail.iter().find(|it| it.key == key)
}

/// What the lane's owner shows, with the outcome as its sender is to see it. Of a lane that is here,
/// only the row with this key.
fn mail_of(engine: &Engine, lane: &ItemRef, key: &str) -> Result<Vec<Mail>> {
    if let Some(row) = lookups::row(engine, &lane.into(), key)? {
        let outcome = views::inbox::outcome(engine, &row)?;
        return Ok(vec![Mail { key: row.activity.key, state: row.state, outcome }]);
    }
    let mut mail = engine.db().mail_elsewhere(lane)?;
    for it in &mut mail {
        it.outcome = views::inbox::as_it_stands(it.state, &it.outcome);
    }
    Ok(mail)
}

fn of_outcome(
    engine: &Engine,
    lane: &Target,
    state: RowState,
    outcome: &Outcome,
    since: Time,
) -> Progress {
    let what = shown(engine, &outcome.to_string());
    match outcome {
        Outcome::Queued(_) if state == RowState::Parked => {
            let retry = format!("`the-loop inbox retry {}`", escape(&lane.to_string()));
            let words = format!("This was parked: {what}\nOnce that is mended, run {retry}.");
            Progress::Delayed(Delay::Parked, words)
        }
        Outcome::Queued(Wait::Retry(why)) => {
            Progress::Delayed(Delay::Waiting, retried(engine, why))
        }
        Outcome::Queued(
            Wait::Turn | Wait::EarlierComments | Wait::Launch | Wait::Agent(_) | Wait::Ending,
        ) if Time::now().since(since) < USUAL_WAIT => Progress::UnderWay,
        Outcome::Queued(_) => {
            let words = format!("Not done yet: {what}\nI will tell you how it ends.");
            Progress::Delayed(Delay::Waiting, words)
        }
        Outcome::Refused(_) | Outcome::Dropped(_) => Progress::Failed(format!("This was {what}")),
        Outcome::Kept(..) => Progress::DoneBut(format!("This was {what}")),
        Outcome::Done(_) => Progress::Done(format!("Done: {what}.")),
    }
}

pub fn retried(engine: &Engine, why: &str) -> String {
    let why = shown(engine, why);
    format!("Not done yet: {why}\nI keep trying, and will tell you how it ends.")
}

fn shown(engine: &Engine, words: &str) -> String {
    escape(&text::shorten(&engine.config().without_home(words), 1000))
}
