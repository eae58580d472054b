//! The five daemons. Each is the same runner around a different part.

mod entry;
mod host;
pub mod http;
mod logging;
mod memory;
mod misconfigured;
mod once;
mod part;
mod program;
mod runner;
mod wakeups;

pub use entry::{command, main};
pub use host::Host;
pub use program::{Chore, Program, Serve};
