//! The schema that editors and the docs are given, and the part of it that loading follows.

use serde_json::Value;

use super::Settings;

/// The JSON Schema of the config file.
pub fn schema() -> Value {
    let settings =
        schemars::generate::SchemaSettings::draft2020_12().with(|s| s.inline_subschemas = true);
    settings.into_generator().into_root_schema_for::<Settings>().to_value()
}

/// [`schema`] without its texts and defaults. A test writes the file, since deriving this would
/// take half of a short command's time.
pub(super) fn rules() -> Value {
    serde_json::from_str(include_str!("rules.json")).expect("a test has written it")
}
