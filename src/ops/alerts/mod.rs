//! Tells the operator when something stays broken, and again when it has recovered.

mod check;
mod heartbeat;
mod last_good;
mod review;
mod settings;
mod troubles;
mod web;
mod wording;

pub use check::check;
pub use heartbeat::heartbeat;
pub use last_good::{last_good_config, remember_config};
pub use settings::{are_on, interval};
