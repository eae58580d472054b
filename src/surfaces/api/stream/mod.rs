//! `GET /api/v1/stream`: the event log as server-sent events.
//!
//! The log itself is the queue. A slow reader only slows its own thread, and an id is a place in
//! the log, so it stays good across rotation and restarts.

mod feed;
mod relay;
mod transcripts;

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use axum::body::Body;
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use serde_json::json;

use super::failure::{Failure, off_thread};
use super::operation::Input;
use crate::core::engine::Engine;
use crate::model::{Context, Error, Event, Result, Stop, Target};
use crate::ops::fleet;
use crate::store::events::{Cursor, Filter, Gap};
use feed::{Feed, Frame};
use relay::Relays;
use transcripts::Watch;

pub const PATH: &str = "/api/v1/stream";
pub const MOST_REFS: usize = 64;
const TICK: Duration = Duration::from_millis(100);
/// A page that refreshes on every event must not wake itself.
const UNSENT: [&str; 2] = ["api.request", "mcp.call"];

#[derive(Clone)]
pub struct Streams {
    engine: Engine,
    stop: Stop,
    open: Arc<AtomicUsize>,
}

/// One of `service.stream.maxSubscribers`.
struct Slot(Arc<AtomicUsize>);

impl Drop for Slot {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}

impl Streams {
    pub fn new(engine: Engine, stop: Stop) -> Self {
        Self { engine, stop, open: Arc::default() }
    }

    pub async fn handle(self, uri: Uri, headers: HeaderMap) -> Result<Response, Failure> {
        let settings = self.engine.config().service.stream.clone();
        if !settings.enabled {
            return Err(Failure::new(
                StatusCode::NOT_FOUND,
                "the stream is off; set service.stream.enabled",
            ));
        }
        let slot = Slot(self.open.clone());
        if self.open.fetch_add(1, Ordering::Relaxed) >= settings.max_subscribers {
            let detail = format!(
                "{} streams are open; close one, or raise service.stream.maxSubscribers",
                settings.max_subscribers
            );
            return Ok((
                [(header::RETRY_AFTER, "5")],
                Failure::new(StatusCode::SERVICE_UNAVAILABLE, detail),
            )
                .into_response());
        }
        let last_id = headers
            .get("last-event-id")
            .map(|id| String::from_utf8_lossy(id.as_bytes()).into_owned());
        let mut frames = off_thread(move || {
            Ok(self.subscribe(uri.query().unwrap_or_default(), last_id.as_deref())?)
        })
        .await?;
        let body = futures_util::stream::poll_fn(move |context| {
            let _held_until_the_client_leaves = &slot;
            frames.poll_recv(context).map(|frame| frame.map(Ok::<_, Infallible>))
        });
        let headers = [("content-type", "text/event-stream"), ("x-accel-buffering", "no")];
        Ok((headers, Body::from_stream(body)).into_response())
    }

    fn subscribe(
        self,
        query: &str,
        last_id: Option<&str>,
    ) -> Result<tokio::sync::mpsc::Receiver<String>> {
        let Self { engine, stop, .. } = self;
        let config = engine.config();
        let (items, transcripts) =
            (refs(&engine, query, "workItem")?, refs(&engine, query, "transcript")?);
        let own = config.instance.label().to_owned();
        let (feed, frames) = Feed::new(&own, fleet::is_manager(&config), last_id)?;
        let cursor = feed.cursor(&own).map_or_else(|| engine.events().end(), Ok)?;
        feed.advance(&own, cursor);
        let asked = [("workItem", &items), ("transcript", &transcripts)];
        let asked: Input =
            asked.into_iter().map(|(name, refs)| (name.to_owned(), json!(refs))).collect();
        let subscriber = Subscriber {
            relays: Relays::new(asked),
            filter: Filter {
                work_items: items.iter().map(Target::to_string).collect(),
                ..Filter::default()
            },
            watches: transcripts.into_iter().map(|target| Watch::new(&engine, target)).collect(),
            engine,
            own,
            feed,
            cursor,
        };
        let thread = std::thread::Builder::new().name("stream".into());
        thread.spawn(move || subscriber.run(&stop)).context(|| "start the stream")?;
        Ok(frames)
    }
}

fn refs(engine: &Engine, query: &str, parameter: &str) -> Result<Vec<Target>> {
    let given = url::form_urlencoded::parse(query.as_bytes()).filter(|(name, _)| name == parameter);
    let refs: Vec<_> = given.map(|(_, text)| engine.parse_target(&text)).collect::<Result<_>>()?;
    if refs.len() > MOST_REFS {
        return Err(Error::invalid(format!("give {parameter} at most {MOST_REFS} times")));
    }
    Ok(refs)
}

struct Subscriber {
    engine: Engine,
    /// This instance's name in the feed.
    own: String,
    feed: Feed,
    filter: Filter,
    cursor: Cursor,
    watches: Vec<Watch>,
    relays: Relays,
}

impl Subscriber {
    fn run(mut self, stop: &Stop) {
        self.feed.greet();
        let mut last_sign = Instant::now();
        while self.feed.is_open() && !stop.is_requested() {
            self.relays.tend(&self.engine, &self.feed);
            let Some(more) =
                self.engine.clone().report(self.send_news(), || Event::error("api.stream_failed"))
            else {
                break;
            };
            if last_sign.elapsed().as_secs()
                >= self.engine.config().service.stream.keep_alive_seconds
            {
                last_sign = Instant::now();
                self.feed.keep_alive();
            }
            if !more {
                stop.wait(TICK);
            }
        }
        self.feed.close();
    }

    /// Says whether more is waiting.
    fn send_news(&mut self) -> Result<bool> {
        let batch = self.engine.events().follow(&self.filter, self.cursor)?;
        if let Some(gap) = batch.gap {
            let reason = match gap {
                Gap::Expired => "replay-window",
                Gap::Truncated => "truncated",
            };
            self.feed.send(
                &self.own,
                Frame::new("desync", json!({"reason": reason, "cursor": self.cursor})),
            );
        }
        for (record, after) in batch.records {
            if !UNSENT.contains(&record.event.as_str()) {
                self.feed.send(
                    &self.own,
                    Frame { cursor: Some(after), ..Frame::new("log", json!(record)) },
                );
            }
        }
        self.cursor = batch.cursor;
        self.feed.advance(&self.own, self.cursor);
        for news in self.watches.iter_mut().filter_map(|watch| watch.news(&self.engine)) {
            self.feed.send(&self.own, Frame::new("transcript", news));
        }
        Ok(batch.more)
    }
}
