//! Which conversation an agent is in, and what its transcript holds.

use std::collections::VecDeque;
use std::path::PathBuf;

use super::handle::TmuxAgent;
use crate::adapters::tmux::client::Pane;
use crate::adapters::tmux::files::Record;
use crate::adapters::tmux::files::journal::Journal;
use crate::adapters::tmux::harness::{Conversation, Exit, exit_of};
use crate::model::{Agent, Error, Result};
use crate::ports::driver::{Reading, Transcript};

/// A CLI that gives no clear reason must fail this often in a row before its conversation is given up.
const UNCLEAR_EXITS: u32 = 3;

impl TmuxAgent<'_> {
    pub fn has_conversation(&self) -> Result<bool> {
        Ok(self.to_resume(self.look()?.map(|(pane, _)| pane).as_ref())?.is_some())
    }

    pub fn transcript(&self, tail: usize) -> Result<Transcript> {
        let mut conversations = self.conversations()?.into_iter();
        let saved = conversations.find_map(|known| {
            Some((known.id, known.transcript.filter(|it| self.home.file(it).is_some())?))
        });
        let (id, path) = saved.ok_or_else(|| {
            Error::not_found(format!(
                "{} has kept no transcript for {}",
                self.agent.harness, self.agent.owner
            ))
        })?;
        let (mut total_lines, mut last) = (0, VecDeque::new());
        for line in self.home.lines(&path, 0)? {
            total_lines += 1;
            if tail > 0 && last.len() == tail {
                last.pop_front();
            }
            last.push_back(line);
        }
        Ok(Transcript {
            work_item: self.agent.owner.clone(),
            harness: self.agent.harness.clone(),
            harness_session_id: id,
            path,
            total_lines,
            truncated: last.len() < total_lines,
            // The CLI may be in the middle of the last line.
            entries: last.iter().filter_map(|line| serde_json::from_str(line).ok()).collect(),
        })
    }

    pub fn usage(&self, position: &str) -> Result<Reading> {
        let Some(format) = self.harness.format() else {
            return Ok(Reading { position: position.to_owned(), ..Reading::default() });
        };
        let conversations = self.conversations()?.into_iter();
        let transcripts = Vec::from_iter(conversations.filter_map(|known| known.transcript));
        self.home.usage(format, &transcripts, position)
    }

    /// The conversation that a launch would resume, given the pane of the last one.
    pub(super) fn to_resume(&self, last_pane: Option<&Pane>) -> Result<Option<Conversation>> {
        let is_lost = match self.failed_resume(last_pane)? {
            Some((Exit::ConversationLost, _)) => true,
            Some((_, unclear_exits)) => unclear_exits >= UNCLEAR_EXITS,
            None => false,
        };
        if is_lost || !self.config.routing.sessions.resume_on_respawn {
            return Ok(None);
        }
        self.resumable()
    }

    /// If the last launch was a resume that failed before it opened the conversation: how, and
    /// how many in a row have now exited at once for no clear cause.
    pub(super) fn failed_resume(&self, last_pane: Option<&Pane>) -> Result<Option<(Exit, u32)>> {
        let Some(pane) = last_pane.filter(|pane| pane.has_failed()) else {
            return Ok(None);
        };
        let resume = Record::read(&self.folder)?.filter(|record| record.resumed);
        let Some((record, launched)) = resume.zip(Journal::read(&self.folder)?.unopened_since())
        else {
            return Ok(None);
        };
        let lasted = pane.died_at.unwrap_or(pane.active_at).since(launched);
        let is_quick = lasted.as_secs_f64() < self.config.routing.sessions.resume_probe_seconds;
        Ok(match exit_of(&pane.last_words()?) {
            // Without hooks, only the time tells that it never got as far as the conversation.
            _ if !is_quick && !self.has_hooks() => None,
            Exit::Unclear if is_quick => Some((Exit::Unclear, record.silent_exits + 1)),
            Exit::Refused => Some((Exit::Refused, record.silent_exits + 1)),
            exit => Some((exit, 0)),
        })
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

    /// The CLIs refuse to resume a conversation in which nothing was said, or that is in another home.
    pub(super) fn resumable(&self) -> Result<Option<Conversation>> {
        if self.home != self.next_home() {
            return Ok(None);
        }
        for conversation in self.conversations()? {
            let has_begun = match (self.harness.format(), &conversation.transcript) {
                (Some(format), Some(path)) => self.home.has_prompt(format, path, 0, "")?,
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
        Ok(self.transcript_path()?.as_deref().map_or(0, |path| self.home.size(path)))
    }

    /// Whether a transcript has this marker in a prompt after the byte offset.
    pub(super) fn has_recorded(&self, marker: &str, offset: u64) -> Result<bool> {
        let Some(format) = self.harness.format() else {
            return Ok(false);
        };
        for path in self.conversations()?.into_iter().filter_map(|known| known.transcript) {
            let from = if offset <= self.home.size(&path) { offset } else { 0 };
            if self.home.has_prompt(format, &path, from, marker)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
