//! Reads Markdown as a tracker shows it.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

/// A line of prose, or a whole block of anything else.
#[derive(Debug, PartialEq)]
pub struct Part {
    pub kind: PartKind,
    /// Prose loses its emphasis and links, and keeps the backticks around code.
    pub text: String,
}

#[derive(Debug, Default, PartialEq)]
pub enum PartKind {
    #[default]
    Line,
    /// With its level.
    Heading(usize),
    /// The first line of a list item. A task says whether it is ticked.
    Item {
        ticked: Option<bool>,
    },
    Code {
        language: String,
    },
    Quotation,
    Html,
}

impl Part {
    pub fn is_prose(&self) -> bool {
        matches!(self.kind, PartKind::Line | PartKind::Heading(_) | PartKind::Item { .. })
    }
}

/// The parts in order, those of nested lists included. Nothing is taken out of a quotation.
pub fn parts(text: &str) -> Vec<Part> {
    // Chat clients write a list with this bullet.
    let source = text.replace("• ", "- ");
    let mut events = Parser::new_ext(&source, Options::ENABLE_TASKLISTS).into_offset_iter();
    let mut parts = Parts::default();
    while let Some((event, range)) = events.next() {
        match event {
            Event::Start(Tag::BlockQuote(_)) => {
                parts.begin(PartKind::Quotation);
                parts.text += &source[range.clone()];
                events.find(|(event, at)| {
                    matches!(event, Event::End(TagEnd::BlockQuote(_))) && *at == range
                });
                parts.begin(PartKind::Line);
            }
            Event::Start(Tag::Heading { level, .. }) => {
                parts.begin(PartKind::Heading(level as usize))
            }
            Event::Start(Tag::Item) => parts.begin(PartKind::Item { ticked: None }),
            Event::Start(Tag::HtmlBlock) => parts.begin(PartKind::Html),
            Event::Start(Tag::CodeBlock(kind)) => {
                let language = match kind {
                    CodeBlockKind::Fenced(info) => info.trim().to_owned(),
                    CodeBlockKind::Indented => String::new(),
                };
                parts.begin(PartKind::Code { language });
            }
            Event::TaskListMarker(ticked) => parts.kind = PartKind::Item { ticked: Some(ticked) },
            Event::InlineHtml(html) if html.starts_with("<!--") => {}
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => parts.text += &text,
            Event::Code(code) => parts.text += &format!("`{code}`"),
            Event::SoftBreak
            | Event::HardBreak
            | Event::End(
                TagEnd::Paragraph
                | TagEnd::Heading(_)
                | TagEnd::Item
                | TagEnd::CodeBlock
                | TagEnd::HtmlBlock,
            ) => parts.begin(PartKind::Line),
            _ => {}
        }
    }
    parts.done
}

/// The parts that have been read, and the one that is being read.
#[derive(Default)]
struct Parts {
    done: Vec<Part>,
    kind: PartKind,
    text: String,
}

impl Parts {
    fn begin(&mut self, next: PartKind) {
        let kind = std::mem::replace(&mut self.kind, next);
        let text = std::mem::take(&mut self.text).trim().to_owned();
        if kind != PartKind::Line || !text.is_empty() {
            self.done.push(Part { kind, text });
        }
    }
}

/// Whether the section with this heading holds more than headings and comments; `None` if there is none.
pub fn section_is_filled(text: &str, title: &str) -> Option<bool> {
    let level = |part: &Part| match part.kind {
        PartKind::Heading(level) => Some(level),
        _ => None,
    };
    let mut parts = parts(text).into_iter();
    let own = parts.find_map(|part| level(&part).filter(|_| part.text == title))?;
    let mut inside = parts.take_while(|part| level(part).is_none_or(|next| next > own));
    let is_comment = |part: &Part| {
        part.kind == PartKind::Html && part.text.starts_with("<!--") && part.text.ends_with("-->")
    };
    Some(inside.any(|part| level(&part).is_none() && !is_comment(&part)))
}

/// Each task-list row: whether it is ticked, and its text.
pub fn checkboxes(text: &str) -> impl Iterator<Item = (bool, String)> {
    parts(text).into_iter().filter_map(|part| match part.kind {
        PartKind::Item { ticked } => Some((ticked?, part.text)),
        _ => None,
    })
}

/// The quotation that the text opens with, if it does, and all that follows it.
pub fn split_quotation(text: &str) -> Option<(&str, &str)> {
    match Parser::new(text).into_offset_iter().next()? {
        (Event::Start(Tag::BlockQuote(_)), range) => Some(text.split_at(range.end)),
        _ => None,
    }
}

pub fn opens_with_code(text: &str) -> bool {
    matches!(Parser::new(text).next(), Some(Event::Start(Tag::CodeBlock(_))))
}

/// The bytes in quotations, in code spans and between two fences. A fence that is left open, or
/// an indent, may be a slip, and so cites nothing.
pub fn cited(text: &str) -> Vec<Range<usize>> {
    let mut cited = Vec::new();
    let mut text_end = 0;
    for (event, range) in Parser::new(text).into_offset_iter() {
        match event {
            Event::Start(Tag::BlockQuote(_)) | Event::Code(_) => cited.push(range),
            Event::Start(Tag::CodeBlock(_)) | Event::Text(_) => text_end = range.end,
            // All that can follow a block's text is its closing fence.
            Event::End(TagEnd::CodeBlock)
                if text.get(text_end..range.end).is_some_and(|rest| !rest.trim().is_empty()) =>
            {
                cited.push(range);
            }
            _ => {}
        }
    }
    cited
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_section_needs_its_exact_heading_outside_fences_and_some_content() {
        let text =
            "````\n```\n# A\nx\n````\n## B\n<!-- todo -->\n### B1\n## C\n### C1\n```\n# x\n```\n";
        let filled = ["A", "B", "C", "c"].map(|title| section_is_filled(text, title));
        assert_eq!(filled, [None, Some(false), Some(true), None]);
    }

    #[test]
    fn checkboxes_in_fences_and_quotes_do_not_count() {
        let text = "- [x] a\n  * [ ] b\n1. [X] c\n> - [ ] d\n~~~\n- [ ] e\n~~~\n- [é]";
        let rows: Vec<_> = checkboxes(text).collect();
        let rows: Vec<_> = rows.iter().map(|(ticked, text)| (*ticked, text.as_str())).collect();
        assert_eq!(rows, [(true, "a"), (false, "b"), (true, "c")]);
    }

    #[test]
    fn each_line_of_prose_is_a_part() {
        let read = parts("**Angles:**\n• a `b`\nmore\n\n> > x\n> - y\n\n- [ ] z\n\n- w");
        let item = |ticked| PartKind::Item { ticked };
        let expected = [
            (PartKind::Line, "Angles:"),
            (item(None), "a `b`"),
            (PartKind::Line, "more"),
            (PartKind::Quotation, "> > x\n> - y"),
            (item(Some(false)), "z"),
            (item(None), "w"),
        ];
        assert_eq!(read, expected.map(|(kind, text)| Part { kind, text: text.into() }));
    }
}
