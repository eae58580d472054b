//! People and comments. Each says which system it belongs to, since an id means nothing elsewhere.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::address::is_loopback;
use super::error::{Error, Result};
use super::serde_text::as_text;

/// A service that has people, items or comments of its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum System {
    /// What a stored name without a system means.
    #[default]
    GitHub,
    /// Forgejo too, which began as its fork.
    Gitea,
    GitLab,
    Jira,
    Linear,
    Slack,
    /// The machine that the-loop runs on.
    Local,
}

impl System {
    /// Those that have tickets.
    pub const TRACKERS: [Self; 5] =
        [Self::GitHub, Self::Gitea, Self::GitLab, Self::Jira, Self::Linear];
    /// Those that have repositories.
    pub const FORGES: [Self; 3] = [Self::GitHub, Self::Gitea, Self::GitLab];
    /// Those whose tickets are in projects, with the code on a forge.
    pub const PROJECTS: [Self; 2] = [Self::Jira, Self::Linear];

    pub const GITLAB_COM: &str = "gitlab.com";
    pub const LINEAR_APP: &str = "linear.app";

    /// What its refs and ids open with.
    pub fn name(self) -> &'static str {
        match self {
            Self::GitHub => "github",
            Self::Gitea => "gitea",
            Self::GitLab => "gitlab",
            Self::Jira => "jira",
            Self::Linear => "linear",
            Self::Slack => "slack",
            Self::Local => "local",
        }
    }

    /// As people write it.
    pub fn title(self) -> &'static str {
        match self {
            Self::GitHub => "GitHub",
            Self::Gitea => "Gitea",
            Self::GitLab => "GitLab",
            Self::Jira => "Jira",
            Self::Linear => "Linear",
            Self::Slack => "Slack",
            Self::Local => "this machine",
        }
    }

    /// The address of its server on `host`. Plain HTTP is for a server of one's own, on loopback.
    pub fn origin(self, host: &str) -> String {
        let is_here = is_loopback(host.split(':').next().unwrap_or_default());
        match self {
            Self::Linear => format!("https://{}/{host}", Self::LINEAR_APP),
            _ if is_here && self != Self::GitHub => format!("http://{host}"),
            _ => format!("https://{host}"),
        }
    }

    /// A label as it is spelled there. Jira's hold no spaces.
    pub fn label(self, name: &str) -> String {
        let join = |label: String, word: &str| match label.is_empty() || label.ends_with(':') {
            true => label + word,
            false => format!("{label}-{word}"),
        };
        match self {
            Self::Jira => name.split_whitespace().fold(String::new(), join),
            _ => name.to_owned(),
        }
    }

    pub fn person(self, id: impl Into<String>) -> Person {
        Person { system: self, id: id.into() }
    }

    pub fn comment(self, id: impl ToString) -> CommentId {
        CommentId { system: self, id: id.to_string() }
    }

    /// The system that `system:id` names, and the id.
    fn split(text: &str) -> (Self, &str) {
        let named =
            |system: Self| Some((system, text.strip_prefix(system.name())?.strip_prefix(':')?));
        let mut all = Self::TRACKERS.into_iter().chain([Self::Slack, Self::Local]);
        all.find_map(named).unwrap_or((Self::default(), text))
    }
}

/// An account, written `system:id`. Ids compare without letter case.
#[derive(Clone, Debug, Eq)]
pub struct Person {
    pub system: System,
    pub id: String,
}

impl Person {
    /// Without its system, where that is understood.
    pub fn shortest(&self) -> String {
        if self.system == System::default() { self.id.clone() } else { self.to_string() }
    }
}

impl PartialEq for Person {
    fn eq(&self, other: &Self) -> bool {
        self.system == other.system && self.id.eq_ignore_ascii_case(&other.id)
    }
}

impl fmt::Display for Person {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.system.name(), self.id)
    }
}

impl FromStr for Person {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (system, id) = System::split(text);
        Ok(system.person(id))
    }
}

as_text!(Person);

/// A comment or a review, written `system:id`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CommentId {
    pub system: System,
    pub id: String,
}

impl CommentId {
    /// Where ids are numbers, they grow with time, and so order the comments of one second.
    pub fn sequence(&self) -> Option<u64> {
        self.id.parse().ok()
    }
}

impl Serialize for CommentId {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(&format_args!("{}:{}", self.system.name(), self.id))
    }
}

impl<'de> Deserialize<'de> for CommentId {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Stored {
            Text(String),
            /// As version 1 of the database has it.
            Number(u64),
        }
        Ok(match Stored::deserialize(from)? {
            Stored::Number(id) => System::default().comment(id),
            Stored::Text(text) => {
                let (system, id) = System::split(&text);
                system.comment(id)
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_means_one_person_on_its_own_system_and_nobody_on_another() {
        let alice = System::GitHub.person("alice");
        assert_eq!("github:ALICE".parse::<Person>().unwrap(), alice);
        assert_eq!("alice".parse::<Person>().unwrap(), alice);
        assert_ne!(System::Slack.person("alice"), alice);
        assert_ne!("gitea:alice".parse::<Person>().unwrap(), alice);
        let odd = System::Local.person("github:alice");
        assert_eq!(odd.to_string().parse::<Person>().unwrap(), odd);
    }

    #[test]
    fn a_comments_id_is_read_with_or_without_its_system() {
        let read = |json| serde_json::from_str::<CommentId>(json).unwrap();
        assert_eq!(read("7"), read("\"github:7\""));
        assert_eq!(serde_json::to_string(&read("7")).unwrap(), "\"github:7\"");
    }
}
