//! A repository's news, from GitHub's lists.

mod cursor;
mod departures;
mod edits;
mod feed;
mod health;
mod lists;
mod pulls;
mod repository;
mod source;
mod survey;
mod window;

pub use cursor::{REPROBE_CYCLES, former_name};
pub use health::observations;
