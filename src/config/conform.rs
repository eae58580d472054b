//! Reads a document the way its author meant it, guided by the schema.
//!
//! `yes` becomes true, one value becomes a list of one and an empty key takes its default.
//! What cannot be read is reported with its key, and reading goes on to find the rest.

use serde_json::{Map, Value};

use super::checker::Checker;
use super::yaml::Node;
use super::{renamed, unimplemented};

/// Keeps every duration far from overflowing a clock.
const MOST_SECONDS: f64 = 365.0 * 24.0 * 3600.0;

/// The JSON that `schema` describes, or `None` if the key should take its default.
pub fn conform(node: &Node, schema: &Value, key: &str, checker: &mut Checker) -> Option<Value> {
    let schema = branch_for(node, schema);
    let kind = kinds(schema).find(|kind| *kind != "null");
    match (kind, node) {
        (_, Node::Null) => None,
        (None, _) => Some(node.to_json()),
        (Some("object"), Node::Map(entries)) => Some(object(entries, schema, key, checker)),
        (Some("array"), Node::List(items)) => Some(list(items, schema, key, checker)),
        (Some("array"), one) => list_of_one(one, schema, key, checker),
        (Some(kind), Node::Scalar { value, spelling }) if kind != "object" => {
            let is_optional = kinds(schema).any(|kind| kind == "null");
            let read = match kind {
                _ if is_optional && spelling.trim().is_empty() => return None,
                "string" if is_optional && *value == false && schema.get("enum").is_none() => {
                    checker.warn(key, "`false` is read as not set", "remove the key");
                    return None;
                }
                "boolean" => boolean(spelling).map(Value::from).ok_or("true or false".into()),
                "string" => text(spelling, schema, key),
                _ => number(value, spelling, schema, key),
            };
            if let Err(wanted) = &read {
                let message = format!("{} is not valid here", shown(node, key));
                checker.error(key, message, format!("use {wanted}"));
            }
            read.ok()
        }
        (Some(kind), _) => {
            let (wanted, fix) = wanted_instead(kind, node, schema);
            checker.error(key, format!("expected {wanted}, found {}", shown(node, key)), fix);
            None
        }
    }
}

fn kinds(schema: &Value) -> impl Iterator<Item = &str> {
    let kinds = &schema["type"];
    kinds
        .as_array()
        .map_or(std::slice::from_ref(kinds), Vec::as_slice)
        .iter()
        .filter_map(Value::as_str)
}

/// Of a schema's alternatives, the one with the node's shape.
fn branch_for<'a>(node: &Node, schema: &'a Value) -> &'a Value {
    let Some(branches) = schema["anyOf"].as_array() else {
        return schema;
    };
    let is_map = matches!(node, Node::Map(_));
    let fits = |branch: &&Value| branch["type"] != "null" && (branch["type"] == "object") == is_map;
    branches.iter().find(fits).or(branches.first()).unwrap_or(schema)
}

fn shown(node: &Node, key: &str) -> String {
    match node {
        // A whole file that is one scalar is the wrong file, perhaps one with secrets.
        Node::Scalar { .. } if key.is_empty() => "plain text".into(),
        Node::Scalar { spelling, .. } => format!("`{spelling}`"),
        Node::List(_) => "a list".into(),
        Node::Map(_) => "a map".into(),
        Node::Null => "nothing".into(),
    }
}

fn wanted_instead(kind: &str, node: &Node, schema: &Value) -> (&'static str, String) {
    let first_key = schema["properties"].as_object().and_then(|keys| keys.keys().next());
    match (kind, node) {
        ("object", _) => {
            let example = first_key.map_or("name", String::as_str);
            ("a map", format!("write its keys indented below it, such as `{example}: …`"))
        }
        ("string", Node::Map(_)) => ("text", "put quotes around a value that holds `: `".into()),
        ("string", _) => ("text", "give one value, in quotes if it starts with `[`".into()),
        ("boolean", _) => ("true or false", "give one of the two".into()),
        _ => ("a number", "give one number".into()),
    }
}

