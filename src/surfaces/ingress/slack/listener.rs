//! `the-loop-slack-listener`. The socket's thread only commits and acknowledges; three others
//! act on what came, show the senders what became of it, and reconcile with history.

use std::thread;
use std::time::{Duration, Instant};

use super::adapter::why_standing_by;
use super::inbound;
use super::supervisor::Supervisor;
use super::worker::Worker;
use crate::adapters::slack::{Slack, history, link, split};
use crate::core::engine::Engine;
use crate::model::{Context, Result};
use crate::surfaces::daemon::Host;

/// Another process may be sweeping up; what it does not finish is ours.
const HANDLER_PATIENCE: Duration = Duration::from_secs(2);
const RECHECK_WAITING: Duration = Duration::from_secs(1);
const RECHECK_RECEIPTS: Duration = Duration::from_millis(200);
/// After a catch-up that failed, the messages it should have brought are still out there.
const CATCH_UP_RETRY: Duration = Duration::from_secs(60);
/// After a change of readers, Slack may still give events to the last one's socket, and the mirror
/// may still lack a thread.
const SECOND_CATCH_UP: Duration = Duration::from_secs(15);

pub fn serve(host: &Host) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .context(|| "start the listener's runtime")?;
    host.engine.db().prepare()?;
    thread::scope(|scope| {
        let receipts = Worker::spawn(scope, host, "slack-receipts", |slack| {
            Ok(inbound::show_receipts(&host.engine, slack)?.then_some(RECHECK_RECEIPTS))
        });
        let handler = Worker::spawn(scope, host, "slack-inbound", move |slack| {
            let counts = inbound::handle(&host.engine, slack, HANDLER_PATIENCE);
            receipts.wake();
            Ok((counts?.waiting > 0).then_some(RECHECK_WAITING))
        });
        let to_wake = handler.clone();
        let mut last_check = None;
        let catch_up = Worker::spawn(scope, host, "slack-reconcile", move |slack| {
            reconcile(slack, &host.engine, &to_wake, &mut last_check)
        });
        handler.wake();
        let outcome = runtime.block_on(Supervisor::new(host, handler, catch_up).run());
        host.stop.request();
        // Its tasks keep the workers alive, and a call in flight must not hold up the exit.
        runtime.shutdown_background();
        outcome
    })
}

/// Catches up from history, then checks for a split if the link is new or a check is due.
/// Returns the time until the next round.
fn reconcile(
    slack: &Slack,
    engine: &Engine,
    handler: &Worker,
    last_check: &mut Option<(link::Link, Instant)>,
) -> Result<Option<Duration>> {
    if why_standing_by(engine)?.is_some() {
        // The supervisor wakes this when it has dialled, unless it missed so short a pause.
        return Ok(Some(SECOND_CATCH_UP));
    }
    let seconds = slack.settings().read.catch_up_seconds;
    let interval = (seconds > 0).then(|| Duration::from_secs(seconds));
    // `read` logs its own failure, and may have queued messages before it.
    let is_caught_up = history::read(slack, engine).is_ok();
    handler.wake();
    let is_due = |link: &link::Link| {
        last_check.as_ref().is_none_or(|(checked, at)| {
            checked != link || interval.is_some_and(|span| at.elapsed() >= span)
        })
    };
    let due = link::read(slack.store())?.filter(|link| link.connected && is_due(link));
    let is_new = |link| last_check.as_ref().is_none_or(|(checked, _)| checked != link);
    let has_taken_over = slack.config.cluster.is_on() && due.as_ref().is_some_and(is_new);
    if let Some(link) = due {
        *last_check = Some((link, Instant::now()));
        split::check(slack)?;
    }
    let early =
        [(!is_caught_up).then_some(CATCH_UP_RETRY), has_taken_over.then_some(SECOND_CATCH_UP)];
    Ok(early.into_iter().chain([interval]).flatten().min())
}
