//! Makes outside text inert. A terminal agent treats what is typed as input, not as data.

use super::invisible;

/// Keeps printable text, newlines and tabs. Drops what a terminal would obey (`ESC[201~` ends a
/// paste), and the invisible characters that no word or emoji needs: those hide text.
pub fn clean(text: &str) -> String {
    let plain: String = text
        .replace("\r\n", "\n")
        .chars()
        .filter_map(|c| match c {
            '\n' | '\t' => Some(c),
            '\r' | '\u{85}' | '\u{2028}' | '\u{2029}' => Some('\n'),
            _ if c.is_control() => None,
            _ => Some(c),
        })
        .collect();
    if !plain.contains(invisible::is_invisible) {
        return plain;
    }
    plain.split('\n').map(invisible::keep_needed).collect::<Vec<_>>().join("\n")
}

/// Cleaned, and with no invisible character at all, for comparing with words that we know.
pub fn visible(text: &str) -> String {
    clean(text).replace(invisible::is_invisible, "")
}

/// Marks every line as quoted, so that nothing inside can end the quotation and pose as our words.
pub fn quote(text: &str) -> String {
    let lines: Vec<String> = clean(text)
        .trim_matches('\n')
        .split('\n')
        .map(|line| if line.is_empty() { ">".to_owned() } else { format!("> {line}") })
        .collect();
    lines.join("\n")
}

/// One line of at most `limit` characters, for tables, status lines and error messages.
pub fn one_line(text: &str, limit: usize) -> String {
    shorten(&clean(text).split_whitespace().collect::<Vec<_>>().join(" "), limit)
}

/// At most `limit` characters, ending in `…` if any were cut.
pub fn shorten(text: &str, limit: usize) -> String {
    if text.chars().nth(limit).is_none() {
        return text.to_owned();
    }
    text.chars().take(limit.saturating_sub(1)).chain(['…']).collect()
}

/// Outside text as a Markdown code span, in which it can't mention, link or hide anything.
pub fn code_span(text: &str, limit: usize) -> String {
    format!("`{}`", one_line(text, limit).replace('`', "'"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::{Prompt, seeded};

    #[test]
    fn cleaning_keeps_words_and_drops_controls() {
        assert_eq!(clean("a\r\nb\rc\td\x1b[201~\u{200b}\u{202e}é\0"), "a\nb\nc\td[201~é");
    }

    #[test]
    fn shortening_counts_characters() {
        assert_eq!(one_line(" é\n\né é ", 4), "é é…");
        assert_eq!(shorten("éé", 2), "éé");
    }

    const HOSTILE: &str =
        "([@!/\\\\ a\r\n\x1b\u{200b}\u{200c}\u{200f}ی\u{2028}\u{85}]|\\PC|\\pC){0,40}";

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_prompt_is_inert(body in HOSTILE) {
            let prompt = Prompt::new("m", &body);
            let text = prompt.text();
            prop_assert!(text.starts_with("Message from") && text.ends_with("the-loop."));
            prop_assert!(!text.chars().any(|c| c.is_control() && c != '\n' && c != '\t'));
        }

        #[test]
        fn nothing_escapes_a_quotation(body in HOSTILE) {
            let quoted = quote(&body);
            prop_assert_eq!(&clean(&quoted), &quoted);
            prop_assert!(quoted.split('\n').all(|line| line.starts_with('>')));
        }
    }
}
