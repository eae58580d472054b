//! `the-loop hook lease-guard`: what the agents' tmux server runs in a cluster. Not for people.

use std::path::PathBuf;

use clap::Args;

use crate::adapters::tmux::Guard;
use crate::model::Result;

/// An old daemon starts a new program with these during an upgrade, so they must keep working.
#[derive(Args)]
pub struct LeaseGuard {
    root: PathBuf,
    edition: String,
    event_log: Option<PathBuf>,
}

impl LeaseGuard {
    pub fn run(self) -> Result<()> {
        let Self { root, edition, event_log } = self;
        Guard { root, edition, event_log }.run()
    }
}
