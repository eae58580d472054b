//! `the-loop cluster drain` and `the-loop cluster resume`.

use std::collections::BTreeSet;
use std::process::ExitCode;
use std::thread;
use std::time::{Duration, Instant};

use crate::core::engine::Engine;
use crate::core::views::cluster::{self, ClusterView, MemberState, Owners};
use crate::model::{Error, ItemRef, Result};
use crate::surfaces::api::asking::{self, Drain};
use crate::surfaces::cli::{Cli, output, progress};

const BETWEEN_LOOKS: Duration = Duration::from_millis(100);
/// How long a worker gets to take an item that has been handed over.
const TAKING: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct Args {
    /// The member's instance.name
    name: String,
    /// End the turns that are under way, instead of waiting for them
    #[arg(long)]
    now: bool,
    /// Return once the member knows, before its items have moved
    #[arg(long)]
    no_wait: bool,
}

#[derive(clap::Args)]
pub struct Resume {
    /// The member's instance.name
    name: String,
}

impl Args {
    pub fn run(self, cli: &Cli) -> Result<ExitCode> {
        let (engine, name) = (cli.engine()?, &self.name);
        // Before it is told: an item at rest moves at once.
        let mut items = BTreeSet::from_iter(busy_items(engine, name)?);
        let request = Drain { member: name.clone(), now: self.now, resume: false };
        asking::drain(engine, &cli.caller()?, request)?;
        output::line(format!("{name} takes no new items until `the-loop cluster resume {name}`"));
        if self.no_wait {
            return Ok(ExitCode::SUCCESS);
        }
        wait_until_empty(engine, name, &mut items)?;
        progress::during(Some("waiting for workers to take them"), || {
            wait_for_takers(engine, &items)
        })?;
        let owners = Owners::read(engine)?;
        for item in &items {
            let ending = match owners.of(item)?.owner {
                Some(owner) if owner == *name => "has finished there".to_owned(),
                Some(owner) => format!("went to {owner}"),
                None => "waits for a worker".to_owned(),
            };
            output::line(format!("{} {ending}", item.short()));
        }
        output::line(format!("{name} is drained"));
        Ok(ExitCode::SUCCESS)
    }
}

impl Resume {
    pub fn run(self, cli: &Cli) -> Result<ExitCode> {
        let request = Drain { member: self.name.clone(), now: false, resume: true };
        asking::drain(cli.engine()?, &cli.caller()?, request)?;
        output::line(format!("{} takes items again", self.name));
        Ok(ExitCode::SUCCESS)
    }
}

fn busy_items(engine: &Engine, member: &str) -> Result<Vec<ItemRef>> {
    Ok(engine.db().busy_claims(Some(member))?.into_iter().map(|taken| taken.lane).collect())
}

/// Adds to `items` any that the member took before it knew.
fn wait_until_empty(engine: &Engine, name: &str, items: &mut BTreeSet<ItemRef>) -> Result<()> {
    loop {
        let left = busy_items(engine, name)?;
        items.extend(left.iter().cloned());
        let what = format!("waiting for {name} to hand over {} item(s)", left.len());
        let is_empty = progress::during(Some(&what), || {
            let mut was_draining = false;
            while busy_items(engine, name)? == left {
                let is_draining = is_draining(&cluster::required(engine)?, name)?;
                match (is_draining, was_draining) {
                    (true, _) if left.is_empty() => return Ok(true),
                    (false, true) => return Err(Error::refused(format!("{name} was resumed"))),
                    _ => was_draining = is_draining,
                }
                thread::sleep(BETWEEN_LOOKS);
            }
            Ok(false)
        })?;
        if is_empty {
            return Ok(());
        }
    }
}

/// Whether the cluster knows of the drain. An error if there is no use in waiting for it.
fn is_draining(view: &ClusterView, name: &str) -> Result<bool> {
    let goes_on = "the drain stays in force; see `the-loop cluster status`";
    if !view.ok {
        let (member, why) = (&view.member, &view.detail);
        return Err(Error::unavailable(format!(
            "{member} can't follow the drain: {why}; {goes_on}"
        )));
    }
    match view.members.iter().find(|row| row.name == name) {
        Some(row) if row.state == MemberState::Lost => Err(Error::unavailable(format!(
            "{name} is lost, so its items move without their unpushed work; {goes_on}"
        ))),
        row => Ok(row.is_some_and(|row| row.takes_nothing())),
    }
}

fn wait_for_takers(engine: &Engine, items: &BTreeSet<ItemRef>) -> Result<()> {
    let began = Instant::now();
    while began.elapsed() < TAKING {
        let view = cluster::required(engine)?;
        let ownerless = view.items.iter().filter(|it| it.ownership.owner.is_none());
        if !ownerless
            .map(|it| &it.item)
            .any(|it| items.contains(it) && !view.unclaimed.contains(it))
        {
            break;
        }
        thread::sleep(BETWEEN_LOOKS);
    }
    Ok(())
}
