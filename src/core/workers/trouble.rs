//! Reports a fault once, not at every sweep.

use crate::model::{Event, Result};
use crate::store::Store;

#[derive(Default)]
pub struct Trouble(Option<String>);

impl Trouble {
    pub fn note<T>(&mut self, store: &Store, outcome: Result<T>) -> Option<T> {
        let message = outcome.as_ref().err().map(|error| error.message.clone());
        if std::mem::replace(&mut self.0, message) == self.0 {
            return outcome.ok();
        }
        store.report(outcome, || Event::error("dispatch.stalled"))
    }
}
