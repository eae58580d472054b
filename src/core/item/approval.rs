//! A start approves an item's title and body as they stood, not whatever they become.

use serde::{Deserialize, Serialize};

use crate::config::Config;
use crate::model::{Person, Subject, Time};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ApprovedText {
    pub subject: Subject,
    /// When the start or the edit that made it was written.
    pub at: Time,
    /// An outsider has edited it since, so even an authorized author no longer vouches for it.
    pub edited_by_outsider: bool,
}

impl ApprovedText {
    pub fn of(subject: Subject, at: Time) -> Self {
        Self { subject, at, edited_by_outsider: false }
    }

    /// Whether an authorized person wrote all of it, so that later versions count as theirs too.
    pub fn is_trusted(&self, config: &Config) -> bool {
        !self.edited_by_outsider && config.authorizes_author(&self.subject)
    }

    /// Whether these people's edits stand without a start: only in an authorized person's text, and
    /// only if each of them is authorized too.
    pub fn allows_edits(config: &Config, subject: &Subject, editors: &[Option<Person>]) -> bool {
        let is_allowed = |by: &Person| config.authorizes_author(subject) && config.authorizes(by);
        editors.iter().all(|editor| editor.as_ref().is_some_and(is_allowed))
    }

    pub fn differs_from(&self, other: &Subject) -> bool {
        self.subject.differs_from(other)
    }
}
