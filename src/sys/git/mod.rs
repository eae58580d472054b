//! Runs git: in a confined checkout only inside its sandbox, whoever asks.

mod branches;
mod fault;
mod folders;
mod head;
mod mirror;
mod repository;
mod stale_locks;
mod transfer;
mod unsaved;
mod worktree;

pub use branches::{DEFAULT_BRANCH, remote_ref};
pub use fault::RemoteFault;
pub use folders::{folders, state_dir};
pub use head::Head;
pub use mirror::Mirror;
pub use repository::{Git, ssh_login};
pub use worktree::Worktree;
