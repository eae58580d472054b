//! What a reader of Markdown sees its writer say: nothing hidden, and nothing that is only cited.

use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use regex_lite::Regex;

/// Stands where something is cited, so that the words around it don't read as neighbours.
const CITED: &str = "\u{fffc}";
const CITING_TAGS: [&str; 6] = ["blockquote", "code", "kbd", "pre", "samp", "tt"];

/// The source without its HTML comments. One that is written in code is shown, and stays.
pub fn without_comments(text: &str) -> String {
    let (mut kept, mut from) = (String::new(), 0);
    for comment in comments(text) {
        kept += &text[from..comment.start];
        from = comment.end;
    }
    kept + &text[from..]
}

/// One that is left open hides all that follows it.
fn comments(text: &str) -> Vec<Range<usize>> {
    let (mut found, mut from) = (Vec::new(), 0);
    if !text.contains("<!--") {
        return found;
    }
    for (event, range) in Parser::new(text).into_offset_iter() {
        if !matches!(event, Event::Html(_) | Event::InlineHtml(_)) {
            continue;
        }
        from = from.max(range.start);
        while let Some(at) = text.get(from..range.end).and_then(|html| html.find("<!--")) {
            let start = from + at;
            from = text[start..].find("-->").map_or(text.len(), |end| start + end + "-->".len());
            found.push(start..from);
        }
    }
    found
}

/// The writer's own words, line by line and without markup: no code, quotation or comment, and
/// nothing that only a link's or an image's source holds.
pub fn prose(text: &str) -> String {
    let (source, mut prose) = (without_comments(text), Prose::default());
    let mut html = String::new();
    for event in Parser::new(&source) {
        match event {
            Event::Start(Tag::BlockQuote(_) | Tag::CodeBlock(_) | Tag::Image { .. }) => {
                prose.add(CITED);
                prose.open_blocks += 1;
            }
            Event::End(TagEnd::Image) => prose.open_blocks -= 1,
            Event::End(TagEnd::BlockQuote(_) | TagEnd::CodeBlock) => {
                prose.open_blocks -= 1;
                prose.add("\n");
            }
            Event::Text(words) => prose.add(&words),
            Event::Code(_) => prose.add(CITED),
            Event::InlineHtml(tag) => prose.add_html(&tag),
            // A tag may span lines, so a block is read whole.
            Event::Html(line) => html += &line,
            Event::End(TagEnd::HtmlBlock) => prose.add_html(&std::mem::take(&mut html)),
            Event::SoftBreak
            | Event::HardBreak
            | Event::Start(Tag::List(_))
            | Event::End(TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::Item) => prose.add("\n"),
            _ => {}
        }
    }
    prose.text
}

#[derive(Default)]
struct Prose {
    text: String,
    /// How deep the reading is in what Markdown cites, and in what HTML does.
    open_blocks: usize,
    open_tags: usize,
}

impl Prose {
    fn add(&mut self, words: &str) {
        if self.open_blocks == 0 && self.open_tags == 0 {
            self.text += words;
        }
    }

    fn add_html(&mut self, html: &str) {
        static TAG: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"<(/?)([A-Za-z][\w-]*)[^<>]*>").expect("the pattern is valid")
        });
        let mut from = 0;
        for tag in TAG.captures_iter(html) {
            let whole = tag.get(0).expect("a match has a whole");
            self.add(&html[from..whole.start()]);
            from = whole.end();
            match (CITING_TAGS.contains(&tag[2].to_ascii_lowercase().as_str()), &tag[1]) {
                (false, _) => {}
                (true, "/") => self.open_tags = self.open_tags.saturating_sub(1),
                (true, _) => {
                    self.add(CITED);
                    self.open_tags += 1;
                }
            }
        }
        self.add(&html[from..]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_real_comments_are_taken_out() {
        for (text, left) in [
            ("<!-- a\n\nb -->\nc <!-- d --> e", "\nc  e"),
            ("<div>\n<!-- a\n\nb --> c", "<div>\n c"),
            ("a\n<!-- never closed\n\nb", "a\n"),
            ("`<!-- a -->`\n\n    <!-- b -->", "`<!-- a -->`\n\n    <!-- b -->"),
        ] {
            assert_eq!(without_comments(text), left);
        }
    }

    #[test]
    fn prose_is_what_the_writer_says_in_plain_sight() {
        for text in [
            "<!-- x -->",
            "`x`",
            "```\nx",
            "    x",
            "> a\nx",
            "- > x",
            "<PRE>\nx\n</PRE>",
            "<blockquote>\n\nx\n\n</blockquote>",
            "a <code>x</code>",
            "[//]: # (x)",
            "![x](a) [b](x \"x\")",
            "<div\ntitle='x'>",
        ] {
            assert!(!prose(text).contains('x'), "{text}");
        }
        for text in ["**x**", "- a\n  - x", "> a\n\nx", "<details>\nx\n</details>", "<tt>a</tt> x"]
        {
            assert!(prose(text).contains('x'), "{text}");
        }
    }
}
