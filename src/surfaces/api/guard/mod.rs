//! Who may call. Every request passes here first, judged by the config as it is now.

mod cors;
mod peer;

use std::net::IpAddr;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use secrecy::ExposeSecret;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::failure::Failure;
use super::input::Mistake;
use super::routes;
use crate::config::Config;
use crate::core::engine::Engine;
use crate::model::{Event, is_loopback, locked, text};
use crate::surfaces::daemon::http::Peer;
use crate::sys::api_client::PREFIX;
use crate::sys::lineage;

/// Anyone can be refused, so refusals must not be able to fill the log.
const REFUSAL_LOG_GAP: Duration = Duration::from_secs(10);
/// A proxy on this machine passes on other people's requests under its own uid.
const PROXY_HEADERS: [&str; 3] = ["forwarded", "x-forwarded-for", "x-real-ip"];

pub async fn guard(State(engine): State<Engine>, request: Request, next: Next) -> Response {
    engine.refresh();
    let config = engine.config();
    let origin = cors::allowed_origin(&config.service.cors, &request);
    let mut response = match check(&config, &request, origin.is_some()) {
        Err(refusal) => refuse(&engine, &request, refusal),
        Ok(()) if cors::is_preflight(&request) => cors::preflight(&config.service.cors, &request),
        Ok(()) => next.run(request).await,
    };
    let headers = response.headers_mut();
    cors::share(&config.service.cors, origin, headers);
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    response
}

fn check(config: &Config, request: &Request, origin_is_listed: bool) -> Result<(), Failure> {
    let host = check_host(config, request)?;
    if !origin_is_listed && !is_own_page_behind_proxy(request) {
        check_origin(host, request)?;
    }
    if !is_public(request) && !cors::is_preflight(request) {
        check_caller(config, request)?;
        check_person(config, request)?;
    }
    check_content_type(request)
}

fn header_text<'r>(request: &'r Request, name: &str) -> Option<&'r str> {
    let value = request.headers().get(name)?;
    Some(value.to_str().unwrap_or("(not text)"))
}

/// A page on another site can point its own name at this port, and is then of the same origin.
fn check_host<'r>(config: &Config, request: &'r Request) -> Result<&'r str, Failure> {
    let host = header_text(request, "host").unwrap_or_default();
    let service = &config.service;
    let is_ours = |authority: Authority| {
        let name = authority.host().trim_matches(['[', ']']);
        let mut listed = service.allowed_hosts.iter().chain([&service.host]);
        is_loopback(name)
            || service.exposed && name.parse::<IpAddr>().is_ok()
            || listed.any(|known| known.trim_matches(['[', ']']).eq_ignore_ascii_case(name))
    };
    if !host.contains('@') && host.parse().is_ok_and(is_ours) {
        return Ok(host);
    }
    let detail = format!(
        "the Host {:?} is not this API's; use 127.0.0.1, or add the name to service.allowedHosts",
        text::one_line(host, 100)
    );
    Err(Failure::new(StatusCode::MISDIRECTED_REQUEST, detail))
}

fn check_origin(host: &str, request: &Request) -> Result<(), Failure> {
    let foreign = match header_text(request, "origin") {
        Some(origin) => {
            let authority = origin.strip_prefix("http://").or(origin.strip_prefix("https://"));
            authority
                .is_none_or(|authority| !authority.eq_ignore_ascii_case(host))
                .then_some(origin)
        }
        // An image or a frame sends no Origin.
        None => header_text(request, "sec-fetch-site")
            .filter(|site| site.ends_with("-site") && !is_public(request)),
    };
    match foreign {
        Some(origin) => {
            let detail = format!(
                "a page from {:?} may not call this API; add its origin to service.cors.allowOrigins",
                text::one_line(origin, 100)
            );
            Err(Failure::new(StatusCode::FORBIDDEN, detail))
        }
        None => Ok(()),
    }
}

/// A proxy may rewrite `Host`, and our own page's `Origin` then looks foreign. What comes through
/// a proxy needs the token, which no other site can send without the preflight that is refused.
fn is_own_page_behind_proxy(request: &Request) -> bool {
    is_proxied(request)
        && !cors::is_preflight(request)
        && header_text(request, "sec-fetch-site").is_none_or(|site| site == "same-origin")
}

fn is_proxied(request: &Request) -> bool {
    PROXY_HEADERS.iter().any(|name| request.headers().contains_key(*name))
}

