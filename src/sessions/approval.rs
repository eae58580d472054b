//! A start approves an item's title and body as they stood, not whatever they become.

use serde::{Deserialize, Serialize};

use crate::app::App;
use crate::config::Config;
use crate::model::{ItemRef, Result, Subject};

const SPACE: &str = "approved";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Approval {
    pub subject: Subject,
    /// An outsider has edited it since, so even an authorized author no longer vouches for it.
    pub edited_by_outsider: bool,
}

impl Approval {
    pub fn of(subject: Subject) -> Self {
        Self { subject, edited_by_outsider: false }
    }

    pub fn load(app: &App, item: &ItemRef) -> Result<Option<Self>> {
        app.db().get(SPACE, &item.key())
    }

    pub fn save(&self, app: &App, item: &ItemRef) -> Result<()> {
        app.db().put(SPACE, &item.key(), self)
    }

    pub fn forget(app: &App, item: &ItemRef) -> Result<()> {
        app.db().delete(SPACE, &item.key())
    }

    /// Whether an authorized person wrote all of it, so that later versions count as theirs too.
    pub fn is_trusted(&self, config: &Config) -> bool {
        let author = self.subject.author.as_deref();
        !self.edited_by_outsider && author.is_some_and(|author| config.authorizes(author))
    }

    pub fn differs_from(&self, other: &Subject) -> bool {
        (&self.subject.title, &self.subject.body) != (&other.title, &other.body)
    }
}

/// Puts the approved title and body in place of an outsider's later ones, and says whether it did.
pub fn approved_text(app: &App, item: &ItemRef, subject: &mut Subject) -> Result<bool> {
    let approval = match Approval::load(app, item)? {
        Some(approval) => approval,
        None => return withhold_unknown(app, item, subject),
    };
    if approval.is_trusted(&app.config()) || !approval.differs_from(subject) {
        return Ok(false);
    }
    (subject.title, subject.body) = (approval.subject.title, approval.subject.body);
    Ok(true)
}

/// The Python release kept no copy of what was approved, so only GitHub knows if it has changed.
fn withhold_unknown(app: &App, item: &ItemRef, subject: &mut Subject) -> Result<bool> {
    let started = app.items().get(item)?.lifecycle.and_then(|lifecycle| lifecycle.started_at);
    let trusted = Approval::of(subject.clone()).is_trusted(&app.config());
    match started {
        Some(started) if !trusted && app.github().edited_since(item, started)? => {
            subject.title = "(withheld)".to_owned();
            subject.body = "(withheld: edited after the start)".to_owned();
            Ok(true)
        }
        _ => Ok(false),
    }
}
