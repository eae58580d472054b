//! What a socket-activated daemon does while its config is unusable. Exiting would fail the socket
//! for good, so it stays, takes no lock, and answers every request with the reason.

use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::routing::get;
use axum::{Json, Router};

use super::http::{self, Limits};
use super::program::Program;
use super::wakeups::{Wakeup, Wakeups};
use crate::config::{Config, ConfigSource};
use crate::core::engine::Engine;
use crate::model::{Context, Error, Pulse, Result, Service, Stop, locked};
use crate::ops::health::{Health, record};
use crate::ops::{last_good, lifecycle};
use crate::store::lock::Lock;
use crate::sys::systemd::notify;

const RECHECK: Duration = Duration::from_millis(500);
const LIMITS: Limits = Limits { body_bytes: 1 << 20, connections: 16 };

#[derive(Clone)]
struct Fault {
    error: Error,
    /// There if the config at least loads.
    engine: Option<Engine>,
}

/// An API that slept through a bad edit joins the daemons that run on the last good config, since
/// their agents' verbs go through it.
fn open(source: &ConfigSource, program: Program) -> Result<Engine> {
    if program.service != Service::Api {
        return Config::load(source).map(|config| program.engine(config));
    }
    let (config, fault) = last_good::current_or_last(source)?;
    let runs = |service| matches!(Lock::holder(&config.layout.pidfile(service)), Ok(Some(_)));
    let joins = Service::HOSTED.into_iter().any(runs);
    match fault {
        Some(fault) if !joins => Err(fault),
        _ => Ok(program.engine(config)),
    }
}

fn examine(source: &ConfigSource, program: Program) -> Result<Engine, Fault> {
    let engine = open(source, program).map_err(|error| Fault { error, engine: None })?;
    let (config, service) = (engine.config(), program.service);
    let why = match config.fault(service) {
        _ if !config.enabled(service) => format!("{service} is disabled in the config"),
        Some(fault) => fault,
        None => return Ok(engine),
    };
    Err(Fault { error: Error::config(why), engine: Some(engine) })
}

/// Returns once the config is usable, or `None` if asked to stop before then.
pub fn await_usable(
    source: &ConfigSource,
    program: Program,
    socket: &TcpListener,
    wakeups: &mut Wakeups,
) -> Result<Option<Engine>> {
    let fault = match examine(source, program) {
        Ok(engine) => return Ok(Some(engine)),
        Err(fault) => fault,
    };
    announce(source, program, &fault);
    let (current, stop, pulse) = (Arc::new(Mutex::new(fault)), Stop::default(), Pulse::default());
    let server = {
        let socket = socket.try_clone().context(|| "share the socket from systemd")?;
        let (router, stop, pulse) =
            (router(source, program.service, current.clone()), stop.clone(), pulse.clone());
        std::thread::spawn(move || http::serve(socket, router, LIMITS, &stop, &pulse))
    };
    notify::ready();
    let mut usable = None;
    while usable.is_none() && !matches!(wakeups.next(RECHECK), Wakeup::Terminate) {
        if !pulse.is_late() {
            notify::feed_watchdog();
        }
        match examine(source, program) {
            Ok(engine) => usable = Some(engine),
            Err(fault) if fault.error.message != locked(&current).error.message => {
                announce(source, program, &fault);
                *locked(&current) = fault;
            }
            Err(_) => {}
        }
    }
    notify::status("");
    stop.request();
    server.join().unwrap_or_else(|_| Err(Error::failed("the HTTP server panicked")))?;
    Ok(usable)
}

fn announce(source: &ConfigSource, program: Program, fault: &Fault) {
    let service = program.service;
    notify::status(&format!("misconfigured: {}", fault.error));
    match &fault.engine {
        Some(engine) if !engine.config().enabled(service) => {}
        Some(engine) => {
            record::failed(engine, service, &fault.error);
            // On a thread, so that a slow alert holds up neither READY nor the watchdog.
            let engine = engine.clone();
            std::thread::spawn(move || lifecycle::alert_if_lasting(&engine, service));
        }
        None => {
            tracing::error!("{}", fault.error);
            let (source, error) = (source.clone(), fault.error.clone());
            std::thread::spawn(move || {
                lifecycle::failed_without_config(program.open, &source, service, &error)
                    .inspect_err(|error| tracing::error!("{error}"))
            });
        }
    }
}

fn router(source: &ConfigSource, service: Service, current: Arc<Mutex<Fault>>) -> Router {
    let refuse = |why: &str| http::refusal(StatusCode::SERVICE_UNAVAILABLE, why);
    if service == Service::Webhook {
        // This port faces the internet, so the reason stays on the machine.
        return Router::new().fallback(move || async move {
            refuse("the receiver is misconfigured; see `the-loop status`")
        });
    }
    let (path, seen) = (source.path.clone(), current.clone());
    let health = move || async move {
        let Fault { error, engine } = locked(&seen).clone();
        let health = tokio::task::spawn_blocking(move || {
            Health::misconfigured(&path, engine.as_ref(), &error)
        });
        health
            .await
            .map_or_else(|error| refuse(&error.to_string()), |health| Json(health).into_response())
    };
    Router::new()
        .route("/api/v1/health", get(health))
        .fallback(move || async move { refuse(&locked(&current).error.message) })
}
