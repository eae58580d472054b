//! `the-loop cluster`: several machines that share one queue.

mod join;

use std::process::ExitCode;

use clap::Subcommand;

use super::Cli;
use crate::model::Result;

#[derive(Subcommand)]
pub enum Command {
    /// Make this instance a member, and create what is missing on the NATS servers
    Join(Box<join::Args>),
}

impl Command {
    pub fn run(self, cli: &Cli) -> Result<ExitCode> {
        match self {
            Self::Join(args) => args.run(cli),
        }
    }
}
