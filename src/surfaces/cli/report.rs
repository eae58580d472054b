//! `the-loop report`.

use std::process::ExitCode;

use super::Cli;
use super::output::{self, Format, Tone, paint};
use crate::core::report::{self, DEFAULT_SINCE, ReportRow, Section};
use crate::core::views::cluster::Link;
use crate::model::{Result, Service, Time, text};
use crate::ops::health;
use crate::store::events::Filter;

#[derive(clap::Args)]
pub struct Command {
    /// How far back merges are listed: an age, a date or a time
    #[arg(long, default_value = DEFAULT_SINCE)]
    since: String,
    /// How to print it
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

impl Command {
    pub fn run(self, cli: &Cli) -> Result<ExitCode> {
        let engine = cli.engine()?;
        let rows = report::rows(engine, Filter::parse_since(&self.since, Time::now())?)?;
        if self.format == Format::Json {
            return output::json(&rows).map(|()| ExitCode::SUCCESS);
        }
        if rows.is_empty() {
            output::line(format!(
                "nothing is started, and nothing was merged since {}",
                self.since
            ));
        }
        for (nth, rows) in rows.chunk_by(|one, other| one.section == other.section).enumerate() {
            let (gap, section) = (if nth == 0 { "" } else { "\n" }, rows[0].section);
            let tone = match section {
                Section::Ready => Tone::Good,
                Section::NeedsYou => Tone::Warn,
                _ => Tone::Strong,
            };
            output::line(paint(tone, format!("{gap}{} ({})", section.heading(), rows.len())));
            rows.iter().for_each(print);
        }
        let hears =
            |service| matches!(service, Service::Poller | Service::Webhook | Service::Cluster);
        if !health::services(engine)
            .iter()
            .any(|it| hears(it.service) && it.enabled && it.is_fine())
        {
            output::note(
                "the-loop: no ingress runs, so this may be out of date; see `the-loop status`",
            );
        }
        if Link::read(engine)?.is_some_and(|link| !link.is_current) {
            output::note(
                "the-loop: the other members' items may be out of date; see `the-loop cluster status`",
            );
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn print(row: &ReportRow) {
    let detail = |words: &str| output::line(format!("    {}", text::one_line(words, 600)));
    let place = row.queue_position.filter(|_| row.section == Section::Queued);
    let place = place.map(|place| format!("{place}. ")).unwrap_or_default();
    let owner = row.ownership.owner.as_ref().map(|it| format!(" (on {})", text::one_line(it, 60)));
    let title = text::one_line(&row.title, 200) + &owner.unwrap_or_default();
    output::line(format!("  {place}{} {title}", row.item.short()));
    // In that section its summary says so.
    if let Some(why) = row.ownership.stranded.as_ref().filter(|_| row.section != Section::Queued) {
        detail(&format!("For now, {why}."));
    }
    if !matches!(row.section, Section::Ready | Section::Merged) {
        detail(&row.summary);
        detail(&format!("{} {}", row.action.as_deref().unwrap_or_default(), row.url));
    }
    for pull in &row.pull_requests {
        let took = pull.usage.as_ref().map(|used| format!("; it took {used}"));
        detail(&format!("{} {}{}", pull.url, pull.summary, took.unwrap_or_default()));
    }
    if let Some(used) = row.usage.as_ref().filter(|_| row.section != Section::Merged) {
        detail(&format!("So far: {used}"));
    }
}
