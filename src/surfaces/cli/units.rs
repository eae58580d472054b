//! `the-loop units`, and the hidden commands that the units run.

use std::os::unix::process::CommandExt;
use std::process::ExitCode;

use clap::Subcommand;

use super::output::{self, Tone};
use super::{Cli, exit_unless};
use crate::core::engine::Engine;
use crate::model::{Caller, Context, Result, Service};
use crate::ops::lifecycle::{self, RunEnd, units};

#[derive(Subcommand)]
pub enum Command {
    /// Write and enable the user units for this config
    Install,
    /// Stop and remove them; agents go on running
    Uninstall,
    /// Show what `install` would write
    Print,
    #[command(hide = true)]
    Boot,
    #[command(hide = true)]
    Tmux,
    #[command(hide = true)]
    Ended {
        #[arg(value_parser = |name: &str| name.parse::<Service>())]
        service: Service,
    },
}

impl Command {
    pub fn run(self, cli: &Cli) -> Result<ExitCode> {
        match self {
            Self::Install => {
                install(cli.engine()?, &cli.caller()?)?;
                output::line("start them now with `the-loop start`");
            }
            Self::Uninstall => uninstall(cli.engine()?, &cli.caller()?)?,
            Self::Print => {
                for unit in units::print(&cli.engine()?.config())? {
                    output::line(format!(
                        "{}\n{}",
                        output::paint(Tone::Strong, format!("# {}", unit.name)),
                        unit.text
                    ));
                }
            }
            Self::Boot => {
                let report = units::boot(cli.engine()?)?;
                super::standing::print_rows(&report);
                return Ok(exit_unless(report.ok));
            }
            Self::Tmux => {
                return Err(units::tmux_server(cli.engine()?)?.exec()).context(|| "run tmux");
            }
            Self::Ended { service } => {
                let told = |name| std::env::var(name).unwrap_or_default();
                let end = RunEnd { result: told("SERVICE_RESULT"), status: told("EXIT_STATUS") };
                lifecycle::run_ended(cli.open, &cli.config_source()?, service, &end)?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

pub fn install(engine: &Engine, caller: &Caller) -> Result<()> {
    let installed = units::install(engine, caller)?;
    let folder = installed.folder.display();
    output::line(match installed.written.len() {
        0 => format!("the units in {folder} are up to date"),
        count => format!("wrote {count} unit(s) to {folder}"),
    });
    output::line(format!("enabled {}", installed.target));
    output::line(if installed.lingering {
        "lingering is on: they start at boot and stay when you log out".to_owned()
    } else {
        output::paint(
            Tone::Warn,
            "lingering is off: they stop when you log out; turn it on with `loginctl enable-linger`",
        )
    });
    for name in installed.unseen_secrets {
        output::note(format!(
            "warning: {name} is set in this shell, which the units cannot see; put it in the file named by env.file"
        ));
    }
    Ok(())
}

fn uninstall(engine: &Engine, caller: &Caller) -> Result<()> {
    output::line(match units::uninstall(engine, caller)?.len() {
        0 => format!("no units are installed for {}", engine.config().path.display()),
        count => format!("stopped and removed {count} unit(s); running agents go on"),
    });
    Ok(())
}
