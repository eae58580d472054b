use std::thread::sleep;
use std::time::{Duration, Instant};

/// Generous, because only a failing test pays for it.
pub const PATIENCE: Duration = Duration::from_secs(90);

/// What a condition answers: `true`, or `Some` with a value for the caller.
pub trait Outcome {
    type Value;
    fn reached(self) -> Option<Self::Value>;
}

impl Outcome for bool {
    type Value = ();
    fn reached(self) -> Option<()> {
        self.then_some(())
    }
}

impl<T> Outcome for Option<T> {
    type Value = T;
    fn reached(self) -> Option<T> {
        self
    }
}

/// Polls until the condition holds, and fails the test with `what` if it never does.
#[track_caller]
pub fn wait_for<O: Outcome>(what: &str, condition: impl FnMut() -> O) -> O::Value {
    wait_within(PATIENCE, what, condition)
}

#[track_caller]
pub fn wait_within<O: Outcome>(
    limit: Duration,
    what: &str,
    mut condition: impl FnMut() -> O,
) -> O::Value {
    let began = Instant::now();
    loop {
        if let Some(value) = condition().reached() {
            return value;
        }
        let waited = began.elapsed();
        assert!(waited < limit, "waited {limit:?} in vain for: {what}");
        sleep((waited / 8).clamp(Duration::from_millis(2), Duration::from_millis(100)));
    }
}
