//! Drives the built binaries as a user would. `docs/development.md` describes the rig.

mod config;
mod dispatch;
mod events;
mod init;
mod poller;
mod rig;
mod support;
mod tickets;
mod webhook;
mod workspaces;
