//! Reads what a person wrote as the answer to a gate.

mod read;
pub mod selection;
#[cfg(test)]
mod tests;

pub use read::{Answer, REQUEST_HEADING, approval_in, approves, read};
