//! `the-loop diagnose`.

use std::process::ExitCode;

use super::Cli;
use super::output::{self, Format, Tone, paint};
use crate::model::{Result, Time, VERSION};
use crate::ops::troubleshoot::diagnose::{self, Group};
use crate::store::events::Filter;

#[derive(clap::Args)]
pub struct Command {
    /// Only failures since then: 30m, 2h, 7d, a date or a time
    #[arg(long, value_name = "WHEN")]
    since: Option<String>,
    /// File no issue, even if selfDiagnosis is on
    #[arg(long)]
    dry_run: bool,
    /// How to print the report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

impl Command {
    pub fn run(self, cli: &Cli) -> Result<ExitCode> {
        let engine = cli.engine()?;
        let since = self.since.map(|text| Filter::parse_since(&text, Time::now()));
        let mut groups = diagnose::groups(engine, since.transpose()?)?;
        let is_wanted = !self.dry_run && !groups.is_empty();
        // The report is worth having even if filing it fails.
        let filed = is_wanted.then(|| diagnose::file(engine, &cli.caller()?, &mut groups));
        match self.format {
            Format::Json => output::json(&groups)?,
            Format::Text => print(&groups),
        }
        let unfiled = groups.iter().filter(|group| group.issue.is_none()).count();
        match filed.transpose()? {
            Some(false) => output::note(
                "nothing was filed: that needs selfDiagnosis.enabled and selfDiagnosis.repo",
            ),
            Some(true) if unfiled > 0 => {
                output::note(format!("{unfiled} more group(s) are left for the next run"));
            }
            _ => {}
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn print(groups: &[Group]) {
    let failures: usize = groups.iter().map(|group| group.count).sum();
    let kinds = groups.len();
    output::line(format!("the-loop {VERSION}: {failures} failure(s) in {kinds} group(s)"));
    for group in groups {
        let Group { id, count, work_items, first_at, last_at, .. } = group;
        let event = paint(Tone::Strong, &group.event);
        output::line(format!("\n{event}  {count} time(s), {work_items} work item(s)  [{id}]"));
        if !group.message.is_empty() {
            output::line(format!("  {}", group.message));
        }
        output::line(paint(Tone::Quiet, format!("  from {first_at} to {last_at}")));
        if let Some(issue) = &group.issue {
            output::line(format!("  filed as {}", issue.url()));
        }
    }
}
