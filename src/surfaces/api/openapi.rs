//! The table of operations as an OpenAPI 3.1 document.

use axum::Json;
use axum::http::Method;
use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use super::input::Mistake;
use super::operation::{Operation, Reach, Shape};
use super::{page, rest, routes, stream};
use crate::config::ApiService;
use crate::sys::api_client::{ERROR_KINDS, PREFIX, TOTAL_HEADER};

/// The contract's own version, which moves when the routes do.
const CONTRACT_VERSION: &str = "1.0.0";

pub async fn handle() -> Json<Value> {
    Json(document())
}

fn document() -> Value {
    let settings = SchemaSettings::draft2020_12().for_serialize();
    let mut types = settings
        .with(|settings| settings.definitions_path = "/components/schemas".into())
        .into_generator();
    let mut paths = json!({});
    for operation in routes::all() {
        let method = operation.method.as_str().to_ascii_lowercase();
        paths[format!("{PREFIX}{}", operation.path)][method] = describe(operation, &mut types);
    }
    paths[stream::PATH]["get"] = describe_stream();
    paths["/metrics"]["get"] = describe_metrics();
    let shared = shared_schemas(&mut types);
    let mut schemas = types.take_definitions(true);
    schemas.extend(shared);
    schemas.sort_keys();
    let defaults = ApiService::default();
    json!({
        "openapi": "3.1.0",
        "info": {
            "title": "the-loop",
            "version": CONTRACT_VERSION,
            "description": "The user who runs the API, and root, call it on loopback without a token. Anyone else sends the bearer token.",
        },
        "servers": [{"url": format!("http://{}:{}", defaults.host, defaults.port)}],
        "security": [{}, {"bearer": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"bearer": {"type": "http", "scheme": "bearer"}},
            "responses": {
                "Refused": failure("400 bad value or state; 401, 403 or 421 not allowed; 404 unknown; 409 held by several instances; 413 too large; 422 missing or mistyped field."),
                "Failed": failure("500 failed; 502 a member of the fleet is not live; 503 something outside is not answering, so try again."),
            },
            "schemas": schemas,
        },
    })
}

fn describe(operation: &Operation, types: &mut SchemaGenerator) -> Value {
    let mut described = json!({
        "operationId": operation.name,
        "summary": operation.summary,
        "tags": [operation.path.split('/').nth(1)],
    });
    if operation.method == Method::GET {
        described["parameters"] = operation
            .fields()
            .map(|(name, schema)| parameter(name, operation.requires(name), schema))
            .collect();
    } else {
        if operation.fields().any(|(name, _)| name == rest::KEY_FIELD) {
            described["parameters"] = json!([{"name": rest::KEY_HEADER, "in": "header", "description": "Stands for `idempotencyKey`.", "schema": {"type": "string"}}]);
        }
        described["requestBody"] = json!({"required": true, "content": {"application/json": {"schema": operation.input_schema()}}});
    }
    described["responses"] = responses(success(operation, types));
    described
}

/// A query has no null: it leaves the parameter out.
fn parameter(name: &str, required: bool, schema: &Value) -> Value {
    let mut schema = schema.as_object().cloned().unwrap_or_default();
    schema.retain(|_, value| !value.is_null());
    for keyword in ["type", "enum"] {
        if let Some(Value::Array(choices)) = schema.get_mut(keyword) {
            choices.retain(|choice| !choice.is_null() && choice != "null");
        }
    }
    if let Some([only]) = schema.get("type").and_then(Value::as_array).map(Vec::as_slice) {
        schema["type"] = only.clone();
    }
    let description = schema.shift_remove("description").unwrap_or("".into());
    json!({"name": name, "in": "query", "required": required, "description": description, "schema": schema})
}

