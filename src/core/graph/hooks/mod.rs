//! A node's hooks: the exit chain judges it, and the entry chain plans what entering causes.

mod artifacts;
mod entry;
mod exit;
mod invocation;

pub use entry::{enter, subjects_digest};
pub use exit::{Occasion, judge, recordings};
