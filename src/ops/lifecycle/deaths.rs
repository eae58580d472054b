//! What `ExecStopPost=` does: record a death that the daemon could not record itself.

use crate::config::{Config, ConfigSource, Layout};
use crate::core::engine::{Engine, Open};
use crate::model::{Error, Event, Pulse, Result, Service, Time};
use crate::ops::health::record::{self, RunRecord};
use crate::ops::{alerts, last_good};
use crate::store::events::EventLog;
use crate::store::file;
use crate::sys::systemd;

const SOURCE: &str = "systemd";

/// How a run ended, in systemd's words.
pub struct RunEnd {
    /// `$SERVICE_RESULT`
    pub result: String,
    /// `$EXIT_STATUS`: a number, or the name of a signal.
    pub status: String,
}

impl RunEnd {
    fn cause(&self) -> Error {
        let Self { result, status } = self;
        match (result.as_str(), status.as_str()) {
            ("watchdog", _) => Error::failed("it stopped advancing, so the watchdog killed it"),
            ("oom-kill", _) => Error::failed("it was killed for lack of memory"),
            ("timeout", _) => {
                Error::failed("it took too long to start or stop, so systemd killed it")
            }
            ("signal" | "core-dump", _) => Error::failed(format!("it was killed by SIG{status}")),
            ("exit-code", "78") => {
                Error::config("its config could not be loaded; run `the-loop config check`")
            }
            ("exit-code", "203") => Error::failed(
                "its program could not be run; install it again, then run `the-loop units install`",
            ),
            _ => Error::failed(format!(
                "it ended with status {status} ({result}); see `the-loop logs`"
            )),
        }
    }
}

pub fn run_ended(open: Open, source: &ConfigSource, service: Service, end: &RunEnd) -> Result<()> {
    if end.result == "success" {
        return Ok(());
    }
    let engine = match Config::load(source) {
        Ok(config) => open(config, SOURCE),
        Err(unloadable) if end.status == "78" => {
            return failed_without_config(open, source, service, &unloadable);
        }
        Err(_) => return failed_without_config(open, source, service, &end.cause()),
    };
    if !RunRecord::read(&engine, service).covers_this_run() {
        record::failed(&engine, service, &end.cause());
    }
    alert_if_lasting(&engine, service);
    Ok(())
}

/// Records a failure under a unit whose config no longer says where the log is, or whom to tell.
pub fn failed_without_config(
    open: Open,
    source: &ConfigSource,
    service: Service,
    error: &Error,
) -> Result<()> {
    let Some(root) = systemd::last_root() else {
        return Ok(());
    };
    let Some(config) = last_good::load(source)? else {
        let log = EventLog::new(Layout::new(&root).event_log(), true);
        return log.append(SOURCE, &[record::failure_event(service, error)]);
    };
    let engine = open(config, SOURCE);
    record::failed(&engine, service, error);
    alert_if_lasting(&engine, service);
    Ok(())
}

/// The failed daemon may have been the only one, which leaves nobody else to raise the alert.
/// A single death is left to its successor, since the restart waits for this.
pub fn alert_if_lasting(engine: &Engine, service: Service) {
    let record = RunRecord::read(engine, service);
    let is_for_good = record.failure.as_ref().is_some_and(|failure| failure.misconfigured);
    // Then no death is recorded, and no successor gets far enough to check.
    let is_unwritable = || file::probe(&engine.layout().local_dir()).is_err();
    if is_for_good || is_unwritable() || record.crash_loop(Time::now()).is_some() {
        let checked = alerts::check(engine, &*engine.channel(), &Pulse::default());
        engine.report(checked, || Event::error("alert.undelivered"));
    }
}
