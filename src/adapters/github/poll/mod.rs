//! One polling cycle: every declared repository's news, into the inbox.
//!
//! What was read and how far is stored in one commit, so a crash repeats a read and loses nothing.

mod cursor;
mod cycle;
mod departures;
mod edits;
mod feed;
mod health;
mod heartbeat;
mod interest;
mod items;
mod lists;
mod poller;
mod pulls;
mod repository;
mod survey;
mod window;

pub use cursor::{REPROBE_CYCLES, former_name};
pub use health::observations;
pub use heartbeat::{Cycle, Heartbeat, RepoTrouble, heartbeat};
pub use items::{Handover, Items, Tracked, Watched};
pub use poller::Poller;
