//! `the-loop-slack-listener`. The socket's thread only commits and acknowledges; three others
//! act on what came, show the senders what became of it, and reconcile with history.

mod connection;
mod supervisor;

use std::cell::RefCell;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::{self, Scope};
use std::time::{Duration, Instant};

use supervisor::Supervisor;

use crate::adapters::channels::{Bridge, history, inbound, link, split};
use crate::model::{Context, Event, Result};
use crate::surfaces::daemon::Host;

/// Stands for "until the bell rings".
const A_LONG_TIME: Duration = Duration::from_secs(86_400);
/// Another process may be sweeping up; what it does not finish is ours.
const HANDLER_PATIENCE: Duration = Duration::from_secs(2);
const RETRY_GLANCE: Duration = Duration::from_secs(1);
const RECEIPT_GLANCE: Duration = Duration::from_millis(200);
/// After a catch-up that failed, the messages it should have brought are still out there.
const CATCH_UP_RETRY: Duration = Duration::from_secs(60);

/// Wakes a worker. Rings while it is busy count as one, and the worker ends with its last bell.
#[derive(Clone)]
struct Bell(SyncSender<()>);

impl Bell {
    fn ring(&self) {
        // Full means that it has been rung already.
        self.0.try_send(()).ok();
    }
}

pub fn serve(host: &Host) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .context(|| "start the listener's runtime")?;
    host.engine.db().prepare()?;
    thread::scope(|scope| {
        let shown = worker(scope, host, "slack-receipts", |bridge| {
            Ok(inbound::settle(bridge)?.then_some(RECEIPT_GLANCE))
        });
        let heard = worker(scope, host, "slack-inbound", move |bridge| {
            let counts = inbound::handle(bridge, HANDLER_PATIENCE);
            shown.ring();
            Ok((counts?.waiting > 0).then_some(RETRY_GLANCE))
        });
        let caught_up = heard.clone();
        let last_check = RefCell::new(None);
        let catch_up = worker(scope, host, "slack-reconcile", move |bridge| {
            reconcile(bridge, &caught_up, &mut last_check.borrow_mut())
        });
        heard.ring();
        let outcome = runtime.block_on(Supervisor::new(host, heard, catch_up).run());
        host.stop.request();
        // Its tasks hold bells, and a call in flight must not hold up the exit.
        runtime.shutdown_background();
        outcome
    })
}

/// Catches up from history, then checks for a split if the link is new or a check is due.
/// Returns the time until the next round.
fn reconcile(
    bridge: &Bridge,
    heard: &Bell,
    last_check: &mut Option<(link::Link, Instant)>,
) -> Result<Option<Duration>> {
    let seconds = bridge.settings().read.catch_up_seconds;
    let interval = (seconds > 0).then(|| Duration::from_secs(seconds));
    // `read` logs its own failure, and may have queued messages before it.
    let is_caught_up = history::read(bridge).is_ok();
    heard.ring();
    let is_due = |link: &link::Link| {
        last_check.as_ref().is_none_or(|(checked, at)| {
            checked != link || interval.is_some_and(|span| at.elapsed() >= span)
        })
    };
    let due = link::read(bridge.engine)?.filter(|link| link.connected && is_due(link));
    if let Some(link) = due {
        *last_check = Some((link, Instant::now()));
        split::check(bridge)?;
    }
    Ok(match is_caught_up {
        true => interval,
        false => Some(interval.map_or(CATCH_UP_RETRY, |span| span.min(CATCH_UP_RETRY))),
    })
}

/// Runs `round` on its own thread whenever the bell rings, or the time that it asked for is up.
fn worker<'scope>(
    scope: &'scope Scope<'scope, '_>,
    host: &'scope Host,
    name: &'static str,
    round: impl Fn(&Bridge) -> Result<Option<Duration>> + Send + 'scope,
) -> Bell {
    let (bell, rung): (_, Receiver<()>) = mpsc::sync_channel(1);
    scope.spawn(move || {
        let (engine, pulse) = (&host.engine, host.pulse(name));
        let mut rest = A_LONG_TIME;
        loop {
            pulse.expect(rest);
            let woken = rung.recv_timeout(rest);
            if woken == Err(mpsc::RecvTimeoutError::Disconnected) || host.stop.is_requested() {
                return;
            }
            pulse.beat();
            // Authorization is by the config as it is now.
            engine.refresh();
            let outcome = round(&Bridge::new(engine, &host.stop, &pulse));
            let failed = || Event::error("channel.chore_failed").with("chore", name);
            let asked = engine.report(outcome, failed).unwrap_or(Some(CATCH_UP_RETRY));
            rest = asked.unwrap_or(A_LONG_TIME);
        }
    });
    Bell(bell)
}
