//! The cluster as this member's mirror has it. Nothing here asks NATS.

mod link;
mod members;
pub mod observations;
mod owners;
mod queue;
mod whole;

pub use link::Link;
pub use members::{MemberRow, MemberState, is_repository, members};
pub use owners::{ItemState, Owners, Ownership};
pub use queue::queue_positions;
pub use whole::{ClusterView, required, view};
