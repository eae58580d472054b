//! The one door to the YAML parser: bounded reading, merge keys, and the line of a key.

mod locate;
mod tree;

use std::path::Path;

pub use locate::line_of;
pub use tree::{MAX_DEPTH, Node};
use yaml_edit::SyntaxKind;

use super::problem::{Problem, Severity};
use crate::model::Context;

/// Parses one document. `file` only names it in the error.
pub fn parse(file: &Path, text: &str) -> Result<Node, Problem> {
    let refuse = |message: &str, line: Option<usize>| {
        // The parser often notices a slip one line late.
        let nearby = text.lines().skip(line.unwrap_or(1).saturating_sub(2)).take(2);
        let fix = fix_for(message, &nearby.collect::<String>());
        Problem::new(Severity::Error, file, message, fix).at_line(line)
    };
    if let Some(line) = line_of_runaway_brackets(text) {
        return Err(refuse(&tree::too_deep(), Some(line)));
    }
    let mut node = tree::read(text)
        .map_err(|error| refuse(&error.to_string(), error.location().map(|at| at.line())))?;
    node.apply_merges().map_err(|message| refuse(message, None))?;
    Ok(node)
}

/// A value as a YAML document.
pub fn encode(value: &impl serde::Serialize) -> crate::model::Result<String> {
    serde_yaml::to_string(value).context(|| "encode YAML")
}

/// The parser takes quadratic time on open brackets, before any depth is reported to us.
fn line_of_runaway_brackets(text: &str) -> Option<usize> {
    // The lexer also counts brackets in block text, so leave room for unbalanced prose.
    const MOST_OPEN: usize = 8 * MAX_DEPTH;
    text.matches(['[', '{']).nth(MOST_OPEN)?;
    let (mut open, mut line) = (0usize, 1);
    for (kind, token) in yaml_edit::lex(text) {
        match kind {
            SyntaxKind::LEFT_BRACKET | SyntaxKind::LEFT_BRACE => open += 1,
            SyntaxKind::RIGHT_BRACKET | SyntaxKind::RIGHT_BRACE => open = open.saturating_sub(1),
            _ => line += token.matches('\n').count(),
        }
        if open > MOST_OPEN {
            return Some(line);
        }
    }
    None
}

fn fix_for(message: &str, nearby: &str) -> &'static str {
    let says = |words| message.contains(words);
    if says("nested more than") {
        "flatten it"
    } else if says("aliases") || says("repetition limit") {
        "use fewer aliases, or shorter lists"
    } else if says("twice") {
        "merge the two into one"
    } else if says("more than one document") {
        "remove the `---` line between them"
    } else if says("`<<`") {
        "write it like `<<: *name`"
    } else if nearby.contains("```") {
        "remove the Markdown fence lines"
    } else if nearby.contains('\t') {
        "indent with spaces, not tabs"
    } else if nearby.contains(['\u{a0}', '\u{3000}']) {
        "replace the non-breaking spaces here with plain ones"
    } else if nearby.contains(['“', '”', '‘', '’']) {
        "replace the curly quotes here with straight ones"
    } else {
        "check the indentation and the space after each `:`, and put quotes around a value \
         that holds `: ` or starts with a symbol"
    }
}
