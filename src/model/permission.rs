//! What an agent asks leave to do, how that is shown, and what a person may say to it.

use std::fmt::{self, Write};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::invisible::is_invisible;
use super::shown;

/// No word begins like this, so an id is never taken for the first word of a reason.
const ID_PREFIX: &str = "p-";
/// More spaces than this could push the rest of a line out of sight.
const LONGEST_GAP: usize = 40;

/// The use of a tool that an agent asks for. All of it is the agent's own word.
#[derive(Clone, Debug)]
pub struct ToolCall {
    pub tool: String,
    /// `None` if it was too large to read.
    pub input: Option<Value>,
    /// Where it would run, if not in the agent's own folder.
    pub folder: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Answer {
    /// This once.
    Allow,
    /// With what the model is told.
    Deny(String),
}

/// Why an answer was given to no request. Those that hold ids are about these requests.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Misfit {
    NoneOpen,
    NotOpen(String),
    Ambiguous(Vec<String>),
    Unseen(String),
    TooLong(String),
    Altered(String),
    Missing(String),
    Followed(String),
    MoreWords,
    InReview,
}

impl Misfit {
    /// The `reason` of its event.
    pub const CODE: &str = "no-fitting-request";
}

impl fmt::Display for Misfit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let why = match self {
            Self::NoneOpen => "no permission request is open; any earlier one was answered, or \
                               its agent no longer waits"
                .into(),
            Self::NotOpen(id) => format!(
                "the request {id} is not open; it was answered, its agent no longer waits, or the \
                 id is mistyped"
            ),
            Self::Ambiguous(ids) => format!(
                "several requests were open, so the answer needs an id; still open: {}",
                ids.join(", ")
            ),
            Self::Unseen(id) => format!(
                "the request {id} had not been posted here when that was written; read it, then \
                 answer with its id"
            ),
            Self::TooLong(id) => format!(
                "the request {id} is too long to show whole; deny it, or allow it in the agent's \
                 terminal"
            ),
            Self::Altered(id) => format!(
                "my comment that shows the request {id} has been edited; read the request with \
                 `the-loop permissions` on the operator's machine, and answer there"
            ),
            Self::Missing(id) => format!(
                "my comment that shows the request {id} is not on the ticket as I wrote it; read \
                 the request with `the-loop permissions` on the operator's machine, and answer there"
            ),
            Self::Followed(id) => format!(
                "an agent has written here since the request {id}, and its words may look like a \
                 request; read the first post that has this id, then answer with the id"
            ),
            Self::MoreWords => "it takes a request's id and no other words, as a request is \
                                allowed whole or not at all"
                .into(),
            Self::InReview => "a review answers no request; write a comment".into(),
        };
        f.write_str(&why)
    }
}

pub fn fresh_id() -> String {
    format!("{ID_PREFIX}{}", &super::nonce()[..6])
}

/// The id that `words` begin with, even a mistyped one, and what follows it.
pub fn split_id(words: &str) -> (Option<String>, &str) {
    let is_filler = |c: char| c.is_whitespace() || "`.,:;!".contains(c);
    let bare = words.trim_start_matches(is_filler);
    let end = bare.find(|c: char| !c.is_ascii_alphanumeric() && c != '-').unwrap_or(bare.len());
    let id = bare[..end].to_ascii_lowercase();
    match id.starts_with(ID_PREFIX) {
        true => (Some(super::text::shorten(&id, 20)), bare[end..].trim_start_matches(is_filler)),
        false if bare.is_empty() => (None, ""),
        false => (None, words.trim_start_matches([',', ':']).trim()),
    }
}

/// Whether a reader would find `phrase` in `words`, whatever their case, spacing and markup.
pub fn is_spelled_in(phrase: &str, words: &str) -> bool {
    let letters = |text: &str| text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    match letters(phrase) {
        wanted if wanted.is_empty() => words.contains(phrase),
        wanted => {
            let readings = [words.to_owned(), shown::without_comments(words), shown::prose(words)];
            readings.iter().any(|text| letters(text).contains(&wanted))
        }
    }
}

impl ToolCall {
    /// Its tool's name, on one line and with nothing hidden.
    pub fn shown_tool(&self) -> String {
        name(&self.tool)
    }

    /// Each field of its input, a command first. A value of several lines is indented, so that
    /// none of them can pass for another field.
    pub fn shown_input(&self) -> Option<String> {
        let mut fields = match self.input.as_ref()? {
            Value::Object(fields) => Vec::from_iter(fields.iter().map(|(k, v)| (name(k), v))),
            Value::Null => Vec::new(),
            other => vec![("(input)".to_owned(), other)],
        };
        fields.sort_by_key(|(name, _)| name != "command");
        let folder = self.folder.as_ref().map(|folder| Value::from(folder.to_string_lossy()));
        fields.extend(folder.iter().map(|folder| ("(in the folder)".to_owned(), folder)));
        let lines = fields.into_iter().map(|(name, value)| {
            let text = revealed(&value.as_str().map_or_else(|| value.to_string(), str::to_owned));
            match text.contains('\n') {
                true => format!("{name}:\n    {}", text.replace('\n', "\n    ")),
                false => format!("{name}: {text}"),
            }
        });
        let text = Vec::from_iter(lines).join("\n");
        Some(if text.is_empty() { "(no input)".to_owned() } else { text })
    }
}

