//! The five daemons. Each is the same runner around a different part.

mod host;
pub mod http;
mod logging;
mod memory;
mod misconfigured;
mod once;
mod part;
mod program;
mod runner;
mod start;
mod wakeups;

pub use host::Host;
pub use program::{Chore, Program, Serve};
pub use start::{command, main};
