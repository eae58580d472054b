//! Everything under the state root. It knows formats and locks, and no policy.

pub mod beneath;
pub mod db;
pub mod events;
pub mod file;
pub mod foreign_db;
pub mod heartbeat;
pub mod lease;
pub mod leftovers;
pub mod lock;
pub mod pipe;
pub mod records;
pub mod refused_hosts;
pub mod reserve;
mod root;
mod wakeups;

pub use root::{EVENT_TARGET, Store};
pub use wakeups::Job;
