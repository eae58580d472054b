//! Slack's Web API, its message format and Socket Mode. Nothing here decides who may do what.

pub mod blocks;
mod client;
mod failure;
pub mod format;
pub mod manifest;
mod methods;
pub mod socket;
pub mod wire;

pub use client::Client;
pub use failure::{Answer, Failure, remedy};
pub use methods::{Identity, Page, is_conversation_id};
