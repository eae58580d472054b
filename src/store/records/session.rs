//! `local/<slug>.json`: the sessions of a work item and its pull requests on this machine.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Map, Value};

use super::{Mark, Marks, Record};
use crate::model::{Agent, Error, ItemRef, Result, Time};

const VERSION: u32 = 2;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Stored")]
pub struct SessionRecord {
    pub item: ItemRef,
    /// The item's own endpoint first, then its linked pull requests'.
    pub endpoints: Vec<(ItemRef, Endpoint)>,
    /// `channels`, and whatever else we don't know. Written back as found.
    pub sections: Map<String, Value>,
    version: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SessionStatus {
    #[default]
    Active,
    Paused,
    Closed,
}

impl SessionStatus {
    pub fn name(self) -> &'static str {
        match self {
            Self::Active => "active",
            Self::Paused => "paused",
            Self::Closed => "closed",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Endpoint {
    pub harness: String,
    /// Empty until its agent is first started.
    pub harness_session_id: String,
    pub cwd: PathBuf,
    pub status: SessionStatus,
    pub created_at: Time,
    pub last_event_at: Option<Time>,
    /// Empty for a pull request that shares its work item's agent.
    pub tmux_target: String,
    pub recent_deliveries: Vec<String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub model: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub effort: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub harness_args: Vec<String>,
    #[serde(flatten)]
    pub unknown: Map<String, Value>,
}

impl Endpoint {
    /// Active or paused.
    pub fn is_live(&self) -> bool {
        self.status != SessionStatus::Closed
    }

    pub fn note_deliveries(&mut self, ids: impl Iterator<Item = String>) {
        const KEPT: usize = 50;
        self.last_event_at = Some(Time::now());
        self.recent_deliveries.extend(ids);
        self.recent_deliveries.drain(..self.recent_deliveries.len().saturating_sub(KEPT));
    }

    /// Its agent, if it has one of its own that has been started.
    pub fn agent(&self, owner: &ItemRef) -> Option<Agent> {
        let chosen = |choice: &String| Some(choice.clone()).filter(|choice| !choice.is_empty());
        Some(Agent {
            name: chosen(&self.tmux_target)?,
            owner: owner.into(),
            harness: self.harness.clone(),
            conversation: chosen(&self.harness_session_id)?,
            cwd: self.cwd.clone(),
            args: self.harness_args.clone(),
            model: chosen(&self.model),
            effort: chosen(&self.effort),
        })
    }
}

impl SessionRecord {
    pub fn endpoint(&self, of: &ItemRef) -> Option<&Endpoint> {
        self.endpoints.iter().find(|(item, _)| item == of).map(|(_, endpoint)| endpoint)
    }

    pub fn endpoint_mut(&mut self, of: &ItemRef) -> Option<&mut Endpoint> {
        self.endpoints.iter_mut().find(|(item, _)| item == of).map(|(_, endpoint)| endpoint)
    }

    pub fn set_endpoint(&mut self, of: &ItemRef, endpoint: Endpoint) {
        if let Some(existing) = self.endpoint_mut(of) {
            *existing = endpoint;
        } else {
            let place = if *of == self.item { 0 } else { self.endpoints.len() };
            self.endpoints.insert(place, (of.clone(), endpoint));
        }
    }

    pub fn own(&self) -> Option<&Endpoint> {
        self.endpoint(&self.item)
    }

    pub fn is_live(&self) -> bool {
        self.own().is_some_and(Endpoint::is_live)
    }

    pub fn pull_requests(&self) -> impl Iterator<Item = &(ItemRef, Endpoint)> {
        self.endpoints.iter().filter(|(item, _)| *item != self.item)
    }

    /// The agent that hears `of`: its own, or else the work item's.
    pub fn agent_for(&self, of: &ItemRef) -> Option<Agent> {
        [of, &self.item].into_iter().find_map(|item| self.endpoint(item)?.agent(item))
    }

    /// The started agents of its live endpoints.
    pub fn agents(&self) -> impl Iterator<Item = Agent> {
        let live = self.endpoints.iter().filter(|(_, endpoint)| endpoint.is_live());
        live.filter_map(|(owner, endpoint)| endpoint.agent(owner))
    }
}

impl Record for SessionRecord {
    fn blank(item: &ItemRef) -> Self {
        Self { item: item.clone(), endpoints: Vec::new(), sections: Map::new(), version: VERSION }
    }

    fn item(&self) -> &ItemRef {
        &self.item
    }

    fn marks(&self) -> Marks {
        let is_live = self.endpoints.iter().any(|(_, it)| it.is_live());
        Marks::of([(Mark::Live, is_live)])
    }

    fn is_empty(&self) -> bool {
        self.endpoints.is_empty() && self.sections.is_empty()
    }

    fn is_newer(&self) -> bool {
        self.version > VERSION
    }
}

/// Version 2, or the flat form before it: one endpoint's fields beside a `workItem` object.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Stored {
    version: Option<u32>,
    work_item: Named,
    sessions: Option<Map<String, Value>>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Named {
    Text(ItemRef),
    Object {
        #[serde(rename = "ref")]
        item: ItemRef,
    },
}

impl TryFrom<Stored> for SessionRecord {
    type Error = Error;

    fn try_from(stored: Stored) -> Result<Self> {
        let (Named::Text(item) | Named::Object { item }) = stored.work_item;
        let mut record =
            Self { version: stored.version.unwrap_or(0).max(VERSION), ..Self::blank(&item) };
        let mut rest = stored.rest;
        match stored.sessions {
            _ if record.is_newer() => {}
            Some(sessions) => {
                for (of, endpoint) in sessions {
                    record.set_endpoint(&of.parse()?, decode(endpoint)?);
                }
                record.sections = rest;
            }
            None => {
                record.sections.extend(rest.shift_remove_entry("channels"));
                let linked = rest.shift_remove("pullRequests").filter(|linked| !linked.is_null());
                for pull in linked.map(decode::<Vec<Self>>).transpose()?.unwrap_or_default() {
                    record.endpoints.extend(pull.endpoints);
                }
                rest.shift_remove("url");
                record.set_endpoint(&item, decode(rest.into())?);
            }
        }
        Ok(record)
    }
}

fn decode<T: serde::de::DeserializeOwned>(value: Value) -> Result<T> {
    serde_json::from_value(value).map_err(|error| Error::failed(error.to_string()))
}

impl Serialize for SessionRecord {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Written<'a> {
            version: u32,
            work_item: &'a ItemRef,
            #[serde(flatten)]
            sections: &'a Map<String, Value>,
            #[serde(serialize_with = "as_map")]
            sessions: &'a [(ItemRef, Endpoint)],
        }

        fn as_map<S: Serializer>(
            endpoints: &[(ItemRef, Endpoint)],
            to: S,
        ) -> Result<S::Ok, S::Error> {
            to.collect_map(endpoints.iter().map(|(item, endpoint)| (item, endpoint)))
        }

        let (work_item, sections, sessions) = (&self.item, &self.sections, &self.endpoints[..]);
        Written { version: self.version, work_item, sections, sessions }.serialize(to)
    }
}
