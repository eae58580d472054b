//! The troubles that are worth waking someone for.

use std::time::Duration;

use super::cluster;
use super::review::{AGENT_BLOCKED, AGENT_DEAD, Trouble, UNREADABLE};
use crate::adapters::slack::{self, backlog, link};
use crate::core::engine::Engine;
use crate::core::views;
use crate::model::{Agent, Observation, Result, RowState, Service, Time, short_age};
use crate::ops::health::record::{Failure, RunRecord};
use crate::ops::health::{self, storage};
use crate::store::file;
use crate::store::heartbeat;
use crate::store::lock::Lock;

/// Says that Slack refuses posts, so it goes only to `alerts.url`.
pub const BACKLOG: &str = "channel-backlog";
const INGRESS_DOWN: &str = "ingress-down";
/// Deaths that make a crash loop, and the span that holds them, in units of `alerts.afterSeconds`.
const LOOP_DEATHS: usize = 3;
const LOOP_SPAN: u32 = 60;

/// What is wrong, and how long it must last before anyone is told.
type Finding = (Observation, Duration);

pub fn find(engine: &Engine) -> Vec<Trouble> {
    let after = Duration::from_secs(engine.config().alerts.after_seconds);
    let lasting = |found: Result<Vec<Observation>>, patience| -> Result<Vec<Finding>> {
        Ok(found?.into_iter().map(|what| (what, patience)).collect())
    };
    let sources = [
        ("ingresses", ingresses(engine, after)),
        ("disk", lasting(Ok(Vec::from_iter(disk(engine))), Duration::ZERO)),
        ("database", lasting(storage::lost_database(engine), Duration::ZERO)),
        ("agents", agents(engine, after)),
        ("inbox", lasting(parked(engine), Duration::ZERO)),
        ("budget", lasting(views::usage::of_the_day(engine), Duration::ZERO)),
        ("cluster", lasting(cluster::outage(engine), after)),
        ("members", lasting(cluster::shared(engine), after)),
        ("hearing", lasting(deafness(engine), after * 10)),
        ("slack", lasting(backlog::observation(&engine.config()).map(Vec::from_iter), after * 10)),
    ];
    let troubles = |(source, found): (&'static str, Result<Vec<Finding>>)| {
        // State that can't be read must neither silence the rest nor go untold.
        let found = found.unwrap_or_else(|error| {
            vec![(Observation::new(UNREADABLE, source, error.message, "the-loop status"), after)]
        });
        found.into_iter().map(move |(what, patience)| Trouble { what, patience, source })
    };
    sources.into_iter().flat_map(troubles).collect()
}

pub fn ingresses(engine: &Engine, after: Duration) -> Result<Vec<Finding>> {
    let config = engine.config();
    let enabled = Service::HOSTED.into_iter().filter(|s| config.enabled(*s));
    let found = enabled.map(|service| ingress(engine, service, after).transpose());
    found.flatten().collect()
}

/// Down and crashing are one kind, since a crash loop is each in turn.
fn ingress(engine: &Engine, service: Service, after: Duration) -> Result<Option<Finding>> {
    let (now, record) = (Time::now(), RunRecord::read(engine, service));
    let trouble = |detail: String, fix: &str, patience| {
        Some((Observation::new(INGRESS_DOWN, service, detail, fix), patience))
    };
    if let Some(deaths @ [.., last]) = crash_loop(&record.recent_deaths, after * LOOP_SPAN, now) {
        let detail = format!("it keeps crashing ({} times): {}", deaths.len(), last.reason);
        let fix = "the-loop events --type ingress.hosted_failed";
        return Ok(trouble(detail, fix, Duration::ZERO));
    }
    if is_running(engine, service)? {
        return Ok(None);
    }
    Ok(match record.failure {
        // Nothing restarts it, so there may never be another check.
        Some(failure) if failure.misconfigured => {
            let detail = format!("it cannot start: {}", failure.reason);
            trouble(detail, "mend that, then run `the-loop start`", Duration::ZERO)
        }
        Some(failure) => {
            trouble(format!("it is down: {}", failure.reason), "the-loop start", after)
        }
        None if engine.config().runs_as_daemon(service) => {
            trouble("it is not running".to_owned(), "the-loop start", after)
        }
        None => {
            missed_runs(engine, now).and_then(|detail| trouble(detail, "check the crontab", after))
        }
    })
}

/// The deaths within `span` of the last, if they are a loop. It ends after half of `span` without
/// one, the longest even gap that counts as a loop, so a slow one is told only once.
fn crash_loop(deaths: &[Failure], span: Duration, now: Time) -> Option<&[Failure]> {
    let last = deaths.last()?.at;
    let recent = &deaths[deaths.partition_point(|death| last.since(death.at) > span)..];
    (recent.len() >= LOOP_DEATHS && now.since(last) <= span / 2).then_some(recent)
}