fn object(entries: &[(String, Node)], schema: &Value, key: &str, checker: &mut Checker) -> Value {
    let key_of = |name: &str| {
        if key.is_empty() { name.to_string() } else { format!("{key}.{name}") }
    };
    let (mut object, mut former) = (Map::new(), Vec::new());
    for (name, node) in entries {
        match schema["properties"].get(name).or(schema.get("additionalProperties")) {
            Some(schema) => object.extend(
                conform(node, schema, &key_of(name), checker).map(|value| (name.clone(), value)),
            ),
            None if renamed::is_former(&key_of(name)) => former.push((name, node)),
            None => unknown(name, schema, &key_of(name), checker),
        }
    }
    for (name, node) in former {
        renamed::carry_over(&key_of(name), node, &mut object, checker);
    }
    for name in schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str) {
        if !entries.iter().any(|(written, node)| written == name && *node != Node::Null) {
            checker.error(&key_of(name), "is missing", format!("add `{name}` to this entry"));
        }
    }
    Value::Object(object)
}

fn unknown(name: &str, schema: &Value, key: &str, checker: &mut Checker) {
    // To YAML this is a key of the block above, so a whole block would silently lose its keys.
    if name.starts_with(|c: char| c.is_whitespace() && !c.is_ascii()) {
        return checker.error(key, "is indented with non-breaking spaces", "use plain spaces");
    }
    // `x-` keys hold anchors for merging, as in other tools.
    if name.starts_with("x-") {
        return;
    }
    // Ignoring it would leave agents unconfined, with their prompts off.
    let is_near = name.len() < 16 && strsim::osa_distance(&name.to_lowercase(), "sandbox") <= 2;
    if is_near || key.starts_with("routing.sandbox.") {
        let fix = "write `sandbox:` under `routing:`, with the keys in docs/sandbox.md";
        return checker.error(key, "unknown key, which may be meant to confine agents", fix);
    }
    if key.starts_with("repositories[") && name.contains('/') {
        let fix = format!("write `- name: {name}`, and its settings in line with `name`");
        return checker.error(key, "a repository's name is no key", fix);
    }
    if checker.has_enough_warnings() {
        return;
    }
    if let Some(instead) = unimplemented::instead_of(key) {
        return checker.unimplemented(key, instead);
    }
    let siblings = schema["properties"].as_object().into_iter().flat_map(Map::keys);
    // `{key:value}` without its space arrives as one key.
    let fix = match (
        homes_of(name, checker.schema(), "").as_slice(),
        nearest(name, siblings.map(String::as_str)),
    ) {
        _ if name.contains(':') => "put a space after the `:`".into(),
        // Nobody puts a key of another block into a list's entry by a slip of indentation.
        (_, Some(nearest)) if key.contains('[') => format!("did you mean `{nearest}`?"),
        ([home], _) => format!("did you mean `{home}`?"),
        (_, Some(nearest)) => format!("did you mean `{nearest}`?"),
        _ => "remove it, or see docs/configuration.md".into(),
    };
    checker.unknown(key, fix);
}

fn nearest<'a>(written: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let fold = |name: &str| name.to_lowercase().replace(['_', '-', ' '], "");
    let written = fold(written.get(..64).unwrap_or(written));
    let scored =
        known.map(|name| (strsim::normalized_damerau_levenshtein(&written, &fold(name)), name));
    let (score, name) = scored.max_by(|a, b| a.0.total_cmp(&b.0))?;
    (score >= 0.5).then_some(name)
}

/// Where keys of this name do belong, for one that is indented wrongly.
fn homes_of(name: &str, schema: &Value, prefix: &str) -> Vec<String> {
    let mut homes = Vec::new();
    for (known, inner) in schema["properties"].as_object().into_iter().flatten() {
        if known == name {
            homes.push(format!("{prefix}{known}"));
        } else if inner.get("properties").is_some() {
            homes.extend(homes_of(name, inner, &format!("{prefix}{known}.")));
        }
    }
    homes
}

