//! `the-loop doctor`.

use std::process::ExitCode;
use std::time::Duration;

use clap::{Args, Subcommand, value_parser};

use super::output::{self, Format, Tone};
use super::{Cli, exit_unless};
use crate::adapters::slack::doctor::{self, Finding, Heartbeats};
use crate::model::{Result, Service, text};
use crate::ops::troubleshoot::doctor::{self as checks, Grade};
use crate::surfaces::ingress::slack::adapter;

#[derive(Args)]
pub struct Command {
    #[command(subcommand)]
    part: Option<Part>,
    /// Exit 1 on a warning too
    #[arg(long)]
    strict: bool,
    /// How to print the findings
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// For the doctor itself: check this environment on these services' behalf
    #[arg(long, hide = true, value_parser = super::logs::services())]
    as_unit: Vec<Service>,
}

#[derive(Subcommand)]
enum Part {
    /// Check the Slack app, its channel, and whether a second consumer takes its events
    Slack(Slack),
}

#[derive(Args)]
pub struct Slack {
    /// How many heartbeats to post and then delete
    #[arg(long, default_value_t = 3, value_parser = value_parser!(u32).range(1..=20))]
    beats: u32,
    /// How long they have to come back
    #[arg(long, default_value_t = 5, value_name = "SECONDS", value_parser = value_parser!(u64).range(1..=60))]
    window: u64,
    /// Post nothing
    #[arg(long)]
    no_heartbeat: bool,
    /// How to print the findings
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

impl Command {
    pub fn run(self, cli: &Cli) -> Result<ExitCode> {
        if let Some(Part::Slack(slack)) = self.part {
            return slack.run(cli);
        }
        if !self.as_unit.is_empty() {
            output::json(&checks::in_this_environment(cli.engine()?, &self.as_unit))?;
            return Ok(ExitCode::SUCCESS);
        }
        let mut findings = checks::examine(cli.open, &cli.config_source()?);
        findings.iter_mut().try_for_each(|finding| cli.add_config_flag(&mut finding.fix))?;
        let count = |grade| findings.iter().filter(|it| it.grade == grade).count();
        let (problems, warnings) = (count(Grade::Problem), count(Grade::Warning));
        match self.format {
            Format::Json => output::json(&findings)?,
            Format::Text => {
                findings.iter().for_each(print);
                output::line(format!("\n{problems} problem(s), {warnings} warning(s)"));
            }
        }
        Ok(exit_unless(problems == 0 && !(self.strict && warnings > 0)))
    }
}

fn print(finding: &checks::Finding) {
    let (tone, grade) = match finding.grade {
        Grade::Ok => (Tone::Good, "ok"),
        Grade::Advice => (Tone::Strong, "advice"),
        Grade::Warning => (Tone::Warn, "warning"),
        Grade::Problem => (Tone::Bad, "problem"),
    };
    let grade = output::paint(tone, format!("{grade:8}"));
    let detail = text::one_line(&finding.detail, 1000);
    output::line(format!("{grade} {:11} {detail}", finding.check));
    if !finding.fix.is_empty() {
        let fix = output::paint(Tone::Strong, text::clean(&finding.fix));
        output::line(format!("{:21}fix: {fix}", ""));
    }
}

impl Slack {
    fn run(self, cli: &Cli) -> Result<ExitCode> {
        let heartbeats = Heartbeats {
            beats: if self.no_heartbeat { 0 } else { self.beats },
            window: Duration::from_secs(self.window),
        };
        let engine = cli.engine()?;
        let sections = doctor::examine(&adapter(engine), engine, heartbeats)?;
        match self.format {
            Format::Json => output::json(&sections)?,
            Format::Text => sections.iter().for_each(|s| print_section(s.name, &s.findings)),
        }
        let mut findings = sections.iter().flat_map(|section| &section.findings);
        Ok(exit_unless(findings.all(|f| f.mark != doctor::Grade::Problem)))
    }
}

pub fn print_section(name: &str, findings: &[Finding]) {
    output::line(output::paint(Tone::Strong, format!("{name}:")));
    for finding in findings {
        let mark = match finding.mark {
            doctor::Grade::Ok => output::paint(Tone::Good, "[ok]"),
            doctor::Grade::Problem => output::paint(Tone::Bad, "[!] "),
            doctor::Grade::Unknown => output::paint(Tone::Warn, "[?] "),
        };
        output::line(format!("  {mark} {}", text::one_line(&finding.text, 500)));
    }
}
