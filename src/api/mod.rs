//! The control plane: REST, MCP, the event stream, metrics and the dashboard, on one port.
//!
//! `routes` is a table of typed operations. `rest`, `mcp` and `openapi` each translate that table,
//! and `call` decides which instance of a fleet answers.

mod call;
mod dashboard;
mod failure;
mod guard;
mod input;
mod mcp;
mod metrics;
mod openapi;
mod operation;
mod page;
mod rest;
mod routes;
mod stream;

use std::time::Duration;

use axum::routing::{any, get};
use axum::{Router, middleware};

use crate::api_client::own_url;
use crate::app::App;
use crate::daemon::Host;
use crate::daemon::http::{self, Limits};
use crate::dispatch;
use crate::model::{Event, Result, Service, Stop};
use stream::Streams;

const LIMITS: Limits = Limits { body_bytes: 2 << 20, connections: 128 };

/// Serves until it is stopped or, where systemd holds the port, until it is idle.
pub fn serve(host: &Host) -> Result<()> {
    let (app, config) = (&host.app, host.app.config());
    let address = config.listen_address(Service::Api)?;
    let listener = host.listener(address)?;
    host.status(&format!("serving {}", own_url(&config)));
    host.ready();
    app.emit(
        Event::info("service.started").with("host", address.ip()).with("port", address.port()),
    );
    let may_exit = |quiet| host.socket_activated() && is_idle(app, quiet);
    http::serve_until_idle(
        listener,
        router(app, &host.stop),
        LIMITS,
        &host.stop,
        &host.pulse("api"),
        &may_exit,
    )
}

fn is_idle(app: &App, quiet: Duration) -> bool {
    let seconds = app.config().service.idle_seconds;
    // An inbox that can't be read is an observation, and may hold work.
    seconds > 0 && quiet.as_secs() >= seconds && dispatch::is_busy(app).is_ok_and(|busy| !busy)
}

fn router(app: &App, stop: &Stop) -> Router {
    let streams = Streams::new(app.clone(), stop.clone());
    Router::new()
        .route("/api/openapi.json", get(openapi::handle))
        .route("/metrics", get(metrics::handle))
        .route("/mcp", any(mcp::handle))
        .route(stream::PATH, get(move |uri, headers| streams.handle(uri, headers)))
        .fallback(rest::handle)
        .with_state(app.clone())
        .merge(dashboard::router())
        .layer(middleware::from_fn_with_state(app.clone(), guard::guard))
}
