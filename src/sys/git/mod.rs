//! Runs git. Knows nothing of work items, or of where checkouts belong.

mod branches;
mod fault;
mod folders;
mod head;
mod repository;
mod stale_locks;
mod unsaved;
mod worktree;

pub use branches::{DEFAULT_BRANCH, remote_ref};
pub use fault::RemoteFault;
pub use folders::{folders, state_dir};
pub use head::Head;
pub use repository::{Git, ssh_login};
pub use worktree::Worktree;
