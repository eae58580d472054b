//! `the-loop status`.

use std::fmt::Display;
use std::process::ExitCode;

use clap::Args;

use super::cluster::status as cluster;
use super::output::{self, Format, Tone};
use super::{Cli, exit_unless};
use crate::core::views::InstanceReport;
use crate::core::views::cluster::{ClusterView, is_repository};
use crate::model::{Observation, Result, Service, System, text};
use crate::ops::health::{self, ServiceRow, State, Status};
use crate::store::heartbeat::Cycle;

const LONGEST_DETAIL: usize = 1000;
const OBSERVATIONS_SHOWN: usize = 20;

#[derive(Args)]
pub struct Command {
    /// How to print the report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Also exit 1 if there is any observation
    #[arg(long)]
    strict: bool,
}

impl Command {
    pub fn run(self, cli: &Cli) -> Result<ExitCode> {
        let mut status = health::status(cli.engine()?);
        let fault = cli.config_fault.get();
        if let Some(fault) = fault {
            let detail = format!("this report goes by the last good config: {fault}");
            let (path, fix) = (status.config_path.display(), "the-loop config check");
            status.observations.insert(0, Observation::new("config-invalid", path, detail, fix));
        }
        status.observations.iter_mut().try_for_each(|found| cli.add_config_flag(&mut found.fix))?;
        match self.format {
            Format::Json => output::json(&status)?,
            Format::Text => print(&status),
        }
        if let Some(fault) = fault {
            return Err(fault.clone());
        }
        Ok(exit_unless(status.ok && (!self.strict || status.observations.is_empty())))
    }
}

fn labelled(label: impl Display, text: impl Display) {
    output::line(format!("{label:11} {text}"));
}

/// A line under a service's. It may quote GitHub or Slack, so it is cleaned.
fn beneath(label: &str, text: impl Display) {
    labelled("", format!("{label:11} {}", text::one_line(&text.to_string(), LONGEST_DETAIL)));
}

fn print(status: &Status) {
    let root = status.state_root.display();
    labelled("version", status.version);
    labelled("config", status.config_path.display());
    labelled("state", &root);
    for rival in &status.conflicting_roots {
        labelled(
            "conflict",
            format!("{} also holds a poller heartbeat — reporting on {root}", rival.display()),
        );
    }
    status.instance.iter().for_each(print_instance);
    status.instances.iter().for_each(super::instances::print_section);
    status.services.iter().for_each(|row| print_service(row, status));
    status.cluster.iter().for_each(print_cluster);
    if let Some(line) = status.channel_delivery.as_ref().and_then(|backlog| backlog.line()) {
        labelled("channels", text::one_line(&line, LONGEST_DETAIL));
    }
    if let Some(environment) =
        status.session_environment.as_ref().filter(|environment| environment.stale > 0)
    {
        let (stale, running) = (environment.stale, environment.running);
        labelled(
            "sessions",
            format!(
                "{stale} of {running} running with a stale environment — `the-loop sessions restart --all`"
            ),
        );
    }
    if !status.standing_sessions.is_empty() {
        output::line("standing sessions:");
    }
    for session in &status.standing_sessions {
        labelled(
            &session.name,
            format!("{} [{}]", liveness(session.running, session.required), session.origin),
        );
    }
    print_observations(&status.observations);
}

fn print_instance(instance: &InstanceReport) {
    let name = super::instances::shown_name(&instance.name);
    let (mode, declared, managed) =
        (instance.scope.mode, instance.scope.work_items.len(), instance.managed.len());
    labelled("instance", format!("{name} [{mode}] — {declared} declared, {managed} managed"));
}

fn liveness(running: bool, required: bool) -> String {
    match (running, required) {
        (true, _) => output::paint(Tone::Good, "running"),
        (false, true) => output::paint(Tone::Bad, "not running"),
        (false, false) => output::paint(Tone::Quiet, "not running"),
    }
}

fn print_service(row: &ServiceRow, status: &Status) {
    labelled(row.service, headline(row));
    if !row.detail.is_empty() {
        beneath("why:", &row.detail);
    }
    if let Some(unit) = &row.unit {
        beneath(
            "unit:",
            format!(
                "{} {} ({}), {} restart(s)",
                unit.name, unit.active_state, unit.sub_state, row.restarts
            ),
        );
    }
    if row.service == Service::Poller && (row.enabled || row.running) {
        print_progress(row);
    }
    let own = status.cluster.as_ref().and_then(ClusterView::own);
    for (source, reader) in own.iter().flat_map(|own| &own.stands_by_for) {
        let is_its = match row.service {
            Service::Poller => is_repository(source),
            Service::Slack => source == System::Slack.name(),
            _ => false,
        };
        if is_its {
            beneath("standby:", format!("{reader} reads {source}"));
        }
    }
    if row.service == Service::Slack {
        for line in status.slack_split.iter().flat_map(|split| split.lines()) {
            labelled("", text::one_line(&line, LONGEST_DETAIL));
        }
    }
}

