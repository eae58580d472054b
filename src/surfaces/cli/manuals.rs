//! `the-loop completions` and `the-loop man`, made from the command line's own definition.

use std::path::PathBuf;
use std::process::ExitCode;

use clap_complete::Shell;

use super::output;
use crate::model::{Context, Result, Service};
use crate::surfaces::daemon;

#[derive(clap::Args)]
pub struct Completions {
    /// The shell that will read the script
    shell: Shell,
}

impl Completions {
    pub fn run(self, mut definition: clap::Command) -> Result<ExitCode> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut definition, "the-loop", &mut script);
        // For bash, clap_complete spells a name with a hyphen in two ways, which never match.
        let script = String::from_utf8_lossy(&script).replace("the__subcmd__loop", "the__loop");
        output::line(script.trim_end());
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(clap::Args)]
pub struct Man {
    /// Where to write them, such as ~/.local/share/man/man1
    folder: PathBuf,
}

impl Man {
    pub fn run(self, definition: clap::Command) -> Result<ExitCode> {
        let failed = || format!("write the pages to {}", self.folder.display());
        std::fs::create_dir_all(&self.folder).context(failed)?;
        let daemons = Service::ALL.map(daemon::command);
        for program in daemons.into_iter().chain([definition]) {
            clap_mangen::generate_to(program, &self.folder).context(failed)?;
        }
        Ok(ExitCode::SUCCESS)
    }
}
