//! `the-loop why`.

use std::process::ExitCode;

use super::Cli;
use super::output::{self, Format, Tone, paint};
use crate::model::{Result, Time, short_age, text};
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
    for wait in &why.waits_for {
        output::line(paint(Tone::Warn, format!("It waits for {}", tidy(&wait.what))));
        if !wait.next.is_empty() {
            output::line(format!("  next: {}", tidy(&wait.next)));
        }
    }
    if !why.happened.is_empty() {
        output::line("");
    }
    for happening in &why.happened {
        let age = format!("{:>4} ago", short_age(Time::now().since(happening.at)));
        output::line(format!("{}  {}", paint(Tone::Quiet, age), tidy(&happening.what)));
    }
}
