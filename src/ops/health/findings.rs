//! From facts to observations about the daemons, the config and the state root. Pure.

use std::time::Duration;

use super::facts::Facts;
use super::record::CRASH_LOOP_SPAN;
use super::rows::{self, MISSED_INTERVALS};
use super::storage;
use crate::config::{Problem, Severity};
use crate::model::{Observation, Service, Time, short_age};
use crate::store::heartbeat::Heartbeat;
use crate::sys::api_client::Probe;
use crate::sys::systemd::UnitNames;

/// What one slow cycle may add to the intervals before it counts as stalled.
const SLOW_CYCLE: Duration = Duration::from_secs(60);
const RESTART: &str = "the-loop restart";

pub fn all(facts: &Facts) -> Vec<Observation> {
    let mut found = Vec::from_iter(stalled_cycle(facts));
    for service in Service::ALL {
        found.extend(crash_loop(facts, service));
        found.extend(about_holder(facts, service));
    }
    found.extend(about_port(facts));
    found.extend(about_units(facts));
    found.extend(about_root(facts));
    found.extend(about_config(facts));
    found
}

fn stalled_cycle(facts: &Facts) -> Option<Observation> {
    facts.of(Service::Poller).holder.as_ref()?;
    let beat = facts.heartbeat.as_ref()?;
    stalled(beat, rows::interval(facts), facts.now)
}

/// For a poller that is running.
pub fn stalled(beat: &Heartbeat, interval: Duration, now: Time) -> Option<Observation> {
    let silence = now.since(beat.started_at.max(beat.last_cycle_at.unwrap_or_default()));
    let allowed = interval.saturating_mul(MISSED_INTERVALS).saturating_add(SLOW_CYCLE);
    let detail = format!(
        "no cycle has finished for {}, although one is due every {}",
        short_age(silence),
        short_age(interval)
    );
    (silence > allowed).then(|| Observation::new("cycle-stalled", Service::Poller, detail, RESTART))
}

fn crash_loop(facts: &Facts, service: Service) -> Option<Observation> {
    let deaths = facts.of(service).record.crash_loop(facts.now)?;
    let detail = format!(
        "it has died {} times within {}, last because {}",
        deaths.len(),
        short_age(CRASH_LOOP_SPAN),
        deaths.last()?.reason
    );
    Some(Observation::new(
        "crash-loop",
        service,
        detail,
        "the-loop events --type ingress.hosted_failed",
    ))
}

fn about_holder(facts: &Facts, service: Service) -> Vec<Observation> {
    let own = facts.of(service);
    let Some(holder) = own.holder.as_ref().filter(|_| !facts.config.is_cron_job(service)) else {
        return Vec::new();
    };
    let finding = |kind, detail: String, fix: &str| Observation::new(kind, service, detail, fix);
    if holder.stranger().is_some() {
        return vec![finding(
            "foreign-daemon",
            format!("{holder} holds its lock"),
            "the-loop stop && the-loop start",
        )];
    }
    let mut found = own.record.troubles.clone();
    if holder.replaced {
        found.push(finding(
            "old-binary",
            "it still runs a binary that has since been replaced".into(),
            RESTART,
        ));
    }
    if facts.units.is_some() && !own.in_unit {
        found.push(finding(
            "unsupervised",
            "it runs outside its unit, so nothing would restart it".into(),
            "the-loop start",
        ));
    }
    found
}

fn about_port(facts: &Facts) -> Option<Observation> {
    let detail = rows::probe_problem(facts)?;
    if matches!(facts.probe, Some(Probe::Foreign(_))) {
        return Some(Observation::new(
            "foreign-api",
            Service::Api,
            detail,
            "give this config a service.port of its own",
        ));
    }
    let is_running = rows::state(facts, Service::Api) == rows::State::Running;
    is_running.then(|| Observation::new("api-unresponsive", Service::Api, detail, RESTART))
}

fn about_units(facts: &Facts) -> Vec<Observation> {
    let foreign = facts.other_config.iter().map(|other| {
        let target = UnitNames::of_instance(&facts.config.instance.name).target();
        let detail = format!("these units run {}, not this config", other.display());
        Observation::new(
            "foreign-units",
            target,
            detail,
            "set instance.name, then: the-loop units install",
        )
    });
    let unknown = facts.units_error.iter().map(|why| {
        Observation::new("systemd-unreachable", "systemd", why, "loginctl enable-linger")
    });
    foreign.chain(unknown).collect()
}

fn about_root(facts: &Facts) -> Vec<Observation> {
    let root = facts.config.layout.root().display();
    let rivals = facts.rival_roots.iter().map(|rival| {
        let detail = format!("also holds a poller heartbeat — reporting on {root}");
        Observation::new(
            "rival-root",
            rival.display(),
            detail,
            "if nothing uses that folder, remove its poll-status.json",
        )
    });
    let unwritable = facts.unwritable.iter().map(|(path, why)| storage::unwritable(path, why));
    let full =
        facts.free_bytes.and_then(|free| storage::low_disk(facts.config.layout.root(), free));
    rivals.chain(unwritable).chain(full).collect()
}

fn about_config(facts: &Facts) -> Vec<Observation> {
    if !facts.config.exists {
        let (path, fix) = (facts.config.path.display(), "the-loop init OWNER/REPO");
        return vec![Observation::new("config-warning", path, "there is no config yet", fix)];
    }
    // A gap without a key is a missing secret, which this process may lack although the daemon has it.
    let gaps = facts.config.gaps().into_iter().filter(|gap| !gap.key.is_empty());
    let finding = |problem: Problem| {
        let kind = if problem.severity == Severity::Unimplemented {
            "config-unimplemented"
        } else {
            "config-warning"
        };
        let line = problem.line.map(|line| format!(":{line}")).unwrap_or_default();
        let detail = if problem.key.is_empty() {
            problem.message
        } else {
            format!("{}: {}", problem.key, problem.message)
        };
        Observation::new(kind, format!("{}{line}", problem.file.display()), detail, problem.fix)
    };
    facts.config.warnings.iter().cloned().chain(gaps).map(finding).collect()
}
