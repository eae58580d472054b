//! The one comment on each started item that says how it stands. It is edited in place, and
//! mentions nobody: what needs a person gets a comment of its own.

use serde::{Deserialize, Serialize};

use super::engine::Engine;
use super::graph::Disk;
use super::item::Item;
use super::situation::{self, Call, Situation};
use crate::config::Config;
use crate::model::{ErrorKind, ItemRef, PullHead, Result, Time, digest, marker, nonce, text};
use crate::store::db::Entry;

pub const SPACE: &str = "status-comments-1";

/// Stored before the comment is posted, so that a second try can look for it.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Known {
    /// Of its receipt. Nobody can guess it, and so plant a comment for us to take over.
    key: String,
    since: Time,
    id: Option<String>,
    /// A digest of its text. Empty while an edit may or may not have arrived.
    says: String,
}

/// Makes no request while the comment says what it should.
pub fn refresh(engine: &Engine, id: &ItemRef) -> Result<()> {
    let (config, db, tracker) = (engine.config(), engine.db(), engine.tracker(&id.repo));
    // The rows first: one is finished in the commit that tells the item of it.
    let mail = Vec::from_iter(db.decided(&id.into())?.into_iter().map(|it| (it.state, it.outcome)));
    let (item, known) = (engine.items().get(id)?, db.get::<Known>(SPACE, &id.key())?);
    let situation = situation::situation(&item, &mail, &config, &Disk(&config))?;
    let is_worth_a_comment = item.is_live() && !matches!(situation, Situation::Starting);
    let has_departed =
        item.record.ended.as_ref().is_some_and(|it| !it.is_merged() && it.state != "closed");
    let text = text(&item, situation, &config);
    let is_needless = known.as_ref().map_or(!is_worth_a_comment, |it| it.says == digest(&text));
    if is_needless || has_departed {
        return Ok(());
    }
    tracker.await_turn_to_post();
    let body = |key: &str| {
        format!("{}{}\n{}\n", marker::sign(&text), marker::STATUS, marker::receipt(key))
    };
    let save = |known: &Known| db.accept(&[], &[Entry::new(SPACE, id.key(), known)?]).map(drop);
    if let Some(mut known) = known {
        if known.id.is_none() {
            let (receipt, since) = (marker::receipt(&known.key), known.since - marker::CLOCK_SKEW);
            known.id = tracker.find_comment(id, &receipt, since)?.map(|found| found.id);
        }
        known.says.clear();
        db.put(SPACE, &id.key(), &known)?;
        engine.secure(&id.into())?;
        match known.id.as_ref().map(|comment| tracker.edit_comment(id, comment, &body(&known.key)))
        {
            Some(Ok(())) => {
                return db.put(SPACE, &id.key(), &Known { says: digest(&text), ..known });
            }
            Some(Err(error)) if error.kind != ErrorKind::NotFound => return Err(error),
            // It was deleted, or never arrived.
            _ if !is_worth_a_comment => return db.delete(SPACE, &id.key()),
            _ => {}
        }
    }
    let (key, since) = (nonce(), Time::now());
    save(&Known { key: key.clone(), since, id: None, says: String::new() })?;
    engine.secure(&id.into())?;
    let comment = tracker.post_comment(id, &body(&key))?.id;
    db.put(
        SPACE,
        &id.key(),
        &Known { key: key.clone(), since, id: Some(comment), says: digest(&text) },
    )
}

fn text(item: &Item, situation: Situation, config: &Config) -> String {
    // A pause between two turns is not worth two edits.
    let situation =
        if matches!(situation, Situation::Resting(_)) { Situation::Working } else { situation };
    let summary = match &situation {
        // The question has a comment of its own.
        Situation::Needs(Call::Question(_)) => "The agent has asked a question.".to_owned(),
        other => other.summary(item, config),
    };
    let mut parts = vec![format!("**{}.** {summary}", situation.heading())];
    if let Some(action) = situation.action(item.id(), config) {
        let people = Some(item.people_to_ask(config).join(", "))
            .filter(|it| item.is_live() && !it.is_empty());
        parts.push(people.map_or(action.clone(), |people| format!("For {people}: {action}")));
    } else if matches!(situation, Situation::Working) {
        let name = item.id().short();
        parts.push(format!(
            "Comments here reach it. To watch it: `the-loop sessions attach {name}`."
        ));
    }
    let is_on = |base: &&PullHead| {
        item.pulls.values().all(|pull| pull.is_open() && [&*base.branch, ""].contains(&&*pull.base))
    };
    if let Some(base) = item
        .queue
        .base(config.code_of(&item.id().repo))
        .filter(is_on)
        .filter(|_| !item.queue.is_blocked())
    {
        parts.push(format!(
            "This builds on {}, on the branch {}. Merge that one first.",
            base.pull_request.short(),
            text::code_span(&base.branch, 200)
        ));
    }
    for (id, pull) in &item.pulls {
        parts.push(format!("Pull request {}: {}.", id.short(), situation::pull_in_words(pull)));
        parts.extend(pull.receipt().map(situation::receipt_in_words));
    }
    parts.join("\n\n")
}
