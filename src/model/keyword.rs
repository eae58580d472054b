//! Control words, and how a comment is read for one.

use serde::{Deserialize, Serialize};

use super::invisible::is_invisible;
use super::{markdown, shown};

/// A control word by its name in the config (`start`, `add-collaborator`, an operator's own),
/// whatever keyword spelled it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Command {
    pub word: String,
    /// All that followed the keyword.
    pub rest: String,
    /// The operator puts this start first in the queue.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub next: bool,
}

impl Command {
    pub fn new(word: &str) -> Self {
        Self { word: word.to_owned(), rest: String::new(), next: false }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Reading {
    Conversation,
    Command(Command),
    /// Different keywords open different lines, so none of them runs.
    Ambiguous(Vec<String>),
}

/// Reads `body` against `(word, keyword)` pairs. A keyword must open the body as it is shown, and
/// counts nowhere in code, a quotation or a hidden comment.
pub fn read(body: &str, keywords: &[(String, String)]) -> Reading {
    let source = shown::without_comments(body.trim_start_matches('\u{feff}'));
    let body = source.trim_start_matches(|c: char| c.is_whitespace() || is_invisible(c));
    let opened = opening(body, keywords).filter(|_| !markdown::opens_with_code(&source));
    let Some((word, rest)) = opened else {
        return Reading::Conversation;
    };
    let prose = shown::prose(body);
    let opens = |line| opening(str::trim_start(line), keywords).map(|(word, _)| word);
    let in_prose: Vec<&str> = prose.lines().filter_map(opens).collect();
    let mut words = vec![word.to_owned()];
    for line in body.lines().skip(1) {
        if let Some(other) = opens(line)
            && in_prose.contains(&other)
            && !words.iter().any(|known| known == other)
        {
            words.push(other.to_owned());
        }
    }
    // Without its indent, a block of code under the keyword would read as prose.
    let is_code_below = rest
        .split_once('\n')
        .is_some_and(|(line, below)| line.trim().is_empty() && markdown::opens_with_code(below));
    let rest = if is_code_below { rest.trim_end() } else { rest.trim() };
    match words.len() {
        1 => Reading::Command(Command { rest: rest.to_owned(), ..Command::new(word) }),
        _ => Reading::Ambiguous(words),
    }
}

/// The longest keyword that opens `text`, and what follows it.
fn opening<'a>(text: &'a str, keywords: &'a [(String, String)]) -> Option<(&'a str, &'a str)> {
    let continues = |c: char| c.is_alphanumeric() || "_:-".contains(c);
    keywords
        .iter()
        .filter(|(_, keyword)| !keyword.is_empty())
        .filter_map(|(word, keyword)| {
            let (head, rest) = text.split_at_checked(keyword.len())?;
            (head.to_lowercase() == keyword.to_lowercase() && !rest.starts_with(continues))
                .then_some((word.as_str(), rest))
        })
        .min_by_key(|(_, rest)| rest.len())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::seeded;

    fn keywords() -> Vec<(String, String)> {
        [("start", "the-loop start"), ("stop", "the-loop stop"), ("do", "")]
            .map(|(word, keyword)| (word.to_owned(), keyword.to_owned()))
            .into()
    }

    fn word(body: &str) -> Option<String> {
        match read(body, &keywords()) {
            Reading::Command(command) => Some(command.word),
            _ => None,
        }
    }

    #[test]
    fn a_keyword_must_open_the_body_and_end_there() {
        for body in
            ["the-loop start", " \nThe-Loop START, please", "the-loop start\nthe-loop start"]
        {
            assert_eq!(word(body).as_deref(), Some("start"), "{body}");
        }
        for body in [
            "the-loop started",
            "the-loop start:",
            "the-loop start-x",
            "the-loop  start",
            "> the-loop start",
            "the-loop do",
        ] {
            assert_eq!(word(body), None, "{body}");
        }
    }

    #[test]
    fn a_keyword_counts_only_where_it_is_shown_as_the_writers_own() {
        for body in [
            "    the-loop stop",
            "\r\n\tthe-loop stop\r\n\r\nis what I ran",
            "```\nthe-loop stop\n```",
            "`the-loop stop`",
            "<!--\nthe-loop stop\n-->",
        ] {
            assert_eq!(word(body), None, "{body}");
        }
        for body in [
            "   the-loop start",
            "\u{200f}the-loop start",
            "<!-- from a template -->\nthe-loop start",
            "the-loop start\n```\nthe-loop stop\n```",
            "the-loop start\n\n    the-loop stop",
            "the-loop start\n> you wrote\nthe-loop stop",
            "the-loop start\n<!--\nthe-loop stop\n-->",
        ] {
            assert_eq!(word(body).as_deref(), Some("start"), "{body}");
        }
    }

    #[test]
    fn what_follows_a_keyword_loses_what_is_hidden_and_keeps_its_code() {
        for (after, rest) in [(" a <!-- b -->", "a"), ("\n\n    - [x] a\n", "\n\n    - [x] a")] {
            let expected = Reading::Command(Command { rest: rest.into(), ..Command::new("stop") });
            assert_eq!(read(&format!("the-loop stop{after}"), &keywords()), expected);
        }
    }

    #[test]
    fn two_different_keywords_run_neither() {
        let reading = read("the-loop stop\r\n the-loop start", &keywords());
        assert_eq!(reading, Reading::Ambiguous(vec!["stop".into(), "start".into()]));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn words_before_a_keyword_make_it_conversation(before in "[^\\s\u{feff}t T]\\PC{0,20}\\s") {
            prop_assume!(!before.starts_with(is_invisible));
            prop_assert_eq!(word(&format!("{before}the-loop start")), None);
        }

        #[test]
        fn words_after_a_keyword_are_kept(after in "\\PC{0,40}") {
            let expected = Command { rest: after.trim().into(), ..Command::new("stop") };
            prop_assert_eq!(read(&format!("the-loop stop {after}"), &keywords()), Reading::Command(expected));
        }
    }
}
