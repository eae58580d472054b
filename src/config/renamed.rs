//! The Python release's keys for one label, which became lists. They are still read: the default
//! label is shared, so dropping one would arm this instance on other people's items.

use serde_json::{Map, Value};

use super::checker::Checker;
use super::yaml::Node;

/// Each key, with `[]` for any list entry, and the name that it has now.
const KEYS: [(&str, &str); 2] =
    [("routing.autoExecuteLabel", "autoExecuteLabels"), ("polling.sources[].label", "labels")];

fn new_name(key: &str) -> Option<&'static str> {
    let any_entry = key.replace(|c: char| c.is_ascii_digit(), "");
    KEYS.iter().find(|(former, _)| *former == any_entry).map(|(_, name)| *name)
}

pub(super) fn is_former(key: &str) -> bool {
    new_name(key).is_some()
}

/// Gives the key's value to its successor in `block`, unless that has labels of its own.
pub(super) fn carry_over(
    key: &str,
    node: &Node,
    block: &mut Map<String, Value>,
    checker: &mut Checker,
) {
    let Some(name) = new_name(key) else { return };
    let labels = labels(node);
    let is_written = block.get(name).and_then(Value::as_array).is_some_and(|it| !it.is_empty());
    let outcome = if is_written {
        "is ignored, as that is set too"
    } else if labels.is_empty() {
        "names no label, so the default applies"
    } else {
        block.insert(name.to_owned(), labels.into());
        "is read as that"
    };
    let fix = format!(
        "run the Python release's `the-loop migrate-config`, or write `{name}: [LABEL]` in its place"
    );
    checker.renamed(key, format!("was renamed to `{name}`, and {outcome}"), fix);
}

/// It refuses nothing, since a config with any value here has always loaded.
fn labels(node: &Node) -> Vec<&str> {
    match node {
        Node::Scalar { spelling, .. } if !spelling.trim().is_empty() => vec![spelling.trim()],
        Node::List(entries) => entries.iter().flat_map(labels).collect(),
        _ => Vec::new(),
    }
}
