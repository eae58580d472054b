//! Tells the operator when something stays broken, and again when it has recovered.

mod check;
mod cluster;
mod heartbeat;
mod review;
mod settings;
mod troubles;
mod web;
mod wording;

pub use check::check;
pub use cluster::DUTY;
pub use heartbeat::heartbeat;
pub use settings::{are_on, interval};
