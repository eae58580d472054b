//! Lets the pages of the origins in `service.cors` call the API.

use axum::extract::Request;
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};

use crate::config::Cors;
use crate::surfaces::api::page::{IGNORED_HEADER, LEFT_OUT_HEADER};
use crate::sys::api_client::TOTAL_HEADER;

const PREFLIGHT_SECONDS: &str = "600";

/// The request's origin, if the config lists it.
pub fn allowed_origin(cors: &Cors, request: &Request) -> Option<HeaderValue> {
    let origin = request.headers().get(header::ORIGIN)?;
    let is_it = |listed: &String| {
        listed == "*"
            || listed.trim_end_matches('/').as_bytes().eq_ignore_ascii_case(origin.as_bytes())
    };
    cors.allow_origins.iter().any(is_it).then(|| origin.clone())
}

pub fn is_preflight(request: &Request) -> bool {
    request.method() == Method::OPTIONS
        && request.headers().contains_key(header::ACCESS_CONTROL_REQUEST_METHOD)
}

/// Says what is allowed; the browser compares.
pub fn preflight(cors: &Cors, request: &Request) -> Response {
    let asks_for_private = request.headers().contains_key("access-control-request-private-network");
    let private = (asks_for_private && cors.allow_private_network)
        .then_some([("access-control-allow-private-network", "true")]);
    let allowed = [
        (header::ACCESS_CONTROL_ALLOW_METHODS, cors.allow_methods.join(", ")),
        (header::ACCESS_CONTROL_ALLOW_HEADERS, cors.allow_headers.join(", ")),
        (header::ACCESS_CONTROL_MAX_AGE, PREFLIGHT_SECONDS.to_owned()),
    ];
    (StatusCode::OK, allowed, private, ()).into_response()
}

/// Lets a listed origin read the answer.
pub fn share(cors: &Cors, origin: Option<HeaderValue>, headers: &mut HeaderMap) {
    let Some(origin) = origin else { return };
    headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
    headers.append(header::VARY, header::ORIGIN.into());
    for name in ["link", TOTAL_HEADER, LEFT_OUT_HEADER, IGNORED_HEADER] {
        headers.append(header::ACCESS_CONTROL_EXPOSE_HEADERS, HeaderName::from_static(name).into());
    }
    if cors.allow_credentials {
        headers.insert(header::ACCESS_CONTROL_ALLOW_CREDENTIALS, HeaderValue::from_static("true"));
    }
}
