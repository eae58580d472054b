//! What is kept of each agent under the state root. Hooks write here too, with no config, and
//! those of an agent that an earlier release launched do so for as long as it runs.

pub mod home_link;
pub mod journal;
mod launch_command;
mod record;
pub mod turn_ends;
mod typing_lock;
mod waiting_hooks;

pub use launch_command::LaunchCommand;
pub use record::Record;
pub use typing_lock::typing_lock;
pub use waiting_hooks::{WaitingHook, announce_dialog};
