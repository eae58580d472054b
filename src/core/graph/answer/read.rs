//! Whatever is in doubt is conversation.

use crate::core::graph::definition::gate::{
    APPROVED, APPROVED_WITH_COMMENTS, BRIEFED, CHANGES_REQUESTED, DEFINED, DONE, GateKind,
    MORE_WORK, REWORK,
};
use crate::model::markdown::{self, Part, PartKind};
use crate::model::{ReviewState, shown, text};

/// Opens every comment that asks for an answer.
pub const REQUEST_HEADING: &str = "Waiting for you:";

/// Words that may stand beside an answer without changing it.
const COURTESIES: [&str; 10] =
    ["thanks", "thank", "you", "thx", "ty", "👍", "✅", "🚀", "🎉", ":+1:"];

/// A person's answer to the open gate.
#[derive(Clone, Debug)]
pub struct Answer {
    pub outcome: &'static str,
    pub by: String,
    pub text: String,
}

pub fn approves(outcome: &str) -> bool {
    matches!(outcome, APPROVED | APPROVED_WITH_COMMENTS)
}

/// Whether a comment approves or asks for changes, if it plainly does either.
pub fn approval_in(body: &str) -> Option<bool> {
    read(GateKind::Approval, body, None).map(approves)
}

/// The outcome that a comment, or a review in this state, gives a gate. A selection is a
/// command, and [`super::selection`] reads it.
pub fn read(gate: GateKind, body: &str, review: Option<ReviewState>) -> Option<&'static str> {
    let said = || match (review, plain_answer(body)) {
        (Some(ReviewState::ChangesRequested), Some(REWORK)) => Some(REWORK),
        (Some(ReviewState::ChangesRequested), _) => Some(CHANGES_REQUESTED),
        (Some(ReviewState::Approved), Some(APPROVED)) => Some(APPROVED),
        (Some(ReviewState::Approved), _) if body.trim().is_empty() => Some(APPROVED),
        (Some(ReviewState::Approved), _) => Some(APPROVED_WITH_COMMENTS),
        (_, written) => written,
    };
    match gate {
        GateKind::Approval => said().filter(|said| ![DONE, MORE_WORK].contains(said)),
        GateKind::Reply => said().map(|said| match said {
            CHANGES_REQUESTED | REWORK | MORE_WORK => MORE_WORK,
            _ => DONE,
        }),
        GateKind::Goal => states_a_goal(&markdown::parts(body)).then_some(DEFINED),
        GateKind::Brief => gives_a_brief(&markdown::parts(body)).then_some(BRIEFED),
        GateKind::Selection => None,
    }
}

/// The answer that the whole comment is, or that it opens with before a colon.
fn plain_answer(body: &str) -> Option<&'static str> {
    let body = shown::without_comments(&text::visible(body)).to_lowercase();
    let own = after_quoted_request(&body)?;
    if markdown::opens_with_code(own) {
        return None;
    }
    let own = own.trim_start();
    let opening = own.lines().next()?.split_once(':');
    match opening.map(|(label, _)| label.trim_matches(['*', '_', ' '])) {
        Some("approved with comments") => return Some(APPROVED_WITH_COMMENTS),
        Some("changes requested" | "request changes") => return Some(CHANGES_REQUESTED),
        Some("rework") => return Some(REWORK),
        Some("more work") => return Some(MORE_WORK),
        _ => {}
    }
    let words = own.split(|c: char| c.is_whitespace() || ",!*_".contains(c));
    let words: Vec<&str> = words
        .map(|word| word.strip_suffix('.').unwrap_or(word))
        .filter(|word| !word.is_empty())
        .collect();
    let end = words.iter().rposition(|word| !COURTESIES.contains(word))?;
    match words[..=end] {
        ["approved" | "approve" | "lgtm"] | ["i", "approve"] => Some(APPROVED),
        ["lgtm", "approved"] | ["approved", "lgtm"] => Some(APPROVED),
        ["changes", "requested"] | ["request", "changes"] => Some(CHANGES_REQUESTED),
        ["done"] => Some(DONE),
        _ => None,
    }
}

/// The person's own words. Under a quotation of anything but our request they answer that
/// instead, and there are none.
fn after_quoted_request(body: &str) -> Option<&str> {
    match markdown::split_quotation(body) {
        Some((quoted, own)) => quoted.contains(&REQUEST_HEADING.to_lowercase()).then_some(own),
        None => Some(body),
    }
}

/// What follows `label:` on a line that opens with it, as plain text, in bold or as a heading.
fn labelled<'a>(line: &'a Part, label: &str) -> Option<&'a str> {
    let (head, rest) = line.text.split_once(':').unwrap_or((&line.text, ""));
    let head = head.trim_matches(['*', '_', '#', ' ']);
    (line.is_prose() && head.eq_ignore_ascii_case(label)).then_some(rest)
}

fn is_filled_in(text: &str) -> bool {
    text.chars().any(char::is_alphanumeric)
}

fn has_list(parts: &[Part], label: &str) -> bool {
    let mut parts = parts.iter();
    let is_item = |part: &&Part| matches!(part.kind, PartKind::Item { .. });
    parts.any(|part| labelled(part, label).is_some())
        && parts.take_while(is_item).any(|item| is_filled_in(&item.text))
}

fn states_a_goal(parts: &[Part]) -> bool {
    let mut goals = parts.iter().filter_map(|part| labelled(part, "goal"));
    goals.any(is_filled_in) && has_list(parts, "success criteria")
}

fn gives_a_brief(parts: &[Part]) -> bool {
    ["questions", "angles", "validations"].iter().any(|label| has_list(parts, label))
}
