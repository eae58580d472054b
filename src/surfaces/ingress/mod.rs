//! The ways in. Each turns what it hears into activities, and leaves every decision to `core`.

pub mod cluster;
mod cycle;
mod items;
pub mod poller;
pub mod slack;
mod systems;
pub mod webhook;
