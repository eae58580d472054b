//! A start approves an item's title and body as they stood, not whatever they become.

use serde::{Deserialize, Serialize};

use crate::config::Config;
use crate::core::engine::Engine;
use crate::model::{ItemRef, Result, Subject, Time};

const SPACE: &str = "approved";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Approval {
    pub subject: Subject,
    /// When the start or the edit that made it was written.
    pub at: Time,
    /// An outsider has edited it since, so even an authorized author no longer vouches for it.
    pub edited_by_outsider: bool,
}

impl Approval {
    pub fn of(subject: Subject, at: Time) -> Self {
        Self { subject, at, edited_by_outsider: false }
    }

    pub fn load(engine: &Engine, item: &ItemRef) -> Result<Option<Self>> {
        engine.db().get(SPACE, &item.key())
    }

    pub fn save(&self, engine: &Engine, item: &ItemRef) -> Result<()> {
        engine.db().put(SPACE, &item.key(), self)
    }

    pub fn forget(engine: &Engine, item: &ItemRef) -> Result<()> {
        engine.db().delete(SPACE, &item.key())
    }

    /// Whether an authorized person wrote all of it, so that later versions count as theirs too.
    pub fn is_trusted(&self, config: &Config) -> bool {
        !self.edited_by_outsider && is_by_authorized(config, &self.subject)
    }

    pub fn differs_from(&self, other: &Subject) -> bool {
        self.subject.differs_from(other)
    }
}

pub fn is_by_authorized(config: &Config, subject: &Subject) -> bool {
    subject.author.as_ref().is_some_and(|author| config.authorizes(author))
}

/// Puts the approved title and body in place of an outsider's later ones, and says whether it did.
pub fn approved_text(engine: &Engine, item: &ItemRef, subject: &mut Subject) -> Result<bool> {
    let approval = match Approval::load(engine, item)? {
        Some(approval) => approval,
        None => return withhold_unknown(engine, item, subject),
    };
    if approval.is_trusted(&engine.config()) || !approval.differs_from(subject) {
        return Ok(false);
    }
    (subject.title, subject.body) = (approval.subject.title, approval.subject.body);
    Ok(true)
}

/// The Python release kept no copy of what was approved, so only GitHub knows if it has changed.
fn withhold_unknown(engine: &Engine, item: &ItemRef, subject: &mut Subject) -> Result<bool> {
    let started = engine.items().get(item)?.lifecycle.and_then(|lifecycle| lifecycle.started_at);
    let trusted = is_by_authorized(&engine.config(), subject);
    match started {
        Some(started) if !trusted && engine.github().edited_since(item, started)? => {
            subject.title = "(withheld)".to_owned();
            subject.body = "(withheld: edited after the start)".to_owned();
            Ok(true)
        }
        _ => Ok(false),
    }
}
