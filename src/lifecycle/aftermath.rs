//! What `ExecStopPost=` does: record a death that the daemon could not record itself.

use std::path::Path;

use crate::app::App;
use crate::config::{Config, ConfigSource, Layout};
use crate::health::record::{self, RunRecord};
use crate::model::{Error, Result, Service};
use crate::store::events::EventLog;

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

/// `state_root` is as it was when the unit was written, for a config that no longer loads.
pub fn run_ended(
    source: &ConfigSource,
    service: Service,
    end: &RunEnd,
    state_root: &Path,
) -> Result<()> {
    if end.result == "success" {
        return Ok(());
    }
    let app = match Config::load(source) {
        Ok(config) => App::open(config, "systemd"),
        Err(unloadable) => {
            let cause = if end.status == "78" {
                unloadable
            } else {
                end.cause()
            };
            return EventLog::new(Layout::new(state_root).event_log(), true)
                .append("systemd", &record::failure_event(service, &cause));
        }
    };
    if !RunRecord::read(&app, service).covers_this_run() {
        record::failed(&app, service, &end.cause());
    }
    Ok(())
}
