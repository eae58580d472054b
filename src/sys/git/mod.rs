//! Runs git. Knows nothing of work items, or of where checkouts belong.

mod folders;
mod head;
mod repository;
mod unsaved;
mod worktree;

pub use folders::{folders, state_dir};
pub use head::Head;
pub use repository::Git;
pub use worktree::Worktree;
