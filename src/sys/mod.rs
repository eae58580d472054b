//! This machine: processes, git, the sandbox, systemd and the network.

pub mod api_client;
pub mod clock;
pub mod folder_job;
pub mod git;
pub mod lineage;
pub mod net;
pub mod process;
pub mod process_group;
pub mod process_stat;
pub mod rest;
pub mod sandbox;
pub mod systemd;
