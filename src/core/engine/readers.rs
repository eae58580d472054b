//! Which member of a cluster reads a repository or a chat for all.

use super::handle::Engine;
use crate::model::{Result, System};

/// Who reads a chat, as far as this machine knows.
#[derive(Clone, Debug, PartialEq)]
pub enum ChatReader {
    /// Always, without a cluster.
    Here,
    Member(String),
    /// No live member offers to.
    Nobody,
    /// This member has no lease, so another may have taken its place.
    Unknown,
}

impl ChatReader {
    /// Why this machine does not read it.
    pub fn why_not_here(&self) -> Option<String> {
        match self {
            Self::Here => None,
            Self::Member(name) => Some(format!("the member {name} reads it")),
            Self::Nobody => Some("no member has offered to read it yet".to_owned()),
            Self::Unknown => Some("this member has no lease".to_owned()),
        }
    }
}

impl Engine {
    /// The member that reads a repository or a channel for all, if any offers to: the one that has
    /// done so for longest. While NATS is down, that stays as it was.
    pub fn reader_of(&self, source: &str) -> Result<Option<String>> {
        let live = self.db().members()?.into_iter().map(|it| it.member).filter(|it| !it.is_revoked);
        let offers = live.filter_map(|member| Some((*member.reads.get(source)?, member.name)));
        Ok(offers.min().map(|(_, name)| name))
    }

    pub fn is_reader_of(&self, source: &str) -> Result<bool> {
        let config = self.config();
        Ok(!config.cluster.is_on()
            || self.reader_of(source)?.as_ref() == Some(&config.instance.name))
    }

    pub fn chat_reader(&self, system: System) -> Result<ChatReader> {
        Ok(if !self.has_lease()? {
            ChatReader::Unknown
        } else if self.is_reader_of(system.name())? {
            ChatReader::Here
        } else {
            self.reader_of(system.name())?.map_or(ChatReader::Nobody, ChatReader::Member)
        })
    }
}
