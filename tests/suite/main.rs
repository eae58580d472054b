//! Drives the built binaries as a user would. `docs/development.md` describes the rig.

mod agents;
mod api;
mod config;
mod confinement;
mod dashboard;
mod dispatch;
mod events;
mod graph;
mod health;
mod init;
mod install;
mod isolation;
mod layers;
mod lifecycle;
mod migration;
mod night;
mod poller;
mod rig;
mod slack;
mod support;
mod systemd;
mod tickets;
mod troubleshoot;
mod upgrade;
mod webhook;
mod workspaces;
