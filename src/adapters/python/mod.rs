//! The Python release, whose state root this one can take over.

mod daemon;
mod poll_memory;

pub use daemon::is_daemon;
pub use poll_memory::poll_memories;
