//! Who does the work: threads in a daemon, or a command before it exits.

mod jobs;
mod pauses;
mod pool;
mod runs;
mod trouble;
mod watching;

pub use jobs::work_on;
pub use runs::{finish, finish_for, is_busy, serve, sweep};
