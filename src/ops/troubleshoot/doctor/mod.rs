//! `doctor`: whether this machine, this config and GitHub give the loop what it needs.
//!
//! `machine` and `units` look from the caller's shell. `access` and `tools` depend on variables
//! and credentials, so where units are installed they run in a unit that has theirs.

mod access;
mod examine;
mod finding;
mod fix;
mod machine;
mod tools;
mod units;

pub use examine::{examine, in_this_environment};
pub use finding::{Finding, Grade};
