//! What happens to an item moves its loops. A step does no I/O and reads no clock.

mod arm;
mod gate;
mod hear;
mod merge;
mod plan;
mod pulls;
mod statement;

pub use plan::Step;
