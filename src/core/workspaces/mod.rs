//! A checkout for each work item: made when needed, healed when damaged, and removed only when
//! nothing in it would be lost. The folders themselves are the state, with a note of the branch
//! that a removed one was on, one of where a new one stands, and one of what is expected from
//! another machine.

mod arrival;
mod authorship;
mod carry;
pub mod claims;
mod confined;
mod create;
mod diff;
mod expected;
mod last_branch;
mod locks;
mod mirrors;
mod moving;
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

pub use authorship::Authorship;
pub use diff::diff;
pub use last_branch::forget_branch;
pub use mirrors::Mirrors;
pub use moving::{Packed, Whereabouts, expect, leave, pack, whereabouts};
pub use prepare::{folder_of, prepare};
pub use release::{Released, release, remove_home};
pub use submodules::granted_submodules;
pub use untold::{forget_untold, untold};
