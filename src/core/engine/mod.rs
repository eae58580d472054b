//! Takes an item through its steps: load, fetch, decide, one commit, then the effects.

mod accept;
mod fetch;
mod handle;
mod immediate;
pub mod inbox;
mod lane;
mod meter;
mod ownership;
mod permissions;
mod readers;
mod refs;
mod request;
pub mod retry;
mod statuses;
pub mod tasks;
pub mod upkeep;
mod usage_limits;

pub use handle::{Engine, Open};
pub use lane::OpenLane;
pub use readers::ChatReader;
pub use refs::bare_number;
