//! `the-loop cluster status`, and the cluster's lines in `the-loop status`.

use std::process::ExitCode;

use crate::core::views::cluster::{self, ClusterView, MemberRow, MemberState};
use crate::model::usage::{dollars, grouped};
use crate::model::{Result, Time, text};
use crate::surfaces::cli::output::{self, Format, Tone, or_dash, paint};
use crate::surfaces::cli::{Cli, exit_unless};

const LONGEST_DETAIL: usize = 1000;

#[derive(clap::Args)]
pub struct Args {
    /// How to print it
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

impl Args {
    pub fn run(self, cli: &Cli) -> Result<ExitCode> {
        let view = cluster::required(cli.engine()?)?;
        match self.format {
            Format::Json => output::json(&view)?,
            Format::Text => print(&view),
        }
        Ok(exit_unless(view.ok))
    }
}

fn print(view: &ClusterView) {
    output::line(headline(view));
    notes(view).iter().for_each(|(label, note)| output::line(format!("{label} {note}")));
    if !view.members.is_empty() {
        output::line("");
        let header = [
            "MEMBER", "STATE", "ROLE", "RELEASE", "LEASE", "OWNS", "ACTIVE", "QUEUED", "CAP",
            "TODAY", "READS",
        ];
        output::table(header, view.members.iter().map(cells));
    }
    if !view.items.is_empty() {
        output::line("");
        let rows = view.items.iter().map(|owned| {
            let (owner, why) = (owned.ownership.owner.clone(), owned.ownership.stranded.clone());
            [owned.item.short(), or_dash(owner), owned.state.name().into(), why.unwrap_or_default()]
        });
        output::table(["WORK ITEM", "OWNER", "STATE", ""], rows);
    }
}

/// Which cluster this is, and how this member stands in it.
pub fn headline(view: &ClusterView) -> String {
    let state = if view.ok { paint(Tone::Good, "ok") } else { paint(Tone::Bad, "degraded") };
    let lease = match view.may_act_seconds {
        None => "it has had no lease yet".to_owned(),
        Some(0) => "it may not act".to_owned(),
        Some(seconds) => format!("it may act for {seconds}s more"),
    };
    format!("{} is a member of {}: {state}, {lease}", view.member, view.name)
}

/// What is wrong, each with a label.
pub fn notes(view: &ClusterView) -> Vec<(&'static str, String)> {
    let mut notes = Vec::new();
    if !view.ok {
        notes.push(("why:", text::one_line(&view.detail, LONGEST_DETAIL)));
    }
    if let Some(heard_at) = view.heard_at.filter(|_| !view.current) {
        notes.push(("stale:", format!("what is said of the others is from {}", ago(heard_at))));
    }
    if let Some(oldest) = view.relay.oldest_at {
        let (pending, age) = (view.relay.pending, ago(oldest));
        notes
            .push(("relay:", format!("{pending} activity(ies) to publish, the oldest from {age}")));
    }
    if !view.unclaimed.is_empty() {
        let count = view.unclaimed.len();
        notes.push(("unclaimed:", format!("{count} item(s) that no live worker can take")));
    }
    notes
}

/// A member in one line.
pub fn summary(row: &MemberRow) -> String {
    let tone = match row.state {
        MemberState::Live => Tone::Good,
        MemberState::Draining | MemberState::Silent => Tone::Warn,
        MemberState::Lost => Tone::Bad,
    };
    let mut parts = vec![format!("{} [{}]", paint(tone, row.state.name()), row.role)];
    parts.push(match row.lease_seconds_left {
        Some(_) => format!("lease {}", lease(row)),
        None => lease(row),
    });
    if row.role == "worker" {
        let MemberRow { owned, active, queued, .. } = row;
        let cap = row.cap.map(|cap| format!(", cap {cap}")).unwrap_or_default();
        parts.push(format!("{owned} item(s): {active} active, {queued} queued{cap}"));
    }
    if !row.reads.is_empty() {
        parts.push(format!("reads {}", text::one_line(&row.reads.join(", "), 200)));
    }
    parts.join(" — ")
}

fn cells(row: &MemberRow) -> [String; 11] {
    let used = format!("{} tokens", grouped(row.today.tokens));
    let cost = (row.today.known_cost > 0.0).then(|| format!(", {}", dollars(row.today.known_cost)));
    [
        row.name.clone(),
        row.state.name().to_owned(),
        row.role.to_owned(),
        row.release.clone(),
        lease(row),
        row.owned.to_string(),
        row.active.to_string(),
        row.queued.to_string(),
        or_dash(row.cap.map(|cap| cap.to_string())),
        or_dash((row.today.tokens > 0).then(|| used + &cost.unwrap_or_default())),
        or_dash((!row.reads.is_empty()).then(|| row.reads.join(", "))),
    ]
}

fn lease(row: &MemberRow) -> String {
    match row.lease_seconds_left {
        Some(left) => format!("{left}s of {}s", row.lease_seconds),
        None if row.state == MemberState::Lost => format!("ended {}", ago(row.heard_at)),
        None => format!("renewed {}", ago(row.heard_at)),
    }
}

fn ago(time: Time) -> String {
    format!("{} ago", output::age(time))
}
