//! `the-loop-gh-webhook`: checks each delivery's signature, and acknowledges it once it is stored.

mod fetching;
mod heads;
mod intake;
mod renames;
mod signature;

use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::{Json, Router};
use serde::Serialize;
use tokio::sync::oneshot;

use crate::adapters::gitea;
use crate::core::engine::Engine;
use crate::model::{Context, Event, Result, Service, Stop, crash_point, locked, text};
use crate::surfaces::daemon::{Host, http};
use fetching::Fetching;
use intake::{Delivery, Outcome};

/// GitHub sends nothing over 25 MB.
const LIMITS: http::Limits = http::Limits { body_bytes: 25 << 20, connections: 256 };
/// Anyone can cause a rejection, and must not be able to flush the event log with them.
const REJECTIONS_LOGGED_A_MINUTE: u32 = 30;

struct Receiver {
    engine: Engine,
    intake: mpsc::Sender<Option<Delivery>>,
    fetching: Fetching,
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
    let ((fetching, woken), ended) = (Fetching::new(), &Stop::default());
    let receiver = &Arc::new(Receiver {
        engine: engine.clone(),
        intake: intake.clone(),
        fetching,
        rejections: Mutex::new((Instant::now(), 0)),
    });
    let router = Router::new().fallback(answer).with_state(receiver.clone());
    thread::scope(|threads| {
        threads.spawn(move || intake::run(engine, &deliveries, &host.pulse("webhook-intake")));
        let pulse = host.pulse("webhook-fetching");
        threads.spawn(move || receiver.fetching.run(engine, &woken, ended, &pulse));
        host.ready();
        let served = http::serve(listener, router, LIMITS, &host.stop, &host.pulse("webhook"));
        // An intake that has already ended needs no telling.
        intake.send(None).ok();
        ended.request();
        receiver.fetching.wake();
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
    let is_probe = method == Method::GET && (is_at("/health") || is_at("/healthz"));
    if !is_probe && (method != Method::POST || !is_at(&settings.path)) {
        return reply(StatusCode::NOT_FOUND, "not found");
    }
    let Some(secret) = config.secret(&settings.secret_env) else {
        return reply(StatusCode::SERVICE_UNAVAILABLE, "no webhook secret is set");
    };
    if is_probe {
        return reply(StatusCode::OK, "ok");
    }
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let (event, id) = (
        text::one_line(header("x-github-event"), 64),
        text::one_line(header("x-github-delivery"), 64),
    );
    if !signature::verify(&secret, &body, header("x-hub-signature-256")) {
        receiver.log_bad_signature(&event, &id);
        return reply(StatusCode::UNAUTHORIZED, "invalid signature");
    }
    if gitea::HOOK_HEADERS.iter().any(|name| headers.contains_key(*name)) {
        return receiver.fetch(&event, &id, &body);
    }
    receiver.take(event, id, body).await
}

impl Receiver {
    /// Nothing needs storing first: the server keeps the news, and the cursor how far it was read.
    fn fetch(&self, event: &str, id: &str, body: &[u8]) -> Reply {
        let emit = |it: Event| self.engine.emit(it.with("gh_event", event).with("delivery_id", id));
        let config = self.engine.config();
        match gitea::hooked_repository(&config, &intake::json_of(body)) {
            Ok(Some(repo)) => {
                emit(Event::info("webhook.received").with("verified", true));
                self.fetching.ask_for(repo);
            }
            Ok(None) => {
                emit(Event::warning("routing.dropped").with("reason", "undeclared-repository"));
            }
            Err(error) => {
                let rejected = Event::warning("webhook.rejected").with("reason", "invalid-payload");
                emit(rejected.because(&error));
                return reply(StatusCode::BAD_REQUEST, "invalid payload");
            }
        }
        reply(StatusCode::ACCEPTED, "accepted")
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
