//! How a work item stands: it is moving, waits for something named, or needs a person. No I/O.

mod kinds;
mod reading;
mod wording;

pub use kinds::{Call, Debt, Situation};
pub use reading::{at_rest, situation};
pub use wording::{pull_in_words, receipt_in_words, shown, working_in_words};
