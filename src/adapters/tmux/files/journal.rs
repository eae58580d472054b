//! A short log for each agent, to which its hooks and its deliveries add, and the state that
//! follows from it. It is never synced: after a power cut the pane that it describes is gone.

use std::fs::OpenOptions;
use std::io::Write;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::model::{Context, Result, Time};
use crate::store::file;
use crate::store::lock::Lock;
use crate::sys::clock;

const LARGEST: u64 = 32 << 10;
const KEPT_ENTRIES: usize = 100;
/// A file of its own, since it must outlast the entries.
const TYPED_AT: &str = "typed-at";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum Event {
    /// We started the CLI with this first prompt.
    Launched {
        marker: String,
    },
    /// We resumed the CLI with no prompt.
    Relaunched,
    /// The CLI got as far as opening its conversation.
    Opened,
    /// We pressed Enter, when the transcript had this many bytes.
    Sent {
        marker: String,
        offset: u64,
    },
    /// The CLI accepted a prompt, which a busy one only queues.
    Submitted {
        markers: Vec<String>,
    },
    ToolDone,
    Permission {
        tool: String,
    },
    TurnEnded,
    Failed {
        error: String,
        #[serde(default)]
        is_limit: bool,
    },
    /// Only earlier releases wrote it, for a question on the ticket.
    Asked,
    /// A delivery found no empty input line.
    Obstructed,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Entry {
    /// Milliseconds since 1970.
    at: i64,
    /// For how many seconds the machine had been suspended by then.
    #[serde(default, skip_serializing_if = "is_zero")]
    suspended: u64,
    #[serde(flatten)]
    event: Event,
}

fn is_zero(seconds: &u64) -> bool {
    *seconds == 0
}

pub struct Journal(Vec<Entry>);

/// The last prompt that we gave the running process.
pub struct Latest<'a> {
    pub marker: &'a str,
    pub at: Time,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Phase {
    Starting,
    /// Resumed with no prompt: idle as soon as its input line shows.
    Resuming,
    Working,
    Permission(String),
    Failed(String),
    #[default]
    Idle,
}

/// What the journal says of the agent now.
#[derive(Clone, Debug, Default)]
pub struct Turn {
    pub phase: Phase,
    pub since: Option<Time>,
    pub last_entry_at: Time,
    /// For how many seconds the machine had been suspended at that entry.
    suspended: u64,
    /// Whether the failure, if any, is the account's usage limit.
    pub is_limit: bool,
    pub obstructed: bool,
    /// The CLI is past its start-up dialogs.
    pub opened: bool,
    /// Another turn follows this one, and no hook will announce it.
    queued: bool,
    /// A prompt that the CLI has accepted is being worked on.
    running: bool,
    /// A prompt was sent that the CLI has not accepted yet.
    awaited: bool,
}

impl Journal {
    pub fn read(folder: &Path) -> Result<Self> {
        let bytes = file::read(&path(folder))?.unwrap_or_default();
        // A line may be torn by a full disk, or be of a kind that a later release added.
        let lines = bytes.split(|byte| *byte == b'\n');
        Ok(Self(lines.filter_map(|line| serde_json::from_slice(line).ok()).collect()))
    }

    pub fn add(folder: &Path, event: Event) -> Result<()> {
        let path = path(folder);
        if matches!(&event, Event::Submitted { markers } if markers.is_empty()) {
            file::write_json(&folder.join(TYPED_AT), &Time::now().millis())?;
        }
        let (at, suspended) = (Time::now().millis(), clock::suspended());
        let line = encode(&[Entry { at, suspended, event }])?;
        let _lock = Lock::acquire(&folder.join("journal.lock"), Duration::from_secs(10))?;
        let append = || {
            let mut file = OpenOptions::new().append(true).create(true).mode(0o600).open(&path)?;
            file.write_all(&line)?;
            file.metadata()
        };
        let written = append().map_err(|error| file::io_error("write", &path, &error))?;
        if written.len() > LARGEST {
            file::write(&path, &encode(&Self::read(folder)?.shortened())?)?;
        }
        Ok(())
    }

    /// When it was last written, and its size.
    pub fn stamp(folder: &Path) -> Option<(Time, u64)> {
        let file = path(folder).metadata().ok()?;
        let millis = file.mtime() * 1000 + file.mtime_nsec() / 1_000_000;
        Some((Time::from_millis(millis), file.len()))
    }

    /// When a prompt that is not ours was last submitted.
    pub fn typed_at(folder: &Path) -> Result<Option<Time>> {
        Ok(file::read_json(&folder.join(TYPED_AT))?.map(Time::from_millis))
    }

    /// Tool calls go first, so that a long turn doesn't push out the prompt that began it.
    fn shortened(self) -> Vec<Entry> {
        let mut entries = self.0;
        entries.dedup_by(|later, kept| {
            let repeats = later.event == Event::ToolDone && kept.event == Event::ToolDone;
            if repeats {
                (kept.at, kept.suspended) = (later.at, later.suspended);
            }
            repeats
        });
        entries.split_off(entries.len().saturating_sub(KEPT_ENTRIES))
    }

    fn events(&self) -> impl DoubleEndedIterator<Item = &Event> {
        self.0.iter().map(|entry| &entry.event)
    }

    /// The entries about the process that runs, or ran last.
    fn this_run(&self) -> &[Entry] {
        let launch = self
            .0
            .iter()
            .rposition(|entry| matches!(entry.event, Event::Launched { .. } | Event::Relaunched));
        &self.0[launch.unwrap_or(0)..]
    }

    pub fn confirms(&self, marker: &str) -> bool {
        self.this_run().iter().any(|entry| entry.confirms(marker))
    }

    /// Where the transcript ended when this prompt was sent, if it ever was.
    pub fn offset_of(&self, wanted: &str) -> Option<u64> {
        self.events().find_map(|event| match event {
            Event::Sent { marker, offset } if marker == wanted => Some(*offset),
            _ => None,
        })
    }

    pub fn latest(&self) -> Option<Latest<'_>> {
        self.this_run().iter().rev().find_map(|entry| match &entry.event {
            Event::Launched { marker } | Event::Sent { marker, .. } => {
                Some(Latest { marker, at: Time::from_millis(entry.at) })
            }
            _ => None,
        })
    }

    /// When the process was launched, if no hook has spoken since.
    pub fn unopened_since(&self) -> Option<Time> {
        let run = self.this_run();
        let is_ours = |entry: &Entry| {
            matches!(
                entry.event,
                Event::Launched { .. } | Event::Relaunched | Event::Sent { .. } | Event::Obstructed
            )
        };
        run.first().filter(|_| run.iter().all(is_ours)).map(|entry| Time::from_millis(entry.at))
    }

    /// Only on a hook's word: without hooks, the screen alone can tell.
    pub fn is_between_turns(&self) -> bool {
        self.this_run().iter().any(|entry| entry.event == Event::TurnEnded)
            && self.turn().phase == Phase::Idle
    }

    pub fn turn(&self) -> Turn {
        let run = self.this_run();
        let mut turn = Turn::default();
        for (index, entry) in run.iter().enumerate() {
            // A quick agent's hooks overtake our own note that the prompt was sent.
            if let Event::Sent { marker, .. } = &entry.event
                && run[..index].iter().any(|earlier| earlier.confirms(marker))
            {
                continue;
            }
            turn.follow(entry);
        }
        turn
    }
}

