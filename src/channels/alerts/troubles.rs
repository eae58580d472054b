//! The troubles that are worth waking someone for.

use std::time::Duration;

use super::ledger::Trouble;
use crate::app::App;
use crate::channels::{backlog, link};
use crate::health::record::RunRecord;
use crate::model::{Observation, Result, Service, Time, short_age};
use crate::store::db::RowState;
use crate::store::lock::Lock;
use crate::{agents, poll, sessions, standing};

/// Says that Slack refuses posts, so it goes only to `alerts.url`.
pub const BACKLOG: &str = "channel-backlog";
const INGRESS_DOWN: &str = "ingress-down";

pub fn find(app: &App) -> Vec<Trouble> {
    let after = Duration::from_secs(app.config().alerts.after_seconds);
    let lasting = |patience| move |what| Trouble { what, patience };
    let sources: [(&str, Result<Vec<Trouble>>); 4] = [
        ("ingresses", ingresses(app, after)),
        (
            "agents",
            blocked_agents(app).map(|found| found.into_iter().map(lasting(after)).collect()),
        ),
        (
            "inbox",
            parked(app).map(|found| found.into_iter().map(lasting(Duration::ZERO)).collect()),
        ),
        (
            "slack",
            slack(app).map(|found| found.into_iter().map(lasting(after * 10)).collect()),
        ),
    ];
    // State that can't be read must neither silence the rest nor go untold.
    let or_unreadable = |(subject, found): (&str, Result<Vec<Trouble>>)| {
        found.unwrap_or_else(|error| {
            let what = Observation::new(
                "state-unreadable",
                subject,
                error.message,
                "the-loop status",
            );
            vec![lasting(after)(what)]
        })
    };
    sources.into_iter().flat_map(or_unreadable).collect()
}

pub fn ingresses(app: &App, after: Duration) -> Result<Vec<Trouble>> {
    let config = app.config();
    let enabled = Service::INGRESSES
        .into_iter()
        .filter(|s| config.enabled(*s));
    let found = enabled.map(|service| ingress(app, service, after).transpose());
    found.flatten().collect()
}

/// Down and crashing are one kind, since a crash loop is each in turn.
fn ingress(app: &App, service: Service, after: Duration) -> Result<Option<Trouble>> {
    let (now, record) = (Time::now(), RunRecord::read(app, service));
    let trouble = |detail: String, fix: &str, patience| {
        let what = Observation::new(INGRESS_DOWN, service, detail, fix);
        Some(Trouble { what, patience })
    };
    if let Some(deaths @ [.., last]) = record.crash_loop(now)
        && now.since(last.at) < after * 4
    {
        let detail = format!(
            "it keeps crashing ({} times): {}",
            deaths.len(),
            last.reason
        );
        let fix = "the-loop events --type ingress.hosted_failed";
        return Ok(trouble(detail, fix, Duration::ZERO));
    }
    if Lock::holder(&app.layout().pidfile(service))?.is_some() {
        return Ok(None);
    }
    Ok(match record.failure {
        // Nothing restarts it, so there may never be another check.
        Some(failure) if failure.misconfigured => {
            let detail = format!("it cannot start: {}", failure.reason);
            trouble(
                detail,
                "mend that, then run `the-loop start`",
                Duration::ZERO,
            )
        }
        Some(failure) => trouble(
            format!("it is down: {}", failure.reason),
            "the-loop start",
            after,
        ),
        None if app.config().runs_as_daemon(service) => {
            trouble("it is not running".to_owned(), "the-loop start", after)
        }
        None => {
            missed_runs(app, now).and_then(|detail| trouble(detail, "check the crontab", after))
        }
    })
}

fn missed_runs(app: &App, now: Time) -> Option<String> {
    let idle = now.since(poll::heartbeat(app)?.last_cycle_at?);
    let interval = Duration::from_secs(app.config().polling.interval_seconds);
    (idle > interval.saturating_mul(3))
        .then(|| format!("cron has not run it for {}", short_age(idle)))
}

fn blocked_agents(app: &App) -> Result<Vec<Observation>> {
    let mut all = sessions::agents(app)?;
    all.extend(standing::agents(app)?);
    let mut found = agents::observations(app, &all)?;
    found.retain(|observation| observation.kind == "agent-blocked");
    Ok(found)
}

fn parked(app: &App) -> Result<Vec<Observation>> {
    let lanes = app.db().summary()?.into_iter();
    let parked = lanes
        .filter(|lane| lane.state == RowState::Parked)
        .map(|lane| {
            let detail = format!("{} delivery(ies) parked: {}", lane.count, lane.note);
            let fix = format!("the-loop inbox retry {}", lane.first_id);
            Observation::new("delivery-parked", &lane.lane, detail, fix)
        });
    Ok(parked.collect())
}

fn slack(app: &App) -> Result<Vec<Observation>> {
    let found = [
        backlog::ChannelDelivery::observe(app)?,
        link::observation(app)?,
    ];
    Ok(found.into_iter().flatten().collect())
}
