//! `the-loop logs`.

use std::os::unix::process::CommandExt;
use std::process::ExitCode;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use super::{Cli, output};
use crate::config::Config;
use crate::model::{Context, Result, Service};
use crate::ops::troubleshoot::logs::{self, Logs, Request};

#[derive(clap::Args)]
pub struct Command {
    /// Show only this one [default: all]
    #[arg(value_parser = services())]
    service: Option<Service>,
    /// Keep printing
    #[arg(short, long)]
    follow: bool,
    /// How many of the last lines to show
    #[arg(short = 'n', long, default_value_t = 100)]
    lines: u32,
}

pub fn services() -> impl TypedValueParser<Value = Service> {
    let named = |service: Service| PossibleValue::new(service.stem()).alias(service.name());
    PossibleValuesParser::new(Service::ALL.map(named)).try_map(|name| name.parse::<Service>())
}

impl Command {
    pub fn run(self, cli: &Cli) -> Result<ExitCode> {
        let request = Request { service: self.service, lines: self.lines, follow: self.follow };
        let found = match cli.engine() {
            Ok(engine) => logs::find(&engine.config(), &request)?,
            // A config that is broken is the very time to read the logs.
            Err(error) => {
                output::note(format!("warning: {error}"));
                logs::find(&Config::from_bytes(&cli.config_source()?, Some(b""))?, &request)?
            }
        };
        let mut reader = match found {
            Logs::Journal(reader) => reader,
            Logs::Files(reader) => {
                output::note("without units only warnings are logged; see also `the-loop events`");
                reader
            }
            Logs::Empty(root) => {
                let root = root.display();
                output::note(format!("no service has written a log yet under {root}"));
                return Ok(ExitCode::SUCCESS);
            }
        };
        let error = reader.exec();
        Err(error).context(|| format!("run {}", reader.get_program().display()))
    }
}
