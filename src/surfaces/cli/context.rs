//! What every command is given.

use std::cell::OnceCell;
use std::path::PathBuf;
use std::process::ExitCode;

use super::{operator, output, suggestion};
use crate::config::{Config, ConfigSource, Severity};
use crate::core::engine::{Engine, Open};
use crate::model::{Caller, Error, Result, Target};
use crate::ops::last_good;
use crate::sys::lineage;
use crate::sys::sandbox::Peer;
use crate::sys::sandbox::socket::Call;

/// The config is loaded only if the command asks for it.
pub struct Cli {
    pub(super) open: Open,
    /// Builds the definition of the command line.
    pub(super) definition: fn() -> clap::Command,
    /// Runs a confined agent's command line.
    pub(super) run_verb: fn(Open, &Peer, &Call) -> (ExitCode, Option<Engine>),
    /// The confined agent whose command this is.
    pub(super) confined: Option<Target>,
    /// Who gave this command on another member of the cluster.
    pub(super) asker: OnceCell<Caller>,
    pub(super) config_flag: Option<PathBuf>,
    pub(super) warns_of_config: bool,
    pub(super) takes_last_good_config: bool,
    pub(super) engine: OnceCell<Engine>,
    /// Why the engine runs on the last good config.
    pub(super) config_fault: OnceCell<Error>,
}

impl Cli {
    pub fn config_source(&self) -> Result<ConfigSource> {
        ConfigSource::locate(self.config_flag.as_deref())
    }

    /// Makes the commands in a fix act on the config that this one was given.
    pub fn add_config_flag(&self, fix: &mut String) -> Result<()> {
        if self.config_flag.is_some() && self.asker.get().is_none() {
            *fix = suggestion::with_config(fix, &self.config_source()?.path, &(self.definition)());
        }
        Ok(())
    }

    /// Who runs this command.
    pub fn caller(&self) -> Result<Caller> {
        if let Some(agent) = &self.confined {
            return Ok(Caller::Confined(agent.clone()));
        }
        if let Some(asker) = self.asker.get() {
            return Ok(asker.clone());
        }
        let engine = self.engine()?;
        Ok(match lineage::work_item(std::process::id()) {
            Some(item) => Caller::Agent(Some(engine.parse_item(&item)?)),
            None if lineage::is_agents(&engine.config(), std::process::id()) => Caller::Agent(None),
            None => Caller::Operator(operator()),
        })
    }

    pub fn engine(&self) -> Result<&Engine> {
        if let Some(engine) = self.engine.get() {
            return Ok(engine);
        }
        let config = self.load_config()?;
        for problem in &config.warnings {
            let is_misnamed = matches!(problem.severity, Severity::Unknown | Severity::Renamed);
            if self.warns_of_config && is_misnamed {
                output::note(format!("warning: {problem}"));
            }
        }
        Ok(self.engine.get_or_init(|| (self.open)(config, "cli")))
    }

    fn load_config(&self) -> Result<Config> {
        let source = self.config_source()?;
        if !self.takes_last_good_config {
            return Config::load(&source);
        }
        let (config, fault) = last_good::current_or_last(&source)?;
        if let Some(fault) = fault {
            let fault = self.config_fault.get_or_init(|| fault);
            if self.warns_of_config {
                output::note(format!("warning: going by the last good config: {fault}"));
            }
        }
        Ok(config)
    }
}
