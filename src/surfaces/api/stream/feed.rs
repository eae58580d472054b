//! One subscriber's frames, and the id that says how far it has come on each instance.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serde_json::Value;
use tokio::sync::mpsc;

use crate::model::{Error, Result, locked, text};
use crate::store::events::Cursor;

const BUFFERED_FRAMES: usize = 64;
const RETRY_MILLIS: u32 = 3000;

pub struct Frame {
    pub event: String,
    pub data: Value,
    /// The place after it in its instance's log.
    pub cursor: Option<Cursor>,
}

impl Frame {
    pub fn new(event: &str, data: Value) -> Self {
        Self { event: event.to_owned(), data, cursor: None }
    }
}

/// Shared by the threads that write to it. Its lock keeps ids in the order of the frames.
#[derive(Clone)]
pub struct Feed(Arc<Mutex<State>>);

struct State {
    frames: Option<mpsc::Sender<String>>,
    cursors: BTreeMap<String, Cursor>,
    own: String,
    is_fleet: bool,
}

impl Feed {
    /// `last_id` is a cursor, or on a manager `name=cursor,name=cursor`.
    pub fn new(
        own: &str,
        is_fleet: bool,
        last_id: Option<&str>,
    ) -> Result<(Self, mpsc::Receiver<String>)> {
        let last_id = last_id.unwrap_or_default();
        let place = |part: &str| {
            let (name, cursor) = part.split_once('=').unwrap_or((own, part));
            Some((name.trim().to_owned(), cursor.trim().parse().ok()?))
        };
        let cursors =
            last_id.split(',').filter(|part| !part.is_empty()).map(place).collect::<Option<_>>();
        let cursors = cursors.ok_or_else(|| {
            Error::invalid(format!(
                "Last-Event-ID {:?} is not an id of this stream; leave it out to start at the end",
                text::one_line(last_id, 100)
            ))
        })?;
        let (sender, frames) = mpsc::channel(BUFFERED_FRAMES);
        let state = State { frames: Some(sender), cursors, own: own.to_owned(), is_fleet };
        Ok((Self(Arc::new(Mutex::new(state))), frames))
    }

    pub fn cursor(&self, instance: &str) -> Option<Cursor> {
        locked(&self.0).cursors.get(instance).copied()
    }

    /// Notes a place without a frame. The next id carries it.
    pub fn advance(&self, instance: &str, cursor: Cursor) {
        locked(&self.0).cursors.insert(instance.to_owned(), cursor);
    }

    /// With an id, so that a client that has seen no event yet can resume too.
    pub fn greet(&self) {
        let state = locked(&self.0);
        state.write(format!("retry: {RETRY_MILLIS}\n{}\n", state.id_line()));
    }

    pub fn keep_alive(&self) {
        let state = locked(&self.0);
        state.write(format!(": keep-alive\n{}\n", state.id_line()));
    }

    /// Blocks while the client is behind.
    pub fn send(&self, instance: &str, Frame { event, mut data, cursor }: Frame) {
        let mut state = locked(&self.0);
        if let (true, Some(fields)) = (state.is_fleet, data.as_object_mut()) {
            fields.insert("instance".into(), instance.into());
        }
        let id = cursor.map(|cursor| {
            state.cursors.insert(instance.to_owned(), cursor);
            state.id_line()
        });
        state.write(format!("event: {event}\n{}data: {data}\n\n", id.unwrap_or_default()));
    }

    pub fn is_open(&self) -> bool {
        locked(&self.0).frames.as_ref().is_some_and(|frames| !frames.is_closed())
    }

    /// Ends the response, whoever else still holds the feed.
    pub fn close(&self) {
        locked(&self.0).frames = None;
    }
}

impl State {
    fn id_line(&self) -> String {
        if !self.is_fleet {
            return format!("id: {}\n", self.cursors.get(&self.own).unwrap_or(&0));
        }
        let places: Vec<_> =
            self.cursors.iter().map(|(name, cursor)| format!("{name}={cursor}")).collect();
        format!("id: {}\n", places.join(","))
    }

    fn write(&self, text: String) {
        if let Some(frames) = &self.frames {
            // A client that has left shows in `is_open`.
            frames.blocking_send(text).ok();
        }
    }
}
