//! What a caller can ask for.

pub mod tickets;
