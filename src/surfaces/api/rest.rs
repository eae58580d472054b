//! The table of operations as REST: one handler for every route.

use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};

use super::call::{self, Surface};
use super::failure::{Failure, off_thread};
use super::operation::{Input, Operation};
use super::page::{Answer, IGNORED_HEADER, LEFT_OUT_HEADER};
use super::{input, routes};
use crate::core::engine::Engine;
use crate::surfaces::daemon::http::Peer;
use crate::sys::api_client::{PREFIX, TOTAL_HEADER};

pub const KEY_HEADER: &str = "idempotency-key";
pub const KEY_FIELD: &str = "idempotencyKey";

pub async fn handle(
    State(engine): State<Engine>,
    Extension(peer): Extension<Peer>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Result<Response, Failure> {
    let path = uri.path().strip_prefix(PREFIX);
    let at_path: Vec<_> =
        routes::all().iter().filter(|operation| Some(operation.path) == path).collect();
    let method = if method == Method::HEAD { Method::GET } else { method };
    let Some(&operation) = at_path.iter().find(|operation| operation.method == method) else {
        return Ok(no_route(&at_path));
    };
    let (input, surface) = match method {
        Method::GET => {
            (input::from_query(operation, uri.query().unwrap_or_default()), Surface::Query)
        }
        _ => (posted(operation, &uri, &headers, &body)?, Surface::Body),
    };
    off_thread(move || Ok(respond(call::perform(&engine, operation, input, surface, &peer)?, &uri)))
        .await
}

fn no_route(at_path: &[&Operation]) -> Response {
    if at_path.is_empty() {
        return Failure::new(
            StatusCode::NOT_FOUND,
            "there is no such route; /api/openapi.json lists them",
        )
        .into_response();
    }
    let methods: Vec<_> = at_path.iter().map(|operation| operation.method.as_str()).collect();
    let allowed = methods.join(", ");
    let failure =
        Failure::new(StatusCode::METHOD_NOT_ALLOWED, format!("this route takes {allowed}"));
    ([(header::ALLOW, allowed)], failure).into_response()
}

/// The body, and the two fields that may also travel beside it.
fn posted(
    operation: &Operation,
    uri: &Uri,
    headers: &HeaderMap,
    body: &[u8],
) -> Result<Input, Failure> {
    let mut input = input::from_body(body)?;
    let instance =
        input::from_query(operation, uri.query().unwrap_or_default()).shift_remove("instance");
    let key = headers.get(KEY_HEADER).map(|key| String::from_utf8_lossy(key.as_bytes()).into());
    for (field, value) in [("instance", instance), (KEY_FIELD, key)] {
        if let Some(value) = value
            && operation.takes(field)
            && input.get(field).is_none_or(input::is_blank)
        {
            input.insert(field.to_owned(), value);
        }
    }
    Ok(input)
}

fn respond(answer: Answer, uri: &Uri) -> Response {
    let mut response = Json(answer.body).into_response();
    let left_out = Some(answer.left_out.join(",")).filter(|names| !names.is_empty());
    let encoded = |name: &String| url::form_urlencoded::byte_serialize(name.as_bytes()).collect();
    let ignored = answer.ignored.iter().map(encoded).collect::<Vec<String>>().join(",");
    let headers = [
        (IGNORED_HEADER, Some(ignored).filter(|names| !names.is_empty())),
        (TOTAL_HEADER, answer.total.map(|total| total.to_string())),
        ("link", answer.next.map(|offset| link_to(uri, offset))),
        (LEFT_OUT_HEADER, left_out),
    ];
    for (name, value) in headers {
        if let Some(Ok(value)) = value.map(HeaderValue::try_from) {
            response.headers_mut().insert(HeaderName::from_static(name), value);
        }
    }
    response
}

fn link_to(uri: &Uri, offset: usize) -> String {
    let pairs = url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
    let query = url::form_urlencoded::Serializer::new(String::new())
        .extend_pairs(pairs.filter(|(name, _)| name != "offset"))
        .append_pair("offset", &offset.to_string())
        .finish();
    format!("<{}?{query}>; rel=\"next\"", uri.path())
}
