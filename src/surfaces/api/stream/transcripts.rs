//! Notices that a session's transcript has grown, mostly by its size alone.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::core::engine::Engine;
use crate::core::verbs::owner::{Intent, Subject};
use crate::model::Target;
use crate::surfaces::api::asking;
use crate::surfaces::api::routes::sessions;

/// Counting lines reads the whole file, so a busy transcript is not counted on every tick.
const SOONEST: Duration = Duration::from_millis(500);
/// A session may move to a new conversation, and so to another file.
const LATEST: Duration = Duration::from_secs(15);
/// How often another member of the cluster is asked.
const FROM_AFAR: Duration = Duration::from_secs(2);

pub struct Watch {
    target: Target,
    path: PathBuf,
    size: Option<u64>,
    lines: usize,
    counted: Instant,
    soonest: Duration,
}

impl Watch {
    pub fn new(engine: &Engine, target: Target) -> Self {
        let mut watch = Self {
            target,
            path: PathBuf::new(),
            size: None,
            lines: 0,
            counted: Instant::now(),
            soonest: SOONEST,
        };
        watch.count(engine);
        watch
    }

    pub fn news(&mut self, engine: &Engine) -> Option<Value> {
        let (age, size) = (self.counted.elapsed(), self.size_now());
        if age < self.soonest || age < LATEST && size.is_some() && size == self.size {
            return None;
        }
        let before = self.lines;
        self.count(engine);
        (self.lines != before).then(|| json!({"ref": self.target, "totalLines": self.lines}))
    }

    fn size_now(&self) -> Option<u64> {
        self.path.metadata().ok().map(|file| file.len())
    }

    /// A session that isn't here, or not yet, has no lines. `/sessions/transcript` says why.
    fn count(&mut self, engine: &Engine) {
        let subject = Subject::known(engine, &self.target.to_string(), Intent::Read);
        if let Ok(Some(member)) =
            subject.and_then(|it| it.map_or(Ok(None), |it| it.elsewhere(engine)))
        {
            let input = json!({"ref": self.target, "tail": 1});
            let answer = asking::glance(engine, &member, "session_transcript", input);
            let lines = answer.ok().and_then(|it| it["totalLines"].as_u64()?.try_into().ok());
            self.lines = lines.unwrap_or(self.lines);
            (self.size, self.counted, self.soonest) = (None, Instant::now(), FROM_AFAR);
            return;
        }
        (self.size, self.counted, self.soonest) = (self.size_now(), Instant::now(), SOONEST);
        if let Ok(transcript) = sessions::transcript(engine, &self.target, 1) {
            (self.path, self.lines) = (transcript.path, transcript.total_lines);
        }
    }
}
