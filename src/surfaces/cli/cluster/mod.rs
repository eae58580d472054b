//! `the-loop cluster`: several machines that share one queue.

mod drain;
mod join;
pub mod status;

use std::process::ExitCode;

use clap::Subcommand;

use super::Cli;
use crate::model::Result;

#[derive(Subcommand)]
pub enum Command {
    /// Make this instance a member, and create what is missing on the NATS servers
    Join(Box<join::Args>),
    /// Show the members, their load and leases, and who owns what; exit 1 if this one takes no part
    Status(status::Args),
    /// Have a member take nothing new, and hand each item over at the end of its turn
    Drain(drain::Args),
    /// Have a drained member take items again
    Resume(drain::Resume),
}

impl Command {
    pub fn run(self, cli: &Cli) -> Result<ExitCode> {
        match self {
            Self::Join(args) => args.run(cli),
            Self::Status(args) => args.run(cli),
            Self::Drain(args) => args.run(cli),
            Self::Resume(args) => args.run(cli),
        }
    }
}
