//! Between plain text and Slack's `mrkdwn`, in which only `<…>` can mention or link.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

use crate::model::text;

/// What a section block holds.
pub const SECTION_LIMIT: usize = 3000;
/// Escaping makes text up to five times longer, so a piece of this size always fits a section.
const PIECE: usize = 550;
pub(super) const FENCE: &str = "```";

pub fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// A link, or only its label if `url` is not a plain web address.
pub fn link(url: &str, label: &str) -> String {
    let is_web = url.starts_with("https://") || url.starts_with("http://");
    if is_web && !url.contains(|c: char| c.is_whitespace() || "<>|".contains(c)) {
        format!("<{}|{}>", escape(url), escape(label))
    } else {
        escape(label)
    }
}

/// What a person typed, from the form in which Slack reports it. A mention becomes a name without
/// its `@`, which would ping a stranger on GitHub.
pub fn unescape(text: &str, name_of: impl Fn(&str) -> Option<String>) -> String {
    // A command's text may come unescaped, so `Vec<T>` must not pass for Slack's own brackets.
    static BRACKETS: LazyLock<Regex> = LazyLock::new(|| {
        let mention = r"[@#][A-Z0-9]+|!(?:here|channel|everyone|group)|!(?:subteam|date)\^[^<>|]*";
        let address = r"(?:[a-zA-Z][\w+.-]*://|mailto:|tel:)[^<>|]*";
        pattern(&format!(r"<({mention}|{address})(?:\|([^<>]*))?>"))
    });
    let plain = BRACKETS.replace_all(text, |found: &Captures| {
        let target = &found[1];
        let label = found.get(2).map(|label| label.as_str());
        let label = label.filter(|label| !label.is_empty());
        match (target.split_at_checked(1), label) {
            (Some(("@", id)), _) => name_of(id).unwrap_or(label.unwrap_or(id).to_owned()),
            (Some(("#", id)), _) => format!("#{}", label.unwrap_or(id)),
            (Some(("!", group)), _) => label.unwrap_or(group).replace('@', ""),
            (_, Some(label)) if is_linked_by_slack(target, label) => label.to_owned(),
            (_, Some(label)) => format!("{label} ({target})"),
            (_, None) => target.to_owned(),
        }
    });
    plain.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
}

/// Slack links a bare `a.io` or `main.rs` by putting a scheme in front.
fn is_linked_by_slack(target: &str, label: &str) -> bool {
    let scheme = target.strip_suffix(label);
    scheme.is_some_and(|scheme| ["", "http://", "https://", "mailto:", "tel:"].contains(&scheme))
}

/// GitHub's Markdown as the texts of section blocks. Nothing in it can mention anyone, and a code
/// block that is cut in two is closed and opened again.
pub fn sections(markdown: &str) -> Vec<String> {
    let (mut sections, mut current, mut in_code) = (Vec::new(), String::new(), false);
    for line in text::clean(markdown).trim().lines() {
        let is_fence = line.trim_start().starts_with(FENCE) && line.matches(FENCE).count() == 1;
        let pieces = match is_fence {
            true => vec![FENCE.to_owned()],
            false if in_code => pieces(line).iter().map(|piece| escape(piece)).collect(),
            false => pieces(line).iter().map(|piece| styled(piece)).collect(),
        };
        for piece in pieces {
            let length = current.chars().count() + piece.chars().count();
            if length + 2 * (FENCE.len() + 2) > SECTION_LIMIT {
                sections.push(closed(&current, in_code));
                current = if in_code { format!("{FENCE}\n") } else { String::new() };
            }
            current.push_str(&piece);
        }
        if !current.ends_with("\n\n") {
            current.push('\n');
        }
        in_code ^= is_fence;
    }
    sections.push(closed(&current, in_code));
    sections.retain(|section| !section.is_empty());
    sections
}

fn closed(section: &str, in_code: bool) -> String {
    match in_code {
        true => format!("{}\n{FENCE}", section.trim()),
        false => section.trim().to_owned(),
    }
}

fn pieces(line: &str) -> Vec<String> {
    let characters: Vec<char> = line.chars().collect();
    characters.chunks(PIECE).map(String::from_iter).collect()
}

/// One line with its headings, bold text and links in Slack's spelling.
fn styled(line: &str) -> String {
    static HEADING: LazyLock<Regex> = LazyLock::new(|| pattern(r"^#{1,6} +(.+)$"));
    static INLINE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"`[^`]*`|\*\*([^*]+)\*\*|!?\[([^\[\]]+)\]\((https?://[^\s()|]+)\)")
    });
    let line = escape(line);
    let line = HEADING.replace(&line, "**$1**");
    let styled = INLINE.replace_all(&line, |found: &Captures| {
        match (found.get(1), found.get(2), found.get(3)) {
            (Some(bold), ..) => format!("*{}*", bold.as_str()),
            (_, Some(label), Some(url)) => format!("<{}|{}>", url.as_str(), label.as_str()),
            _ => found[0].to_owned(),
        }
    });
    styled.into_owned()
}

pub(super) fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::seeded;

    #[test]
    fn markdown_becomes_mrkdwn() {
        let text = "## Plan\n**Do** see [it](https://e.org/?a=1&b) and `**x**` <!channel>\n```rust\n**a** < b\n```";
        assert_eq!(
            sections(text),
            [
                "*Plan*\n*Do* see <https://e.org/?a=1&amp;b|it> and `**x**` &lt;!channel&gt;\n```\n**a** &lt; b\n```"
            ]
        );
    }

    #[test]
    fn a_long_code_block_is_whole_in_each_section() {
        let parts = sections(&format!("```\n{}", "let x = 1;\n".repeat(600)));
        assert_eq!(parts.len(), 3);
        assert!(parts.iter().all(|part| part.matches(FENCE).count() == 2));
        assert_eq!(parts.concat().matches("let x = 1;").count(), 600);
    }

    #[test]
    fn inbound_text_reads_as_it_was_typed() {
        let sent = "<@U1> <@U2> <!here> <#C1|dev> <http://a.io|a.io> <https://b.io/x|docs> <https://c.io> a &lt;b&gt; &amp;lt;";
        let named = |id: &str| (id == "U1").then(|| "Alice".to_owned());
        assert_eq!(
            unescape(sent, named),
            "Alice U2 here #dev a.io docs (https://b.io/x) https://c.io a <b> &lt;"
        );
    }

    #[test]
    fn a_links_address_and_brackets_that_are_not_slacks_are_kept() {
        let sent = "<https://b.io/pull/12|12> <mailto:a@b.io|a@b.io> Vec<T> <!DOCTYPE html> <a::b>";
        assert_eq!(
            unescape(sent, |_| None),
            "12 (https://b.io/pull/12) a@b.io Vec<T> <!DOCTYPE html> <a::b>"
        );
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn sections_fit_and_mention_nobody(
            text in r"(<!channel>|<@U1>|\[a\]\(https://e/<!here>\)|\[a\]\(!here\)|\*\*|```\n|&{700}|é{900}|\n|# ){0,30}"
        ) {
            for section in sections(&text) {
                prop_assert!((1..=SECTION_LIMIT).contains(&section.chars().count()));
                prop_assert_eq!(section.matches('<').count(), section.matches("<http").count());
            }
        }

        #[test]
        fn escaping_round_trips(text in "(&amp;|&lt;|[<>&@|#a])*") {
            prop_assert_eq!(unescape(&escape(&text), |_| None), text);
        }
    }
}
