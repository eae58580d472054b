//! The morning view: every started item in one of five sections.

mod daily;
mod rows;

pub use daily::post_if_due;
pub use rows::{DEFAULT_SINCE, ReportRow, Section, rows};
