//! `local/<slug>.json`: the sessions of a work item and its pull requests on this machine.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Map, Value};

use super::folder::Record;
use crate::model::{Agent, Error, ItemRef, Result, Time};

const VERSION: u32 = 2;
/// Lists the pull requests that were still open when their item's session was closed.
const SUSPENDED: &str = "suspendedPullRequests";

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Stored")]
pub struct SessionRecord {
    pub item: ItemRef,
    /// The item's own session first, then its linked pull requests'.
    pub all: Vec<(ItemRef, Session)>,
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
pub struct Session {
    pub harness: String,
    /// Empty until its agent is first started.
    pub harness_session_id: String,
    pub cwd: PathBuf,
    pub status: SessionStatus,
    pub created_at: Time,
    pub last_event_at: Option<Time>,
    /// Empty for a pull request that shares its work item's agent.
    #[serde(rename = "tmuxTarget")]
    pub agent_name: String,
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

impl Session {
    /// Active or paused.
    pub fn is_live(&self) -> bool {
        self.status != SessionStatus::Closed
    }

    pub fn has_own_agent(&self) -> bool {
        !self.agent_name.is_empty()
    }

    pub fn was_launched(&self) -> bool {
        self.has_own_agent() && !self.harness_session_id.is_empty()
    }

    /// Where it is worked on, once that is known.
    pub fn folder(&self) -> Option<PathBuf> {
        Some(self.cwd.clone()).filter(|cwd| !cwd.as_os_str().is_empty())
    }

    pub fn note_deliveries(&mut self, ids: impl Iterator<Item = String>, now: Time) {
        const KEPT: usize = 50;
        self.last_event_at = Some(now);
        self.recent_deliveries.extend(ids);
        self.recent_deliveries.drain(..self.recent_deliveries.len().saturating_sub(KEPT));
    }

    /// Its agent, if it has one of its own that has been started.
    pub fn agent(&self, owner: &ItemRef) -> Option<Agent> {
        let chosen = |choice: &String| Some(choice.clone()).filter(|choice| !choice.is_empty());
        Some(Agent {
            name: chosen(&self.agent_name)?,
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
    pub fn session(&self, of: &ItemRef) -> Option<&Session> {
        self.all.iter().find(|(item, _)| item == of).map(|(_, session)| session)
    }

    pub fn session_mut(&mut self, of: &ItemRef) -> Option<&mut Session> {
        self.all.iter_mut().find(|(item, _)| item == of).map(|(_, session)| session)
    }

    pub fn set_session(&mut self, of: &ItemRef, session: Session) {
        if let Some(existing) = self.session_mut(of) {
            *existing = session;
        } else {
            let place = if *of == self.item { 0 } else { self.all.len() };
            self.all.insert(place, (of.clone(), session));
        }
    }

    /// Does the same to every open session. Closing notes which pull requests were open.
    pub fn set_status(&mut self, status: SessionStatus) {
        let open = self.pull_requests().filter(|(_, session)| session.is_live());
        let open: Vec<String> = open.map(|(pull, _)| pull.to_string()).collect();
        if status == SessionStatus::Closed && !open.is_empty() {
            self.sections.insert(SUSPENDED.to_owned(), open.into());
        }
        let live = self.all.iter_mut().filter(|(_, session)| session.is_live());
        live.for_each(|(_, session)| session.status = status);
    }

    /// The pull requests that were closed with their item's session.
    pub fn suspended(&self) -> Vec<ItemRef> {
        let names = self.sections.get(SUSPENDED).and_then(Value::as_array).into_iter().flatten();
        names.filter_map(|pull| pull.as_str()?.parse().ok()).collect()
    }

    pub fn take_up_suspended(&mut self) {
        for pull in self.suspended() {
            self.session_mut(&pull).into_iter().for_each(|it| it.status = SessionStatus::Active);
        }
        self.sections.shift_remove(SUSPENDED);
    }

    pub fn clear(&mut self) {
        *self = Self::blank(&self.item);
    }

    pub fn own(&self) -> Option<&Session> {
        self.session(&self.item)
    }

    pub fn is_live(&self) -> bool {
        self.own().is_some_and(Session::is_live)
    }

    pub fn pull_requests(&self) -> impl Iterator<Item = &(ItemRef, Session)> {
        self.all.iter().filter(|(item, _)| *item != self.item)
    }

    /// The agent that hears `of`: its own, or else the work item's.
    pub fn agent_for(&self, of: &ItemRef) -> Option<Agent> {
        [of, &self.item].into_iter().find_map(|item| self.session(item)?.agent(item))
    }

    /// The started agents of its live sessions.
    pub fn agents(&self) -> impl Iterator<Item = Agent> {
        let live = self.all.iter().filter(|(_, session)| session.is_live());
        live.filter_map(|(owner, session)| session.agent(owner))
    }

    /// Those of closed sessions too, which may have been left running.
    pub fn all_agents(&self) -> impl Iterator<Item = Agent> {
        self.all.iter().filter_map(|(owner, session)| session.agent(owner))
    }
}

impl Record for SessionRecord {
    const KIND: &str = "sessions";

    fn blank(item: &ItemRef) -> Self {
        Self { item: item.clone(), all: Vec::new(), sections: Map::new(), version: VERSION }
    }

    fn item(&self) -> &ItemRef {
        &self.item
    }

    fn is_empty(&self) -> bool {
        self.all.is_empty() && self.sections.is_empty()
    }

    fn is_newer(&self) -> bool {
        self.version > VERSION
    }
}

/// Version 2, or the flat form before it: one session's fields beside a `workItem` object.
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
                for (of, session) in sessions {
                    record.set_session(&of.parse()?, decode(session)?);
                }
                record.sections = rest;
            }
            None => {
                record.sections.extend(rest.shift_remove_entry("channels"));
                let linked = rest.shift_remove("pullRequests").filter(|linked| !linked.is_null());
                for pull in linked.map(decode::<Vec<Self>>).transpose()?.unwrap_or_default() {
                    record.all.extend(pull.all);
                }
                rest.shift_remove("url");
                record.set_session(&item, decode(rest.into())?);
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
            sessions: &'a [(ItemRef, Session)],
        }

        fn as_map<S: Serializer>(all: &[(ItemRef, Session)], to: S) -> Result<S::Ok, S::Error> {
            to.collect_map(all.iter().map(|(item, session)| (item, session)))
        }

        let (work_item, sections, sessions) = (&self.item, &self.sections, &self.all[..]);
        Written { version: self.version, work_item, sections, sessions }.serialize(to)
    }
}