fn success(operation: &Operation, types: &mut SchemaGenerator) -> Value {
    let mut parts = vec![(operation.output)(types).to_value()];
    if operation.shape == Shape::Report {
        parts.push(reference("Printed"));
    }
    if operation.is_stamped && operation.reach != Reach::OnlyHere {
        parts.push(reference("Stamped"));
    }
    let one = if parts.len() == 1 { parts.remove(0) } else { json!({ "allOf": parts }) };
    let is_rows = matches!(operation.shape, Shape::List | Shape::Log);
    let schema = if is_rows { json!({"type": "array", "items": one}) } else { one };
    let mut success =
        json!({"description": "OK", "content": {"application/json": {"schema": schema}}});
    let header = |description, kind| json!({"description": description, "schema": {"type": kind}});
    if operation.shape == Shape::List {
        success["headers"][TOTAL_HEADER] = header("The rows on all pages.", "integer");
        success["headers"]["link"] = header("The next page, if there is one.", "string");
    }
    if operation.reach == Reach::Everywhere {
        success["headers"][page::LEFT_OUT_HEADER] =
            header("Members whose rows are missing.", "string");
    }
    success
}

fn responses(success: Value) -> Value {
    json!({
        "200": success,
        "4XX": {"$ref": "#/components/responses/Refused"},
        "5XX": {"$ref": "#/components/responses/Failed"},
    })
}

fn failure(description: &str) -> Value {
    json!({"description": description, "content": {"application/json": {"schema": reference("Failure")}}})
}

fn reference(name: &str) -> Value {
    json!({ "$ref": format!("#/components/schemas/{name}") })
}

/// What the surface adds around the operations' own types.
fn shared_schemas(types: &mut SchemaGenerator) -> Map<String, Value> {
    let messages = json!({
        "type": "array",
        "items": {
            "type": "object",
            "properties": {"stream": {"enum": ["out", "err"]}, "text": {"type": "string"}},
            "required": ["stream", "text"],
        },
    });
    let printed = json!({
        "description": "What the CLI would print, and exit with.",
        "type": "object",
        "properties": {"exitCode": {"type": "integer"}, "messages": messages},
        "required": ["exitCode", "messages"],
    });
    let stamped = json!({
        "type": "object",
        "properties": {"instance": {"description": "On a manager: who answered.", "type": "string"}},
    });
    let failure = json!({
        "type": "object",
        "properties": {
            "detail": {"oneOf": [{"type": "string"}, {"type": "array", "items": types.subschema_for::<Mistake>()}]},
            "kind": {"enum": ERROR_KINDS.map(|(_, name)| name)},
            "instance": {"type": "string"},
            "token": {"description": "With 401: what is amiss with it.", "enum": ["missing", "wrong", "unset"]},
            "candidates": {"type": "array", "items": {"type": "string"}},
            "exitCode": {"type": "integer"},
            "messages": messages,
        },
        "required": ["detail"],
    });
    [("Printed", printed), ("Stamped", stamped), ("Failure", failure)]
        .map(|(name, schema)| (name.to_owned(), schema))
        .into_iter()
        .collect()
}

fn describe_stream() -> Value {
    let refs = |name, description| {
        parameter(
            name,
            false,
            &json!({"description": description, "type": "array", "items": {"type": "string"}, "maxItems": stream::MOST_REFS}),
        )
    };
    json!({
        "operationId": "stream_events",
        "summary": "Follow the event log and transcripts as server-sent events: `log`, `transcript` and `desync`.",
        "tags": ["events"],
        "parameters": [
            refs("workItem", "Only the events of these items."),
            refs("transcript", "Also tell when the transcripts of these sessions grow."),
            {"name": "last-event-id", "in": "header", "description": "Resume after this id.", "schema": {"type": "string"}},
        ],
        "responses": responses(json!({"description": "OK", "content": {"text/event-stream": {"schema": {"type": "string"}}}})),
    })
}

fn describe_metrics() -> Value {
    let page = json!({"schema": {"type": "string"}});
    json!({
        "operationId": "get_metrics",
        "summary": "Read the figures for Prometheus.",
        "tags": ["health"],
        "responses": responses(json!({"description": "OK", "content": {"text/plain": page, "application/openmetrics-text": page}})),
    })
}
