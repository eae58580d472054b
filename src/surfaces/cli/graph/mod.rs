//! `the-loop graph …`: reads and moves a work item's loop.

mod check;
mod command;
mod describe;
mod place;
mod print;

pub use check::Check;
pub use command::Graph;
