//! Inbox rows and events as sentences.

use serde::Serialize;

use crate::config::Config;
use crate::core::views::inbox::InboxRow;
use crate::model::{Done, DropReason, OutOfScope, Outcome, Refusal, RowState, System, Time, text};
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

#[derive(Serialize)]
pub struct Entry {
    pub at: Time,
    pub what: String,
}

pub(super) fn latest(
    config: &Config,
    tracker: System,
    rows: &[InboxRow],
    events: &[Record],
) -> Vec<Entry> {
    let rows = rows.iter().filter(|row| !is_routine(row)).map(|row| Entry {
        at: row.changed_at,
        what: format!("{} {}.", subject(config, tracker, row), what_became_of(row)),
    });
    let mut all: Vec<_> = rows.chain(events.iter().filter_map(event)).collect();
    all.sort_by_key(|entry| entry.at);
    all.dedup_by(|later, earlier| later.what == earlier.what);
    all.split_off(all.len().saturating_sub(TOLD))
}

/// Our own comments, and changes such as a new label that nobody expects an agent to hear of.
fn is_routine(row: &InboxRow) -> bool {
    let is_change = matches!(row.kind, "issues" | "pull_request");
    match row.outcome {
        Outcome::Dropped(DropReason::SelfAuthored) => true,
        Outcome::Dropped(DropReason::AwaitingStart | DropReason::NothingToSay) => is_change,
        Outcome::Done(Done::Unchanged) => is_change,
        _ => false,
    }
}

fn subject(config: &Config, tracker: System, row: &InboxRow) -> String {
    let noun = match row.kind {
        "issue_comment" => "comment",
        "pull_request_review" => "review",
        "check_run" | "status" => "check's result",
        "issues" | "pull_request" => "change of the ticket",
        "issue_dependencies" => "change among its blockers",
        "instruction" => "word from the-loop",
        other => other,
    };
    let whose = row.actor.as_deref().map_or("A".into(), |id| {
        let known = config.account_with_id(tracker, id);
        format!("{}'s", known.as_ref().map_or(id, |person| config.name_of(person)))
    });
    match row.excerpt.as_str() {
        "" => format!("{whose} {noun}"),
        words => format!("{whose} {noun} \"{}\"", text::shorten(words, 50)),
    }
}

fn what_became_of(row: &InboxRow) -> String {
    match (row.state, &row.outcome) {
        (_, Outcome::Done(Done::Delivered)) | (RowState::Confirmed, _) => {
            "reached the agent".into()
        }
        (_, Outcome::Dropped(reason)) => format!("was dropped: {}", in_words(*reason)),
        (_, Outcome::Refused(Refusal::OutOfScope(why))) => {
            format!("was refused: {}", not_ours(*why))
        }
        (_, outcome @ (Outcome::Refused(_) | Outcome::Done(Done::Withheld))) => {
            format!("was {outcome}")
        }
        (RowState::Done, outcome) => format!("was handled: {outcome}"),
        (RowState::New, _) => "is stored, and not decided yet".into(),
        (RowState::Queued, _) => "is queued for the agent".into(),
        (RowState::Waiting, outcome) if outcome.limit().is_some() => format!("is held: {outcome}"),
        (RowState::Waiting, _) => "waits for a free place".into(),
        (RowState::Held, _) => "is held".into(),
        (RowState::Sending, _) => "is being typed".into(),
        (RowState::Sent, _) => "was sent to the agent".into(),
        (RowState::Unconfirmed, _) => "was sent, but the agent never confirmed it".into(),
        (RowState::Parked, _) => format!("was parked after {} attempt(s)", row.attempts),
    }
}

fn in_words(reason: DropReason) -> &'static str {
    match reason {
        DropReason::RoutingDisabled => "routing.enabled is off",
        DropReason::UndeclaredRepository => "its repository is not under `repositories`",
        DropReason::SelfAuthored => "the-loop wrote it",
        DropReason::UnauthorizedActor => "its author is not under routing.authorizedUsers",
        DropReason::Superseded => "a later command came first",
        DropReason::AwaitingStart => "the item had not been started",
        DropReason::NoWorkItem => "the item had never been started",
        DropReason::CollaboratorNoSpawn => "a collaborator cannot start an item",
        DropReason::EditedByOutsider => "someone who is not authorized edited it",
        DropReason::WorkItemNotFound => "its tracker no longer has it",
        DropReason::SessionClosed => "the session was closed first",
        DropReason::AlreadyProcessed => "it had been handled before",
        DropReason::NothingToSay => "it holds nothing for the agent",
        DropReason::CiNotActionable => "it needs no action",
        DropReason::CiAutofixExhausted => "that check has used up routing.ci.maxAttempts",
        DropReason::TooManyReviews => "too many reviews by routing.reviewers came in a row",
        DropReason::ByOperator => "by the operator",
    }
}

fn not_ours(why: OutOfScope) -> &'static str {
    match why {
        OutOfScope::AddressedElsewhere => "it names another instance",
        OutOfScope::AmbiguousAddress => "it names several instances",
        OutOfScope::Unaddressed => "it does not name this instance",
        OutOfScope::InstanceLocked => "this instance takes no new items",
    }
}

fn event(record: &Record) -> Option<Entry> {
    if IN_THE_INBOX.iter().any(|told| record.event.starts_with(told)) {
        return None;
    }
    // These have a place of their own.
    if record.event == "sandbox.host_refused" {
        return None;
    }
    // The Python release wrote other types too, for which there are no words.
    let (_, meaning) = events::types().find(|(name, _)| *name == record.event)?;
    // What follows a semicolon or a first sentence is about the event's fields.
    let meaning = meaning.split(';').next()?.split(". ").next()?.trim_end_matches('.');
    let detail = ["error", "reason", "node"].iter().find_map(|name| record.text(name));
    Some(Entry {
        at: record.time()?,
        what: match detail {
            Some(detail) => format!("{meaning}: {}.", text::one_line(detail, 200)),
            None => format!("{meaning}."),
        },
    })
}
