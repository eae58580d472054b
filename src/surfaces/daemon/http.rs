//! Serves an axum router with the deadlines and limits that `axum::serve` lacks.
//!
//! A handler gets the whole body, already within its limit, and a [`Peer`] among the request's
//! extensions. It runs to its end even if the client hangs up.

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use axum::body::{Body, HttpBody};
use axum::extract::DefaultBodyLimit;
use axum::http::{Request, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore, SemaphorePermit};
use tokio::time::{sleep, timeout};

use crate::model::{Context, Pulse, Result, Stop, locked};

const SMALL_BODY_BYTES: usize = 256 << 10;
const TICK: Duration = Duration::from_secs(1);
/// For a request's headers, and for the silence between two requests on one connection.
const HEADER_DEADLINE: Duration = Duration::from_secs(10);
const BODY_DEADLINE: Duration = Duration::from_secs(20);
/// A client that takes nothing of its answer for this long loses the connection.
const WRITE_DEADLINE: Duration = Duration::from_secs(60);
/// At a stop, how long a connection that has sent no request yet may take to send one.
const LATECOMER_DEADLINE: Duration = Duration::from_secs(1);
/// Below the units' `TimeoutStopSec`.
const STOP_DEADLINE: Duration = Duration::from_secs(15);

#[derive(Clone, Copy)]
pub struct Limits {
    /// A larger body is answered 413.
    pub body_bytes: usize,
    /// Further clients wait in the socket's backlog.
    pub connections: u32,
}

/// The two ends of a request's connection.
#[derive(Clone)]
pub struct Peer {
    pub remote: SocketAddr,
    pub local: SocketAddr,
    /// Whose the remote end is, once someone has found that out for this connection.
    pub uid: Arc<OnceLock<u32>>,
}

/// Serves until `stop`, then finishes every request that it has accepted.
pub fn serve(
    listener: std::net::TcpListener,
    router: Router,
    limits: Limits,
    stop: &Stop,
    pulse: &Pulse,
) -> Result<()> {
    serve_until_idle(listener, router, limits, stop, pulse, &|_| false)
}

/// Like [`serve`], but also ends once `is_idle` says so. It is asked only while no connection is
/// open and no handler runs, and is told for how long that has been so. For a socket that systemd holds.
pub fn serve_until_idle(
    listener: std::net::TcpListener,
    router: Router,
    limits: Limits,
    stop: &Stop,
    pulse: &Pulse,
    is_idle: &dyn Fn(Duration) -> bool,
) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .context(|| "start the HTTP server")?;
    let server = Arc::new(Server {
        router: TowerToHyperService::new(router.layer(DefaultBodyLimit::disable())),
        limits,
        places: Arc::new(Semaphore::new(limits.connections as usize)),
        body_budget: Semaphore::new(limits.body_bytes),
        last_busy: Mutex::new(Instant::now()),
        closing: Stop::default(),
    });
    let served = runtime.block_on(async {
        listener.set_nonblocking(true)?;
        let listener = TcpListener::from_std(listener)?;
        tokio::select! {
            () = server.accept(&listener) => {}
            // Whoever has only just come is left in the backlog, and starts the next process.
            () = server.await_idle(pulse, is_idle) => return Ok(()),
            () = stop.requested() => {}
        }
        pulse.expect(STOP_DEADLINE);
        server.close(listener).await
    });
    // What is still running has had its deadline.
    runtime.shutdown_background();
    served.context(|| "serve HTTP")
}

struct Server {
    router: TowerToHyperService<Router>,
    limits: Limits,
    places: Arc<Semaphore>,
    body_budget: Semaphore,
    last_busy: Mutex<Instant>,
    closing: Stop,
}

/// One of the limited places, held by a connection and by the handlers that it started.
struct Connection {
    server: Arc<Server>,
    peer: Peer,
    asked: Notify,
    _place: OwnedSemaphorePermit,
}

impl Drop for Connection {
    fn drop(&mut self) {
        *locked(&self.server.last_busy) = Instant::now();
    }
}

impl Server {
    async fn accept(self: &Arc<Self>, listener: &TcpListener) {
        while let Ok(place) = self.places.clone().acquire_owned().await {
            match listener.accept().await {
                Ok((stream, remote)) => self.admit(stream, remote, place),
                Err(error) => {
                    // Out of descriptors, most likely; the client stays in the backlog.
                    tracing::warn!("cannot accept a connection: {error}");
                    sleep(TICK).await;
                }
            }
        }
    }

