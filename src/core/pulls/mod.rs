//! Finds out how our pull requests stand, for `decide` to act on.

mod bases;
mod clashes;
mod looks;
mod stacks;

pub use clashes::compare;
pub use looks::follow;
