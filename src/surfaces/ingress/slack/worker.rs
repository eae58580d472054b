//! A thread of the listener that works in rounds.

use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::thread::Scope;
use std::time::Duration;

use super::adapter::adapter;
use crate::adapters::slack::Slack;
use crate::model::{Event, Result};
use crate::surfaces::daemon::Host;

/// Stands for "until it is woken".
const A_LONG_TIME: Duration = Duration::from_secs(86_400);
const RETRY: Duration = Duration::from_secs(60);

/// The thread ends when the last clone of this is dropped.
#[derive(Clone)]
pub struct Worker(SyncSender<()>);

impl Worker {
    /// Runs `round` whenever the worker is woken, or the time that the last round asked for is up.
    pub fn spawn<'scope>(
        scope: &'scope Scope<'scope, '_>,
        host: &'scope Host,
        name: &'static str,
        mut round: impl FnMut(&Slack) -> Result<Option<Duration>> + Send + 'scope,
    ) -> Self {
        let (sender, wakeups) = mpsc::sync_channel(1);
        scope.spawn(move || {
            let (engine, pulse) = (&host.engine, host.pulse(name));
            let mut rest = A_LONG_TIME;
            loop {
                pulse.expect(rest);
                let woken = wakeups.recv_timeout(rest);
                if woken == Err(RecvTimeoutError::Disconnected) || host.stop.is_requested() {
                    return;
                }
                pulse.beat();
                // Authorization is by the config as it is now.
                engine.refresh();
                let outcome = round(&adapter(engine).watched(&host.stop, &pulse));
                let failed = || Event::error("channel.chore_failed").with("chore", name);
                let asked = engine.report(outcome, failed).unwrap_or(Some(RETRY));
                rest = asked.unwrap_or(A_LONG_TIME);
            }
        });
        Self(sender)
    }

    /// Several calls while it is busy count as one.
    pub fn wake(&self) {
        // Full means that it has been woken already.
        self.0.try_send(()).ok();
    }
}
