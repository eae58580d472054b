//! `/metrics` for Prometheus. The API exits when idle, so every figure is read from state.
//!
//! Anyone who reaches the port may read this, so no label names a work item or a person.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;

use axum::extract::State;
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use prometheus_client::encoding::{prometheus_text, text};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

use super::failure::{Failure, off_thread};
use crate::adapters::{github, slack};
use crate::core::engine::Engine;
use crate::core::item::Mark;
use crate::core::usage::{Used, day_share};
use crate::core::views::cluster::{self, ItemState, MemberRow, MemberState};
use crate::core::{standing, views};
use crate::model::{AgentState, Context, Result, Service, Time, VERSION};
use crate::ops::{fleet, health};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// An agent can make up names of models. Those that come later are counted as `other`.
const MOST_MODELS: usize = 50;

type Labels = Vec<(&'static str, String)>;
type Reading = fn(&Engine, &mut Metrics) -> Result<()>;

const READINGS: [(&str, Reading); 8] = [
    ("ingresses", ingresses),
    ("observations", observations),
    ("inbox", inbox),
    ("backlog", backlog),
    ("sessions", sessions),
    ("usage", usage),
    ("github", quotas),
    ("fleet", members),
];

/// Prometheus asks for OpenMetrics. Others, promtool among them, read only the older format.
pub async fn handle(State(engine): State<Engine>, headers: HeaderMap) -> Result<Response, Failure> {
    let registry = off_thread(move || Ok(scrape(&engine))).await?;
    let mut accepted = headers.get_all(header::ACCEPT).iter().filter_map(|it| it.to_str().ok());
    let mut page = String::new();
    let media_type = if accepted.any(|types| types.contains("application/openmetrics-text")) {
        text::encode(&mut page, &registry).map(|()| OPEN_METRICS)
    } else {
        prometheus_text::encode(&mut page, &registry).map(|()| prometheus_text::CONTENT_TYPE)
    };
    let media_type = media_type.context(|| "encode the metrics")?;
    Ok(([(header::CONTENT_TYPE, media_type)], page).into_response())
}

/// One reading that fails costs only its own figures, and is itself a figure.
fn scrape(engine: &Engine) -> Registry {
    let mut metrics = Metrics(Registry::with_prefix("the_loop"));
    metrics.gauge("build_info", "The release that runs", [(label("version", VERSION), 1)]);
    let of_cluster = engine.config().cluster.is_on().then_some(("cluster", cluster as Reading));
    let failures = Vec::from_iter(READINGS.into_iter().chain(of_cluster).map(|(name, read)| {
        let outcome = read(engine, &mut metrics)
            .inspect_err(|error| tracing::warn!("cannot measure {name}: {error}"));
        (label("reading", name), outcome.is_err().into())
    }));
    metrics.gauge("reading_failed", "Whether a group of figures could not be read", failures);
    metrics.0
}

struct Metrics(Registry);

impl Metrics {
    /// Samples with the same labels add up.
    fn gauge(&mut self, name: &str, help: &str, samples: impl IntoIterator<Item = (Labels, u64)>) {
        let family = Family::<Labels, Gauge>::default();
        for (labels, value) in samples {
            family.get_or_create(&labels).inc_by(value.try_into().unwrap_or(i64::MAX));
        }
        self.0.register(name, help, family);
    }

    fn counter(
        &mut self,
        name: &str,
        help: &str,
        samples: impl IntoIterator<Item = (Labels, u64)>,
    ) {
        let family = Family::<Labels, Counter>::default();
        for (labels, value) in samples {
            family.get_or_create(&labels).inc_by(value);
        }
        self.0.register(name, help, family);
    }

    fn fractions(&mut self, name: &str, help: &str, samples: impl Iterator<Item = (Labels, f64)>) {
        let family = Family::<Labels, Gauge<f64, AtomicU64>>::default();
        for (labels, value) in samples {
            family.get_or_create(&labels).set(value);
        }
        self.0.register(name, help, family);
    }

    fn single(&mut self, name: &str, help: &str, value: u64) {
        let gauge: Gauge = Gauge::default();
        gauge.set(value.try_into().unwrap_or(i64::MAX));
        self.0.register(name, help, gauge);
    }
}

fn label(name: &'static str, value: impl ToString) -> Labels {
    vec![(name, value.to_string())]
}

fn age(time: Time) -> u64 {
    Time::now().since(time).as_secs()
}

fn ingresses(engine: &Engine, metrics: &mut Metrics) -> Result<()> {
    let mut rows = health::services(engine);
    rows.retain(|row| row.service != Service::Api);
    let each = |value: fn(&health::ServiceRow) -> u64| {
        rows.iter().map(move |row| (label("ingress", row.service), value(row)))
    };
    metrics.gauge(
        "ingress_enabled",
        "Whether the config enables the ingress",
        each(|row| row.enabled.into()),
    );
    metrics.gauge(
        "ingress_up",
        "Whether the ingress runs, or cron has run it lately",
        each(|row| (row.state != health::State::Down).into()),
    );
    metrics.counter(
        "ingress_restarts",
        "Deaths since the ingress was last stopped on purpose",
        each(|row| row.restarts),
    );
    let poller = rows.iter().find(|row| row.service == Service::Poller && row.enabled);
    if let Some(last_cycle) = poller.and_then(|row| row.last_cycle_at.parse().ok()) {
        metrics.single(
            "poll_last_cycle_age_seconds",
            "Time since the poller last finished a cycle",
            age(last_cycle),
        );
    }
    if let Some(seconds) = poller.and_then(|row| row.interval_seconds) {
        metrics.single("poll_interval_seconds", "Time between two cycles", seconds);
    }
    Ok(())
}

fn observations(engine: &Engine, metrics: &mut Metrics) -> Result<()> {
    let kinds =
        health::observations(engine).into_iter().map(|found| (label("kind", found.kind), 1));
    metrics.gauge("observations", "What `the-loop status` reports as wrong, by kind", kinds);
    Ok(())
}

fn inbox(engine: &Engine, metrics: &mut Metrics) -> Result<()> {
    let lanes = engine.db().summary()?;
    let none =
        ["new", "queued", "waiting", "held", "unconfirmed", "parked"].map(|state| (state, 0));
    let depths = lanes.iter().map(|lane| (lane.state.name(), lane.count.into())).chain(none);
    metrics.gauge(
        "inbox_depth",
        "Accepted activities that are not finished",
        depths.map(|(state, count)| (label("state", state), count)),
    );
    let mut results = BTreeMap::from_iter(engine.db().outcomes()?);
    results.entry("delivered".into()).or_default();
    metrics.counter(
        "deliveries",
        "Finished activities, by how they ended",
        results.into_iter().map(|(result, count)| (label("result", result), count)),
    );
    Ok(())
}

fn backlog(engine: &Engine, metrics: &mut Metrics) -> Result<()> {
    let queues = [
        (label("queue", "outbox"), engine.db().outbox_summary()?.pending.into()),
        (label("queue", "channels"), slack::backlog::status(&engine.config())?.pending as u64),
    ];
    metrics.gauge("backlog", "Comments and notices that wait to go out", queues);
    Ok(())
}

fn sessions(engine: &Engine, metrics: &mut Metrics) -> Result<()> {
    use AgentState::{Asleep, Blocked, Dead, Idle, Limited, Starting, Waiting, Working};
    let mut statuses = views::agent_statuses(engine)?;
    statuses.extend(engine.statuses_or_unknown(&standing::agents(engine)?)?);
    let count = |state| statuses.iter().filter(|status| status.state == state).count() as u64;
    let states = [Starting, Working, Idle, Waiting, Blocked, Limited, Asleep, Dead]
        .map(|state| (label("state", state.name()), count(state)));
    metrics.gauge("sessions", "Agents of live sessions, standing ones included", states);
    Ok(())
}

fn usage(engine: &Engine, metrics: &mut Metrics) -> Result<()> {
    let (config, turns) = (engine.config(), engine.db().turns_summed()?);
    let mut groups = BTreeMap::<(&str, &str), Vec<_>>::new();
    for row in &turns {
        let is_named =
            groups.len() < MOST_MODELS || groups.contains_key(&(&row.harness, &row.model));
        let model = if is_named { row.model.as_str() } else { "other" };
        groups.entry((&row.harness, model)).or_default().push(row);
    }
    let used = Vec::from_iter(groups.into_iter().map(|((harness, model), rows)| {
        let (harness, model) = (label("harness", harness), label("model", model));
        (harness, model, Used::of(rows, &config))
    }));
    let answered = || used.iter().filter(|(.., used)| used.turns > 0);
    let by_kind = answered().flat_map(|(harness, model, Used { by_kind: of, .. })| {
        let kinds = [
            ("input", of.input),
            ("output", of.output),
            ("cache_read", of.cache_read),
            ("cache_write", of.cache_write),
        ];
        kinds.map(|(kind, count)| ([&harness[..], model, &label("kind", kind)].concat(), count))
    });
    metrics.counter("tokens", "Tokens that agents have used", by_kind);
    // Time moves to a model once that has answered, and a counter must not fall.
    let mut worked = BTreeMap::<_, u64>::new();
    turns.iter().for_each(|row| *worked.entry(&row.harness).or_default() += row.millis);
    let worked = worked.into_iter().map(|(name, millis)| (label("harness", name), millis / 1000));
    metrics.counter("working_seconds", "Time that agents have spent in turns", worked);
    let priced = answered().filter(|(.., used)| used.cost.is_some() || used.known_cost > 0.0);
    metrics.fractions(
        "cost_dollars",
        "What is known of the cost of all recorded usage, at the config's present prices",
        priced.map(|(harness, model, used)| ([&harness[..], model].concat(), used.known_cost)),
    );
    let day = day_share(engine.db(), &config)?.into_iter();
    metrics.fractions(
        "day_budget_used_ratio",
        "How much is used of the day's limit that is nearest",
        day.map(|share| (label("limit", share.key("day")), share.fraction())),
    );
    let held = engine.db().marked_refs(Mark::any(&[Mark::OverBudget]))?.len();
    metrics.single("items_over_budget", "Items that their budget holds", held as u64);
    Ok(())
}

fn quotas(engine: &Engine, metrics: &mut Metrics) -> Result<()> {
    let mut quotas = github::quotas(&engine.config())?;
    quotas.retain(|quota| quota.limit > 0);
    let labels = |quota: &github::Quota| {
        [label("host", &quota.host), label("resource", &quota.resource)].concat()
    };
    // Once its window has passed a quota is whole again, though no answer has said so yet.
    let left = |quota: &github::Quota| {
        if quota.reset_at < Time::now() { quota.limit } else { quota.remaining }
    };
    metrics.gauge(
        "github_quota_remaining",
        "Requests left in GitHub's window",
        quotas.iter().map(|quota| (labels(quota), left(quota))),
    );
    metrics.gauge(
        "github_quota_limit",
        "Requests allowed in GitHub's window",
        quotas.iter().map(|quota| (labels(quota), quota.limit)),
    );
    Ok(())
}

/// Waits only briefly: a hung member must not make the scrape itself time out.
fn members(engine: &Engine, metrics: &mut Metrics) -> Result<()> {
    let live = fleet::known_members(engine)
        .into_iter()
        .map(|row| (label("member", row.name), (row.state == fleet::State::Live).into()));
    metrics.gauge("member_live", "On a manager, whether a member answered its last probe", live);
    Ok(())
}

fn cluster(engine: &Engine, metrics: &mut Metrics) -> Result<()> {
    let view = cluster::required(engine)?;
    let stranded = view.items.iter().filter(|item| item.state == ItemState::Stranded).count();
    for (name, help, value) in [
        ("cluster_up", "Whether this member takes part in the cluster", view.ok.into()),
        ("cluster_current", "Whether the figures of other members are fresh", view.current.into()),
        (
            "cluster_may_act_seconds",
            "For how long this member may act without another renewal",
            view.may_act_seconds.unwrap_or(0),
        ),
        (
            "cluster_relay_backlog",
            "Activities that are stored only here",
            view.relay.pending.into(),
        ),
        ("cluster_items_stranded", "Busy items on which no member works", stranded as u64),
        (
            "cluster_items_unclaimed",
            "Items that no live worker can take",
            view.unclaimed.len() as u64,
        ),
    ] {
        metrics.single(name, help, value);
    }
    let of = |row: &MemberRow, more: Labels| [label("member", &row.name), more].concat();
    let rows = || view.members.iter();
    let states = rows().flat_map(|row| {
        MemberState::ALL.map(|it| (of(row, label("state", it.name())), (it == row.state).into()))
    });
    metrics.gauge("cluster_member_state", "1 for the state that a member is in", states);
    metrics.gauge(
        "cluster_member_heard_age_seconds",
        "Time since a member's last renewal was heard of here",
        rows().map(|row| (of(row, Vec::new()), age(row.heard_at))),
    );
    let caps = rows().filter_map(|row| Some((of(row, Vec::new()), row.cap? as u64)));
    metrics.gauge("cluster_member_cap", "A worker's routing.maxSessions", caps);
    let loads = rows().flat_map(|row| {
        let counts = [("owned", row.owned), ("active", row.active), ("queued", row.queued)];
        counts.map(|(kind, count)| (of(row, label("kind", kind)), count))
    });
    metrics.gauge("cluster_member_items", "A member's busy items; `owned` counts all", loads);
    Ok(())
}