fn missed_runs(engine: &Engine, now: Time) -> Option<String> {
    let idle = now.since(heartbeat::read(engine.layout())?.last_cycle_at?);
    let interval = Duration::from_secs(engine.config().polling.interval_seconds);
    (idle > interval.saturating_mul(health::MISSED_INTERVALS))
        .then(|| format!("cron has not run it for {}", short_age(idle)))
}

fn disk(engine: &Engine) -> Option<Observation> {
    let (root, local) = (engine.layout().root(), engine.layout().local_dir());
    let free = fs2::available_space(file::nearest_existing(&local)).ok();
    free.and_then(|free| storage::low_disk(root, free)).or_else(|| {
        file::probe(&local).err().map(|why| storage::unwritable(root, &why.to_string()))
    })
}

fn agents(engine: &Engine, after: Duration) -> Result<Vec<Finding>> {
    let found = views::permissions::examine(engine, &health::all_agents(engine)?)?.0;
    let finding = |what: Observation| match what.kind.as_str() {
        AGENT_BLOCKED => Some((what, after)),
        AGENT_DEAD => Some((what, Duration::ZERO)),
        _ => None,
    };
    Ok(found.into_iter().filter_map(finding).collect())
}

/// Whether an agent's trouble is gone because its session is.
pub fn has_ended(engine: &Engine, what: &Observation) -> bool {
    let is_its = |agent: &Agent| agent.owner.to_string() == what.subject;
    [AGENT_BLOCKED, AGENT_DEAD].contains(&what.kind.as_str())
        && health::all_agents(engine).is_ok_and(|all| !all.iter().any(is_its))
}

fn parked(engine: &Engine) -> Result<Vec<Observation>> {
    let lanes = engine.db().summary()?.into_iter();
    let parked = lanes.filter(|lane| lane.state == RowState::Parked).map(|lane| {
        let detail = format!("{} delivery(ies) parked: {}", lane.count, lane.outcome);
        let fix = format!("the-loop inbox retry {}", lane.first_id);
        Observation::new("delivery-parked", &lane.lane, detail, fix)
    });
    Ok(parked.collect())
}

/// Why an ingress that is alive takes nothing in.
pub fn deafness(engine: &Engine) -> Result<Vec<Observation>> {
    let config = engine.config();
    let mut found = Vec::from_iter(link::observation(engine)?);
    if config.enabled(Service::Poller) {
        found.extend(deaf_poller(engine)?);
    }
    for service in Service::HOSTED {
        if config.enabled(service) && is_running(engine, service)? {
            let own = RunRecord::read(engine, service).troubles.into_iter();
            found.extend(own.filter(|trouble| trouble.kind == "loop-stuck"));
        }
    }
    found.extend(slack::reading_faults(&config, engine)?);
    Ok(found)
}

fn deaf_poller(engine: &Engine) -> Result<Option<Observation>> {
    let Some(beat) = heartbeat::read(engine.layout()) else {
        return Ok(None);
    };
    let config = engine.config();
    if is_running(engine, Service::Poller)? {
        let interval = Duration::from_secs(config.polling.interval_seconds);
        if let Some(stalled) = health::stalled(&beat, interval, Time::now()) {
            return Ok(Some(stalled));
        }
    } else if config.runs_as_daemon(Service::Poller) {
        // It is down, which is told as such.
        return Ok(None);
    }
    let cycle = &beat.last_cycle;
    let cause = cycle.scopes_failed.first().filter(|_| cycle.is_blind());
    Ok(cause.map(|cause| {
        let detail = format!("no repository answers: {}", cause.error);
        Observation::new("ingress-deaf", Service::Poller, detail, "the-loop doctor")
    }))
}

fn is_running(engine: &Engine, service: Service) -> Result<bool> {
    Ok(Lock::holder(&engine.layout().pidfile(service))?.is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_crash_loop_lasts_from_one_death_to_the_next() {
        let is_loop = |times: [i64; 3], now| {
            let deaths = times.map(|at| Failure {
                at: Time::from_seconds(at),
                reason: String::new(),
                misconfigured: false,
                invocation: None,
            });
            crash_loop(&deaths, Duration::from_secs(1800), Time::from_seconds(now)).is_some()
        };
        assert!(is_loop([0, 900, 1800], 2700));
        assert!(!is_loop([0, 900, 1800], 2701));
        assert!(!is_loop([0, 900, 1801], 1801));
    }
}
