//! What its poller had seen, from the items' records and from its file of clocks.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Map, Value};

use crate::config::Layout;
use crate::model::{CheckKind, Context, Error, ItemRef, PollMemory, Result, SeenCheck, Time};
use crate::store::file;

type Sections = Map<String, Value>;
type Memories = BTreeMap<ItemRef, PollMemory>;

/// The `poll` section of an item's record, or a pull request's entry in its `pullRequests`.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Stored {
    seen_comments: Option<BTreeSet<String>>,
    comment_attempts: BTreeMap<String, IgnoredAny>,
    /// `check-run:<name>` or `status:<context>`, to `<sha>:<conclusion>`.
    ci_seen: BTreeMap<String, String>,
    last_polled_at: Option<Time>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Clocks {
    clocks: BTreeMap<String, Stored>,
}

/// Reads the sections that we don't know in each item's record. Also returns what could not be
/// read, which costs only that item its memory.
pub fn poll_memories<'a>(
    layout: &Layout,
    records: impl Iterator<Item = (&'a ItemRef, &'a Sections)>,
) -> (Memories, Vec<Error>) {
    let mut stored = BTreeMap::new();
    let mut errors: Vec<Error> =
        records.filter_map(|(item, sections)| add(&mut stored, item, sections).err()).collect();
    let mut memories: Memories =
        stored.into_iter().filter_map(|(item, stored)| Some((item, memory(stored)?))).collect();
    if !memories.is_empty() {
        errors.extend(add_clocks(&mut memories, layout).err());
    }
    (memories, errors)
}

fn add(stored: &mut BTreeMap<ItemRef, Stored>, item: &ItemRef, sections: &Sections) -> Result<()> {
    let pulls: BTreeMap<ItemRef, Option<Stored>> =
        section(item, sections, "pullRequests")?.unwrap_or_default();
    stored.extend(pulls.into_iter().filter_map(|(pull, entry)| Some((pull, entry?))));
    stored.extend(section(item, sections, "poll")?.map(|own| (item.clone(), own)));
    Ok(())
}

fn section<T: DeserializeOwned>(item: &ItemRef, of: &Sections, name: &str) -> Result<Option<T>> {
    Option::deserialize(of.get(name).unwrap_or(&Value::Null))
        .context(|| format!("read {name} in the record of {item}"))
}

/// `None` for an item whose comments it had never listed.
fn memory(stored: Stored) -> Option<PollMemory> {
    Some(PollMemory {
        seen: stored.seen_comments?,
        owed: stored.comment_attempts.into_keys().collect(),
        checks: stored.ci_seen.iter().filter_map(|(name, result)| check(name, result)).collect(),
        polled_at: stored.last_polled_at,
    })
}

fn check(name: &str, result: &str) -> Option<SeenCheck> {
    let (kind, name) = match name.split_once(':')? {
        ("check-run", name) => (CheckKind::CheckRun, name),
        ("status", name) => (CheckKind::Status, name),
        _ => return None,
    };
    let (sha, conclusion) = result.split_once(':')?;
    Some(SeenCheck { kind, name: name.into(), sha: sha.into(), conclusion: conclusion.into() })
}

fn add_clocks(memories: &mut Memories, layout: &Layout) -> Result<()> {
    let clocks = file::read_json::<Clocks>(&layout.poll_clocks())?.unwrap_or_default().clocks;
    for (name, clock) in clocks {
        // The file also has clocks for other trackers' items.
        if let Some(memory) = name.parse().ok().and_then(|item| memories.get_mut(&item)) {
            memory.polled_at = clock.last_polled_at;
        }
    }
    Ok(())
}
