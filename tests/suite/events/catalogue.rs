use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use regex_lite::Regex;

use crate::support::*;

/// The shipped code under a folder, without its unit tests.
fn source_of(path: &Path) -> String {
    if path.is_dir() {
        let entries = fs::read_dir(path).unwrap();
        return entries.map(|entry| source_of(&entry.unwrap().path())).collect();
    }
    if path.extension().is_none_or(|extension| extension != "rs") || path.ends_with("tests.rs") {
        return String::new();
    }
    let text = fs::read_to_string(path).unwrap();
    text.split("#[cfg(test)]\nmod tests {").next().unwrap().to_owned()
}

#[test]
fn the_catalogue_lists_exactly_the_types_that_the_source_emits() {
    let source = source_of(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"));
    let constructor = r#"\bEvent::(?:debug|info|warning|error|new)\b(?:\([^"()]*"([^"]+)")?"#;
    let emitted: BTreeSet<&str> = Regex::new(constructor)
        .unwrap()
        .captures_iter(&source)
        .map(|call| call.get(1).expect("an event's type is a string literal").as_str())
        .collect();

    let catalogue = World::new().cli(&["events", "--types", "--format", "json"]).ok().json();
    let listed: BTreeSet<&str> =
        catalogue.as_object().unwrap().keys().map(String::as_str).collect();
    let (missing, unused) = (&emitted - &listed, &listed - &emitted);
    assert!(
        missing.is_empty() && unused.is_empty(),
        "in src/store/events/types.txt, describe {missing:?} and remove {unused:?}"
    );
}
