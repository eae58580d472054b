//! `the-loop config`: checks and describes the config file, and starts nothing.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Subcommand;
use serde::Serialize;

use super::output::{self, Format, Tone, paint};
use super::{Cli, exit_unless};
use crate::config::{self, Config, GraphFile, Problem, Settings, Severity, edit};
use crate::core::graph::definition;
use crate::model::{Context, Result};

#[derive(Subcommand)]
pub enum Command {
    /// List every problem in the config and the files that it names; exit 2 on an error
    Check {
        /// Exit 1 on a warning
        #[arg(long)]
        strict: bool,
        #[arg(long, value_enum, default_value_t)]
        format: Format,
    },
    /// Print the settings in effect as JSON, with defaults filled in and paths absolute
    Show,
    /// Print the config's JSON Schema, for editors
    Schema,
}

#[derive(Serialize)]
struct Checked {
    path: PathBuf,
    exists: bool,
    ok: bool,
    problems: Vec<Problem>,
}

impl Command {
    pub fn run(self, cli: &Cli) -> Result<ExitCode> {
        match self {
            Self::Check { strict, format } => return check(cli, strict, format),
            Self::Show => {
                let config = cli.engine()?.config();
                let mut settings =
                    serde_json::to_value::<&Settings>(&config).context(|| "encode the settings")?;
                edit::hide_secrets(&mut settings);
                output::json(&settings)?;
            }
            Self::Schema => output::json(&config::schema())?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn check(cli: &Cli, strict: bool, format: Format) -> Result<ExitCode> {
    let source = cli.config_source()?;
    let problems = match Config::examine(&source) {
        Ok(config) => {
            let files = [config.unusable_paths(), unusable_graphs(&config)].concat();
            [files, config.warnings.clone(), config.gaps()].concat()
        }
        Err(rejected) => rejected.0,
    };
    let ok = problems.iter().all(|problem| problem.severity != Severity::Error);
    let checked = Checked { exists: source.path.exists(), path: source.path, ok, problems };
    match format {
        Format::Json => output::json(&checked)?,
        Format::Text => print(&checked),
    }
    Ok(if ok { exit_unless(!strict || checked.problems.is_empty()) } else { ExitCode::from(2) })
}

fn unusable_graphs(config: &Config) -> Vec<Problem> {
    let problem = |(index, graph): (usize, &GraphFile)| {
        Some(Problem {
            message: definition::named(config, &graph.name).err()?.message,
            severity: Severity::Error,
            file: config.path.clone(),
            line: None,
            key: format!("graphs[{index}].path"),
            fix: "see docs/graphs.md".into(),
        })
    };
    config.graphs.iter().enumerate().filter_map(problem).collect()
}

fn print(checked: &Checked) {
    for problem in &checked.problems {
        let label = match problem.severity {
            Severity::Error => paint(Tone::Bad, "error:"),
            _ => paint(Tone::Warn, "warning:"),
        };
        output::line(format!("{label} {problem}"));
    }
    let summary = match checked.problems.len() {
        _ if !checked.ok => return,
        _ if !checked.exists => {
            "does not exist, so the defaults apply; `the-loop init OWNER/REPO` writes it".into()
        }
        0 => "is valid".into(),
        1 => "is valid, with 1 warning".into(),
        count => format!("is valid, with {count} warnings"),
    };
    output::line(format!("{} {summary}", checked.path.display()));
}
