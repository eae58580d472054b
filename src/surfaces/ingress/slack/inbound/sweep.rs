//! Works through the queue of what came in, and retries what failed.

use std::collections::HashSet;
use std::time::Duration;

use super::handler::{Handler, Outcome, Reason, is_final};
use super::kickoff;
use super::receipts::{self, show_receipts};
use crate::adapters::slack::queue::{self, Received};
use crate::adapters::slack::{Slack, cursors};
use crate::core::engine::{ChatReader, Engine};
use crate::model::{Error, Event, Result, System, Time, crash_point};
use crate::store::Store;
use crate::store::lock::Lock;

const FIRST_RETRY: Duration = Duration::from_secs(2);
const LOOK_FOR_THREAD: Duration = Duration::from_millis(500);
const LONGEST_RETRY: Duration = Duration::from_secs(60);

/// What became of the messages of one round.
#[derive(Debug, Default)]
pub struct Counts {
    pub processed: u32,
    pub delivered: u32,
    pub created: u32,
    pub dropped: u32,
    /// Failed for now, and will be tried again.
    pub waiting: u32,
}

/// Handles what waits and shows what became of it, unless another thread or process is at it.
pub fn sweep(engine: &Engine, slack: &Slack) -> Result<Counts> {
    let counts = handle(engine, slack, Duration::ZERO)?;
    show_receipts(engine, slack)?;
    Ok(counts)
}

/// Handles what is due, oldest first. A failure holds up only its own thread.
pub fn handle(engine: &Engine, slack: &Slack, lock_patience: Duration) -> Result<Counts> {
    let mut counts = Counts::default();
    if queue::waiting(engine)?.is_empty() {
        return Ok(counts);
    }
    slack.pulse.expect(lock_patience);
    let lock = Lock::try_acquire(&engine.layout().lock("slack-inbound"), lock_patience)?;
    let Some(_handling) = lock else {
        return Ok(counts);
    };
    let mut held_up = HashSet::new();
    for mut received in queue::waiting(engine)? {
        let thread = received.message().map(|m| format!("{}:{}", m.channel, m.root()));
        let thread = thread.unwrap_or_else(|| received.key());
        let is_due = received.due_at <= Time::now() && !held_up.contains(&thread);
        if !is_due
            || slack.stop.is_requested()
            || !attempt(engine, slack, &mut received, &mut counts)?
        {
            counts.waiting += 1;
            held_up.insert(thread);
        }
    }
    Ok(counts)
}

pub fn prune(store: &Store) -> Result<()> {
    queue::prune(store)?;
    kickoff::prune(store)
}

/// Says whether it is finished with.
fn attempt(
    engine: &Engine,
    slack: &Slack,
    received: &mut Received,
    counts: &mut Counts,
) -> Result<bool> {
    let is_left_to_reader = match (engine.chat_reader(System::Slack)?, received.as_message()) {
        (ChatReader::Unknown, _) => return Ok(false),
        // The cursor has not passed it, so that member finds it in history.
        (ChatReader::Member(_), Some(message)) => cursors::covers(engine, message)?,
        _ => false,
    };
    if is_left_to_reader || queue::is_handled(engine, received)? {
        return queue::remove(engine, received).map(|()| true);
    }
    received.attempts = received.attempts.saturating_add(1);
    queue::save(engine, received)?;
    let handler = Handler { engine, slack, received };
    let outcome = match handler.act() {
        Ok(outcome) => outcome,
        Err(error) if is_final(&error) => handler.refuse(Reason::Refused, &error.message)?,
        Err(error) => {
            // Until Slack says who the bot is, a mention may be of anyone.
            if !received.is_told_to_wait && handler.is_authorized() && slack.identity().is_ok() {
                receipts::postponed(engine, received, &error.message)?;
                received.is_told_to_wait = true;
            }
            return postpone(engine, received, &error).map(|()| false);
        }
    };
    crash_point("slack-applied");
    match outcome {
        Outcome::Ignored => return queue::remove(engine, received).map(|()| true),
        Outcome::Early => {
            received.due_at = Time::now() + LOOK_FOR_THREAD;
            return queue::save(engine, received).map(|()| false);
        }
        Outcome::Delivered => counts.delivered += 1,
        Outcome::Created => counts.created += 1,
        Outcome::Answered => {}
        Outcome::Dropped(reason) => {
            counts.dropped += 1;
            engine.emit(handler.about(Event::warning("channel.dropped").with("reason", reason)));
        }
    }
    counts.processed += 1;
    queue::mark_handled(slack, received)?;
    queue::remove(engine, received).map(|()| true)
}

fn postpone(store: &Store, received: &mut Received, error: &Error) -> Result<()> {
    if received.error != error.message {
        let failed = Event::warning("channel.inbound_failed").because(error);
        store.emit(failed.with("delivery_id", received.key()));
    }
    let wait = FIRST_RETRY * 2u32.pow(received.attempts.min(10) - 1);
    received.due_at = Time::now() + wait.min(LONGEST_RETRY);
    received.error.clone_from(&error.message);
    queue::save(store, received)
}
