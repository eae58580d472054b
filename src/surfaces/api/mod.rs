//! The control plane: REST, MCP, the event stream, metrics and the dashboard, on one port.
//!
//! `routes` is a table of typed operations. `rest`, `mcp` and `openapi` each translate that table,
//! and `call` decides which instance of a fleet, or member of a cluster, answers.

pub mod asked;
pub mod asking;
mod call;
mod failure;
mod guard;
mod input;
mod mcp;
mod metrics;
mod openapi;
mod operation;
mod owner;
mod page;
mod rest;
mod routes;
mod stream;

use std::time::Duration;

use axum::routing::{any, get};
use axum::{Router, middleware};

use crate::core::engine::Engine;
use crate::core::workers;
use crate::model::{Event, Result, Service, Stop};
use crate::surfaces::daemon::Host;
use crate::surfaces::daemon::http::{self, Limits};
use crate::surfaces::dashboard;
use crate::sys::api_client::own_url;
use stream::Streams;

const LIMITS: Limits = Limits { body_bytes: 2 << 20, connections: 128 };

/// Serves until it is stopped or, where systemd holds the port, until it is idle.
pub fn serve(host: &Host) -> Result<()> {
    let (engine, config) = (&host.engine, host.engine.config());
    let address = config.listen_address(Service::Api)?;
    let listener = host.listener(address)?;
    host.status(&format!("serving {}", own_url(&config)));
    host.ready();
    engine.emit(
        Event::info("service.started").with("host", address.ip()).with("port", address.port()),
    );
    let may_exit = |quiet| host.socket_activated() && is_idle(engine, quiet);
    http::serve_until_idle(
        listener,
        router(engine, &host.stop),
        LIMITS,
        &host.stop,
        &host.pulse("api"),
        &may_exit,
    )
}

fn is_idle(engine: &Engine, quiet: Duration) -> bool {
    let seconds = engine.config().service.idle_seconds;
    // An inbox that can't be read is an observation, and may hold work.
    seconds > 0 && quiet.as_secs() >= seconds && workers::is_busy(engine).is_ok_and(|busy| !busy)
}

fn router(engine: &Engine, stop: &Stop) -> Router {
    let streams = Streams::new(engine.clone(), stop.clone());
    Router::new()
        .route("/api/openapi.json", get(openapi::handle))
        .route("/metrics", get(metrics::handle))
        .route("/mcp", any(mcp::handle))
        .route(stream::PATH, get(move |uri, headers| streams.handle(uri, headers)))
        .fallback(rest::handle)
        .with_state(engine.clone())
        .merge(dashboard::router())
        .layer(middleware::from_fn_with_state(engine.clone(), guard::guard))
}