fn print_cluster(view: &ClusterView) {
    labelled("members", cluster::headline(view));
    cluster::notes(view).iter().for_each(|(label, note)| beneath(label, note));
    for row in &view.members {
        let name = text::one_line(&row.name, 60);
        labelled("", format!("{name:11} {}", cluster::summary(row)));
    }
}

fn headline(row: &ServiceRow) -> String {
    let liveness = liveness(row.running, row.enabled);
    let state = match row.state {
        State::Scheduled => output::paint(Tone::Good, "scheduled"),
        _ if row.hosted => format!("{liveness} (hosted in the service, pid {})", row.pid),
        _ if row.running => format!("{liveness} (pid {})", row.pid),
        _ => liveness,
    };
    let setting = match (row.enabled, row.running) {
        (true, _) => "enabled",
        (false, false) => "disabled",
        (false, true) => "disabled in config — still running; `the-loop restart` ends it",
    };
    let Some(url) = row.url.as_ref().filter(|_| row.running) else {
        return format!("{state} [{setting}]");
    };
    let answer = if row.healthy == Some(true) {
        "healthy".into()
    } else {
        output::paint(Tone::Bad, "unresponsive")
    };
    let mcp = if row.mcp.as_ref().is_some_and(|mcp| !mcp.enabled) { ", MCP disabled" } else { "" };
    format!("{state} [{setting}] — {url}, {answer}{mcp}")
}

fn print_progress(row: &ServiceRow) {
    let age = |time: &str| time.parse().ok().map(output::age);
    if let Some(age) = age(&row.started_at).filter(|_| row.running) {
        beneath("started:", format!("{} ({age} ago)", row.started_at));
    }
    let Some((age, cycle)) = age(&row.last_cycle_at).zip(row.last_cycle.as_ref()) else {
        let has_heartbeat = row.interval_seconds.is_some();
        return beneath(
            "last cycle:",
            if has_heartbeat { "none recorded yet" } else { "unknown — no heartbeat recorded" },
        );
    };
    let stopped = if row.state == State::Down { ", before it stopped" } else { "" };
    beneath(
        "last cycle:",
        format!("{} ({age} ago{stopped}) — {}", row.last_cycle_at, counters(cycle)),
    );
    for failed in &cycle.scopes_failed {
        let prospect = if failed.permanent { "permanent" } else { "retried next cycle" };
        beneath(
            "degraded:",
            format!("{} — listing failed, {prospect}: {}", failed.scope, failed.error),
        );
    }
    for skipped in &cycle.scopes_skipped {
        beneath("degraded:", format!("{} — {}", skipped.scope, skipped.error));
    }
    if cycle.is_blind() {
        beneath("degraded:", "no repository was polled — nothing new can arrive until one answers");
    }
}

fn counters(cycle: &Cycle) -> String {
    let mut said = format!(
        "{} item(s), {} spawn(s), {} comment(s) forwarded",
        cycle.items_seen, cycle.spawns, cycle.comments_forwarded
    );
    for (count, what) in
        [(cycle.closures, "closed"), (cycle.failures, "gave up"), (cycle.errors, "error(s)")]
    {
        if count > 0 {
            said += &format!(", {count} {what}");
        }
    }
    said + if cycle.interrupted { ", interrupted" } else { "" }
}

fn print_observations(observations: &[Observation]) {
    if !observations.is_empty() {
        output::line("observations:");
    }
    let clean = |text: &str| text::one_line(text, LONGEST_DETAIL);
    for found in observations.iter().take(OBSERVATIONS_SHOWN) {
        output::line(format!(
            "  {} {}: {}",
            output::paint(Tone::Warn, &found.kind),
            clean(&found.subject),
            clean(&found.detail)
        ));
        output::line(output::paint(Tone::Quiet, format!("    fix: {}", clean(&found.fix))));
    }
    if observations.len() > OBSERVATIONS_SHOWN {
        output::line(format!(
            "  and {} more; `--format json` has them all",
            observations.len() - OBSERVATIONS_SHOWN
        ));
    }
}
