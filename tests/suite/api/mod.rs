//! The control plane: routes, guards, the stream, MCP, metrics and the fleet.

mod contract;
mod fleet;
mod guards;
mod lifetime;
mod mcp;
mod metrics;
mod routes;
mod stream;

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use reqwest::blocking::Response;
use serde_json::{Value, json};

use crate::support::github::Item;
use crate::support::*;

/// A world whose API runs no poller, with the overlay applied.
fn without_poller(overlay: &str) -> World {
    let world = World::with("polling: {enabled: false}");
    world.configure(overlay);
    world
}

/// Opens an issue and starts its agent through the API.
#[track_caller]
fn start_item(world: &World) -> Item {
    let item = world.github.labelled_issue("octo/app", "alice");
    let start = json!({"ref": item.to_string(), "verb": "start"});
    world.post("/api/v1/sessions/control", start).ok();
    wait_for("its agent to take the first prompt", || {
        !world.agent.prompts_for(&item.to_string()).is_empty()
    });
    item
}

/// Appends an event as another process would.
fn log_event(world: &World, name: &str, fields: Value) {
    let mut event = json!({"ts": "2026-01-01T00:00:00.000Z", "source": "cli", "event": name, "level": "info", "pid": 1});
    event.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    fs::create_dir_all(world.event_log().parent().unwrap()).unwrap();
    let log = fs::File::options().create(true).append(true).open(world.event_log());
    log.unwrap().write_all(format!("{event}\n").as_bytes()).unwrap();
}

/// One field of each row.
#[track_caller]
fn column(rows: &Value, field: &str) -> Vec<String> {
    let text =
        |row: &Value| row[field].as_str().map_or_else(|| row[field].to_string(), str::to_owned);
    rows.as_array().unwrap().iter().map(text).collect()
}

/// Asserts that every field of a sample from the Python release is there, with the same type.
#[track_caller]
fn assert_shaped_like(answer: &Value, sample_name: &str) {
    fn compare(ours: &Value, theirs: &Value, at: &str, differences: &mut Vec<String>) {
        match (ours, theirs) {
            (Value::Object(ours), Value::Object(theirs)) => {
                for (name, theirs) in theirs {
                    match ours.get(name) {
                        Some(ours) => compare(ours, theirs, &format!("{at}.{name}"), differences),
                        // These are there only once the item has a Slack thread, or for one config.
                        None if name == "channels" || at.starts_with(".config") => {}
                        None => differences.push(format!("{at}.{name} is missing")),
                    }
                }
            }
            (Value::Array(ours), Value::Array(theirs)) => match (ours.first(), theirs.first()) {
                (Some(ours), Some(theirs)) => {
                    compare(ours, theirs, &format!("{at}[0]"), differences)
                }
                (None, Some(_)) if at.is_empty() => differences.push("there are no rows".into()),
                _ => {}
            },
            _ if std::mem::discriminant(ours) == std::mem::discriminant(theirs) => {}
            _ => differences.push(format!("{at} is {ours}, not like {theirs}")),
        }
    }
    let sample =
        serde_json::from_slice(&fs::read(sample(&format!("api/{sample_name}.json"))).unwrap())
            .unwrap();
    let mut differences = Vec::new();
    compare(answer, &sample, "", &mut differences);
    assert!(differences.is_empty(), "unlike {sample_name}: {differences:#?}\n{answer}");
}

/// A connection for requests that no HTTP client would send.
struct Raw(TcpStream);

impl Raw {
    fn send(world: &World, text: &str) -> Self {
        let mut raw = Self(TcpStream::connect(("127.0.0.1", world.api_port)).unwrap());
        raw.0.set_read_timeout(Some(std::time::Duration::from_secs(90))).unwrap();
        raw.write(text);
        raw
    }

    fn write(&mut self, text: &str) {
        self.0.write_all(text.as_bytes()).unwrap();
    }

    /// All that the API says before it closes the connection.
    fn answer(mut self) -> String {
        let mut answer = String::new();
        self.0.read_to_string(&mut answer).unwrap();
        answer
    }
}

/// An open event stream.
struct Stream {
    lines: std::io::Lines<BufReader<Response>>,
    /// What a browser would send as `Last-Event-ID`.
    last_id: String,
}

impl Stream {
    /// Returns once the stream has said where it starts.
    #[track_caller]
    fn open(world: &World, query: &str, last_id: Option<&str>) -> Self {
        let mut request = http_client().get(world.url(&format!("/api/v1/stream{query}")));
        if let Some(id) = last_id {
            request = request.header("Last-Event-ID", id);
        }
        let response = request.send().unwrap();
        assert_eq!(response.status(), 200);
        assert_eq!(response.headers()["content-type"], "text/event-stream");
        let mut stream = Self { lines: BufReader::new(response).lines(), last_id: String::new() };
        assert_eq!(stream.block()[0], "retry: 3000");
        stream
    }

    /// The lines up to the next empty one; none once the stream has ended.
    fn block(&mut self) -> Vec<String> {
        let lines: Vec<_> =
            self.lines.by_ref().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        if let Some(id) = lines.iter().find_map(|line| line.strip_prefix("id: ")) {
            self.last_id = id.to_owned();
        }
        lines
    }

    /// The data of the next frame of that event for which `wanted` holds.
    #[track_caller]
    fn next(&mut self, event: &str, wanted: impl Fn(&Value) -> bool) -> Value {
        wait_for(&format!("a {event} frame"), || {
            let block = self.block();
            assert!(!block.is_empty(), "the stream ended");
            let data = block.iter().find_map(|line| line.strip_prefix("data: "))?;
            Some(serde_json::from_str(data).unwrap())
                .filter(|data| block[0] == format!("event: {event}") && wanted(data))
        })
    }

    /// The `n` of the next event that [`log_event`] wrote as `test.marker`.
    #[track_caller]
    fn next_marker(&mut self) -> Value {
        self.next("log", |record| record["event"] == "test.marker")["n"].clone()
    }
}
