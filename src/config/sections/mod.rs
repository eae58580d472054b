//! The keys of the config file. A field's doc comment is its entry in the JSON Schema and in
//! `docs/configuration.md`, and its `schemars` bounds are enforced on load.

/// Declares a block of the file, with each key's default beside it.
macro_rules! section {
    (
        $(#[$meta:meta])*
        pub struct $name:ident {
            $( $(#[$field_meta:meta])* $vis:vis $field:ident: $kind:ty $(= $default:expr)? ),* $(,)?
        }
    ) => {
        #[derive(Clone, Debug, PartialEq, serde::Deserialize, serde::Serialize, schemars::JsonSchema)]
        #[serde(default, rename_all = "camelCase")]
        #[schemars(deny_unknown_fields)]
        $(#[$meta])*
        pub struct $name {
            $( $(#[$field_meta])* $vis $field: $kind, )*
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $( $field: section!(@default $($default)?), )* }
            }
        }
    };
    (@default) => { Default::default() };
    (@default $default:expr) => { $default };
}

/// Declares a key that takes one of a few words. The first is the default.
macro_rules! choice {
    (pub enum $name:ident { $first:ident = $first_word:literal $(, $variant:ident = $word:literal)* $(,)? }) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize, serde::Serialize, schemars::JsonSchema)]
        pub enum $name {
            #[default]
            #[serde(rename = $first_word)]
            $first,
            $( #[serde(rename = $word)] $variant, )*
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(match self {
                    Self::$first => $first_word,
                    $( Self::$variant => $word, )*
                })
            }
        }
    };
}

mod agents;
mod control;
mod github;
mod graph;
mod routing;
mod service;
mod slack;
mod storage;

pub use agents::*;
pub use control::*;
pub use github::*;
pub use graph::*;
pub use routing::*;
pub use service::*;
pub use slack::*;
pub use storage::*;

use super::review::Review;
use crate::model::Repo;

/// The oldest config format that the Python release still read.
const OLDEST_FORMAT: [u64; 2] = [0, 12];

section! {
    /// The configuration of the-loop.
    #[schemars(title = "the-loop config", extend("patternProperties" = {"^x-": true}))]
    pub struct Settings {
        /// Format of this file. Anything below 0.12.0 is refused.
        pub version: Option<String>,
        pub state: State,
        pub env: Env,
        pub instance: Instance,
        /// The repositories to work on, each `owner/repo` or `host/owner/repo`.
        #[serde(rename = "repositories")]
        written_repositories: Vec<String>,
        #[serde(skip)]
        pub repositories: Vec<Repo>,
        pub integrations: Integrations,
        pub polling: Polling,
        pub webhooks: Webhooks,
        pub routing: Routing,
        /// The agent programs, and how each is started.
        pub harnesses: Vec<Harness>,
        /// Models that a work item may choose, each a name or a map.
        #[schemars(with = "Vec<NameOr<Model>>")]
        #[serde(deserialize_with = "names_or_maps")]
        pub models: Vec<Model>,
        /// Effort levels that a work item may choose.
        pub effort: Vec<Effort>,
        pub standing_sessions: StandingSessions,
        /// Process graphs of your own.
        pub graphs: Vec<GraphFile>,
        pub channels: Channels,
        pub alerts: Alerts,
        pub service: ApiService,
        pub event_log: EventLogging,
        pub self_diagnosis: SelfDiagnosis,
    }
}

impl Settings {
    /// Makes every path absolute, and checks what one key's type cannot.
    pub(super) fn settle(&mut self, review: &mut Review) {
        self.check_version(review);
        self.integrations.github.settle(review);
        self.settle_repositories(review);
        self.state.settle(review);
        self.env.settle(review);
        self.event_log.settle(review);
        self.self_diagnosis.settle(review);
        self.instance.settle(review);
        self.service.settle(review);
        self.polling.settle(review);
        self.webhooks.gh_webhook.settle(review);
        self.routing.settle(&self.polling, review);
        settle_harnesses(&mut self.harnesses, &self.routing, review);
        self.standing_sessions.settle(&self.harnesses, review);
        settle_graphs(&mut self.graphs, review);
        self.channels.slack.settle(review);
        self.alerts.settle(review);
    }

    fn check_version(&self, review: &mut Review) {
        let Some(version) = &self.version else { return };
        let parts: Result<Vec<u64>, _> = version.split('.').map(str::parse).collect();
        match parts {
            Ok(parts) if parts.as_slice() >= OLDEST_FORMAT.as_slice() => {}
            Ok(_) => review.error(
                "version",
                format!("format {version} is older than 0.12.0"),
                "compare the keys with docs/configuration.md, then set it to \"0.12.0\"",
            ),
            Err(_) => review.error(
                "version",
                format!("`{version}` is not a version number"),
                "set it to \"0.12.0\", or remove it",
            ),
        }
    }

    fn settle_repositories(&mut self, review: &mut Review) {
        let mut seen = std::collections::HashSet::new();
        for (index, name) in self.written_repositories.iter().enumerate() {
            let key = format!("repositories[{index}]");
            match review.repository(&key, name) {
                Some(repo) if !seen.insert(repo.key()) => {
                    review.warn(&key, format!("{repo} is listed twice"), "remove one");
                }
                Some(repo) => self.repositories.push(repo),
                None => {}
            }
        }
    }
}

/// A list entry that may be written as a bare name.
#[derive(serde::Deserialize, serde::Serialize, schemars::JsonSchema)]
#[serde(untagged)]
enum NameOr<T> {
    Name(String),
    Map(T),
}

fn names_or_maps<'de, D, T>(deserializer: D) -> Result<Vec<T>, D::Error>
where
    D: serde::Deserializer<'de>,
    T: serde::Deserialize<'de> + From<String>,
{
    let entries: Vec<NameOr<T>> = serde::Deserialize::deserialize(deserializer)?;
    let expand = |entry| match entry {
        NameOr::Name(name) => T::from(name),
        NameOr::Map(map) => map,
    };
    Ok(entries.into_iter().map(expand).collect())
}

fn strings(words: &[&str]) -> Vec<String> {
    words.iter().map(|word| word.to_string()).collect()
}
