//! What `core` asks of the outside world. Each adapter implements one or more of these.

mod adapters;
pub mod channel;
pub mod cluster;
pub mod driver;
pub mod forge;
pub mod hooks;
pub mod polling;
pub mod setup;
pub mod tracker;

pub use adapters::Adapters;
