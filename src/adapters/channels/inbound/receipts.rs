//! Shows a sender what became of their message. It is done apart, so it never delays a delivery.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::queue::Heard;
use crate::adapters::channels::bridge::Bridge;
use crate::adapters::slack::Answer;
use crate::adapters::slack::blocks::Post;
use crate::adapters::slack::format::escape;
use crate::adapters::slack::wire::Incoming;
use crate::core::engine::Engine;
use crate::model::{Event, Result, Time};
use crate::store::db::RowState;
use crate::store::lock::Lock;

const RECEIPTS: &str = "slack.receipts";
/// For this long after a message, its sender may be watching for the reaction.
const FRESH: Duration = Duration::from_secs(30);
/// Slack takes a command's answer for half an hour, and a later reaction is of no more use.
const WORTH_RETRYING: Duration = Duration::from_secs(1800);
const RETRY: Duration = Duration::from_secs(15);

#[derive(Serialize, Deserialize)]
struct Receipt {
    heard: Heard,
    fate: Fate,
    /// Whether it has been shown as received.
    greeted: bool,
    due_at: Time,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Fate {
    /// This row of the inbox will tell.
    Pending(i64),
    /// With an answer in `mrkdwn`, or an empty one.
    Done(String),
    Failed(String),
}

/// `row` is `None` if it was accepted before a crash, or took effect without the inbox.
pub fn accepted(engine: &Engine, heard: &Heard, row: Option<i64>) -> Result<()> {
    let fate = row.map_or(Fate::Done(String::new()), Fate::Pending);
    add(engine, heard, fate, false)
}

pub fn answered(engine: &Engine, heard: &Heard, text: &str) -> Result<()> {
    add(engine, heard, Fate::Done(text.to_owned()), true)
}

pub fn refused(engine: &Engine, heard: &Heard, why: &str) -> Result<()> {
    add(engine, heard, Fate::Failed(why.to_owned()), true)
}

fn add(engine: &Engine, heard: &Heard, fate: Fate, greeted: bool) -> Result<()> {
    let receipt = Receipt { heard: heard.clone(), fate, greeted, due_at: Time::default() };
    engine.db().put(RECEIPTS, &heard.key(), &receipt)
}

/// Shows what is known by now. Says whether a fresh message still awaits its fate.
pub fn settle(bridge: &Bridge) -> Result<bool> {
    let engine = bridge.engine;
    if engine.db().scan::<Receipt>(RECEIPTS)?.is_empty() {
        return Ok(false);
    }
    let lock = Lock::try_acquire(&engine.layout().lock("slack-receipts"), Duration::ZERO)?;
    let Some(_settling) = lock else {
        return Ok(true);
    };
    let mut is_awaited = false;
    for (key, mut receipt) in engine.db().scan::<Receipt>(RECEIPTS)? {
        if receipt.due_at > Time::now() || bridge.stop.is_requested() {
            continue;
        }
        let age = Time::now().since(receipt.heard.at());
        match receipt.show(bridge, &key) {
            Ok(false) => is_awaited |= age < FRESH,
            Err(failure) if failure.is_passing() && age < WORTH_RETRYING => {
                receipt.due_at = Time::now() + failure.retry_after.unwrap_or(RETRY);
                engine.db().put(RECEIPTS, &key, &receipt)?;
            }
            shown => {
                let failed = || Event::warning("channel.receipt_failed").with("delivery_id", &key);
                engine.report(shown.map_err(Into::into), failed);
                engine.db().delete(RECEIPTS, &key)?;
            }
        }
    }
    Ok(is_awaited)
}

impl Receipt {
    /// Says whether there is no more to show.
    fn show(&mut self, bridge: &Bridge, key: &str) -> Answer<bool> {
        let reactions = &bridge.settings().reactions;
        if !self.greeted {
            match self.greet(bridge) {
                Err(failure) if failure.is_passing() => return Err(failure),
                // An app that may not react can still explain a refusal.
                Ok(()) | Err(_) => self.greeted = true,
            }
            bridge.engine.db().put(RECEIPTS, key, self)?;
        }
        let (emoji, words) = match self.fate(bridge.engine)? {
            Fate::Pending(_) => return Ok(false),
            Fate::Done(words) => (&reactions.completed, words),
            Fate::Failed(words) => (&reactions.error, words),
        };
        self.whisper(bridge, &words)?;
        self.react(bridge, emoji).map(|()| true)
    }

    fn fate(&self, engine: &Engine) -> Result<Fate> {
        let Fate::Pending(id) = self.fate else {
            return Ok(self.fate.clone());
        };
        // A row that is gone was passed on to another lane, or pruned when done.
        let Some(row) = engine.db().row(id)? else {
            return Ok(Fate::Done(String::new()));
        };
        let is_rejected = ["dropped:", "refused:"].iter().any(|end| row.note.starts_with(end));
        let failed = |how: &str| Fate::Failed(escape(&format!("This was {how}{}", row.note)));
        Ok(match row.state {
            RowState::Parked => failed("parked: "),
            RowState::Done if is_rejected => failed(""),
            RowState::Done | RowState::Confirmed => Fate::Done(String::new()),
            _ => Fate::Pending(id),
        })
    }

    fn greet(&self, bridge: &Bridge) -> Answer<()> {
        match &self.heard.incoming {
            Incoming::Message(_) => self.react(bridge, &bridge.settings().reactions.received),
            Incoming::Slash(slash) => {
                let text = format!("Taken: `{}`", escape(slash.text.trim()));
                bridge.slack.respond(&slash.response_url, &text)
            }
            Incoming::Press(press) => {
                let choice = escape(&crate::model::text::one_line(&press.value, 200));
                let note = format!("<@{}> chose: {choice}", press.user);
                let (message, post) = (&press.message, Post::answered(&press.message));
                let post = post.note(&note);
                bridge.slack.update(&message.channel, &message.ts, &post)
            }
        }
    }

    fn whisper(&self, bridge: &Bridge, text: &str) -> Answer<()> {
        match (&self.heard.incoming, self.heard.message()) {
            _ if text.is_empty() => Ok(()),
            (Incoming::Slash(slash), _) => bridge.slack.respond(&slash.response_url, text),
            (_, None) => Ok(()),
            (_, Some(message)) => {
                // Slack shows it in a thread only if the thread already has replies.
                let thread = if message.is_reply() { message.root() } else { "" };
                let member = self.heard.member();
                bridge.slack.whisper(&message.channel, thread, member, text)
            }
        }
    }

    fn react(&self, bridge: &Bridge, emoji: &str) -> Answer<()> {
        let is_on = bridge.settings().reactions.enabled && !emoji.is_empty();
        match &self.heard.incoming {
            Incoming::Message(message) if is_on => {
                let emoji = emoji.trim_matches(':');
                bridge.slack.react(&message.channel, &message.ts, emoji)
            }
            _ => Ok(()),
        }
    }
}
