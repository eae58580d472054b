//! Who made a branch. A name proves nothing, since a branch can be deleted and made again by
//! someone else, so each claim holds a commit.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::locks;
use crate::config::{Config, ConfinedFolders};
use crate::model::{Repo, Result, digest};
use crate::store::file;
use crate::store::lock::Lock;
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
    pub fn lock(
        config: &Config,
        repo: &Repo,
        branch: &str,
        is_cancelled: &dyn Fn() -> bool,
    ) -> Result<Lock> {
        locks::wait_for(config, &format!("{branch} in {}", repo.key()), is_cancelled)
    }

    /// Whoever is to change it holds the branch's lock.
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
        for commit in self.commits_of(agent) {
            if commit == tip
                || (mirror.is_ancestor(commit, tip)? && !mirror.is_ancestor(commit, "HEAD")?)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// What this agent's claim rests on, the surer first.
    pub(super) fn commits_of(&self, agent: &str) -> impl Iterator<Item = &String> {
        let made = self.made.as_ref().filter(|made| made.agent == agent).map(|made| &made.commit);
        made.into_iter().chain(self.sent.get(agent))
    }

    /// Takes on what [`Self::commits_of`] gave on another machine. Another agent's claim stays, and
    /// the branch's tip decides between the two.
    pub(super) fn adopt(&mut self, agent: &str, commits: &[String]) -> Result<()> {
        let mut commits = commits.iter().cloned();
        if self.made.as_ref().is_none_or(|made| made.agent == agent) {
            self.made = commits.next().map(|commit| Claim { agent: agent.to_owned(), commit });
        }
        self.sent.remove(agent);
        self.sent.extend(commits.next().map(|commit| (agent.to_owned(), commit)));
        file::write_json(&self.path, self)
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
