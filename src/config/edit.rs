//! Applies a sparse patch to a config's text, keeping its comments. `setup::config_file` saves it.

use std::str::FromStr;

use serde_json::{Map, Value};
use yaml_edit::{Document, Mapping, Sequence, YamlFile, YamlNode};

use super::{Config, ConfigSource, Problem, Rejected, Severity, text, yaml};
use crate::model::{Error, Result};

/// Stands for a value that may hold a secret. A patch that sends it back changes nothing.
pub const HIDDEN: &str = "(hidden)";

/// The editor's time grows steeply with the keys that it adds to one map.
const MOST_CHANGES: usize = 250;

pub struct Patched {
    pub text: String,
    pub document: Value,
    /// The dotted keys whose values differ.
    pub changed: Vec<String>,
}

/// The file as JSON, as it was written: no defaults, and not validated.
pub fn document(source: &ConfigSource, bytes: &[u8]) -> Result<Value> {
    let document = parse(source, &decode(source, bytes)?)?;
    Ok(if document.is_null() { Map::new().into() } else { document })
}

/// Replaces the values that may hold a secret, for showing a document to someone else.
pub fn hide_secrets(document: &mut Value) {
    for pointer in ["/alerts/url", "/alerts/heartbeatUrl", "/hooks", "/critics"] {
        if let Some(value) = document.pointer_mut(pointer).filter(|value| !value.is_null()) {
            *value = HIDDEN.into();
        }
    }
}

/// Maps merge, `null` removes a key and anything else replaces. The result is known to load.
pub fn apply(source: &ConfigSource, bytes: &[u8], patch: &Value) -> Result<Patched> {
    let Value::Object(patch) = patch else {
        return Err(Error::invalid("the patch must be a map of config keys"));
    };
    let Value::Object(old) = document(source, bytes)? else {
        return Err(Error::config(format!(
            "{} does not hold a map of keys",
            source.path.display()
        )));
    };
    let (mut new, mut changed) = (old.clone(), Vec::new());
    merge(&mut new, patch, "", &mut changed);
    if changed.len() > MOST_CHANGES {
        return Err(Error::invalid(format!(
            "the patch changes {} keys, and at most {MOST_CHANGES} may change at once; edit {} by hand",
            changed.len(),
            source.path.display()
        )));
    }
    // Judging the values first names a bad one, whatever the editor would make of it.
    validate(source, bytes, &Value::Object(new.clone()))?;
    let mut text = rewrite(&decode(source, bytes)?, &old, &new).unwrap_or_default();
    let document = Value::Object(new);
    // The editor and the loader are different parsers, and an anchor spreads a change.
    if self::document(source, text.as_bytes()).ok().as_ref() != Some(&document) {
        return Err(Error::invalid(format!(
            "{} cannot be changed without changing other keys, probably because of a YAML \
             anchor; edit {} by hand",
            changed.join(", "),
            source.path.display()
        )));
    }
    if bytes.windows(2).any(|pair| pair == b"\r\n") {
        text = text.replace('\n', "\r\n");
    }
    Config::from_bytes(source, Some(text.as_bytes())).map_err(refusal)?;
    Ok(Patched { text, document, changed })
}

fn decode(source: &ConfigSource, bytes: &[u8]) -> Result<String, Rejected> {
    Ok(text::decode(bytes).map_err(|why| Problem::not_text(&source.path, why))?)
}

fn parse(source: &ConfigSource, text: &str) -> Result<Value, Rejected> {
    Ok(yaml::parse(&source.path, text)?.to_json())
}

fn merge(
    into: &mut Map<String, Value>,
    patch: &Map<String, Value>,
    prefix: &str,
    changed: &mut Vec<String>,
) {
    for (name, value) in patch {
        let key = format!("{prefix}{name}");
        match value {
            Value::Null => changed.extend(into.shift_remove(name).map(|_| key)),
            Value::Object(patch) => {
                let mut inner =
                    into.get(name).and_then(Value::as_object).cloned().unwrap_or_default();
                let before = changed.len();
                merge(&mut inner, patch, &format!("{key}."), changed);
                if changed.len() > before {
                    into.insert(name.clone(), inner.into());
                }
            }
            _ if value == HIDDEN || into.get(name) == Some(value) => {}
            _ => {
                into.insert(name.clone(), value.clone());
                changed.push(key);
            }
        }
    }
}

