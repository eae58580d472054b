//! A checkout for each work item: made when needed, healed when damaged, and removed only when
//! nothing in it would be lost. The folders themselves are the state; there is no record.

mod create;
mod locks;
mod place;
mod prepare;
mod release;
mod remove;
mod setup;
#[cfg(test)]
mod tests;

pub use prepare::prepare;
pub use release::{Released, release};
