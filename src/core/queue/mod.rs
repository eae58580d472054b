//! One queue for the places under `routing.maxSessions`, and for what a usage limit or the
//! day's budget holds.

pub mod caps;
mod elsewhere;
mod places;
mod taken;

pub use elsewhere::wanted;
pub use places::{admit, has_place};
