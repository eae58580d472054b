//! What the operator and the agents can ask for. Each operation takes its caller.

pub mod answers;
pub mod control;
pub mod inbox;
pub mod messages;
pub mod owner;
pub mod permissions;
pub mod restart;
pub mod sandbox;
pub mod sessions;
pub mod tickets;