impl Entry {
    fn confirms(&self, marker: &str) -> bool {
        matches!(&self.event, Event::Submitted { markers } if markers.iter().any(|seen| seen == marker))
    }
}

impl Turn {
    /// How long ago its last entry is, without the time that the machine was suspended.
    pub fn silence(&self, now: Time, suspended: u64) -> Duration {
        let asleep = Duration::from_secs(suspended.saturating_sub(self.suspended));
        now.since(self.last_entry_at).saturating_sub(asleep)
    }

    fn follow(&mut self, entry: &Entry) {
        let at = Time::from_millis(entry.at);
        let phase = self.phase_after(&entry.event).unwrap_or_else(|| self.phase.clone());
        if phase != self.phase || self.since.is_none() {
            self.since = Some(at);
        }
        self.phase = phase;
        self.opened |= entry.event == Event::Opened;
        self.obstructed = entry.event == Event::Obstructed;
        if !self.obstructed {
            (self.last_entry_at, self.suspended) = (at, entry.suspended);
        }
    }

    fn phase_after(&mut self, event: &Event) -> Option<Phase> {
        match event {
            Event::Launched { .. } => Some(Phase::Starting),
            Event::Relaunched => Some(Phase::Resuming),
            Event::Sent { .. } => {
                self.awaited = true;
                (self.phase != Phase::Starting).then_some(Phase::Working)
            }
            Event::Submitted { .. } => {
                (self.queued, self.running, self.awaited) = (self.running, true, false);
                Some(Phase::Working)
            }
            Event::ToolDone => {
                (self.queued, self.running) = (false, true);
                Some(Phase::Working)
            }
            Event::Permission { tool } => {
                // A refusal ends the turn without a hook; after an approval, ToolDone follows.
                self.running = false;
                Some(Phase::Permission(tool.clone()))
            }
            Event::TurnEnded => {
                self.running = std::mem::take(&mut self.queued);
                Some(if self.running || self.awaited { Phase::Working } else { Phase::Idle })
            }
            Event::Failed { error, is_limit } => {
                (self.queued, self.running, self.is_limit) = (false, false, *is_limit);
                Some(Phase::Failed(error.clone()))
            }
            Event::Asked | Event::Opened | Event::Obstructed => None,
        }
    }
}

