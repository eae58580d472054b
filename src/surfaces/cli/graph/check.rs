//! `the-loop check` and `the-loop graph status`.

use std::process::ExitCode;

use clap::{Args, ValueEnum};

use super::place::{Place, Which, request};
use super::print::print_details;
use crate::core::engine::Engine;
use crate::core::graph::Status;
use crate::core::loops::{self, CheckRequest, NodeReport, Report};
use crate::core::verbs::owner::Intent;
use crate::model::{Result, text};
use crate::surfaces::cli::output::{self, Format, Tone, paint};
use crate::surfaces::cli::owner::Way;
use crate::surfaces::cli::side::Side;
use crate::surfaces::cli::{Cli, exit_unless};

#[derive(Args)]
pub struct Check {
    /// issue-7, owner/repo#7, a ref or a URL
    #[arg(required_unless_present = "all")]
    item: Option<String>,

    /// Every work item that has a folder in the checkout
    #[arg(long, conflicts_with_all = ["item", "pr"])]
    all: bool,

    #[command(flatten)]
    place: Place,

    /// This pull request's own loop, instead of the item's
    #[arg(long, value_name = "NUMBER")]
    pr: Option<u64>,

    /// That pull request's repository, if it is not the item's
    #[arg(long, value_name = "OWNER/REPO", requires = "pr")]
    pr_repo: Option<String>,

    /// Report the first unmet node as the current one, whatever the state says
    #[arg(long)]
    recompute: bool,

    /// What makes the exit code 1
    #[arg(long, value_enum, default_value_t)]
    fail_on: FailOn,

    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum FailOn {
    /// Any unmet node up to the current one
    #[default]
    Unmet,
    /// Only a fault in the work; waiting for a person is fine
    Block,
}

impl Check {
    pub fn fill_in(&mut self, side: &mut Side) -> Result<()> {
        self.place.fill_in(side)
    }

    pub fn way(&self, engine: &Engine) -> Result<Way> {
        self.item.as_ref().map_or(Ok(Way::Here), |it| self.place.way(engine, it, Intent::Read))
    }

    pub fn run(self, cli: &Cli) -> Result<ExitCode> {
        let (engine, place) = (cli.engine()?, &self.place);
        let items = match &self.item {
            Some(item) => vec![item.clone()],
            None => loops::work_items_in(
                &engine.config(),
                &place.checkout(engine, "")?,
                place.spec_dir.as_deref(),
            )?,
        };
        let mut reports = Vec::new();
        for item in items {
            let which = Which { item, reference: None, pr: self.pr, pr_repo: self.pr_repo.clone() };
            let request = request!(CheckRequest, engine, place, which, recompute: self.recompute);
            let report = loops::check(engine, &request)?;
            if self.format == Format::Text {
                print_summary(&request, &report);
            }
            reports.push(report);
        }
        match (self.format, &reports[..]) {
            (Format::Json, [report]) if !self.all => output::json(report)?,
            (Format::Json, _) => output::json(&reports)?,
            (Format::Text, []) => output::line("no work item has a folder in this checkout"),
            (Format::Text, _) => {}
        }
        Ok(exit_unless(reports.iter().all(|report| self.fail_on.lets_pass(report))))
    }
}

impl FailOn {
    fn lets_pass(self, report: &Report) -> bool {
        let is_blocked = || report.reached().iter().any(|row| row.status == Status::Block);
        match self {
            Self::Unmet => report.ok,
            Self::Block => report.repo_resolved.is_none() && !is_blocked(),
        }
    }
}

/// Prints the one line that there is to say of a report without nodes, and returns whether it did.
fn print_if_empty(request: &CheckRequest, report: &Report) -> bool {
    let item = &report.work_item;
    match &report.archived {
        Some(archived) => {
            output::line(format!("{item}: {} — {}", archived.outcome, archived.detail))
        }
        None if report.repo_resolved.is_some() => {
            output::line(format!("{item}: UNREAD — {} is not a directory", request.repo.display()));
        }
        None => {}
    }
    report.nodes.is_empty()
}

fn print_summary(request: &CheckRequest, report: &Report) {
    if print_if_empty(request, report) {
        return;
    }
    let verdict = if report.ok { paint(Tone::Good, "ok") } else { paint(Tone::Bad, "UNMET") };
    let at = text::one_line(&report.current_node, 100);
    output::line(format!("{}: {verdict} (at {at})", report.work_item));
    let found = if report.state_found == Some(true) { "" } else { " (not found)" };
    output::line(format!("state: {}{found}", report.state_path.as_deref().unwrap_or_default()));
    let unmet = report.reached().iter().filter(|row| !row.status.is_met());
    unmet.for_each(|row| print_row(row, true));
}

pub fn status(engine: &Engine, request: &CheckRequest) -> Result<bool> {
    let report = loops::check(engine, request)?;
    if !print_if_empty(request, &report) {
        output::line(format!(
            "{}: at {}",
            report.work_item,
            text::one_line(&report.current_node, 100)
        ));
        let (reached, ahead) = report.nodes.split_at(report.reached().len());
        reached.iter().for_each(|row| print_row(row, !row.status.is_met()));
        for row in ahead {
            let mark = if row.status == Status::Skip { "--" } else { "" };
            output::line(paint(Tone::Quiet, format!("  {mark:5}  {}", row.node)));
        }
        print_details(&Vec::from_iter(
            report.parked.filter(|it| it.is_escalated()).map(|it| it.reason.to_string()),
        ));
    }
    Ok(report.ok)
}

fn print_row(row: &NodeReport, with_details: bool) {
    let (tone, mark) = match row.status {
        Status::Pass => (Tone::Good, "ok"),
        Status::Skip => (Tone::Quiet, "--"),
        Status::Wait => (Tone::Warn, "wait"),
        _ => (Tone::Bad, "BLOCK"),
    };
    let forced = if row.forced { " (forced past)" } else { "" };
    output::line(format!("  {}  {}{forced}", paint(tone, format!("{mark:5}")), row.node));
    for message in row.messages.iter().filter(|_| with_details) {
        output::line(format!("         {}", text::one_line(message, 600)));
    }
}
