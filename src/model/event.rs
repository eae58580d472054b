//! One line of the event log, before the log stamps it with time, source and pid.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Error;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Debug,
    Info,
    Warning,
    Error,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[must_use = "an event does nothing until it is emitted"]
pub struct Event {
    pub name: Cow<'static, str>,
    pub level: Level,
    /// snake_case names; no nulls, no secrets.
    pub fields: Map<String, Value>,
}

impl Event {
    pub fn new(level: Level, name: &'static str) -> Self {
        Self { name: name.into(), level, fields: Map::new() }
    }

    pub fn debug(name: &'static str) -> Self {
        Self::new(Level::Debug, name)
    }

    pub fn info(name: &'static str) -> Self {
        Self::new(Level::Info, name)
    }

    pub fn warning(name: &'static str) -> Self {
        Self::new(Level::Warning, name)
    }

    pub fn error(name: &'static str) -> Self {
        Self::new(Level::Error, name)
    }

    /// The work item or standing session that this is about.
    pub fn item(self, item: &impl ToString) -> Self {
        self.with("work_item", item.to_string())
    }

    pub fn because(self, error: &Error) -> Self {
        self.with("error", &error.message)
    }

    /// Adds a field, unless the value is null.
    pub fn with(mut self, name: &str, value: impl Serialize) -> Self {
        let value = serde_json::to_value(value).unwrap_or_else(|error| error.to_string().into());
        if !value.is_null() {
            self.fields.insert(name.to_owned(), value);
        }
        self
    }

    pub fn text(&self, field: &str) -> Option<&str> {
        self.fields.get(field)?.as_str()
    }
}
