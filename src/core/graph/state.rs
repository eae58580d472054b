//! Where one loop stands, in the shape of `work-item-state.json`.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Map, Value};

use super::definition::Node;
use crate::model::{ItemRef, Time};

pub const VERSION: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct State {
    pub version: u32,
    pub work_item: String,
    /// Empty until the loop has begun.
    pub current_node: String,
    pub nodes: BTreeMap<String, Visit>,
    pub decisions: BTreeMap<String, Decision>,
    pub forced: Vec<Force>,
    pub parked: Option<Parked>,
    pub completions: BTreeMap<String, Completion>,
    pub skips: BTreeMap<String, Declaration>,
    pub opt_ins: BTreeMap<String, Declaration>,
    /// [`State::ON_PULL_REQUEST`] when specs are reviewed there instead of on the ticket.
    pub surface: String,
    pub session_per_pr: String,
    pub harness: String,
    pub model: String,
    pub effort: String,
    pub claude_artifact: bool,
    pub repos: Vec<String>,
    pub pull_requests: Vec<LinkedPull>,
    #[serde(rename = "loop")]
    pub graph: String,
    pub phase: String,
    #[serde(flatten)]
    pub unknown: Map<String, Value>,
}

/// What happened when a node was last entered.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Visit {
    /// How often it was entered.
    pub attempts: u32,
    pub outcome: String,
    pub entered_at: Stamp,
    pub exited_at: Stamp,
    pub last_block: String,
    pub forced: bool,
    /// At a gate, a digest of the artifacts that the person was asked about.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub shown: String,
    /// At a gate, whether someone has been told that their words did not answer it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub reminded: bool,
    /// At a gate, why the last words were not taken, if they were meant as its answer.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub refused: String,
}

/// A person's answer to a gate.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Decision {
    pub at: Stamp,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub by: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub outcome: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub text: String,
    #[serde(flatten)]
    pub unknown: Map<String, Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Force {
    pub from: String,
    pub to: String,
    pub reason: String,
    pub actor: String,
    pub at: Stamp,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(rename = "GraphParked")]
pub struct Parked {
    pub node: String,
    #[schemars(with = "String")]
    pub reason: Reason,
    #[schemars(with = "String")]
    pub since: Stamp,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Completion {
    pub at: Stamp,
    pub by: String,
}

/// Who said that a node is skipped or opted into, and how.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Declaration {
    pub via: String,
    pub token: String,
    pub by: String,
    pub reason: String,
    pub at: Stamp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LinkedPull {
    #[serde(rename = "ref")]
    pub pull: ItemRef,
    #[serde(default)]
    pub repository: String,
    #[serde(default)]
    pub number: u64,
    #[serde(default)]
    pub url: String,
    #[serde(default)]
    pub state_dir: String,
    #[serde(default)]
    pub state: PullState,
    #[serde(default)]
    pub linked_at: Stamp,
    #[serde(default)]
    pub linked_by: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PullState {
    Merged,
    Closed,
    #[default]
    #[serde(other)]
    Open,
}

impl LinkedPull {
    pub fn is_open(&self) -> bool {
        self.state == PullState::Open
    }
}

impl Parked {
    pub fn is_escalated(&self) -> bool {
        matches!(self.reason, Reason::Escalated(_))
    }
}

/// Why a loop stands still. The file holds one text, which opens with a word for an escalation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum Reason {
    Waiting(String),
    Escalated(String),
}

impl Reason {
    const ESCALATED: &str = "escalated";

    /// A hook's message must not be read back as an escalation.
    pub fn waiting(why: &str) -> Self {
        let lead = if why.starts_with(Self::ESCALATED) { "waiting: " } else { "" };
        Self::Waiting(format!("{lead}{why}"))
    }
}

impl Default for Reason {
    fn default() -> Self {
        Self::Waiting(String::new())
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Waiting(why) => f.write_str(why),
            Self::Escalated(why) => write!(f, "{}: {why}", Self::ESCALATED),
        }
    }
}

impl From<String> for Reason {
    fn from(stored: String) -> Self {
        match stored.strip_prefix(Self::ESCALATED) {
            Some(why) => Self::Escalated(why.strip_prefix(": ").unwrap_or(why).to_owned()),
            None => Self::Waiting(stored),
        }
    }
}

impl From<Reason> for String {
    fn from(reason: Reason) -> Self {
        reason.to_string()
    }
}

impl State {
    pub const ON_PULL_REQUEST: &str = "pull-request";

    pub fn new(work_item: &str, graph: &str) -> Self {
        Self {
            version: VERSION,
            work_item: work_item.to_owned(),
            graph: graph.to_owned(),
            ..Self::default()
        }
    }

    pub fn has_begun(&self) -> bool {
        !self.current_node.is_empty()
    }

    pub fn visit(&self, id: &str) -> Visit {
        self.nodes.get(id).cloned().unwrap_or_default()
    }

    pub fn visit_mut(&mut self, id: &str) -> &mut Visit {
        self.nodes.entry(id.to_owned()).or_default()
    }

    /// The graph decides what may be skipped, whatever a state file claims.
    pub fn is_skipped(&self, node: &Node) -> bool {
        let declared = node.is_selectable() && self.skips.contains_key(&node.id);
        let unchosen = node.opt_in && !self.opt_ins.contains_key(&node.id);
        declared || unchosen || node.requires_handoff
    }

    pub fn escalation(&self) -> Option<&Parked> {
        self.parked.as_ref().filter(|parked| parked.is_escalated())
    }
}

/// A whole second, written with `+00:00`, or `""` for none.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Stamp(pub Option<Time>);

impl From<Time> for Stamp {
    fn from(time: Time) -> Self {
        Self(Some(Time::from_seconds(time.seconds())))
    }
}

impl Serialize for Stamp {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let text = self.0.map(|time| time.to_string().replace('Z', "+00:00"));
        to.serialize_str(&text.unwrap_or_default())
    }
}

impl<'de> Deserialize<'de> for Stamp {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let text = Option::<String>::deserialize(from)?.filter(|text| !text.is_empty());
        let time = text.map(|text| text.parse()).transpose();
        time.map(Self).map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_python_releases_file_is_written_back_as_it_was() {
        let text = include_str!("../../../tests/samples/api/work-item-state.json");
        let state: State = serde_json::from_str(text).unwrap();
        let original: Value = serde_json::from_str(text).unwrap();
        assert_eq!(serde_json::to_value(state).unwrap(), original);
    }

    #[test]
    fn a_reason_is_read_back_as_what_it_was() {
        for reason in [Reason::waiting("escalated to legal"), Reason::Escalated("no edge".into())] {
            assert_eq!(Reason::from(reason.to_string()), reason);
        }
    }
}
