//! Why a CLI that was asked to resume has exited.

use crate::adapters::tmux::client::Screen;

const CONVERSATION: [&str; 6] =
    ["conversation", "session", "resume", "transcript", "rollout", "history"];
const FAULT: [&str; 8] =
    ["no ", "not ", "n't ", "unable", "unknown", "invalid", "corrupt", "failed"];
/// Faults that a new conversation would meet as well.
const ELSEWHERE: [&str; 11] = [
    "api key", "auth", "log in", "login", "logged", "sign in", "token", "network", "connect",
    "limit", "option",
];

#[derive(Debug, PartialEq)]
pub enum Exit {
    /// It says that the conversation is missing or unreadable.
    ConversationLost,
    Silent,
    Other,
}

pub fn exit_of(last_words: &Screen) -> Exit {
    let said: Vec<String> = last_words.last_lines().take(3).map(str::to_lowercase).collect();
    let has = |line: &str, words: &[&str]| words.iter().any(|word| line.contains(word));
    if said.is_empty() {
        Exit::Silent
    } else if said.iter().any(|line| has(line, &CONVERSATION) && has(line, &FAULT))
        && !said.iter().any(|line| has(line, &ELSEWHERE))
    {
        Exit::ConversationLost
    } else {
        Exit::Other
    }
}
