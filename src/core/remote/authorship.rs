//! Who made a branch. A name proves nothing, since a branch can be deleted and made again by
//! someone else, so each claim holds a commit.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::config::ConfinedFolders;
use crate::model::{Repo, Result, digest};
use crate::store::file;
use crate::sys::git::Mirror;

const VERSION: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Authorship {
    version: u32,
    branch: String,
    /// With the commit that this agent pushed last.
    made: Option<Claim>,
    /// By agent: a commit that was sent to the forge, with no answer noted since.
    sent: BTreeMap<String, String>,
    #[serde(skip)]
    path: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Claim {
    agent: String,
    commit: String,
}

impl Authorship {
    /// For the holder of the branch's lock.
    pub fn read(folders: &ConfinedFolders, repo: &Repo, branch: &str) -> Result<Self> {
        let path = folders.branches(repo).join(format!("{}.json", digest(branch)));
        let stored: Self = file::read_json_or_set_aside(&path)?.unwrap_or_default();
        if stored.version > VERSION {
            return Err(file::from_newer_release(&path));
        }
        Ok(Self { version: VERSION, branch: branch.to_owned(), path, ..stored })
    }

    /// Whether the branch, which is at `tip`, is the one that this agent made. People may have
    /// added to it. What builds on a commit that has been merged may be anyone's.
    pub fn is_by(&self, agent: &str, tip: &str, mirror: &Mirror) -> Result<bool> {
        let made = self.made.as_ref().filter(|made| made.agent == agent).map(|made| &made.commit);
        for commit in made.into_iter().chain(self.sent.get(agent)) {
            if commit == tip
                || (mirror.is_ancestor(commit, tip)? && !mirror.is_ancestor(commit, "HEAD")?)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The agents that it may be by.
    pub fn claimants(&self) -> impl Iterator<Item = &String> {
        self.made.iter().map(|made| &made.agent).chain(self.sent.keys())
    }

    /// Comes before the push, so that a kill after it leaves the branch this agent's. `tip` is
    /// where its branch is now.
    pub fn sending(&mut self, agent: &str, tip: Option<&str>, commit: &str) -> Result<()> {
        if let Some(tip) = tip {
            self.made = Some(Claim { agent: agent.to_owned(), commit: tip.to_owned() });
        }
        self.sent.insert(agent.to_owned(), commit.to_owned());
        file::write_json(&self.path, self)
    }

    pub fn answered(&mut self, agent: &str, was_taken: bool) -> Result<()> {
        if let Some(commit) = self.sent.remove(agent).filter(|_| was_taken) {
            self.made = Some(Claim { agent: agent.to_owned(), commit });
            self.sent.clear();
        }
        match self.made.is_none() && self.sent.is_empty() {
            true => file::remove(&self.path),
            false => file::write_json(&self.path, self),
        }
    }
}
