//! A cluster's shared state on NATS JetStream.
//!
//! The client library keeps the connection, and JetStream's API is called through it directly. The
//! library's buckets read from replicas, and its consumers are slow to notice a dead server. What
//! is stored has NATS's own formats, so the `nats` tool can read it.

mod activities;
mod adapter;
mod api;
mod dial;
mod follow;
mod link;
mod names;
mod objects;
mod questions;
mod spill;
mod streams;
mod survey;
mod values;

pub use adapter::Nats;
pub use streams::create_missing;
pub use survey::{Replicas, Server, replicas, servers};
