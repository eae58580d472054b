//! `the-loop-gh-webhook`: checks each delivery's signature, and acknowledges it once it is stored.

mod fetching;
mod heads;
mod intake;
mod renames;

use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::{Json, Router};
use serde::Serialize;
use tokio::sync::oneshot;

use crate::core::engine::Engine;
use crate::model::{Context, Event, Result, Service, Stop, System, crash_point, locked, text};
use crate::ops::systems;
use crate::ports::hooks::{self, Hooks};
use crate::surfaces::daemon::{Host, http};
use crate::surfaces::ingress::systems::run_each;
use fetching::Fetching;
use intake::{Delivery, Outcome};

/// GitHub sends nothing over 25 MB.
const LIMITS: http::Limits = http::Limits { body_bytes: 25 << 20, connections: 256 };
/// Anyone can cause a rejection, and must not be able to flush the event log with them.
const REJECTIONS_LOGGED_A_MINUTE: u32 = 30;

struct Receiver {
    engine: Engine,
    intake: mpsc::Sender<Option<Delivery>>,
    others: Vec<(&'static dyn Hooks, Fetching)>,
    /// When the current minute began, and the rejections in it.
    rejections: Mutex<(Instant, u32)>,
}

#[derive(Serialize)]
struct Status {
    status: &'static str,
}

type Reply = (StatusCode, Json<Status>);

fn reply(code: StatusCode, status: &'static str) -> Reply {
    (code, Json(Status { status }))
}

pub fn serve(host: &Host) -> Result<()> {
    let (engine, config) = (&host.engine, host.engine.config());
    engine.db().prepare()?;
    let listener = host.listener(config.listen_address(Service::Webhook)?)?;
    let address = listener.local_addr().context(|| "read the receiver's address")?;
    let path = &config.webhooks.gh_webhook.path;
    engine.emit(
        Event::info("server.started")
            .with("host", address.ip())
            .with("port", address.port())
            .with("path", path)
            .with("routing", config.routing.enabled),
    );
    host.status(&format!("receiving on http://{address}{path}"));

    let (intake, deliveries) = mpsc::channel();
    let ended = &Stop::default();
    let receiver = &Arc::new(Receiver {
        engine: engine.clone(),
        intake: intake.clone(),
        others: systems::HOOKS.iter().map(|&(it, hooks)| (hooks, Fetching::new(it))).collect(),
        rejections: Mutex::new((Instant::now(), 0)),
    });
    let router = Router::new().fallback(answer).with_state(receiver.clone());
    let fetch = |system: System| {
        if let Some((_, fetching)) = receiver.others.iter().find(|(_, it)| it.system == system) {
            fetching.run(engine, ended, &host.pulse(&format!("webhook-{}", system.name())));
        }
    };
    thread::scope(|threads| {
        threads.spawn(move || intake::run(engine, &deliveries, &host.pulse("webhook-intake")));
        threads.spawn(|| run_each(engine, ended, &fetch));
        host.ready();
        let served = http::serve(listener, router, LIMITS, &host.stop, &host.pulse("webhook"));
        // An intake that has already ended needs no telling.
        intake.send(None).ok();
        ended.request();
        receiver.others.iter().for_each(|(_, fetching)| fetching.ask_for(Vec::new()));
        served
    })
}

async fn answer(
    State(receiver): State<Arc<Receiver>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Reply {
    let config = receiver.engine.config();
    let settings = &config.webhooks.gh_webhook;
    let is_at = |path: &str| {
        uri.query().is_none() && uri.path().trim_end_matches('/') == path.trim_end_matches('/')
    };
    if method == Method::GET && (is_at("/health") || is_at("/healthz")) {
        return config.fault(Service::Webhook).map_or(reply(StatusCode::OK, "ok"), |_| no_secret());
    }
    let hook = hooks::Delivery { headers: &headers, body: &body };
    let others = || receiver.others.iter();
    let by_path = others().find(|(hooks, _)| hooks.own_path().is_some_and(is_at));
    if method != Method::POST || !(is_at(&settings.path) || by_path.is_some()) {
        return reply(StatusCode::NOT_FOUND, "not found");
    }
    let other = by_path.or_else(|| others().find(|(hooks, _)| hooks.is_sender(&hook)));
    let system = other.map_or(System::GitHub, |(_, fetching)| fetching.system);
    let Some(secret) = config.secret(config.hook_secret_name(system)) else {
        return no_secret();
    };
    let (is_signed, (event, id)) = match other {
        Some((hooks, _)) => (hooks.is_signed(&hook, &secret), hooks.names(&hook)),
        None => (
            hook.has_hmac("x-hub-signature-256", "sha256=", &secret),
            (hook.header("x-github-event"), hook.header("x-github-delivery")),
        ),
    };
    let (event, id) = (text::one_line(event, 64), text::one_line(id, 64));
    if !is_signed {
        receiver.log_bad_signature(&event, &id);
        return reply(StatusCode::UNAUTHORIZED, "invalid signature");
    }
    match other {
        Some((hooks, fetching)) => {
            receiver.fetch(fetching, hooks.topics(&hook, &config), (&event, &id))
        }
        None => receiver.take(event, id, body).await,
    }
}

fn no_secret() -> Reply {
    reply(StatusCode::SERVICE_UNAVAILABLE, "no webhook secret is set")
}

impl Receiver {
    /// Nothing needs storing first: the server keeps the news, and the cursor how far it was read.
    fn fetch(
        &self,
        fetching: &Fetching,
        topics: Result<Vec<hooks::Topic>>,
        (event, id): (&str, &str),
    ) -> Reply {
        let emit = |it: Event| self.engine.emit(it.with("gh_event", event).with("delivery_id", id));
        match topics {
            Ok(topics) if topics.is_empty() => {
                emit(Event::warning("routing.dropped").with("reason", "undeclared-repository"));
            }
            Ok(topics) => {
                emit(Event::info("webhook.received").with("verified", true));
                fetching.ask_for(topics);
            }
            Err(error) => {
                let rejected = Event::warning("webhook.rejected").with("reason", "invalid-payload");
                emit(rejected.because(&error));
                return reply(StatusCode::BAD_REQUEST, "invalid payload");
            }
        }
        // Linear takes any other code for a failure.
        reply(StatusCode::OK, "accepted")
    }

    async fn take(&self, event: String, id: String, body: Bytes) -> Reply {
        crash_point("received");
        let (answer, outcome) = oneshot::channel();
        // If the intake is gone, so is the sender of the outcome.
        self.intake.send(Some(Delivery { event, id, body, answer })).ok();
        match outcome.await.unwrap_or(Outcome::NotStored) {
            Outcome::Accepted => {
                if cfg!(debug_assertions) {
                    tokio::spawn(async {
                        // Long enough for the answer to be written.
                        tokio::time::sleep(Duration::from_millis(1)).await;
                        crash_point("acknowledged");
                    });
                }
                reply(StatusCode::ACCEPTED, "accepted")
            }
            Outcome::Invalid => reply(StatusCode::BAD_REQUEST, "invalid payload"),
            Outcome::NotStored => reply(StatusCode::SERVICE_UNAVAILABLE, "not stored"),
        }
    }

    fn log_bad_signature(&self, event: &str, id: &str) {
        let (since, count) = &mut *locked(&self.rejections);
        let mut unlogged = None;
        if since.elapsed() >= Duration::from_secs(60) {
            unlogged = count.checked_sub(REJECTIONS_LOGGED_A_MINUTE);
            (*since, *count) = (Instant::now(), 0);
        }
        *count = count.saturating_add(1);
        if *count <= REJECTIONS_LOGGED_A_MINUTE {
            let rejected = Event::warning("webhook.rejected").with("reason", "invalid-signature");
            self.engine.emit(
                rejected
                    .with("gh_event", event)
                    .with("delivery_id", id)
                    .with("unlogged_before", unlogged),
            );
        }
    }
}
