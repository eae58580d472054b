//! A line of the log, and the filter that selects lines.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use wildmatch::WildMatch;

use crate::model::{Error, Event, Level, Result, Time, text};

const LONGEST_TEXT: usize = 4000;
const STAMPED: [&str; 5] = ["ts", "source", "event", "level", "pid"];
/// A writer stamps a record before it appends, and clocks get adjusted: the order is only rough.
const DISORDER: Duration = Duration::from_secs(3600);

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "EventRecord")]
pub struct Record {
    /// UTC, with milliseconds.
    pub ts: String,
    /// The kind of process that wrote it.
    #[serde(default)]
    pub source: String,
    /// The type, such as `session.spawned`.
    pub event: String,
    pub level: Level,
    #[serde(default)]
    pub pid: u32,
    #[serde(flatten)]
    pub fields: Map<String, Value>,
}

impl Record {
    /// An event's field that is named like one of the stamps gets the prefix `detail_`.
    pub(super) fn stamp(source: &str, event: &Event) -> Self {
        let fields = event.fields.iter().map(|(name, value)| {
            let prefix = if STAMPED.contains(&name.as_str()) { "detail_" } else { "" };
            let value = match value.as_str() {
                Some(long) => text::shorten(long, LONGEST_TEXT).into(),
                None => value.clone(),
            };
            (format!("{prefix}{name}"), value)
        });
        Self {
            ts: Time::now().precise(),
            source: source.to_owned(),
            event: event.name.to_string(),
            level: event.level,
            pid: std::process::id(),
            fields: fields.collect(),
        }
    }

    pub(super) fn parse(line: &[u8]) -> Option<Self> {
        serde_json::from_slice(line).ok()
    }

    /// As it stands in the log, without the line end.
    pub fn line(&self) -> String {
        serde_json::to_string(self).expect("a record holds only JSON values")
    }

    pub fn time(&self) -> Option<Time> {
        self.ts.parse().ok()
    }

    pub fn text(&self, field: &str) -> Option<&str> {
        self.fields.get(field)?.as_str()
    }

    /// The refs in `work_item` and `work_items`.
    pub fn work_items(&self) -> impl Iterator<Item = &str> {
        let several = self.fields.get("work_items").and_then(Value::as_array);
        let several = several.into_iter().flatten().filter_map(Value::as_str);
        self.text("work_item").into_iter().chain(several)
    }
}

/// Selects the records that meet every condition given. The default selects all.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// Globs over the type, of which one must match.
    pub types: Vec<WildMatch>,
    /// Full refs, of which the record must name one. Letter case is ignored.
    pub work_items: Vec<String>,
    pub delivery_id: Option<String>,
    pub source: Option<String>,
    /// The least level.
    pub level: Option<Level>,
    pub since: Option<Time>,
}

impl Filter {
    pub fn of_types(globs: &[impl AsRef<str>]) -> Self {
        let types = globs.iter().map(|glob| WildMatch::new(glob.as_ref())).collect();
        Self { types, ..Self::default() }
    }

    /// Reads an age (`30s`, `15m`, `2h`, `1d`), a date, or a time (UTC unless it has an offset).
    pub fn parse_since(text: &str, now: Time) -> Result<Time> {
        let age =
            [("s", 1), ("m", 60), ("h", 3600), ("d", 86_400)].iter().find_map(|(unit, seconds)| {
                let count: u64 = text.strip_suffix(unit)?.parse().ok()?;
                Some(now - Duration::from_secs(count.saturating_mul(*seconds)))
            });
        let time =
            || ["", "Z", "T00:00Z"].iter().find_map(|rest| format!("{text}{rest}").parse().ok());
        age.or_else(time).ok_or_else(|| {
            Error::invalid(format!(
                "{text:?} is neither an age nor a time; write it like 30s, 15m, 2h, 1d, \
                 2026-01-31 or 2026-01-31T09:00:00Z"
            ))
        })
    }

    pub fn admits_type(&self, name: &str) -> bool {
        self.types.is_empty() || self.types.iter().any(|glob| glob.matches(name))
    }

    pub fn matches(&self, record: &Record) -> bool {
        let is_wanted =
            |item: &str| self.work_items.iter().any(|wanted| wanted.eq_ignore_ascii_case(item));
        self.admits_type(&record.event)
            && (self.work_items.is_empty() || record.work_items().any(is_wanted))
            && self.delivery_id.as_deref().is_none_or(|id| record.text("delivery_id") == Some(id))
            && self.source.as_ref().is_none_or(|source| *source == record.source)
            && self.level.is_none_or(|least| record.level >= least)
            && self.since.is_none_or(|since| record.time().is_some_and(|time| time >= since))
    }

    /// Whether no record before this one can match.
    pub(super) fn is_long_before(&self, record: &Record) -> bool {
        self.since.is_some_and(|since| record.time().is_some_and(|time| time + DISORDER < since))
    }
}
