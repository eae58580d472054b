//! What the Python release's poller had seen, so that taking over its state root replays nothing.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::survey::Said;
use crate::config::Layout;
use crate::model::{Activity, CheckKind, ItemRef, Kind, Result, Time};
use crate::store::file;
use crate::store::records::ItemRecord;

/// The `poll` section of an item's record, or a pull request's entry in its `pullRequests`.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Memory {
    seen_comments: Option<BTreeSet<String>>,
    /// Failed, and still owed.
    comment_attempts: BTreeMap<String, IgnoredAny>,
    /// `check-run:<name>` or `status:<context>`, to `<sha>:<conclusion>`.
    ci_seen: BTreeMap<String, String>,
    #[serde(rename = "lastPolledAt")]
    pub polled_at: Option<Time>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Clocks {
    clocks: BTreeMap<String, Memory>,
}

#[derive(Default)]
pub struct Inherited(BTreeMap<ItemRef, Memory>);

impl Inherited {
    /// Also returns what could not be read; an item without its memory falls back on its times.
    pub fn read(layout: &Layout, records: &[ItemRecord]) -> (Self, Vec<crate::model::Error>) {
        let mut inherited = Self::default();
        let mut errors: Vec<_> =
            records.iter().filter_map(|record| inherited.add(record).err()).collect();
        inherited.0.retain(|_, memory| memory.seen_comments.is_some());
        if !inherited.0.is_empty() {
            errors.extend(inherited.add_clocks(layout).err());
        }
        (inherited, errors)
    }

    fn add(&mut self, record: &ItemRecord) -> Result<()> {
        let pulls: BTreeMap<ItemRef, Option<Memory>> =
            record.section("pullRequests")?.unwrap_or_default();
        self.0.extend(pulls.into_iter().filter_map(|(pull, memory)| Some((pull, memory?))));
        self.0.extend(record.section("poll")?.map(|memory| (record.item.clone(), memory)));
        Ok(())
    }

    fn add_clocks(&mut self, layout: &Layout) -> Result<()> {
        for (name, clock) in
            file::read_json::<Clocks>(&layout.poll_clocks())?.unwrap_or_default().clocks
        {
            // The file also has clocks for other trackers' items.
            if let Some(memory) = name.parse().ok().and_then(|item| self.0.get_mut(&item)) {
                memory.polled_at = clock.polled_at;
            }
        }
        Ok(())
    }

    pub fn of(&self, item: &ItemRef) -> Option<&Memory> {
        self.0.get(item)
    }
}

impl Memory {
    fn saw(&self, said: &Said) -> bool {
        self.seen_comments.iter().any(|seen| said.node_ids.iter().any(|id| seen.contains(id)))
    }

    /// The list of ids may have been cut short, so nothing older than its newest is owed.
    pub fn keep_unseen(&self, past: &mut Vec<Said>) {
        let newest_seen =
            past.iter().filter(|said| self.saw(said)).map(|said| said.activity.at).max();
        past.retain(|said| {
            let at = Some(said.activity.at);
            let failed = said.node_ids.iter().any(|id| self.comment_attempts.contains_key(id));
            // It never listed a review without words, so only the clock can tell.
            let is_recent = if said.node_ids.is_empty() {
                at > self.polled_at.max(newest_seen)
            } else {
                at >= newest_seen
            };
            !self.saw(said) && (failed || is_recent)
        });
    }

    pub fn saw_check(&self, result: &Activity) -> bool {
        let Kind::Check(check) = &result.kind else {
            return false;
        };
        let kind = if check.kind == CheckKind::Status { "status" } else { "check-run" };
        self.ci_seen.get(&format!("{kind}:{}", check.name))
            == Some(&format!("{}:{}", check.sha, check.conclusion))
    }
}