/// What monitors and a browser's first request need. A member's health takes our token to read.
fn is_public(request: &Request) -> bool {
    let (path, query) = (request.uri().path(), request.uri().query().unwrap_or_default());
    let names_instance =
        || url::form_urlencoded::parse(query.as_bytes()).any(|(name, _)| name == "instance");
    matches!(*request.method(), Method::GET | Method::HEAD)
        && (matches!(path, "/" | "/favicon.ico" | "/metrics" | "/api/openapi.json")
            || path.starts_with("/assets/")
            || path == "/api/v1/health" && !names_instance())
}

fn check_caller(config: &Config, request: &Request) -> Result<(), Failure> {
    if has_token(config, request) || is_own_user(request) {
        return Ok(());
    }
    let (token, detail) = match (
        &config.service.token_env,
        request.headers().contains_key(header::AUTHORIZATION),
    ) {
        (Some(_), true) => ("wrong", "the bearer token is wrong"),
        (Some(_), false) => ("missing", "send the API's token as `Authorization: Bearer …`"),
        (None, _) => (
            "unset",
            "only the user who runs this API may call it; to let others in, set service.tokenEnv",
        ),
    };
    Err(Failure::new(StatusCode::UNAUTHORIZED, detail).with("token", token))
}

/// An agent runs as the operator's user, so only its place among the processes gives it away.
fn check_person(config: &Config, request: &Request) -> Result<(), Failure> {
    let path = request.uri().path().strip_prefix(PREFIX);
    let is_for_people = routes::all().iter().any(|it| it.is_for_people && Some(it.path) == path);
    let peer = request.extensions().get::<Peer>().filter(|_| is_for_people);
    match peer.into_iter().flat_map(peer::processes).any(|pid| lineage::is_agents(config, pid)) {
        true => {
            let detail = "this is for a person to do, and the call comes from an agent's pane";
            Err(Failure::new(StatusCode::FORBIDDEN, detail))
        }
        false => Ok(()),
    }
}

pub fn is_items_agent(peer: &Peer) -> bool {
    peer::processes(peer).into_iter().any(|pid| lineage::work_item(pid).is_some())
}

fn has_token(config: &Config, request: &Request) -> bool {
    let token = config.service.token_env.as_ref().and_then(|name| config.secret(name));
    let sent = header_text(request, "authorization").and_then(|value| value.split_once(' '));
    let (Some(token), Some((scheme, sent))) = (token, sent) else {
        return false;
    };
    // Digests have one length, so the comparison gives away nothing of the token's.
    let same = Sha256::digest(sent.trim()).ct_eq(&Sha256::digest(token.expose_secret()));
    scheme.eq_ignore_ascii_case("bearer") && same.into()
}

fn is_own_user(request: &Request) -> bool {
    let uid = || request.extensions().get::<Peer>().and_then(peer::uid);
    !is_proxied(request)
        && uid().is_some_and(|uid| uid == 0 || uid == rustix::process::geteuid().as_raw())
}

/// A browser posts a form or plain text to any site without asking it first, but never JSON.
fn check_content_type(request: &Request) -> Result<(), Failure> {
    let media_type = header_text(request, "content-type").and_then(|value| value.split(';').next());
    if request.method() != Method::POST
        || media_type.is_some_and(|sent| sent.trim().eq_ignore_ascii_case("application/json"))
    {
        return Ok(());
    }
    Err(vec![Mistake::in_body(
        "content_type",
        "send the body as `Content-Type: application/json`".into(),
    )]
    .into())
}

fn refuse(engine: &Engine, request: &Request, refusal: Failure) -> Response {
    static LAST_LOGGED: Mutex<Option<Instant>> = Mutex::new(None);
    let mut last_logged = locked(&LAST_LOGGED);
    if last_logged.is_none_or(|at| at.elapsed() > REFUSAL_LOG_GAP) {
        *last_logged = Some(Instant::now());
        let peer = request.extensions().get::<Peer>();
        engine.emit(
            Event::warning("api.refused")
                .with("path", text::one_line(request.uri().path(), 100))
                .with("status", refusal.status.as_u16())
                .with("reason", refusal.text())
                .with("peer", peer.map(|peer| peer.remote.ip()))
                .with("uid", peer.and_then(|peer| peer.uid.get())),
        );
    }
    let challenge = (refusal.status == StatusCode::UNAUTHORIZED)
        .then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
    (challenge, refusal).into_response()
}
