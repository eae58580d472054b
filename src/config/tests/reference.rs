//! Keeps `rules.json` and the tables in `docs/configuration.md` equal to the schema.
//! `UPDATE_DOCS=1` rewrites them.

use std::fs;

use serde_json::Value;

use crate::config::{schema, unimplemented};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/configuration.md");
const RULES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/config/rules.json");
const MARKER: &str =
    "<!-- The rest is generated: UPDATE_DOCS=1 cargo test --lib config::tests::reference -->\n";

#[test]
fn the_page_lists_every_key() {
    let page = fs::read_to_string(PAGE).unwrap();
    let expected = format!("{}{MARKER}{}", page.split_once(MARKER).unwrap().0, tables());
    assert_current(PAGE, &expected);
}

#[test]
fn loading_follows_the_schema() {
    let mut rules = schema();
    keep_rules(&mut rules);
    assert_current(RULES, &format!("{rules:#}\n"));
}

fn assert_current(path: &str, expected: &str) {
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(path, expected).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == expected, "{path} is out of date: {MARKER}");
}

fn keep_rules(schema: &mut Value) {
    let Some(keywords) = schema.as_object_mut() else { return };
    keywords.retain(|keyword, value| match keyword.as_str() {
        "$schema" | "title" | "description" | "default" | "format" => false,
        "additionalProperties" => *value != false,
        _ => true,
    });
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            ("properties", Value::Object(keys)) => keys.values_mut().for_each(keep_rules),
            ("anyOf", Value::Array(branches)) => branches.iter_mut().for_each(keep_rules),
            ("items" | "additionalProperties", inner) => keep_rules(inner),
            _ => {}
        }
    }
}

fn tables() -> String {
    let mut page = String::new();
    for (name, key) in schema()["properties"].as_object().unwrap() {
        page +=
            &format!("\n### `{name}`\n\n| Key | Type | Default | Meaning |\n|---|---|---|---|\n");
        rows(name, key, &mut page);
    }
    page += "\n## Keys that are not implemented\n\nThese keys of the Python release have no effect. Setting one gives a warning.\n\n| Key | Why |\n|---|---|\n";
    for (key, instead) in unimplemented::KEYS {
        page += &format!("| `{key}` | {instead} |\n");
    }
    page
}

fn rows(key: &str, schema: &Value, page: &mut String) {
    if schema.get("properties").is_none() {
        let meaning =
            schema["description"].as_str().unwrap_or_else(|| panic!("{key} has no doc comment"));
        let meaning = meaning.replace('\n', " ").replace('|', "\\|");
        *page += &format!(
            "| `{key}` | {} | {} | {meaning} |\n",
            kind(schema),
            default(&schema["default"])
        );
    }
    let entries = [
        ("", schema),
        ("[]", &schema["items"]),
        ("[]", &schema["items"]["anyOf"][1]),
        (".NAME", &schema["additionalProperties"]),
    ];
    for (step, entry) in entries {
        for (name, inner) in entry["properties"].as_object().into_iter().flatten() {
            rows(&format!("{key}{step}.{name}"), inner, page);
        }
    }
}

fn kind(schema: &Value) -> String {
    if let Some(words) = schema["enum"].as_array() {
        let words = words
            .iter()
            .filter_map(Value::as_str)
            .map(|word| if word.is_empty() { "\"\"" } else { word });
        return words.map(|word| format!("`{word}`")).collect::<Vec<_>>().join(", ");
    }
    let (least, most) = (schema["minimum"].as_f64().unwrap_or(0.0), schema["maximum"].as_f64());
    match (schema["type"].as_str().or(schema["type"][0].as_str()), most) {
        (Some("array"), _) if schema["items"].get("enum").is_some() => {
            format!("list of {}", kind(&schema["items"]))
        }
        (Some("array"), _) => "list".into(),
        (Some("object"), _) => "map".into(),
        (Some("string"), _) => "text".into(),
        (Some(number), Some(most)) => format!("{number}, {least} to {most}"),
        (Some(number), None) if least > 0.0 => format!("{number}, at least {least}"),
        (kind, _) => kind.unwrap_or("any").into(),
    }
}

fn default(value: &Value) -> String {
    match value {
        Value::Array(items) => items.iter().map(default).collect::<Vec<_>>().join(", "),
        Value::String(text) if !text.is_empty() => format!("`{text}`"),
        Value::Number(number) => format!("`{}`", number.as_f64().unwrap()),
        Value::Bool(on) => format!("`{on}`"),
        _ => String::new(),
    }
}