fn list(items: &[Node], schema: &Value, key: &str, checker: &mut Checker) -> Value {
    if items.is_empty() && schema["minItems"].as_u64() > Some(0) {
        checker.error(
            key,
            "the list is empty",
            "add an entry, or remove the key to get its default",
        );
    }
    let schema = &schema["items"];
    let read = |(index, item)| {
        let key = format!("{key}[{index}]");
        if item == &Node::Null || (is_blank(item) && !is_argument(&key)) {
            checker.error(
                &key,
                "the entry is empty",
                "remove it, or put it in quotes if it starts with `#`",
            );
        }
        if is_argument(&key) && is_flag_with_value(item) {
            checker.warn(&key, "this is passed as one argument", "put a comma after the flag");
        }
        // A bad entry keeps its place, so that problems in later ones get the right index.
        let stand_in = || {
            if schema["type"] == "object" { Map::new().into() } else { "".into() }
        };
        conform(item, schema, &key, checker).unwrap_or_else(stand_in)
    };
    items.iter().enumerate().map(read).collect()
}

/// One value stands for a list of one, unless it may be several without their brackets.
fn list_of_one(node: &Node, schema: &Value, key: &str, checker: &mut Checker) -> Option<Value> {
    if is_blank(node) {
        return Some(list(&[], schema, key, checker));
    }
    if let Node::Scalar { spelling, .. } = node
        && (spelling.contains(',') || (is_argument(key) && spelling.contains(' ')))
    {
        let message = format!("`{spelling}` may be one entry or several");
        checker.error(key, message, "write a list, such as [a, b] or [\"a, b\"]");
        return None;
    }
    if let Node::Scalar { spelling, .. } = node
        && spelling.starts_with('-')
        && !is_argument(key)
    {
        checker.error(key, format!("`{spelling}` is not a list"), "put a space after each `-`");
        return None;
    }
    Some(list(std::slice::from_ref(node), schema, key, checker))
}

fn is_blank(node: &Node) -> bool {
    matches!(node, Node::Scalar { spelling, .. } if spelling.trim().is_empty())
}

fn is_flag_with_value(node: &Node) -> bool {
    let Node::Scalar { spelling, .. } = node else { return false };
    spelling.split_once(' ').is_some_and(|(flag, _)| flag.starts_with('-') && !flag.contains('='))
}

/// Spaces around a name are a slip; in a program's argument they may be meant.
fn is_argument(key: &str) -> bool {
    key.contains(".args") || key.contains("Args")
}

fn boolean(spelling: &str) -> Option<bool> {
    match spelling.trim().to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" => Some(true),
        "false" | "no" | "off" => Some(false),
        _ => None,
    }
}

fn text(spelling: &str, schema: &Value, key: &str) -> Result<Value, String> {
    let Some(words) = schema["enum"].as_array() else {
        if spelling.contains('\0') {
            return Err("text without a NUL character".into());
        }
        if spelling.starts_with(['“', '‘']) && spelling.ends_with(['”', '’']) {
            return Err("straight quotes around it".into());
        }
        return Ok(if is_argument(key) { spelling } else { spelling.trim() }.into());
    };
    let words = || words.iter().filter_map(Value::as_str);
    let for_boolean = boolean(spelling).and_then(|on| schema[format!("x-when-{on}")].as_str());
    let word = words().find(|word| word.eq_ignore_ascii_case(spelling.trim())).or(for_boolean);
    word.map(Value::from).ok_or_else(|| {
        let words: Vec<_> =
            words().map(|word| if word.is_empty() { "\"\"" } else { word }).collect();
        format!("one of {}", words.join(", "))
    })
}

fn number(value: &Value, spelling: &str, schema: &Value, key: &str) -> Result<Value, String> {
    let whole = kinds(schema).any(|kind| kind == "integer");
    let least = schema["minimum"].as_f64().unwrap_or(0.0);
    let widest = if key.ends_with("Seconds") { MOST_SECONDS } else { f64::from(u32::MAX) };
    let most = schema["maximum"].as_f64().unwrap_or(widest);
    let read = value.as_f64().or_else(|| spelling.trim().replace('_', "").parse().ok());
    match read.filter(|number| (least..=most).contains(number)) {
        Some(number) if number.fract() == 0.0 => Ok((number as i64).into()),
        Some(number) if !whole => Ok(number.into()),
        _ => Err(format!("a {}number from {least} to {most}", if whole { "whole " } else { "" })),
    }
}
