//! What a lock cannot say about a service: why it is down, how often it died, what troubles it.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{Error, ErrorKind, Event, Observation, Result, Service, Time};
use crate::store::lock::Lock;
use crate::store::{Store, file};

const FORMAT: u32 = 1;
const DEATHS_KEPT: usize = 20;
const LOCK_PATIENCE: Duration = Duration::from_secs(2);

/// This many deaths within [`CRASH_LOOP_SPAN`] are a crash loop.
const CRASH_LOOP_DEATHS: usize = 3;
pub const CRASH_LOOP_SPAN: Duration = Duration::from_secs(300);

/// Written only when something goes wrong, and removed by a clean stop.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct RunRecord {
    pub version: u32,
    /// Why it is down; cleared once it serves again.
    pub failure: Option<Failure>,
    pub death_count: u64,
    pub recent_deaths: Vec<Failure>,
    /// What the running process says about itself.
    pub troubles: Vec<Observation>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Failure {
    pub at: Time,
    pub reason: String,
    /// The config is at fault, so nothing restarts it.
    pub misconfigured: bool,
    /// systemd's id for the run that failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub invocation: Option<String>,
}

impl RunRecord {
    /// A record only adds detail, so one that can't be read says nothing.
    pub fn read(store: &Store, service: Service) -> Self {
        file::read_json(&store.layout().run_record(service)).ok().flatten().unwrap_or_default()
    }

    /// The recent deaths, oldest first, if there are enough for a crash loop.
    pub fn crash_loop(&self, now: Time) -> Option<&[Failure]> {
        let old = self.recent_deaths.partition_point(|death| now.since(death.at) > CRASH_LOOP_SPAN);
        Some(&self.recent_deaths[old..]).filter(|recent| recent.len() >= CRASH_LOOP_DEATHS)
    }

    /// Whether the run that systemd is cleaning up after recorded its own failure.
    pub fn covers_this_run(&self) -> bool {
        let run = invocation();
        run.is_some() && self.failure.as_ref().is_some_and(|failure| failure.invocation == run)
    }
}

fn invocation() -> Option<String> {
    crate::sys::systemd::own_unit().and_then(|_| std::env::var("INVOCATION_ID").ok())
}

pub fn failure_event(service: Service, error: &Error) -> Event {
    Event::error("ingress.hosted_failed").with("ingress", service).with("reason", &error.message)
}

/// Records that a service did not start, or ended without being asked to.
pub fn failed(store: &Store, service: Service, error: &Error) {
    let failure = Failure {
        at: Time::now(),
        reason: error.message.clone(),
        misconfigured: error.kind == ErrorKind::Config,
        invocation: invocation(),
    };
    change(store, service, |record| {
        if !failure.misconfigured {
            record.death_count += 1;
            record.recent_deaths.push(failure.clone());
            record.recent_deaths.drain(..record.recent_deaths.len().saturating_sub(DEATHS_KEPT));
        }
        record.failure = Some(failure.clone());
        record.troubles.clear();
    });
    store.emit(failure_event(service, error));
}

pub fn serving(store: &Store, service: Service) {
    change(store, service, |record| (record.failure, record.troubles) = (None, Vec::new()));
}

pub fn troubled(store: &Store, service: Service, troubles: &[Observation]) {
    change(store, service, |record| record.troubles = troubles.to_vec());
}

pub fn stopped(store: &Store, service: Service) {
    change(store, service, |record| *record = RunRecord::default());
}

/// A failure to write is logged and no more: the caller may be reporting that very disk.
fn change(store: &Store, service: Service, edit: impl Fn(&mut RunRecord)) {
    let mut edited = RunRecord::read(store, service);
    let before = edited.clone();
    edit(&mut edited);
    if edited != before
        && let Err(error) = rewrite(store, service, edit)
    {
        tracing::error!("the state of {service} was not recorded: {error}");
    }
}

fn rewrite(store: &Store, service: Service, edit: impl Fn(&mut RunRecord)) -> Result<()> {
    let _lock = Lock::acquire(&store.layout().lock(&format!("run-{service}")), LOCK_PATIENCE)?;
    let path = store.layout().run_record(service);
    let mut record = file::read_json_or_set_aside(&path)?.unwrap_or_default();
    edit(&mut record);
    record.version = 0;
    if record == RunRecord::default() {
        return file::remove(&path);
    }
    file::write_json(&path, &RunRecord { version: FORMAT, ..record })
}
