//! The schema that loading follows, and that editors and the docs are given.

use super::Settings;

/// The JSON Schema of the config file.
pub fn schema() -> serde_json::Value {
    let settings =
        schemars::generate::SchemaSettings::draft2020_12().with(|s| s.inline_subschemas = true);
    settings.into_generator().into_root_schema_for::<Settings>().to_value()
}
