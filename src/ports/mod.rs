//! What `core` asks of the outside world. Each adapter implements one or more of these.

pub mod channel;
pub mod driver;
pub mod forge;
pub mod tracker;
