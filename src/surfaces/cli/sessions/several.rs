//! `the-loop sessions reset` and `restart`, which take several items, each with its own owner.

use std::process::ExitCode;

use clap::Args;
use serde_json::json;

use crate::core::verbs::control::Completion;
use crate::core::verbs::owner::{Intent, Subject};
use crate::core::verbs::restart::{self, RestartOutcome, Restarted, Restarts};
use crate::core::verbs::sessions;
use crate::core::views;
use crate::model::{Result, Target, Wait};
use crate::surfaces::cli::output::{self, Format};
use crate::surfaces::cli::{Cli, exit_unless, owner};

#[derive(Args)]
pub struct Items {
    /// The work items
    #[arg(value_name = "ITEM", required_unless_present_any = ["work_item", "all"])]
    items: Vec<String>,
    /// The same, as a flag that can be repeated
    #[arg(long, value_name = "ITEM")]
    work_item: Vec<String>,
    /// Every one
    #[arg(long, conflicts_with_all = ["items", "work_item"])]
    all: bool,
    /// Only say what would be done
    #[arg(long)]
    dry_run: bool,
}

impl Items {
    fn named(&self) -> impl Iterator<Item = &String> {
        self.items.iter().chain(&self.work_item)
    }

    fn intent(&self, change: Intent) -> Intent {
        if self.dry_run { Intent::Read } else { change }
    }
}

pub fn reset(cli: &Cli, items: &Items) -> Result<()> {
    let (engine, caller) = (cli.engine()?, cli.caller()?);
    let named = items.named().map(|item| engine.parse_item(item)).collect::<Result<_>>()?;
    if items.all {
        owner::note_that_all_is_ours(engine);
    }
    for item in if items.all { views::known_items(&engine.items())? } else { named } {
        let subject = Subject::of(engine, &item, items.intent(Intent::ChangeItself))?;
        let input = json!({"ref": item, "dryRun": items.dry_run, "actor": caller.name()});
        let reset = owner::for_one(cli, subject, ("reset_session", input), || {
            sessions::reset(engine, &caller, &item, items.dry_run)
        })?;
        output::line(match (reset.found, items.dry_run) {
            (false, _) => format!("nothing is recorded of {item}"),
            (true, true) => format!("would reset {item}"),
            _ if reset.outcome == Completion::Queued => format!("reset {item}; {}", Wait::Ending),
            (true, false) => format!("reset {item}"),
        });
        reset.kept.iter().for_each(output::line);
    }
    Ok(())
}

fn restart_at_owners(cli: &Cli, items: &Items, named: &[Target]) -> Result<Vec<Restarted>> {
    let (engine, caller, mut rows) = (cli.engine()?, cli.caller()?, Vec::new());
    for name in named {
        let subject = Subject::named(engine, &name.to_string(), items.intent(Intent::Change))?;
        let input = json!({"ref": name, "dryRun": items.dry_run, "actor": caller.name()});
        let done = owner::for_one(cli, subject, ("restart_session", input), || {
            let sessions =
                restart::restart(engine, &caller, std::slice::from_ref(name), items.dry_run)?;
            Ok(Restarts { sessions })
        })?;
        rows.extend(done.sessions);
    }
    Ok(rows)
}

pub fn restart(cli: &Cli, items: &Items, format: Format) -> Result<ExitCode> {
    let engine = cli.engine()?;
    let named = items.named().map(|name| engine.parse_target(name)).collect::<Result<Vec<_>>>()?;
    if items.all {
        owner::note_that_all_is_ours(engine);
    }
    let rows = match engine.config().cluster.is_on() && !items.all {
        true => restart_at_owners(cli, items, &named)?,
        false => restart::restart(engine, &cli.caller()?, &named, items.dry_run)?,
    };
    match format {
        Format::Json => output::json(&rows)?,
        Format::Text if rows.is_empty() => output::line("no agent is running"),
        Format::Text => {
            let cells = rows.iter().map(|row| {
                [row.session.to_string(), row.outcome.name().to_owned(), row.detail.clone()]
            });
            output::table(["SESSION", "OUTCOME", "DETAIL"], cells);
        }
    }
    Ok(exit_unless(
        !rows
            .iter()
            .any(|row| matches!(row.outcome, RestartOutcome::Stale | RestartOutcome::Failed)),
    ))
}
