//! `diagnose`: the event log's failures in groups, fit to be shown to strangers.

mod filing;
mod group;
mod redact;

pub use filing::file;
pub use group::{Group, groups};
