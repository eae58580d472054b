//! `the-loop start`, `stop` and `restart`.

use std::process::ExitCode;

use clap::Args;

use super::output::{self, Tone};
use super::{Cli, exit_unless};
use crate::core::engine::Engine;
use crate::model::{Caller, Error, Result, VERSION, text};
use crate::ops::lifecycle::{self, Outcome, Report};

#[derive(Args)]
pub struct Restart {
    /// The Python release's flag, kept only to say what replaces it
    #[arg(long, hide = true)]
    with_upgrade: bool,
}

pub fn start(engine: &Engine, caller: &Caller) -> Result<ExitCode> {
    output::line(format!("the-loop {VERSION}"));
    engine.config().warnings.iter().for_each(|warning| output::note(format!("warning: {warning}")));
    let report = lifecycle::start(engine, caller)?;
    print(&report);
    print_supervision(&report);
    Ok(exit_unless(report.ok))
}

pub fn stop(engine: &Engine, caller: &Caller) -> Result<ExitCode> {
    let report = lifecycle::stop(engine, caller)?;
    print(&report);
    Ok(exit_unless(report.ok))
}

impl Restart {
    pub fn run(self, cli: &Cli) -> Result<ExitCode> {
        if self.with_upgrade {
            return Err(Error::invalid(
                "the-loop does not upgrade itself; install the new version, then run `the-loop restart`",
            ));
        }
        let engine = cli.engine()?;
        let (stopped, started) = lifecycle::restart(engine, &cli.caller()?)?;
        for (heading, report) in [("stopping:", &stopped), ("starting:", &started)] {
            output::line(heading);
            print(report);
        }
        print_supervision(&started);
        Ok(exit_unless(stopped.ok && started.ok))
    }
}

fn print(report: &Report) {
    for row in &report.services {
        let tone = match row.outcome {
            Outcome::Failed | Outcome::Misconfigured => Tone::Bad,
            Outcome::Disabled | Outcome::NotRunning | Outcome::Manual => Tone::Quiet,
            _ => Tone::Good,
        };
        let outcome = output::paint(tone, format!("{:15}", row.outcome.name()));
        let enabled = if row.enabled { "[enabled]" } else { "[disabled]" };
        let detail = text::one_line(&row.detail, 1000);
        output::line(format!("{:14}  {outcome} {enabled}  {detail}", row.service).trim_end());
    }
    match &report.standing {
        Ok(standing) if standing.sessions.is_empty() => {}
        Ok(standing) => {
            output::line("standing sessions:");
            super::standing::print_rows(standing);
        }
        Err(error) => {
            output::line(format!("standing sessions: {}", output::paint(Tone::Bad, error)))
        }
    }
}

fn print_supervision(report: &Report) {
    let is_up =
        |outcome| matches!(outcome, Outcome::Started | Outcome::Hosted | Outcome::AlreadyRunning);
    if !report.services.iter().any(|row| is_up(row.outcome)) {
        return;
    }
    output::line(match &report.target {
        Some(target) => {
            output::paint(Tone::Quiet, format!("systemd supervises these, as {target}"))
        }
        None => output::paint(
            Tone::Warn,
            "nothing supervises these; `the-loop units install` has systemd restart them",
        ),
    });
}
