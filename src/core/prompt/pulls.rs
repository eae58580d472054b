//! What an agent is told about its pull request as a whole.

use crate::core::item::Pull;
use crate::model::ItemRef;
use crate::model::text::{code_span, one_line};

pub fn conflict_opening(id: &ItemRef) -> String {
    format!("{} has a conflict with its base", id.short())
}

pub fn conflict(id: &ItemRef, pull: &Pull) -> String {
    let commit = match pull.base_commit.as_str() {
        "" => String::new(),
        commit => format!(", at commit {}", one_line(commit, 64)),
    };
    format!(
        "{}, {}{commit}, and can't be merged. Run `git fetch origin`, \
         merge origin's base into the pull request's branch, resolve the conflict so that both \
         changes keep their meaning, run the tests and push. If that takes a decision, use \
         `the-loop ask`.",
        conflict_opening(id),
        code_span(&pull.base, 200),
    )
}

pub fn closed_unmerged(id: &ItemRef) -> String {
    format!(
        "{pull} was closed without being merged. `the-loop ticket show {pull}` may say why. Unless \
         you closed it, or an authorized person has said what to do next, open no other: ask with \
         `the-loop ask`.",
        pull = id.short()
    )
}
