//! The front matter and the diagrams of a file that an agent wrote.

use crate::model::markdown::{self, PartKind};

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
    let mermaid = PartKind::Code { language: "mermaid".into() };
    let mut faults = Vec::new();
    for diagram in markdown::parts(body(text)).iter().filter(|part| part.kind == mermaid) {
        let lines = body(&diagram.text).lines().map(str::trim);
        let mut statements = lines.filter(|line| !line.is_empty() && !line.starts_with("%%"));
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