/// False for a time in the future, so that a clock set back can't prolong a wait.
pub fn is_within(at: Time, span: Duration) -> bool {
    let now = Time::now();
    at <= now && now.since(at) < span
}

fn path(folder: &Path) -> PathBuf {
    folder.join("journal.v1.jsonl")
}

/// The newline comes first, so that an entry never continues a torn one.
fn encode(entries: &[Entry]) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for entry in entries {
        bytes.push(b'\n');
        serde_json::to_writer(&mut bytes, entry).context(|| "encode an agent's journal")?;
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sent(marker: &str) -> Event {
        Event::Sent { marker: marker.into(), offset: 7 }
    }

    fn submitted(marker: &str) -> Event {
        Event::Submitted { markers: vec![marker.into()] }
    }

    fn phase(events: &[Event]) -> Phase {
        let entries =
            events.iter().map(|event| Entry { at: 0, suspended: 0, event: event.clone() });
        Journal(entries.collect()).turn().phase
    }

    #[test]
    fn a_queued_prompt_keeps_the_agent_working_past_the_end_of_a_turn() {
        let two = [submitted("a"), submitted("b")];
        assert_eq!(phase(&[&two[..], &[Event::TurnEnded]].concat()), Phase::Working);
        assert_eq!(phase(&[&two[..], &[Event::TurnEnded, Event::TurnEnded]].concat()), Phase::Idle);
        assert_eq!(phase(&[&two[..], &[Event::ToolDone, Event::TurnEnded]].concat()), Phase::Idle);
    }

    #[test]
    fn a_night_with_the_lid_closed_is_no_silence() {
        let turn = Journal(vec![Entry { at: 0, suspended: 100, event: submitted("a") }]).turn();
        assert_eq!(turn.silence(Time::from_seconds(30_000), 100).as_secs(), 30_000);
        assert_eq!(turn.silence(Time::from_seconds(30_000), 30_090).as_secs(), 10);
    }

    #[test]
    fn a_late_note_of_sending_starts_no_turn() {
        assert_eq!(phase(&[submitted("a"), sent("b"), Event::TurnEnded]), Phase::Working);
        assert_eq!(phase(&[submitted("a"), Event::TurnEnded, sent("a")]), Phase::Idle);
        assert_eq!(phase(&[submitted("a"), Event::TurnEnded, sent("b")]), Phase::Working);
    }

    #[test]
    fn a_question_that_an_earlier_release_noted_changes_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let lines = r#"
{"at":1,"event":"submitted","markers":["a"]}
{"at":2,"event":"asked"}
{"at":3,"event":"turn-ended"}"#;
        std::fs::write(path(folder.path()), lines).unwrap();
        let journal = Journal::read(folder.path()).unwrap();
        assert_eq!((journal.events().count(), journal.turn().phase), (3, Phase::Idle));
    }

    #[test]
    fn a_long_turn_stays_small_and_keeps_its_prompt() {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        std::fs::write(path(folder), "{\"at\":1,\"eve").unwrap();
        for event in [sent("a"), submitted("a")].into_iter().chain(vec![Event::ToolDone; 2000]) {
            Journal::add(folder, event).unwrap();
        }
        assert!(path(folder).metadata().unwrap().len() <= LARGEST);
        let journal = Journal::read(folder).unwrap();
        assert!(journal.confirms("a"));
        assert_eq!(journal.offset_of("a"), Some(7));
    }
}
