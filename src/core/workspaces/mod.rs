//! A checkout for each work item: made when needed, healed when damaged, and removed only when
//! nothing in it would be lost. The folders themselves are the state, with a note of the branch
//! that a removed one was on, and one of where a new one stands.

mod carry;
mod confined;
mod create;
mod diff;
mod last_branch;
mod locks;
mod mirrors;
mod place;
mod prepare;
mod release;
mod remove;
mod setup;
mod stacked;
mod submodules;
#[cfg(test)]
mod tests;
mod untold;

pub use diff::diff;
pub use last_branch::forget_branch;
pub use locks::wait_for as lock;
pub use mirrors::Mirrors;
pub use prepare::{folder_of, prepare};
pub use release::{Released, release, remove_home};
pub use submodules::granted_submodules;
pub use untold::{forget_untold, untold};
