//! Inbox rows and events as sentences.

use super::Happening;
use crate::core::dispatch::inbox::InboxRow;
use crate::model::text;
use crate::store::db::RowState;
use crate::store::events::{self, Record};

const TOLD: usize = 6;
/// The inbox tells these better.
const IN_THE_INBOX: [&str; 9] = [
    "webhook.",
    "poll.comment_forwarded",
    "routing.dropped",
    "control.command",
    "control.rejected",
    "dispatch.queued",
    "dispatch.dropped",
    "dispatch.succeeded",
    "inbox.",
];

pub(super) fn latest(rows: &[InboxRow], events: &[Record]) -> Vec<Happening> {
    let rows = rows.iter().filter(|row| !is_routine(row)).map(|row| Happening {
        at: row.changed_at,
        what: format!("{} {}.", subject(row), fate(row)),
    });
    let mut all: Vec<_> = rows.chain(events.iter().filter_map(event)).collect();
    all.sort_by_key(|happening| happening.at);
    all.dedup_by(|later, earlier| later.what == earlier.what);
    all.split_off(all.len().saturating_sub(TOLD))
}

/// Our own comments, and changes such as a new label that nobody expects an agent to hear of.
fn is_routine(row: &InboxRow) -> bool {
    let is_change = matches!(row.kind, "issues" | "pull_request");
    match row.note.strip_prefix("dropped: ") {
        Some("self-authored") => true,
        Some("awaiting-start" | "nothing-to-say") => is_change,
        _ => false,
    }
}

fn subject(row: &InboxRow) -> String {
    let noun = match row.kind {
        "issue_comment" => "comment",
        "pull_request_review" => "review",
        "check_run" | "status" => "check's result",
        "issues" | "pull_request" => "change on GitHub",
        "instruction" => "word from the-loop",
        other => other,
    };
    let whose = row.actor.as_ref().map_or("A".into(), |who| format!("{who}'s"));
    match row.excerpt.as_str() {
        "" => format!("{whose} {noun}"),
        words => format!("{whose} {noun} \"{}\"", text::shorten(words, 50)),
    }
}

fn fate(row: &InboxRow) -> String {
    let (verdict, reason) = row.note.split_once(": ").unwrap_or((&row.note, ""));
    match (row.state, verdict) {
        (RowState::Done, "delivered") | (RowState::Confirmed, _) => "reached the agent".into(),
        (RowState::Done, "dropped") => format!("was dropped: {}", in_words(reason)),
        (RowState::Done, "refused" | "withheld") => format!("was {verdict}: {}", in_words(reason)),
        (RowState::Done, _) => format!("was handled: {}", row.note.trim_end_matches('.')),
        (RowState::New, _) => "is stored, and not decided yet".into(),
        (RowState::Queued, _) => "is queued for the agent".into(),
        (RowState::Waiting, _) => "waits for a free place".into(),
        (RowState::Held, _) => "is held".into(),
        (RowState::Sending, _) => "is being typed".into(),
        (RowState::Sent, _) => "was sent to the agent".into(),
        (RowState::Unconfirmed, _) => "was sent, but the agent never confirmed it".into(),
        (RowState::Parked, _) => format!("was parked after {} attempt(s)", row.attempts),
    }
}

fn in_words(reason: &str) -> &str {
    match reason {
        "routing-disabled" => "routing.enabled is off",
        "undeclared-repository" => "its repository is not under `repositories`",
        "unauthorized-actor" => "its author is not under routing.authorizedUsers",
        "addressed-elsewhere" => "it names another instance",
        "unaddressed" => "it does not name this instance",
        "instance-locked" => "this instance takes no new items",
        "superseded" => "a later command came first",
        "spawn-policy" => "a label is missing, or routing.spawnOnUnmatched is `never`",
        "awaiting-start" => "the item had not been started",
        "no-work-item" => "the item had never been started",
        "collaborator-no-spawn" => "a collaborator cannot start an item",
        "edited-by-outsider" => "someone who is not authorized edited it",
        "work-item-not-found" => "GitHub no longer has it",
        "ambiguous-address" => "it names several instances",
        "session-closed" => "the session was closed first",
        "already-processed" => "it had been handled before",
        "nothing-to-say" => "it holds nothing for the agent",
        "ci-not-actionable" => "it needs no action",
        "ci-autofix-exhausted" => "that check has used up routing.ci.maxAttempts",
        other => other.trim_end_matches('.'),
    }
}

fn event(record: &Record) -> Option<Happening> {
    if IN_THE_INBOX.iter().any(|told| record.event.starts_with(told)) {
        return None;
    }
    // The Python release wrote other types too, for which there are no words.
    let (_, meaning) = events::types().find(|(name, _)| *name == record.event)?;
    // What follows a semicolon or a first sentence is about the event's fields.
    let meaning = meaning.split(';').next()?.split(". ").next()?.trim_end_matches('.');
    let detail = ["error", "reason", "node"].iter().find_map(|name| record.text(name));
    Some(Happening {
        at: record.time()?,
        what: match detail {
            Some(detail) => format!("{meaning}: {}.", text::one_line(detail, 200)),
            None => format!("{meaning}."),
        },
    })
}