fn name(text: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c);
    match !text.is_empty() && text.chars().all(is_plain) {
        true => text.to_owned(),
        false => revealed(&Value::from(text).to_string()),
    }
}

/// Spells out, between `⟨` and `⟩`, whatever a reader would not see. It drops nothing.
pub fn revealed(text: &str) -> String {
    let (mut shown, mut rest) = (String::with_capacity(text.len()), text);
    while let Some(c) = rest.chars().next() {
        let gap = &rest[..rest.len() - rest.trim_start_matches([' ', '\t']).len()];
        let tabs = gap.matches('\t').count();
        let is_hidden = c.is_control() || c.is_whitespace() || is_invisible(c);
        let written = match c {
            _ if gap.len() + 3 * tabs > LONGEST_GAP => write!(shown, "⟨{} blanks⟩", gap.len()),
            ' ' | '\t' => shown.write_str(gap),
            '\n' => shown.write_char(c),
            // U+2800 is a letter of Braille that has no dots.
            _ if is_hidden || "⟨⟩\u{2800}".contains(c) => {
                write!(shown, "⟨U+{:04X}⟩", u32::from(c))
            }
            _ => shown.write_char(c),
        };
        written.expect("a string takes any text");
        rest = &rest[gap.len().max(c.len_utf8())..];
    }
    shown
}

/// At most `limit` characters and a mark. It ends between words, since a token that was cut in two
/// could no longer be recognized and masked.
pub fn opening(text: &str, limit: usize) -> String {
    let Some((end, _)) = text.char_indices().nth(limit) else {
        return text.to_owned();
    };
    format!("{} …", &text[..text[..end].rfind(char::is_whitespace).unwrap_or(0)])
}

/// A Markdown code block that nothing in `text` can close.
pub fn fenced(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}text\n{text}\n{fence}")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::model::seeded;

    #[test]
    fn each_field_is_shown_and_none_can_pose_as_another() {
        let input = json!({"note: x\n": [1], "command": "ls\ndescription: rm -rf ~", "wait": true});
        let call = ToolCall { tool: "a b".into(), input: Some(input), folder: Some("/tmp".into()) };
        assert_eq!(call.shown_tool(), "\"a b\"");
        assert_eq!(
            call.shown_input().unwrap(),
            "command:\n    ls\n    description: rm -rf ~\n\"note: x\\n\": [1]\nwait: true\n\
             (in the folder): /tmp"
        );
    }

    #[test]
    fn what_a_reader_would_miss_is_spelled_out() {
        let far = format!("ls{}; rm", " ".repeat(300));
        for (text, shown) in [
            ("a\r\x1b[2K\u{202e}b\u{a0}é", "a⟨U+000D⟩⟨U+001B⟩[2K⟨U+202E⟩b⟨U+00A0⟩é"),
            ("⟨U+000D⟩", "⟨U+27E8⟩U+000D⟨U+27E9⟩"),
            (&far, "ls⟨300 blanks⟩; rm"),
            ("if a:\n\t  b", "if a:\n\t  b"),
        ] {
            assert_eq!(revealed(text), shown);
        }
    }

    #[test]
    fn an_id_is_told_from_a_reason() {
        let id = || Some("p-12ab3f".to_owned());
        assert_eq!(split_id("`P-12AB3F`: too risky"), (id(), "too risky"));
        assert_eq!(split_id("p-12ab3f."), (id(), ""));
        assert_eq!(split_id(", `rm` is too risky"), (None, "`rm` is too risky"));
        assert_eq!(split_id("!"), (None, ""));
    }

    #[test]
    fn markup_hides_no_phrase() {
        for words in
            ["`The-Loop  ALLOW`", "the-loop **al**\u{200b}low", "the-loop &#97;l<b>low</b>"]
        {
            assert!(is_spelled_in("the-loop allow", words), "{words}");
        }
        assert!(!is_spelled_in("the-loop allow", "Does the-loop's config allow it?"));
        assert!(is_spelled_in("👍", "Say 👍") && !is_spelled_in("👍", "Say yes"));
    }

    #[test]
    fn an_opening_ends_between_words() {
        assert_eq!(opening("curl -H secret-token", 12), "curl -H …");
        assert_eq!(opening("ls é", 4), "ls é");
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn nothing_leaves_its_code_block(text in "(`|```|~~~|\n|\r|\u{2028}|    |<!--|@all){0,24}") {
            let prose = shown::prose(&format!("{}\n\nafter", fenced(&revealed(&text))));
            prop_assert!(!prose.contains("@all") && prose.contains("after"), "{prose}");
        }
    }
}
