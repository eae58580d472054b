//! Shows a sender what became of their message. It is done apart, so it never delays a delivery.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::progress::{self, Delay, Progress, Relayed};
use super::sender::Sender;
use crate::adapters::slack::blocks::Post;
use crate::adapters::slack::format::escape;
use crate::adapters::slack::queue::{self, Received};
use crate::adapters::slack::wire::Incoming;
use crate::adapters::slack::{Failure, Slack};
use crate::core::engine::Engine;
use crate::model::{Event, ItemRef, Result, Time, text};
use crate::store::Store;
use crate::store::lock::Lock;

const RECEIPTS: &str = "slack.receipts";
/// For this long after a message, its sender may be watching for the reaction.
const FRESH: Duration = Duration::from_secs(30);
/// How long an outage at Slack is waited out.
const WORTH_RETRYING: Duration = Duration::from_secs(86_400);
const RETRY: Duration = Duration::from_secs(15);

#[derive(Serialize, Deserialize)]
struct Receipt {
    #[serde(rename = "heard")]
    received: Received,
    #[serde(rename = "fate")]
    state: ReceiptState,
    #[serde(rename = "greeted")]
    is_shown_as_received: bool,
    due_at: Time,
    /// The worst that the sender has been told. Each is told once, which also keeps a command
    /// within the five answers that Slack takes.
    #[serde(default)]
    told: Option<Delay>,
    #[serde(default)]
    failing_since: Option<Time>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum ReceiptState {
    /// This row of the inbox will tell.
    Pending(i64),
    /// The owner of its lane will.
    Relayed(Relayed),
    /// With an answer in `mrkdwn`, or an empty one.
    Done(String),
    Failed(String),
    /// It could not be handled, for this reason, and is still in the queue.
    Postponed(String),
    /// A remark beside the outcome.
    Note(String),
}

/// `row` is `None` if it took effect without the inbox.
pub fn accepted(store: &Store, received: &Received, row: Option<i64>) -> Result<()> {
    let state = match row {
        Some(row) => ReceiptState::Pending(row),
        None if received.is_told_to_wait => ReceiptState::Done("Done.".to_owned()),
        None => ReceiptState::Done(String::new()),
    };
    add(store, received, state, false)
}

pub fn relayed(store: &Store, received: &Received, lane: &ItemRef, key: &str) -> Result<()> {
    let relayed = Relayed { lane: lane.clone(), key: key.to_owned() };
    add(store, received, ReceiptState::Relayed(relayed), false)
}

pub fn answered(store: &Store, received: &Received, text: &str) -> Result<()> {
    add(store, received, ReceiptState::Done(text.to_owned()), true)
}

pub fn refused(store: &Store, received: &Received, why: &str) -> Result<()> {
    add(store, received, ReceiptState::Failed(why.to_owned()), true)
}

pub fn postponed(store: &Store, received: &Received, why: &str) -> Result<()> {
    add(store, received, ReceiptState::Postponed(why.to_owned()), true)
}

pub fn note(store: &Store, received: &Received, text: &str) -> Result<()> {
    add(store, received, ReceiptState::Note(text.to_owned()), true)
}

fn add(
    store: &Store,
    received: &Received,
    state: ReceiptState,
    is_shown_as_received: bool,
) -> Result<()> {
    // Under keys of their own, so that showing one never removes the outcome.
    let key = match state {
        ReceiptState::Postponed(_) => format!("{}:postponed", received.key()),
        ReceiptState::Note(_) => format!("{}:note", received.key()),
        _ => received.key(),
    };
    let receipt = Receipt {
        received: received.clone(),
        state,
        is_shown_as_received,
        due_at: Time::default(),
        told: None,
        failing_since: None,
    };
    store.db().put(RECEIPTS, &key, &receipt)
}

/// Shows what is known by now. Says whether a fresh message still awaits its outcome.
pub fn show_receipts(engine: &Engine, slack: &Slack) -> Result<bool> {
    let store = slack.store();
    if store.db().scan::<Receipt>(RECEIPTS)?.is_empty() {
        return Ok(false);
    }
    let lock = Lock::try_acquire(&store.layout().lock("slack-receipts"), Duration::ZERO)?;
    let Some(_showing) = lock else {
        return Ok(true);
    };
    let mut is_awaited = false;
    for (key, mut receipt) in store.db().scan::<Receipt>(RECEIPTS)? {
        let now = Time::now();
        if receipt.due_at > now || slack.stop.is_requested() {
            continue;
        }
        let may_pass = receipt.failing_since.is_none_or(|since| now.since(since) < WORTH_RETRYING);
        match receipt.show(engine, slack, &key) {
            Ok(false) => is_awaited |= now.since(receipt.received.at()) < FRESH,
            Err(failure) if failure.is_passing() && may_pass => {
                receipt.due_at = Time::now() + failure.retry_after.unwrap_or(RETRY);
                receipt.failing_since.get_or_insert(now);
                store.db().put(RECEIPTS, &key, &receipt)?;
            }
            shown => {
                store.report(shown.map_err(Into::into), || failed(&key));
                store.db().delete(RECEIPTS, &key)?;
            }
        }
    }
    Ok(is_awaited)
}

fn failed(key: &str) -> Event {
    Event::warning("channel.receipt_failed").with("delivery_id", key)
}

impl Receipt {
    /// Says whether there is no more to show. What has been said is noted at once, so that a
    /// reaction that must be tried again repeats no words.
    fn show(&mut self, engine: &Engine, slack: &Slack, key: &str) -> Result<bool, Failure> {
        let (received, reactions) = (self.received.clone(), &slack.settings().reactions);
        let sender = Sender { slack, received: &received };
        // An app that may not react can still explain, and the other way round.
        let go_on = |step: Result<(), Failure>| match step {
            Err(failure) if failure.is_passing() => Err(failure),
            step => Ok(engine.report(step.map_err(Into::into), || failed(key))),
        };
        if !self.is_shown_as_received {
            go_on(show_as_received(&sender))?;
            self.is_shown_as_received = true;
            self.save(engine, key)?;
        }
        let was_told = received.is_told_to_wait;
        let (progress, is_news) = match self.state.clone() {
            ReceiptState::Note(text) => return sender.answer(&text).map(|()| true),
            ReceiptState::Postponed(why) => {
                if queue::is_waiting(engine, &received.key())? {
                    go_on(sender.react(&reactions.received))?;
                    sender.follow_up(&progress::retried(engine, &why))?;
                }
                return Ok(true);
            }
            ReceiptState::Done(words) => (Progress::DoneBut(words), was_told),
            ReceiptState::Failed(words) => (Progress::Failed(words), was_told),
            ReceiptState::Pending(row) => (progress::of_row(engine, row)?, true),
            ReceiptState::Relayed(sent) => (progress::of_relayed(engine, &sent, &received)?, true),
        };
        let (has_failed, words) = match progress {
            Progress::Delayed(delay, words) if self.told < Some(delay) => {
                if delay == Delay::Parked {
                    go_on(sender.react(&reactions.error))?;
                }
                go_on(sender.follow_up(&words))?;
                self.told = Some(delay);
                return self.save(engine, key).map(|()| false);
            }
            Progress::UnderWay | Progress::Delayed(..) => return Ok(false),
            Progress::Done(_) if !self.is_owed_words() => (false, String::new()),
            Progress::Done(words) | Progress::DoneBut(words) => (false, words),
            Progress::Failed(words) => (true, words),
            Progress::Untold(words) => return sender.follow_up(&words).map(|()| true),
        };
        if !words.is_empty() {
            go_on(if is_news { sender.follow_up(&words) } else { sender.answer(&words) })?;
            let state = if has_failed { ReceiptState::Failed } else { ReceiptState::Done };
            self.state = state(String::new());
            self.save(engine, key)?;
        }
        sender.react(if has_failed { &reactions.error } else { &reactions.completed })?;
        Ok(true)
    }

    /// A command can get no reaction, and whoever was told to wait must hear the end.
    fn is_owed_words(&self) -> bool {
        let is_command = matches!(self.received.incoming, Incoming::Slash(_));
        is_command || self.told.is_some() || self.received.is_told_to_wait
    }

    fn save(&mut self, store: &Store, key: &str) -> Result<(), Failure> {
        self.failing_since = None;
        Ok(store.db().put(RECEIPTS, key, self)?)
    }
}

/// Says that it is stored, and nothing of how it will end.
fn show_as_received(sender: &Sender) -> Result<(), Failure> {
    let slack = sender.slack;
    match &sender.received.incoming {
        Incoming::Message(_) | Incoming::Edit(_) => {
            sender.react(&slack.settings().reactions.received)
        }
        Incoming::Slash(_) => sender.follow_up("Received. I will tell you how it ends."),
        Incoming::Press(press) => {
            let choice = escape(&text::one_line(&press.value, 200));
            let note = format!("<@{}> chose: {choice}", press.user);
            let post = Post::answered(&press.message).note(&note);
            slack.client.update(&press.message.channel, &press.message.ts, &post)
        }
    }
}
