//! The Python release, whose state root this one can take over.

mod plugin;
mod poll_memory;
mod processes;

pub use plugin::{PLUGIN, claude_settings, enables_plugin};
pub use poll_memory::poll_memories;
pub use processes::{is_daemon, tmux_socket};
