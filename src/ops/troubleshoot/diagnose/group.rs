//! Sorts failures into groups, and remembers the issue that reports each.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::Value;

use super::redact::Redactor;
use crate::core::engine::Engine;
use crate::model::{ItemRef, Level, Result, Time, digest};
use crate::store::Store;
use crate::store::events::{Filter, Record};

const SPACE: &str = "diagnosed-1";

/// Failures of one type whose messages differ only in what is redacted.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Group {
    /// The same on every machine.
    pub id: String,
    pub event: String,
    pub message: String,
    pub count: usize,
    /// How many work items it touched.
    pub work_items: usize,
    pub sources: BTreeSet<String>,
    pub first_at: Time,
    pub last_at: Time,
    /// The issue that reports it.
    pub issue: Option<ItemRef>,
}

impl Group {
    pub(super) fn note_issue(&mut self, store: &Store, issue: ItemRef) -> Result<()> {
        store.db().put(SPACE, &self.id, &issue)?;
        self.issue = Some(issue);
        Ok(())
    }
}

/// The groups, the one seen last first. No field of a record but its message is copied.
pub fn groups(engine: &Engine, since: Option<Time>) -> Result<Vec<Group>> {
    let filter = Filter { level: Some(Level::Warning), since, ..Filter::default() };
    let records = engine.events().query(&filter, 0)?;
    let redactor = Redactor::new(&engine.config());
    let mut alike: BTreeMap<(&str, String), Vec<&Record>> = BTreeMap::new();
    for record in records.iter().filter(|record| is_failure(record)) {
        let message = ["error", "reason"].iter().find_map(|name| record.text(name));
        let key = (record.event.as_str(), redactor.apply(message.unwrap_or_default()));
        alike.entry(key).or_default().push(record);
    }
    let mut groups = Vec::new();
    for ((event, message), records) in alike {
        let id = digest(&format!("{event}\n{message}"))[..12].to_owned();
        let times = || records.iter().filter_map(|record| record.time());
        let items: BTreeSet<_> = records.iter().flat_map(|it| it.work_items()).collect();
        groups.push(Group {
            issue: engine.db().get(SPACE, &id)?,
            id,
            event: event.to_owned(),
            message,
            count: records.len(),
            work_items: items.len(),
            sources: records.iter().map(|record| record.source.clone()).collect(),
            first_at: times().min().unwrap_or_default(),
            last_at: times().max().unwrap_or_default(),
        });
    }
    groups.sort_by_key(|group| std::cmp::Reverse(group.last_at));
    Ok(groups)
}

fn is_failure(record: &Record) -> bool {
    let flag = |name| record.fields.get(name).and_then(Value::as_bool);
    record.level == Level::Error
        || flag("will_retry") == Some(false)
        || flag("permanent") == Some(true)
}
