//! Merges the heads of our open pull requests with each other, in the repository's mirror.

use std::time::Duration;

use crate::config::Config;
use crate::core::decide::{Comparison, Report};
use crate::core::engine::Engine;
use crate::core::item::{Clash, Item, Mark, Pull};
use crate::core::remote::Scratch;
use crate::core::workspaces::Mirrors;
use crate::model::{Event, ItemRef, Repo, Result, digest, text};
use crate::store::lock::Lock;

/// Each costs a merge whenever another is pushed to.
const MOST_COMPARED: usize = 50;
const MOST_FILES: usize = 5;

struct Open<'a> {
    item: &'a ItemRef,
    id: &'a ItemRef,
    pull: &'a Pull,
}

/// Compares one pull request that awaits it, then the next.
pub fn compare(engine: &Engine, repo: &Repo) -> Result<()> {
    let lock = engine.layout().lock(&format!("compare-{}", digest(&repo.key())));
    let Some(_alone) = Lock::try_acquire(&lock, Duration::ZERO)? else { return Ok(()) };
    let (config, mut done) = (engine.config(), Vec::new());
    loop {
        let (items, mut all) =
            (engine.db().marked_items::<Item>(Mark::any(&[Mark::OpenPull]))?, Vec::new());
        for item in &items {
            let here = item.followed_pulls().filter(|(id, _)| id.repo == *repo);
            all.extend(here.map(|(id, pull)| Open { item: item.id(), id, pull }));
        }
        all.sort_by_key(|it| std::cmp::Reverse(it.id.number));
        let name = |it: &Open| (it.item.clone(), it.id.clone());
        let is_due = |it: &&Open| it.pull.awaits_comparing(&config) && !done.contains(&name(it));
        let Some(own) = all.iter().find(is_due) else { return Ok(()) };
        done.push(name(own));
        record(engine, &config, own, &Vec::from_iter(all.iter().filter(|it| it.id != own.id)))?;
    }
}

/// Its own item hears last, so that after a kill it still awaits this.
fn record(engine: &Engine, config: &Config, own: &Open, others: &[&Open]) -> Result<()> {
    let is_rival = |it: &&&Open| it.pull.is_comparable() && it.pull.base == own.pull.base;
    let rivals = Vec::from_iter(others.iter().filter(is_rival).take(MOST_COMPARED).copied());
    let failed = || Event::warning("pr.uncompared").item(own.item).with("pull_request", own.id);
    let found = engine.report(conflicts(engine, config, own, &rivals), failed).unwrap_or_default();
    let mut with = Vec::new();
    for other in others {
        let nth = rivals.iter().position(|it| it.id == other.id);
        let files = nth.and_then(|nth| found.get(nth)).cloned().unwrap_or_default();
        let clash =
            |of: &Open| Clash { pull: of.id.clone(), item: of.item.clone(), files: files.clone() };
        let known = other.pull.clashes.iter().find(|it| it.pull == *own.id);
        if known.map_or(&[][..], |it| &it.files) != files {
            let theirs = Comparison { pull: other.id.clone(), done: None, with: vec![clash(own)] };
            engine.record(other.item, Report::Compared(theirs))?;
        }
        with.push(clash(other));
    }
    let done = Some((own.pull.head.clone(), own.pull.base.clone()));
    engine.record(own.item, Report::Compared(Comparison { pull: own.id.clone(), done, with }))
}

/// For each rival, the first files that conflict.
fn conflicts(
    engine: &Engine,
    config: &Config,
    own: &Open,
    rivals: &[&Open],
) -> Result<Vec<Vec<String>>> {
    if rivals.is_empty() {
        return Ok(Vec::new());
    }
    let (mirrors, repo) =
        (Mirrors { config, store: engine, is_cancelled: &|| false }, &own.id.repo);
    let mut mirror = mirrors.existing(repo)?;
    for open in rivals.iter().chain([&own]) {
        if !mirror.as_ref().map_or(Ok(false), |it| it.has_commit(&open.pull.head))? {
            mirror = None;
        }
    }
    let mirror = mirror.map_or_else(|| mirrors.refreshed(repo, &[]), Ok)?;
    let scratch = Scratch::new(&mirrors.folders()?)?;
    let with = |rival: &&Open| {
        // A head that is not there has been replaced, and the next is compared in its turn.
        if !(mirror.has_commit(&own.pull.head)? && mirror.has_commit(&rival.pull.head)?) {
            return Ok(Vec::new());
        }
        let files = mirror.conflicts(&own.pull.head, &rival.pull.head, scratch.path())?;
        Ok(files.iter().take(MOST_FILES).map(|file| text::one_line(file, 200)).collect())
    };
    rivals.iter().map(with).collect()
}
