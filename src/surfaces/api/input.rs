//! Reads a query or a body as an operation's input, and checks its fields against the schema.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::operation::{Input, Operation};
use crate::model::text;

/// The kind of mistake that a missing field is.
pub const MISSING: &str = "missing";
/// The Python release's words, which its clients may match.
const REQUIRED: &str = "Field required";

/// A field that is missing or of the wrong type.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Mistake {
    #[serde(rename = "type")]
    pub kind: String,
    /// `query` or `body`, then the field.
    pub loc: Vec<String>,
    pub msg: String,
    /// What was sent there.
    pub input: Value,
}

impl Mistake {
    pub fn in_body(kind: &str, msg: String) -> Self {
        Self { kind: kind.to_owned(), loc: vec!["body".into()], msg, input: Value::Null }
    }
}

/// A value that isn't of its field's type stays text, for [`check`], and an unknown name stays
/// for [`ignored`].
pub fn from_query(operation: &Operation, query: &str) -> Input {
    let pairs: Vec<_> = url::form_urlencoded::parse(query.as_bytes()).collect();
    let unknown = pairs.iter().filter(|(name, _)| !operation.takes(name));
    let mut input: Input =
        unknown.map(|(name, text)| (name.to_string(), text.as_ref().into())).collect();
    for (name, schema) in operation.fields() {
        let mut texts = pairs
            .iter()
            .filter(|(given, _)| given == name)
            .map(|(_, text)| text.as_ref())
            .filter(|text| !text.is_empty() || operation.requires(name))
            .peekable();
        if texts.peek().is_none() {
            continue;
        }
        let value = match types(schema).next() {
            Some("array") => texts.map(|text| typed(&schema["items"], text)).collect(),
            _ => typed(schema, texts.last().unwrap_or_default()),
        };
        input.insert(name.clone(), value);
    }
    input
}

fn typed(schema: &Value, text: &str) -> Value {
    match (types(schema).next(), text.to_ascii_lowercase().as_str()) {
        (Some("boolean"), "true" | "1" | "yes" | "on") => true.into(),
        (Some("boolean"), "false" | "0" | "no" | "off") => false.into(),
        (Some("integer" | "number"), _) => text.parse().map_or_else(|_| text.into(), Value::Number),
        _ => text.into(),
    }
}

pub fn from_body(body: &[u8]) -> Result<Input, Vec<Mistake>> {
    let mistake = |kind, message| Err(vec![Mistake::in_body(kind, message)]);
    match serde_json::from_slice(body) {
        Ok(Value::Object(input)) => Ok(input),
        Ok(_) => mistake("object_type", "the body must be a JSON object".into()),
        Err(_) if body.is_empty() => Ok(Input::new()),
        Err(error) => mistake("json_invalid", format!("the body is not JSON: {error}")),
    }
}

/// The names that were given a value and mean nothing to the operation.
pub fn ignored(operation: &Operation, input: &Input) -> Vec<String> {
    const MOST: usize = 20;
    // `actor` names the caller of any operation.
    let is_ignored = |(name, value): &(&String, &Value)| {
        !operation.takes(name) && *name != "actor" && !is_blank(value)
    };
    input.iter().filter(is_ignored).take(MOST).map(|(name, _)| text::one_line(name, 60)).collect()
}

/// The Python release's clients send an empty text for "not given".
pub fn is_blank(value: &Value) -> bool {
    value.is_null() || *value == ""
}

/// A field's text, unless it was not given.
pub fn text_of<'i>(input: &'i Input, field: &str) -> Option<&'i str> {
    input.get(field)?.as_str().filter(|text| !text.is_empty())
}

/// Drops what was not given, and lists what is missing or mistyped.
/// `place` is where the input came from.
pub fn check(operation: &Operation, input: &mut Input, place: &str) -> Vec<Mistake> {
    input.retain(|name, value| !is_blank(value) || (operation.requires(name) && !value.is_null()));
    let mistake = |(name, schema): (&String, &Value)| {
        let (kind, msg, sent) = match input.get(name) {
            None if operation.requires(name) => {
                (MISSING.into(), REQUIRED.into(), input.clone().into())
            }
            Some(value) if !fits(schema, value) => {
                let wanted = types(schema).next().unwrap_or_default();
                (
                    format!("{wanted}_type"),
                    format!("{name} must be {}", describe(schema)),
                    value.clone(),
                )
            }
            _ => return None,
        };
        Some(Mistake { kind, loc: vec![place.to_owned(), name.clone()], msg, input: sent })
    };
    operation.fields().filter_map(mistake).collect()
}

/// The JSON types that a schema admits, without null. None means any.
fn types(schema: &Value) -> impl Iterator<Item = &str> {
    let named = &schema["type"];
    let several = named.as_array().into_iter().flatten();
    several.chain([named]).filter_map(Value::as_str).filter(|name| *name != "null")
}

fn fits(schema: &Value, value: &Value) -> bool {
    let is = |wanted| match wanted {
        "string" => value.is_string(),
        "boolean" => value.is_boolean(),
        "object" => value.is_object(),
        "number" => value.is_number(),
        "integer" => value.is_u64() || value.is_i64() && schema["minimum"].is_null(),
        "array" => value
            .as_array()
            .is_some_and(|items| items.iter().all(|item| fits(&schema["items"], item))),
        _ => true,
    };
    types(schema).next().is_none() || types(schema).any(is)
}

fn describe(schema: &Value) -> String {
    match types(schema).next() {
        Some("string") => "text".into(),
        Some("boolean") => "true or false".into(),
        Some("integer") if !schema["minimum"].is_null() => "a whole number, not negative".into(),
        Some("integer") => "a whole number".into(),
        Some("array") => format!("a list, each entry {}", describe(&schema["items"])),
        Some("object") => "an object".into(),
        Some(other) => format!("a {other}"),
        None => "any value".into(),
    }
}