    fn admit(self: &Arc<Self>, stream: TcpStream, remote: SocketAddr, place: OwnedSemaphorePermit) {
        let tuned = || -> io::Result<SocketAddr> {
            stream.set_nodelay(true)?;
            rustix::net::sockopt::set_tcp_user_timeout(&stream, WRITE_DEADLINE.as_millis() as u32)?;
            stream.local_addr()
        };
        let local = match tuned() {
            Ok(local) => local,
            Err(error) => {
                return tracing::warn!("cannot set up the connection of {remote}: {error}");
            }
        };
        let connection = Connection {
            server: self.clone(),
            peer: Peer { remote, local, uid: Arc::default() },
            asked: Notify::new(),
            _place: place,
        };
        tokio::spawn(Arc::new(connection).serve(stream));
    }

    /// A large body first takes its size from a budget that all connections share.
    async fn read_body(
        &self,
        mut body: Incoming,
    ) -> Result<(Vec<u8>, Option<SemaphorePermit<'_>>), Response> {
        let limit = self.limits.body_bytes;
        let too_large =
            || refusal(StatusCode::PAYLOAD_TOO_LARGE, &format!("the body is over {limit} bytes"));
        let announced = body.size_hint().exact();
        if announced.is_some_and(|size| size > limit as u64) {
            return Err(too_large());
        }
        let most = announced.map_or(limit, |size| size as usize);
        let (mut bytes, mut share) = (Vec::new(), None);
        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|error| {
                refusal(StatusCode::BAD_REQUEST, &format!("cannot read the body: {error}"))
            })?;
            let data = frame.into_data().unwrap_or_default();
            let size = bytes.len() + data.len();
            if size > limit {
                return Err(too_large());
            }
            if size > SMALL_BODY_BYTES && share.is_none() {
                share = self.body_budget.acquire_many(most as u32).await.ok();
                bytes.reserve_exact(most - bytes.len());
            }
            bytes.extend_from_slice(&data);
        }
        Ok((bytes, share))
    }

    async fn await_idle(&self, pulse: &Pulse, is_idle: &dyn Fn(Duration) -> bool) {
        loop {
            pulse.expect(TICK);
            sleep(TICK).await;
            // The place that `accept` holds while it waits for a client is nobody's.
            let is_empty = self.places.available_permits() + 1 >= self.limits.connections as usize;
            if is_empty && is_idle(locked(&self.last_busy).elapsed()) {
                return;
            }
        }
    }

    async fn close(self: &Arc<Self>, listener: TcpListener) -> io::Result<()> {
        // Closing a socket of our own resets the clients in its backlog, so take them first.
        let listener = listener.into_std()?;
        while let Ok(place) = self.places.clone().try_acquire_owned()
            && let Ok((stream, remote)) = listener.accept()
        {
            stream.set_nonblocking(true)?;
            self.admit(TcpStream::from_std(stream)?, remote, place);
        }
        drop(listener);
        self.closing.request();
        let all_free = self.places.acquire_many(self.limits.connections);
        if timeout(STOP_DEADLINE, all_free).await.is_err() {
            tracing::warn!("stopped with requests still running after {STOP_DEADLINE:?}");
        }
        Ok(())
    }
}

impl Connection {
    async fn serve(self: Arc<Self>, stream: TcpStream) {
        let service = service_fn(|request| {
            self.asked.notify_one();
            let handler = tokio::spawn(self.clone().answer(request));
            async {
                let crashed = |_| {
                    refusal(
                        StatusCode::INTERNAL_SERVER_ERROR,
                        "the handler crashed; see the service's log",
                    )
                };
                Ok::<_, Infallible>(handler.await.unwrap_or_else(crashed))
            }
        });
        let mut connection = pin!(
            http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(HEADER_DEADLINE)
                .max_buf_size(64 * 1024)
                .serve_connection(TokioIo::new(stream), service)
        );
        let closing = async {
            self.server.closing.requested().await;
            // hyper drops a connection that is shut down before its first request.
            timeout(LATECOMER_DEADLINE, self.asked.notified()).await.is_ok()
        };
        let ended = tokio::select! {
            ended = connection.as_mut() => ended,
            _ = closing => {
                connection.as_mut().graceful_shutdown();
                connection.await
            }
        };
        if let Err(error) = ended {
            tracing::debug!("the connection of {} ended: {error}", self.peer.remote);
        }
    }

    async fn answer(self: Arc<Self>, request: Request<Incoming>) -> Response {
        let (mut head, body) = request.into_parts();
        let (body, _share) = match timeout(BODY_DEADLINE, self.server.read_body(body)).await {
            Ok(Ok(read)) => read,
            Ok(Err(refusal)) => return refusal,
            Err(_) => {
                return refusal(
                    StatusCode::REQUEST_TIMEOUT,
                    &format!("the body did not arrive within {BODY_DEADLINE:?}"),
                );
            }
        };
        head.extensions.insert(self.peer.clone());
        let Ok(response) =
            self.server.router.call(Request::from_parts(head, Body::from(body))).await;
        response
    }
}

/// An error in the API's shape.
pub fn refusal(status: StatusCode, detail: &str) -> Response {
    (status, Json(serde_json::json!({ "detail": detail }))).into_response()
}
