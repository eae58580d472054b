//! What a work loop and its runner tell each other: "stop" and "I am advancing".

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// Locks a mutex whose contents stay valid even if a holder panicked.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A request to stop, which threads and tasks can both wait for.
#[derive(Clone, Default)]
pub struct Stop(Arc<StopState>);

#[derive(Default)]
struct StopState {
    requested: Mutex<bool>,
    threads: Condvar,
    tasks: tokio::sync::Notify,
}

impl Stop {
    pub fn request(&self) {
        *locked(&self.0.requested) = true;
        self.0.threads.notify_all();
        self.0.tasks.notify_waiters();
    }

    pub fn is_requested(&self) -> bool {
        *locked(&self.0.requested)
    }

    /// Sleeps for `span` or until a stop is requested, and says whether one was.
    pub fn wait(&self, span: Duration) -> bool {
        let requested = locked(&self.0.requested);
        let waited = self.0.threads.wait_timeout_while(requested, span, |requested| !*requested);
        *waited.unwrap_or_else(PoisonError::into_inner).0
    }

    pub async fn requested(&self) {
        let notified = self.0.tasks.notified();
        if !self.is_requested() {
            notified.await;
        }
    }
}

/// A work loop's promise to be back by a deadline. The watchdog is fed only while all are kept.
#[derive(Clone)]
pub struct Pulse(Arc<Mutex<Instant>>);

impl Default for Pulse {
    fn default() -> Self {
        Self(Arc::new(Mutex::new(Instant::now() + Self::GRACE)))
    }
}

impl Pulse {
    /// What any step may take on top of what it announced. The watchdog's own period comes after it.
    const GRACE: Duration = Duration::from_secs(5);

    pub fn beat(&self) {
        self.expect(Duration::ZERO);
    }

    /// Announces a step that may take up to `span`, such as a call with that deadline.
    pub fn expect(&self, span: Duration) {
        *locked(&self.0) = Instant::now() + span + Self::GRACE;
    }

    /// Sleeps like [`Stop::wait`] without falling late.
    pub fn rest(&self, stop: &Stop, span: Duration) -> bool {
        self.expect(span);
        let stopping = stop.wait(span);
        self.beat();
        stopping
    }

    pub fn is_late(&self) -> bool {
        Instant::now() > *locked(&self.0)
    }
}
