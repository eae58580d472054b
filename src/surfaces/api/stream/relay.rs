//! On a manager, copies each member's stream into a subscriber's feed.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::feed::{Feed, Frame};
use crate::config::Member;
use crate::core::engine::Engine;
use crate::model::{Context, Result};
use crate::ops::fleet;
use crate::surfaces::api::operation::Input;

const RECONNECT_GAP: Duration = Duration::from_secs(3);

pub struct Relays {
    /// The subscriber's query, for the members.
    asked: Input,
    running: BTreeMap<String, (Instant, JoinHandle<()>)>,
}

impl Relays {
    pub fn new(asked: Input) -> Self {
        Self { asked, running: BTreeMap::new() }
    }

    /// Starts a relay for each member that has none. One that ended resumes from the feed's cursor.
    pub fn tend(&mut self, engine: &Engine, feed: &Feed) {
        self.running.retain(|_, (started, relay)| {
            !relay.is_finished() || started.elapsed() < RECONNECT_GAP
        });
        for member in engine.config().instance.members() {
            self.running.entry(member.name.clone()).or_insert_with(|| {
                let (engine, feed, member, asked) =
                    (engine.clone(), feed.clone(), member.clone(), self.asked.clone());
                let relay = thread::spawn(move || {
                    // The probe, which the next attempt begins with, reports a member that is down.
                    if let Err(error) = relay(&engine, &feed, &member, &asked) {
                        tracing::debug!("the stream of {} ended: {error}", member.name);
                    }
                });
                (Instant::now(), relay)
            });
        }
    }
}

fn relay(engine: &Engine, feed: &Feed, member: &Member, asked: &Input) -> Result<()> {
    let stream = fleet::stream(engine, member, asked, feed.cursor(&member.name))?;
    let (mut event, mut data, mut cursor) = (String::new(), None, None);
    for line in BufReader::new(stream).lines() {
        if !feed.is_open() || !engine.config().instance.members().contains(member) {
            break;
        }
        let line = line.context(|| "read it")?;
        match line.split_once(':').map(|(field, value)| (field, value.trim())) {
            Some(("event", value)) => event = value.replace(char::is_control, ""),
            Some(("data", value)) => data = serde_json::from_str(value).ok(),
            Some(("id", value)) => cursor = value.parse().ok(),
            None if line.is_empty() => match (data.take(), cursor.take()) {
                (Some(data), cursor) => {
                    feed.send(&member.name, Frame { cursor, ..Frame::new(&event, data) })
                }
                (None, Some(cursor)) => feed.advance(&member.name, cursor),
                (None, None) => {}
            },
            _ => {}
        }
    }
    Ok(())
}