/// A person's typo only warns, but a patch may not bring in a key that would do nothing, or
/// one under its former name.
fn validate(source: &ConfigSource, old: &[u8], new: &Value) -> Result<()> {
    let problems = |bytes| {
        Config::from_bytes(source, Some(bytes))
            .map_or_else(|rejected| rejected.0, |config| config.warnings)
    };
    let known = problems(old);
    let new = flow(new);
    let mut found = problems(new.as_bytes());
    found.retain(|problem| match problem.severity {
        Severity::Error => true,
        Severity::Warning => false,
        _ => !known.iter().any(|old| old.key == problem.key),
    });
    if found.is_empty() { Ok(()) } else { Err(refusal(Rejected(found))) }
}

fn refusal(rejected: Rejected) -> Error {
    rejected.as_invalid_input().during("the config was not changed")
}

fn rewrite(text: &str, old: &Map<String, Value>, new: &Map<String, Value>) -> Option<String> {
    let file = YamlFile::from_str(text).ok()?;
    let mut text = match file.document().and_then(|document| document.as_mapping()) {
        Some(mapping) => edit_map(&mapping, old, new).map(|()| file.to_string())?,
        // Nothing but comments so far.
        None => {
            let mapping = Mapping::new();
            edit_map(&mapping, old, new)?;
            format!("{}\n{mapping}", text.trim_end()).trim_start().to_string()
        }
    };
    if !text.ends_with('\n') {
        text.push('\n');
    }
    Some(text)
}

fn edit_map(mapping: &Mapping, old: &Map<String, Value>, new: &Map<String, Value>) -> Option<()> {
    for name in old.keys().filter(|name| !new.contains_key(*name)) {
        mapping.remove(name);
    }
    for (name, value) in new.iter().filter(|(name, value)| old.get(*name) != Some(value)) {
        match (mapping.get(name), old.get(name), value) {
            (Some(YamlNode::Mapping(inner)), Some(Value::Object(old)), Value::Object(new))
                if !new.is_empty() =>
            {
                edit_map(&inner, old, new)?;
            }
            (Some(YamlNode::Sequence(list)), Some(Value::Array(old)), Value::Array(new))
                if !new.is_empty() =>
            {
                edit_list(&list, old, new)?;
            }
            (_, _, Value::Object(new)) if !new.is_empty() && !mapping.is_flow_style() => {
                mapping.set(name, Mapping::new_pending_block());
                edit_map(&mapping.get_mapping(name)?, &Map::new(), new)?;
            }
            _ => mapping.set(name, node(value)?),
        }
    }
    Some(())
}

/// Entries that stay keep their own lines, and so their comments.
fn edit_list(list: &Sequence, old: &[Value], new: &[Value]) -> Option<()> {
    let mut to_add = new.iter().peekable();
    let gone: Vec<usize> =
        (0..old.len()).filter(|&index| to_add.next_if_eq(&&old[index]).is_none()).collect();
    for value in to_add {
        list.push(node(value)?);
    }
    gone.into_iter().rev().try_for_each(|index| list.remove(index).map(drop))
}

fn node(value: &Value) -> Option<YamlNode> {
    Document::from_str(&format!("value: {}", flow(value))).ok()?.get("value")
}

/// One line of YAML that means `value` to a YAML 1.1 reader too.
fn flow(value: &Value) -> String {
    match value {
        Value::Array(items) => {
            format!("[{}]", items.iter().map(flow).collect::<Vec<_>>().join(", "))
        }
        Value::Object(entries) => {
            let entries =
                entries.iter().map(|(name, value)| format!("{}: {}", scalar(name), flow(value)));
            format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
        }
        Value::String(text) => scalar(text),
        other => other.to_string(),
    }
}

/// Text as a YAML scalar, in quotes unless it is a plain word or path.
pub fn scalar(text: &str) -> String {
    let reserved =
        ["true", "false", "yes", "no", "on", "off", "null", "y", "n", "inf", "nan", "infinity"];
    let is_plain = text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '/')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c))
        && !reserved.contains(&text.to_ascii_lowercase().as_str());
    if is_plain {
        return text.to_string();
    }
    // JSON leaves these as they are, but YAML forbids them or reads them as line breaks.
    let escape = |c: char| match c {
        '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
            format!("\\u{:04x}", c as u32)
        }
        _ => c.to_string(),
    };
    Value::from(text).to_string().chars().map(escape).collect()
}
