//! Whether the suite is working, and what is wrong if not.

pub mod holder;
pub mod record;
