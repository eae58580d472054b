//! `agent.json`: which conversation an agent is in.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::adapters::tmux::harness::Conversation;
use crate::model::Result;
use crate::store::file::{self, Stored};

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
    /// How many resumes in a row, before this launch, had exited at once for no clear cause.
    #[serde(default)]
    pub silent_exits: u32,
    /// Whether its CLI was told to give a permission request's hook the time to wait for an answer.
    #[serde(default)]
    pub hooks_may_wait: bool,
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
