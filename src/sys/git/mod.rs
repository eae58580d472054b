//! Runs git: in a confined checkout only inside its sandbox, whoever asks.

mod app_credentials;
mod branches;
mod diff;
mod fault;
mod folders;
mod head;
mod incoming;
mod lfs;
mod merging;
mod mirror;
mod names;
pub mod packets;
mod position;
mod repository;
mod serving;
mod stale_locks;
mod transfer;
mod unsaved;
mod workflows;
mod worktree;

pub use app_credentials::app_variable;
pub use branches::{DEFAULT_BRANCH, remote_ref};
pub use diff::Diff;
pub use fault::RemoteFault;
pub use folders::{folders, state_dir};
pub use head::Head;
pub use incoming::{Forwarded, Incoming};
pub use lfs::LfsObject;
pub use mirror::Mirror;
pub use names::is_object_name;
pub use position::Position;
pub use repository::Git;
pub use transfer::Work;
pub use worktree::{Worktree, announce_move};
