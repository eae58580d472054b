//! `portable/<slug>.json`: what is known of a work item on any machine.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::folder::Record;
use crate::model::{Context, ItemRef, Person, Result, System, Time};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ItemRecord {
    #[serde(rename = "ref")]
    pub item: ItemRef,
    #[serde(default)]
    pub url: String,
    /// As it stood when the item was started.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub title: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub control: Option<Control>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lifecycle: Option<Lifecycle>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ended: Option<Ended>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub collaborators: Option<Collaborators>,
    /// Sections that other modules own, and those we don't know. They are written back as found.
    #[serde(flatten)]
    pub sections: Map<String, Value>,
}

/// The last command that was obeyed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Control {
    #[serde(rename = "ref")]
    pub item: String,
    pub command: String,
    pub source: String,
    pub actor: String,
    pub requested_at: Time,
    pub note: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub instance: String,
    #[serde(flatten)]
    pub unknown: Map<String, Value>,
}

impl Ended {
    pub fn is_merged(&self) -> bool {
        self.state == "merged"
    }
}

impl Control {
    const BREAKER: &str = "breaker";

    /// A pause that nobody asked for.
    pub fn by_breaker(item: &ItemRef, requested_at: Time, why: String) -> Self {
        let (command, source) = ("pause".to_owned(), Self::BREAKER.to_owned());
        Self { item: item.to_string(), command, source, requested_at, note: why, ..Self::default() }
    }

    pub fn is_breakers(&self) -> bool {
        self.source == Self::BREAKER
    }

    /// Whether this command set the item going. Of a paused one, only its session tells.
    pub fn is_started(&self) -> bool {
        !matches!(self.command.as_str(), "" | "pause" | "stop" | "cleanup")
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Lifecycle {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started_at: Option<Time>,
    /// When it was last closed, if it has been reopened since.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub closed_at: Option<Time>,
    #[serde(flatten)]
    pub unknown: Map<String, Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Ended {
    pub state: String,
    pub kind: String,
    /// `issue-closed`, `pr-merged` or `pr-closed`.
    pub reason: String,
    pub source: String,
    pub actor: Option<String>,
    /// `completed`, `cancelled`, `closed-externally` or `unknown`.
    pub outcome: String,
    pub at: Time,
    #[serde(flatten)]
    pub unknown: Map<String, Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Collaborators {
    pub users: Vec<Collaborator>,
    #[serde(flatten)]
    pub unknown: Map<String, Value>,
}

/// Someone who may talk to this item's agent, and do nothing else.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Collaborator {
    pub login: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub slack: String,
    pub added_by: String,
    pub added_at: Time,
    pub source: String,
    pub note: String,
    #[serde(flatten)]
    pub unknown: Map<String, Value>,
}

impl ItemRecord {
    pub fn section<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let found = self.sections.get(name).filter(|value| !value.is_null());
        found
            .map(T::deserialize)
            .transpose()
            .context(|| format!("read {name} in the record of {}", self.item))
    }

    /// The names of the sections that hold something.
    pub fn section_names(&self) -> Vec<&str> {
        let own = [
            ("control", self.control.is_some()),
            ("lifecycle", self.lifecycle.is_some()),
            ("ended", self.ended.is_some()),
            ("collaborators", self.collaborators.is_some()),
        ];
        let others = self.sections.iter().map(|(name, value)| (name.as_str(), !value.is_null()));
        own.into_iter().chain(others).filter_map(|(name, held)| held.then_some(name)).collect()
    }

    /// Whether it was started, and not paused, stopped or closed since.
    pub fn is_started(&self) -> bool {
        self.ended.is_none() && self.control.as_ref().is_some_and(Control::is_started)
    }

    /// When it was last commanded or closed. Commands from before then are void.
    pub fn decided_at(&self) -> Option<Time> {
        let commanded = self.control.as_ref().map(|control| control.requested_at);
        let closed_once = self.lifecycle.as_ref().and_then(|lifecycle| lifecycle.closed_at);
        commanded.max(closed_once).max(self.ended.as_ref().map(|ended| ended.at))
    }

    pub fn has_collaborator(&self, person: &Person) -> bool {
        let accounts = |user: &Collaborator| {
            [self.item.person(&user.login), System::Slack.person(&user.slack)]
        };
        !person.id.is_empty() && self.collaborators().any(|user| accounts(user).contains(person))
    }

    pub fn collaborators(&self) -> impl Iterator<Item = &Collaborator> {
        self.collaborators.iter().flat_map(|section| &section.users)
    }
}

impl Record for ItemRecord {
    const KIND: &str = "portable";

    fn blank(item: &ItemRef) -> Self {
        Self {
            item: item.clone(),
            url: item.url(),
            title: String::new(),
            control: None,
            lifecycle: None,
            ended: None,
            collaborators: None,
            sections: Map::new(),
        }
    }

    fn item(&self) -> &ItemRef {
        &self.item
    }

    fn is_empty(&self) -> bool {
        self.section_names().is_empty()
    }
}
