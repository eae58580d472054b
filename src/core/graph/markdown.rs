//! The little that the hooks need to know of a Markdown file.

const DIAGRAMS: [&str; 24] = [
    "architecture",
    "block",
    "C4",
    "classDiagram",
    "erDiagram",
    "flowchart",
    "gantt",
    "gitGraph",
    "graph",
    "journey",
    "kanban",
    "mindmap",
    "packet",
    "pie",
    "quadrantChart",
    "radar",
    "requirementDiagram",
    "sankey",
    "sequenceDiagram",
    "stateDiagram",
    "timeline",
    "treemap",
    "xychart",
    "zenuml",
];

#[derive(Clone, Copy, PartialEq)]
enum Line<'a> {
    Prose,
    /// Opens a fence, with its language.
    Opening(&'a str),
    Code,
    Closing,
}

fn classified(text: &str) -> impl Iterator<Item = (Line<'_>, &str)> {
    let mut open: Option<&str> = None;
    text.lines().map(move |line| {
        let trimmed = line.trim();
        let mark = trimmed.chars().next().filter(|mark| "`~".contains(*mark));
        let info = mark.map_or(trimmed, |mark| trimmed.trim_start_matches(mark));
        let fence = &trimmed[..trimmed.len() - info.len()];
        let kind = match open {
            Some(opening) if fence.starts_with(opening) && info.is_empty() => {
                open = None;
                Line::Closing
            }
            Some(_) => Line::Code,
            None if fence.len() >= 3 && !info.contains('`') => {
                open = Some(fence);
                Line::Opening(info.trim())
            }
            None => Line::Prose,
        };
        (kind, line)
    })
}

/// The lines outside code fences.
pub fn prose(text: &str) -> impl Iterator<Item = &str> {
    classified(text).filter_map(|(kind, line)| (kind == Line::Prose).then_some(line))
}

fn heading((kind, line): (Line, &str)) -> Option<(usize, String)> {
    let title = line.trim_start_matches('#');
    let level = line.len() - title.len();
    let is_heading = kind == Line::Prose && (1..=6).contains(&level) && title.starts_with(' ');
    is_heading.then(|| (level, title.trim().to_owned()))
}

/// Whether the section with this heading holds more than headings; `None` if there is none.
pub fn section_is_filled(text: &str, title: &str) -> Option<bool> {
    let mut lines = classified(text);
    let (level, _) = lines.find_map(|line| heading(line).filter(|(_, found)| found == title))?;
    let mut inside = lines.take_while(|line| heading(*line).is_none_or(|(next, _)| next > level));
    let is_remark = |line: &str| line.starts_with("<!--") && line.ends_with("-->");
    let is_content = |line: &str| !line.is_empty() && !is_remark(line);
    Some(inside.any(|line| heading(line).is_none() && is_content(line.1.trim())))
}

/// The text of a list item.
pub fn bullet(line: &str) -> Option<&str> {
    let line = line.trim();
    let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = match after_number.len() < line.len() {
        true => after_number.strip_prefix(['.', ')']),
        false => line.strip_prefix(['-', '*', '+', '•']),
    };
    Some(rest?.strip_prefix(' ')?.trim())
}

/// Each task-list row: whether it is ticked, and its text.
pub fn checkboxes(text: &str) -> impl Iterator<Item = (bool, &str)> {
    prose(text).filter_map(|line| {
        let (mark, rest) = bullet(line)?.split_at_checked(3)?;
        let ticked = mark.eq_ignore_ascii_case("[x]");
        (ticked || mark == "[ ]").then(|| (ticked, rest.trim()))
    })
}

/// The lines of the front matter, and all that follows it.
fn split_front_matter(text: &str) -> (Vec<&str>, &str) {
    let mut lines = text.split_inclusive('\n');
    let mut fields = Vec::new();
    if let Some(first) = lines.next().filter(|line| line.trim_end() == "---") {
        let mut taken = first.len();
        for line in lines {
            taken += line.len();
            if line.trim_end() == "---" {
                return (fields, &text[taken..]);
            }
            fields.push(line.trim_end());
        }
    }
    (Vec::new(), text)
}

fn value_of<'a>(line: &'a str, key: &str) -> Option<&'a str> {
    let value = line.strip_prefix(key)?.strip_prefix(':')?;
    Some(value.split(" #").next()?.trim().trim_matches(['"', '\'']))
}

pub fn front_matter<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    let (fields, _) = split_front_matter(text);
    fields.into_iter().find_map(|line| value_of(line, key))
}

pub fn body(text: &str) -> &str {
    split_front_matter(text).1
}

/// Sets one key of the front matter, and leaves every other line as it is.
pub fn with_front_matter(text: &str, key: &str, value: &str) -> String {
    let (mut fields, body) = split_front_matter(text);
    let line = format!("{key}: {value}");
    match fields.iter().position(|line| value_of(line, key).is_some()) {
        Some(at) => {
            let continued = fields[at + 1..].iter().take_while(|line| line.starts_with([' ', '-']));
            let end = at + continued.count();
            fields.splice(at..=end, [line.as_str()]);
        }
        None => fields.push(&line),
    }
    format!("---\n{}\n---\n{body}", fields.join("\n"))
}

/// What would keep a Mermaid block from being drawn.
pub fn diagram_faults(text: &str) -> Vec<&'static str> {
    let mut lines = classified(text);
    let mut faults = Vec::new();
    while lines.any(|(kind, _)| kind == Line::Opening("mermaid")) {
        let code = lines.by_ref().take_while(|(kind, _)| *kind == Line::Code);
        let code: String = code.map(|(_, line)| format!("{}\n", line.trim())).collect();
        let mut statements =
            (body(&code).lines()).filter(|line| !line.is_empty() && !line.starts_with("%%"));
        match statements.next() {
            None => faults.push("a mermaid block is empty"),
            Some(first) if !DIAGRAMS.iter().any(|kind| first.starts_with(kind)) => {
                faults.push("a mermaid block does not begin with its type, such as `flowchart TD`");
            }
            // A label that is wholly in "`…`" is Mermaid's own Markdown string.
            _ if statements
                .any(|line| line.replace("\"`", "").replace("`\"", "").contains('`')) =>
            {
                faults.push("a mermaid label holds a backtick");
            }
            _ => {}
        }
    }
    faults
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
        assert_eq!(rows, [(true, "a"), (false, "b"), (true, "c")]);
    }

    #[test]
    fn front_matter_is_edited_in_place_or_added() {
        let text = "---\nby:\n  - x\ntitle: T # kept\n---\nbody\n";
        assert_eq!(
            with_front_matter(text, "by", "[a]"),
            "---\nby: [a]\ntitle: T # kept\n---\nbody\n"
        );
        assert_eq!(front_matter(text, "title"), Some("T"));
        assert_eq!(with_front_matter("body", "a", "b"), "---\na: b\n---\nbody");
    }

    #[test]
    fn broken_diagrams_are_found() {
        let faults = |code: &str| diagram_faults(&format!("```mermaid\n{code}\n```\n")).len();
        assert_eq!(["", "a --> b", "graph TD\na[`x`]"].map(faults), [1, 1, 1]);
        assert_eq!(["%% c\ngraph TD\na", "graph TD\na[\"`x`\"]"].map(faults), [0, 0]);
    }
}
