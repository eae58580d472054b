//! Answers for an operator whose loop does not do what they expect.

pub mod diagnose;
pub mod doctor;
pub mod logs;
pub mod why;
