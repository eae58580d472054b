//! Which items the config and the records ask the poller to care about.

use std::collections::BTreeMap;

use crate::adapters::github::Issue;
use crate::config::{Config, PollSource};
use crate::core::engine::Engine;
use crate::model::{ItemRef, Repo, Result, Time};
use crate::store::records::{ItemRecord, Mark};

/// A started item, or a live pull request linked to one.
#[derive(Clone, Default)]
pub struct Tracked {
    /// The work item, if this is a pull request linked to one.
    pub linked_to: Option<ItemRef>,
    pub started_at: Time,
}

/// One cycle's view, shared by all repositories.
pub struct Interest<'a> {
    config: &'a Config,
    tracked: BTreeMap<ItemRef, Tracked>,
    pub records: Vec<ItemRecord>,
}

impl<'a> Interest<'a> {
    /// A record that can't be read is an observation of its own, and stops no polling.
    pub fn read(engine: &Engine, config: &'a Config) -> Result<Self> {
        let records = engine.items().marked(&[Mark::Live, Mark::Inherited])?;
        let mut tracked = BTreeMap::new();
        for record in records.iter().filter(|record| record.is_started()) {
            let started_at =
                record.control.as_ref().map(|control| control.requested_at).unwrap_or_default();
            tracked.insert(record.item.clone(), Tracked { started_at, ..Tracked::default() });
        }
        for session in engine.sessions().marked(&[Mark::Live])? {
            for (item, endpoint) in
                session.endpoints.iter().filter(|(_, endpoint)| endpoint.is_live())
            {
                let asked_at = tracked
                    .get(item)
                    .map_or(endpoint.created_at, |known: &Tracked| known.started_at);
                let live = Tracked {
                    linked_to: Some(session.item.clone()).filter(|owner| owner != item),
                    started_at: asked_at.min(endpoint.created_at),
                };
                tracked.insert(item.clone(), live);
            }
        }
        Ok(Self { config, tracked, records })
    }

    pub fn tracked(&self, item: &ItemRef) -> Option<&Tracked> {
        self.tracked.get(item)
    }

    pub fn tracked_in(&self, repo: &Repo) -> impl Iterator<Item = (u64, &Tracked)> {
        let here = self.tracked.range(repo.item(0)..=repo.item(u64::MAX));
        here.map(|(item, tracked)| (item.number, tracked))
    }

    fn sources(&self, pull_requests: bool) -> impl Iterator<Item = &PollSource> {
        let sources = self.config.polling.sources.iter();
        sources.filter(move |source| {
            if pull_requests { source.monitor.pull_requests } else { source.monitor.issues }
        })
    }

    pub fn monitors_issues(&self) -> bool {
        self.sources(false).next().is_some()
    }

    pub fn monitors_pulls(&self) -> bool {
        self.sources(true).next().is_some()
    }

    fn labels<'s>(&'s self, source: &'s PollSource) -> &'s [String] {
        if source.labels.is_empty() {
            &self.config.routing.auto_execute_labels
        } else {
            &source.labels
        }
    }

    pub fn label_sets(&self) -> Vec<Vec<String>> {
        self.config.polling.sources.iter().map(|source| self.labels(source).to_vec()).collect()
    }

    /// Whether the item is open and has every label of some source.
    pub fn is_labelled(&self, issue: &Issue) -> bool {
        !issue.is_closed()
            && self
                .sources(issue.is_pull_request())
                .any(|source| issue.has_labels(self.labels(source)))
    }

    /// Whether the item's activity goes to the inbox. A source that names labels of its own
    /// claims only those items; any other passes everything on, so that a refusal can be explained.
    pub fn hears(&self, repo: &Repo, issue: &Issue) -> bool {
        let is_tracked = self.tracked(&repo.item(issue.number)).is_some();
        self.sources(issue.is_pull_request())
            .any(|source| is_tracked || issue.has_labels(&source.labels))
    }
}
