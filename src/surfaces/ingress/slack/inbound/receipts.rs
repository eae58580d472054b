//! Shows a sender what became of their message. It is done apart, so it never delays a delivery.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::adapters::slack::blocks::Post;
use crate::adapters::slack::format::escape;
use crate::adapters::slack::queue::Received;
use crate::adapters::slack::wire::Incoming;
use crate::adapters::slack::{Failure, Slack};
use crate::core::engine::Engine;
use crate::core::views;
use crate::model::{Event, Outcome, Result, RowState, Time, text};
use crate::store::Store;
use crate::store::lock::Lock;

const RECEIPTS: &str = "slack.receipts";
/// For this long after a message, its sender may be watching for the reaction.
const FRESH: Duration = Duration::from_secs(30);
/// Slack takes a command's answer for half an hour, and a later reaction is of no more use.
const WORTH_RETRYING: Duration = Duration::from_secs(1800);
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
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum ReceiptState {
    /// This row of the inbox will tell.
    Pending(i64),
    /// With an answer in `mrkdwn`, or an empty one.
    Done(String),
    Failed(String),
}

/// `row` is `None` if it was accepted before a crash, or took effect without the inbox.
pub fn accepted(store: &Store, received: &Received, row: Option<i64>) -> Result<()> {
    let state = row.map_or(ReceiptState::Done(String::new()), ReceiptState::Pending);
    add(store, received, state, false)
}

pub fn answered(store: &Store, received: &Received, text: &str) -> Result<()> {
    add(store, received, ReceiptState::Done(text.to_owned()), true)
}

pub fn refused(store: &Store, received: &Received, why: &str) -> Result<()> {
    add(store, received, ReceiptState::Failed(why.to_owned()), true)
}

fn add(
    store: &Store,
    received: &Received,
    state: ReceiptState,
    is_shown_as_received: bool,
) -> Result<()> {
    let receipt = Receipt {
        received: received.clone(),
        state,
        is_shown_as_received,
        due_at: Time::default(),
    };
    store.db().put(RECEIPTS, &received.key(), &receipt)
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
        if receipt.due_at > Time::now() || slack.stop.is_requested() {
            continue;
        }
        let age = Time::now().since(receipt.received.at());
        match receipt.show(engine, slack, &key) {
            Ok(false) => is_awaited |= age < FRESH,
            Err(failure) if failure.is_passing() && age < WORTH_RETRYING => {
                receipt.due_at = Time::now() + failure.retry_after.unwrap_or(RETRY);
                store.db().put(RECEIPTS, &key, &receipt)?;
            }
            shown => {
                let failed = || Event::warning("channel.receipt_failed").with("delivery_id", &key);
                store.report(shown.map_err(Into::into), failed);
                store.db().delete(RECEIPTS, &key)?;
            }
        }
    }
    Ok(is_awaited)
}

/// What the inbox says by now of an activity that was accepted.
fn state_of_row(engine: &Engine, id: i64) -> Result<ReceiptState> {
    // A row that is gone was pruned when done.
    let Some(row) = engine.db().row(id)? else {
        return Ok(ReceiptState::Done(String::new()));
    };
    let row = views::inbox::follow(engine.db(), row)?;
    let outcome = views::inbox::outcome(engine, &row)?;
    let said =
        |how: &str| escape(&engine.config().without_home(&format!("This was {how}{outcome}")));
    Ok(match outcome {
        Outcome::Queued(_) if row.state == RowState::Parked => {
            ReceiptState::Failed(said("parked: "))
        }
        Outcome::Queued(_) => ReceiptState::Pending(id),
        Outcome::Refused(_) | Outcome::Dropped(_) => ReceiptState::Failed(said("")),
        Outcome::Kept(..) => ReceiptState::Done(said("")),
        Outcome::Done(_) => ReceiptState::Done(String::new()),
    })
}

impl Receipt {
    /// Says whether there is no more to show.
    fn show(&mut self, engine: &Engine, slack: &Slack, key: &str) -> Result<bool, Failure> {
        let reactions = &slack.settings().reactions;
        if !self.is_shown_as_received {
            match self.show_as_received(slack) {
                Err(failure) if failure.is_passing() => return Err(failure),
                // An app that may not react can still explain a refusal.
                Ok(()) | Err(_) => self.is_shown_as_received = true,
            }
            slack.store().db().put(RECEIPTS, key, self)?;
        }
        let state = match &self.state {
            ReceiptState::Pending(row) => state_of_row(engine, *row)?,
            known => known.clone(),
        };
        let (emoji, words) = match state {
            ReceiptState::Pending(_) => return Ok(false),
            ReceiptState::Done(words) => (&reactions.completed, words),
            ReceiptState::Failed(words) => (&reactions.error, words),
        };
        self.tell_sender(slack, &words)?;
        self.react(slack, emoji).map(|()| true)
    }

    fn show_as_received(&self, slack: &Slack) -> Result<(), Failure> {
        match &self.received.incoming {
            Incoming::Message(_) => self.react(slack, &slack.settings().reactions.received),
            Incoming::Slash(slash) => {
                let text = format!("Taken: `{}`", escape(slash.text.trim()));
                slack.client.respond(&slash.response_url, &text)
            }
            Incoming::Press(press) => {
                let choice = escape(&text::one_line(&press.value, 200));
                let note = format!("<@{}> chose: {choice}", press.user);
                let (message, post) = (&press.message, Post::answered(&press.message));
                let post = post.note(&note);
                slack.client.update(&message.channel, &message.ts, &post)
            }
        }
    }

    fn tell_sender(&self, slack: &Slack, text: &str) -> Result<(), Failure> {
        match (&self.received.incoming, self.received.message()) {
            _ if text.is_empty() => Ok(()),
            (Incoming::Slash(slash), _) => slack.client.respond(&slash.response_url, text),
            (_, None) => Ok(()),
            (_, Some(message)) => {
                // Slack shows it in a thread only if the thread already has replies.
                let thread = if message.is_reply() { message.root() } else { "" };
                let member = self.received.member();
                slack.client.post_ephemeral(&message.channel, thread, member, text)
            }
        }
    }

    fn react(&self, slack: &Slack, emoji: &str) -> Result<(), Failure> {
        let is_on = slack.settings().reactions.enabled && !emoji.is_empty();
        match &self.received.incoming {
            Incoming::Message(message) if is_on => {
                let emoji = emoji.trim_matches(':');
                slack.client.react(&message.channel, &message.ts, emoji)
            }
            _ => Ok(()),
        }
    }
}
