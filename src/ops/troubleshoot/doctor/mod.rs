//! `doctor`: whether this machine, this config and GitHub give the loop what it needs.
//!
//! `machine`, `units` and `leftovers` look from the caller's shell. The others depend on variables
//! and credentials, so where units are installed they run in a unit that has theirs.

mod access;
mod agents_git;
mod cluster;
mod confinement;
mod examine;
mod finding;
mod fix;
mod github_app;
mod leftovers;
mod machine;
mod tools;
mod units;

pub use examine::{examine, in_this_environment};
pub use finding::{Finding, Grade};
