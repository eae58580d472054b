//! Which conversation an agent is in, and what its transcript holds.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Seat;
use crate::adapters::harness::{Conversation, transcript};
use crate::core::engine::Engine;
use crate::model::{Agent, Error, Result, nonce};
use crate::ports::driver::Transcript;
use crate::store::file::{self, Stored};

const PLACEHOLDER: &str = "new-";

/// What a launch notes and hooks keep current. A session record can't say this: Codex picks
/// its own id, and `/clear` gives Claude Code a new one.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    pub version: u32,
    /// The ids that the session record may hold for it: from before the launch, and after.
    pub known_as: Vec<String>,
    pub current: Conversation,
    /// What to resume for as long as `current` has not begun.
    pub earlier: Option<Conversation>,
    pub resumed: bool,
    pub scope: Option<String>,
}

impl Record {
    pub const VERSION: u32 = 1;

    pub fn path(folder: &Path) -> PathBuf {
        folder.join("agent.json")
    }

    /// A damaged file reads as absent, and the next launch sets it aside.
    pub fn read(folder: &Path) -> Result<Option<Self>> {
        Ok(match file::inspect_json(&Self::path(folder))? {
            Stored::Sound(record) => Some(record),
            Stored::Absent | Stored::Damaged(_) => None,
        })
    }

    /// Notes the conversation that a hook reports.
    pub fn follow(folder: &Path, reported: Conversation) -> Result<()> {
        let Some(mut record) = Self::read(folder)?.filter(|record| record.current != reported)
        else {
            return Ok(());
        };
        let left = std::mem::replace(&mut record.current, reported);
        if left.transcript.as_deref().is_some_and(Path::exists) {
            record.earlier = Some(left);
        }
        file::write_json(&Self::path(folder), &record)
    }
}

impl Seat<'_> {
    /// Whether its session record has the id of a conversation, and not just a placeholder.
    pub(super) fn names_conversation(&self) -> bool {
        let id = &self.agent.conversation;
        !id.is_empty() && !id.starts_with(PLACEHOLDER)
    }

    /// The conversations that may be its own, the newest first.
    pub(super) fn conversations(&self) -> Result<Vec<Conversation>> {
        let Agent { conversation: id, cwd, .. } = self.agent;
        // With another id in the session record, someone has registered another conversation.
        let applies = |record: &Record| id.is_empty() || record.known_as.contains(id);
        let Some(record) = Record::read(&self.folder)?.filter(applies) else {
            let is_plain = self.names_conversation() && !id.starts_with('-') && !id.contains('/');
            return Ok(Vec::from_iter(is_plain.then(|| self.harness.find(id, cwd)).flatten()));
        };
        let located = |known: Conversation| match known.transcript {
            Some(_) => Some(known),
            None => self.harness.find(&known.id, cwd),
        };
        Ok([record.current].into_iter().chain(record.earlier).filter_map(located).collect())
    }

    /// The CLIs refuse to resume a conversation in which nothing was said.
    pub(super) fn resumable(&self) -> Result<Option<Conversation>> {
        for conversation in self.conversations()? {
            let has_begun = match (self.harness.format(), &conversation.transcript) {
                (Some(format), Some(path)) => transcript::has_prompt(format, path, 0, "")?,
                _ => true,
            };
            if has_begun {
                return Ok(Some(conversation));
            }
        }
        Ok(None)
    }

    pub(super) fn transcript_path(&self) -> Result<Option<PathBuf>> {
        Ok(self.conversations()?.into_iter().find_map(|known| known.transcript))
    }

    pub(super) fn transcript_size(&self) -> Result<u64> {
        Ok(self.transcript_path()?.as_deref().map_or(0, transcript::size))
    }

    /// Whether a transcript has this marker in a prompt after the byte offset.
    pub(super) fn has_recorded(&self, marker: &str, offset: u64) -> Result<bool> {
        let Some(format) = self.harness.format() else {
            return Ok(false);
        };
        for path in self.conversations()?.into_iter().filter_map(|known| known.transcript) {
            let from = if offset <= transcript::size(&path) { offset } else { 0 };
            if transcript::has_prompt(format, &path, from, marker)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// What a session record holds for an id until the first launch has returned one.
pub fn placeholder_id() -> String {
    format!("{PLACEHOLDER}{}", nonce())
}

/// Whether [`super::launch`] would resume, and not start anew.
pub fn has_conversation(engine: &Engine, agent: &Agent) -> Result<bool> {
    let seat = Seat::new(engine, agent);
    Ok(seat.to_resume(seat.look()?.map(|(pane, _)| pane).as_ref())?.is_some())
}

/// The tokens that its conversation has used, if its transcript tells.
pub fn tokens(engine: &Engine, agent: &Agent) -> Result<Option<u64>> {
    let seat = Seat::new(engine, agent);
    let (Some(format), Some(path)) = (seat.harness.format(), seat.transcript_path()?) else {
        return Ok(None);
    };
    Ok(Some(format.tokens(&mut transcript::lines(&path, 0)?)))
}

/// The last `tail` lines of its transcript, or all for 0.
pub fn transcript(engine: &Engine, agent: &Agent, tail: usize) -> Result<Transcript> {
    let mut conversations = Seat::new(engine, agent).conversations()?.into_iter();
    let saved = conversations
        .find_map(|known| Some((known.id, known.transcript.filter(|path| path.exists())?)));
    let (id, path) = saved.ok_or_else(|| {
        Error::not_found(format!("{} has kept no transcript for {}", agent.harness, agent.owner))
    })?;
    let (mut total_lines, mut last) = (0, VecDeque::new());
    for line in transcript::lines(&path, 0)? {
        total_lines += 1;
        if tail > 0 && last.len() == tail {
            last.pop_front();
        }
        last.push_back(line);
    }
    Ok(Transcript {
        work_item: agent.owner.clone(),
        harness: agent.harness.clone(),
        harness_session_id: id,
        path,
        total_lines,
        truncated: last.len() < total_lines,
        // The CLI may be in the middle of the last line.
        entries: last.iter().filter_map(|line| serde_json::from_str(line).ok()).collect(),
    })
}
