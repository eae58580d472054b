//! Control words, and how a comment is read for one.

use serde::{Deserialize, Serialize};

/// A control word by its name in the config (`start`, `add-collaborator`, an operator's own),
/// whatever keyword spelled it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Command {
    pub word: String,
    /// All that followed the keyword.
    pub rest: String,
}

impl Command {
    pub fn new(word: &str) -> Self {
        Self { word: word.to_owned(), rest: String::new() }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Reading {
    Conversation,
    Command(Command),
    /// Different keywords open different lines, so none of them runs.
    Ambiguous(Vec<String>),
}

/// Reads `body` against `(word, keyword)` pairs. A keyword must open the body.
pub fn read(body: &str, keywords: &[(String, String)]) -> Reading {
    let body = body.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    let Some((word, rest)) = opening(body, keywords) else {
        return Reading::Conversation;
    };
    let mut words = vec![word.to_owned()];
    for line in body.lines().skip(1) {
        if let Some((other, _)) = opening(line.trim_start(), keywords)
            && !words.iter().any(|known| known == other)
        {
            words.push(other.to_owned());
        }
    }
    match words.len() {
        1 => Reading::Command(Command { word: word.to_owned(), rest: rest.trim().to_owned() }),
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
    fn two_different_keywords_run_neither() {
        let reading = read("the-loop stop\r\n the-loop start", &keywords());
        assert_eq!(reading, Reading::Ambiguous(vec!["stop".into(), "start".into()]));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn words_before_a_keyword_make_it_conversation(before in "[^\\s\u{feff}t T]\\PC{0,20}\\s") {
            prop_assert_eq!(word(&format!("{before}the-loop start")), None);
        }

        #[test]
        fn words_after_a_keyword_are_kept(after in "\\PC{0,40}") {
            let expected = Command { word: "stop".into(), rest: after.trim().into() };
            prop_assert_eq!(read(&format!("the-loop stop {after}"), &keywords()), Reading::Command(expected));
        }
    }
}
