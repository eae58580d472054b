//! `the-loop-poller`: polling cycles on a timer, or one for cron.

mod progress;
mod run;

pub use run::{once, serve};
