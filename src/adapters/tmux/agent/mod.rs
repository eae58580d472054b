//! One agent's life in its pane: starting it, typing to it, knowing its state and ending it.

mod command;
mod conversation;
mod deliver;
mod end;
mod environment;
mod guard;
mod handle;
mod launch;
mod observe;
mod permission;
mod readiness;
mod resting;
mod scope;
mod server;
mod signs;
mod state;

pub use guard::Guard;
pub use handle::{TmuxAgent, panes_of};
pub use observe::examine;
pub use permission::Wait;
pub use resting::Resting;
pub use server::ensure_guard;
pub use signs::signs;
