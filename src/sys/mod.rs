//! This machine: processes, git, systemd and the network.

pub mod api_client;
pub mod git;
pub mod net;
pub mod process;
pub mod systemd;
