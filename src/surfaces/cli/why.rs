//! `the-loop why`.

use std::process::ExitCode;

use super::Cli;
use super::output::{self, Format, Tone, paint};
use super::owner::Way;
use crate::core::engine::Engine;
use crate::core::verbs::owner::{Intent, Subject};
use crate::model::{Result, text};
use crate::ops::troubleshoot::why::{self, Why};

#[derive(clap::Args)]
pub struct Command {
    /// The work item or pull request: owner/repo#N, its ref or its URL
    item: String,
    /// How to print the answer
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

impl Command {
    pub fn way(&self, engine: &Engine) -> Result<Way> {
        Subject::named(engine, &self.item, Intent::Read).map(Way::to)
    }

    pub fn run(self, cli: &Cli) -> Result<ExitCode> {
        let engine = cli.engine()?;
        let mut why = why::explain(engine, &engine.parse_item(&self.item)?)?;
        why.waits_for.iter_mut().try_for_each(|wait| cli.add_config_flag(&mut wait.next))?;
        match self.format {
            Format::Json => output::json(&why)?,
            Format::Text => print(&why),
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn print(why: &Why) {
    let tidy = |words: &str| text::one_line(words, 500);
    let heading = tidy(&format!("{} {}", why.item.short(), why.title));
    output::line(paint(Tone::Strong, heading));
    output::line(tidy(&why.state));
    for pull in &why.pull_requests {
        output::line(tidy(&format!("Pull request {}: {}.", pull.url, pull.summary)));
    }
    for wait in &why.waits_for {
        output::line(paint(Tone::Warn, format!("It waits for {}", tidy(&wait.what))));
        if !wait.next.is_empty() {
            output::line(format!("  next: {}", tidy(&wait.next)));
        }
    }
    let (routine, others): (Vec<_>, Vec<_>) = why.refused_hosts.iter().partition(|it| it.routine);
    for refused in others {
        let (host, age) = (&refused.host, output::age(refused.at));
        let what = format!("Its sandbox refused {host} {age} ago: {}", refused.reason);
        output::line(paint(Tone::Warn, tidy(&what)));
        output::line(format!("  to allow: {}", tidy(&refused.fix)));
    }
    if !routine.is_empty() {
        let hosts: Vec<_> = routine.iter().map(|it| format!("\"{}\"", it.host.host())).collect();
        let note = format!(
            "Its CLI asks for {} by itself, and works without. If a build needs one, add it to \
             routing.sandbox.allowHosts.",
            hosts.join(", ")
        );
        output::line(paint(Tone::Quiet, note));
    }
    if !why.happened.is_empty() {
        output::line("");
    }
    for happening in &why.happened {
        let age = format!("{:>4} ago", output::age(happening.at));
        output::line(format!("{}  {}", paint(Tone::Quiet, age), tidy(&happening.what)));
    }
}
