use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::facts::Facts;
use super::findings;
use super::holder::Holder;
use super::record::Failure;
use super::rows::{self, State};
use crate::config::{Config, ConfigSource};
use crate::model::{Service, Time};
use crate::store::heartbeat::Heartbeat;
use crate::sys::api_client::Probe;
use crate::sys::systemd::{UnitNames, UnitState};

const API: usize = Service::Api as usize;
const POLLER: usize = Service::Poller as usize;

fn ago(seconds: u64) -> Time {
    Time::from_seconds(1_800_000_000) - Duration::from_secs(seconds)
}

/// Nothing runs and nothing else is wrong.
fn facts(polling: &str) -> Facts {
    let yaml = format!(
        "polling: {polling}\nrouting: {{enabled: true, spawnOnUnmatched: labeled, authorizedUsers: [a]}}"
    );
    let source = ConfigSource::named(Path::new("/srv/loop.yaml")).unwrap();
    Facts {
        now: ago(0),
        config: Arc::new(Config::from_bytes(&source, Some(yaml.as_bytes())).unwrap()),
        services: Default::default(),
        heartbeat: None,
        probe: None,
        units: None,
        units_error: None,
        other_config: None,
        rival_roots: Vec::new(),
        unwritable: None,
        free_bytes: None,
    }
}

fn held() -> Option<Holder> {
    Some(Holder { pid: 7, ..Holder::default() })
}

fn heartbeat(started: u64, last_cycle: u64) -> Option<Heartbeat> {
    Some(Heartbeat {
        started_at: ago(started),
        last_cycle_at: Some(ago(last_cycle)),
        interval_seconds: 60,
        last_cycle: Default::default(),
    })
}

fn kinds(facts: &Facts) -> Vec<String> {
    findings::all(facts).into_iter().map(|found| found.kind).collect()
}

#[test]
fn rows_are_indexed_by_service() {
    assert_eq!(Service::ALL.map(|service| service as usize), [0, 1, 2, 3, 4]);
}

#[test]
fn a_cron_poller_is_scheduled_until_it_misses_three_intervals() {
    let mut facts = facts("{enabled: true, mode: once, intervalSeconds: 60}");
    assert_eq!(rows::state(&facts, Service::Poller), State::Down);
    facts.services[POLLER].holder = held();
    for (age, state) in [(180, State::Scheduled), (181, State::Down)] {
        facts.heartbeat = heartbeat(age, age);
        let row = &rows::all(&facts)[POLLER];
        assert_eq!((row.state, row.running), (state, false));
    }
}

#[test]
fn a_cycle_is_stalled_only_after_both_the_start_and_the_last_cycle_are_old() {
    let mut facts = facts("{enabled: true, intervalSeconds: 60}");
    facts.services[POLLER].holder = held();
    for (started, last_cycle, stalled) in [(900, 240, false), (900, 241, true), (5, 900, false)] {
        facts.heartbeat = heartbeat(started, last_cycle);
        assert_eq!(kinds(&facts) == ["cycle-stalled"], stalled, "{started} {last_cycle}");
        assert!(rows::all(&facts)[POLLER].is_fine());
    }
}

#[test]
fn a_crash_loop_is_three_deaths_in_five_minutes() {
    let mut facts = facts("{enabled: true}");
    for (ages, looping) in [([300, 20, 1], true), ([301, 20, 1], false)] {
        let death = |age| Failure {
            at: ago(age),
            reason: "x".into(),
            misconfigured: false,
            invocation: None,
        };
        facts.services[POLLER].record.recent_deaths = ages.map(death).into();
        assert_eq!(kinds(&facts) == ["crash-loop"], looping);
    }
}

#[test]
fn under_systemd_the_api_is_up_only_if_it_answers_for_this_root() {
    let mut facts = facts("{}");
    facts.units = Some(UnitNames::of_instance(""));
    facts.services[API].socket = Some(UnitState::running("the-loop-api.socket".into()));
    assert_eq!(rows::state(&facts, Service::Api), State::Listening);
    facts.services[API].holder = held();
    for (probe, state) in [
        (Probe::Ours, State::Running),
        (Probe::Silent("timed out".into()), State::Down),
        (Probe::Foreign("/other".into()), State::Down),
    ] {
        facts.probe = Some(probe);
        assert_eq!(rows::state(&facts, Service::Api), state);
    }
    assert!(rows::all(&facts)[API].detail.contains("/other"));
}

#[test]
fn a_nearly_full_disk_is_named() {
    let mut facts = facts("{}");
    facts.free_bytes = Some(64 << 20);
    assert_eq!(kinds(&facts), [""; 0]);
    facts.free_bytes = Some(4096);
    assert_eq!(kinds(&facts), ["disk-full"]);
}
