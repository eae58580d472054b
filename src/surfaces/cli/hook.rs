//! `the-loop hook`: what an agent's pane runs. Not for people.

use std::io::Read;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Subcommand;

use crate::adapters::tmux::hook;
use crate::model::{Context, Error, Result};

#[derive(Subcommand)]
pub enum Hook {
    /// Become the CLI of the agent with this folder
    Launch { folder: PathBuf },
    /// Note the hook event on standard input
    Event { folder: PathBuf },
}

impl Hook {
    pub fn run(self) -> Result<ExitCode> {
        let outcome = match self {
            Self::Launch { folder } => hook::become_agent(&folder),
            Self::Event { folder } => {
                let mut payload = Vec::new();
                let read = std::io::stdin().read_to_end(&mut payload);
                read.context(|| "read the hook's input")
                    .and_then(|_| hook::record(&folder, &payload))
            }
        };
        // Other kinds exit with 2, which tells the agent's CLI to block the prompt or the tool.
        outcome.map(|()| ExitCode::SUCCESS).map_err(|error| Error::failed(error.message))
    }
}
