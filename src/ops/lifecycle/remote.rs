//! Starting and stopping on request from inside a daemon, which must not end itself halfway.

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Stdio;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::change::Change;
use super::{direct, programs};
use crate::config::Config;
use crate::core::access::{self, Right};
use crate::core::engine::Engine;
use crate::model::{Caller, Context, Error, Event, Result, Service};
use crate::ops::health;
use crate::sys::systemd;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "DaemonVerb")]
pub enum Verb {
    Start,
    Stop,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "DaemonControl")]
pub struct Control {
    pub daemon: Service,
    pub verb: Verb,
    pub running: bool,
    pub pid: u32,
    /// 0 if it did what was asked, else 1.
    pub exit_code: u8,
    pub output: String,
}

/// Starts or stops one ingress.
pub fn control(engine: &Engine, caller: &Caller, daemon: Service, verb: Verb) -> Result<Control> {
    if daemon == Service::Api {
        return Err(Error::invalid(
            "the service is not an ingress; restart it, or use `the-loop stop`",
        ));
    }
    let state = || health::service(engine, daemon);
    let rows = match verb {
        Verb::Start if !engine.config().runs_as_daemon(daemon) => {
            return Err(Error::refused(format!(
                "the config does not run {daemon} as a daemon; enable it there first"
            )));
        }
        Verb::Start => Change::to_start(engine, caller)
            .and_then(|change| change.start(&[daemon], &change.before))?,
        Verb::Stop if state().hosted => {
            return Err(Error::refused(format!(
                "{daemon} runs inside the service; disable it in the config to stop it alone"
            )));
        }
        Verb::Stop => Change::begin(engine, caller)?.stop(&[daemon])?,
    };
    let state = state();
    Ok(Control {
        daemon,
        verb,
        running: state.running,
        pid: state.pid,
        exit_code: rows.iter().any(|row| row.outcome.is_failure()).into(),
        output: rows
            .iter()
            .map(|row| format!("{} {}", row.outcome.name(), row.detail).trim_end().to_owned())
            .collect(),
    })
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ScheduledRestart {
    pub scheduled: bool,
    /// 0 under systemd, where a unit of its own does the restart.
    pub pid: u32,
    /// Always false: upgrading is the package manager's job.
    pub with_upgrade: bool,
    /// Empty under systemd, where the journal has the output.
    pub logfile: PathBuf,
}

/// Runs `the-loop restart` in a process that outlives the caller.
pub fn schedule_restart(engine: &Engine, caller: &Caller) -> Result<ScheduledRestart> {
    access::require(&engine.config(), caller, Right::Work)?;
    // A restart on a config that doesn't load would fail where the caller can't see it.
    let config = Config::load(engine.config().source())?;
    let mut restart = programs::command("the-loop", &config)?;
    restart.arg("restart");
    let (mut pid, mut logfile) = (0, PathBuf::new());
    if systemd::own_unit().is_some() {
        systemd::detach(&restart)?;
    } else {
        logfile = engine.layout().logs_dir().join("restart.out");
        let log = || direct::open_log(&logfile);
        let child =
            restart.stdin(Stdio::null()).stdout(log()?).stderr(log()?).process_group(0).spawn();
        let child = child.context(|| "cannot run `the-loop restart`")?;
        pid = child.id();
        direct::reap_later(child);
    }
    engine.emit(Event::info("restart.scheduled"));
    Ok(ScheduledRestart { scheduled: true, pid, with_upgrade: false, logfile })
}
