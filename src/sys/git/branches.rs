//! Local branches, and how they stand to those of `origin`.

use std::collections::HashMap;
use std::path::Path;

use super::folders::state_dir;
use super::position::INTERRUPTIONS;
use super::repository::{Access, Git};
use crate::model::Result;
use crate::store::file;

pub const DEFAULT_BRANCH: &str = "refs/remotes/origin/HEAD";

pub fn remote_ref(branch: &str) -> String {
    format!("refs/remotes/origin/{branch}")
}

impl Git<'_> {
    /// Moves each local branch to its namesake on `origin`, unless it has commits of its own or a
    /// checkout is on it. A fetch alone would leave `main` where the first clone put it.
    pub fn catch_up_branches(&self, dir: &Path) -> Result<()> {
        let format = "--format=%(refname) %(objectname)";
        let listing =
            self.local(dir, &["for-each-ref", format, "refs/heads", "refs/remotes/origin"])?;
        let tips: HashMap<&str, &str> =
            listing.lines().filter_map(|line| line.split_once(' ')).collect();
        for (local, tip) in &tips {
            let Some(branch) = local.strip_prefix("refs/heads/") else { continue };
            let remote = remote_ref(branch);
            let differs = tips.get(&*remote).is_some_and(|theirs| theirs != tip);
            if differs && self.unpushed(dir, &[local])? == 0 {
                // git refuses if a checkout is on it or rebases it, and then it is to stay.
                let reset = ["branch", "--quiet", "--force", "--no-track", "--", branch, &remote];
                self.attempt(dir, &reset, Access::Local)?;
            }
        }
        Ok(())
    }

    /// The branch of `origin` that a checkout works on: its own branch's namesake, or else one
    /// that is at its commit. `None` if the default branch has all that it has.
    pub fn pushed_branch(&self, dir: &Path) -> Result<Option<String>> {
        if self.is_merged(dir, "HEAD")? {
            return Ok(None);
        }
        let own = self.local(dir, &["branch", "--show-current"])?.trim().to_owned();
        if !own.is_empty() && self.resolves(dir, &remote_ref(&own))? {
            return Ok(Some(own));
        }
        Ok(self.remote_branches_at(dir, "HEAD")?.into_iter().next())
    }

    /// The branches of `origin` whose tip is this commit.
    pub fn remote_branches_at(&self, dir: &Path, commit: &str) -> Result<Vec<String>> {
        let (format, at) = ("--format=%(refname:lstrip=3)", format!("--points-at={commit}"));
        let listing = self.local(dir, &["for-each-ref", format, &at, "refs/remotes/origin"])?;
        Ok(listing.lines().map(String::from).collect())
    }

    /// The commit of a local branch, if there is one of this name.
    pub fn branch_tip(&self, dir: &Path, branch: &str) -> Result<Option<String>> {
        let show = ["show-ref", "--verify", "--hash", &format!("refs/heads/{branch}")];
        let output = self.attempt(dir, &show, Access::Local)?;
        Ok(output.status.success().then(|| output.stdout.trim().to_owned()))
    }

    /// The branch that a checkout is on, if any, and the short name of its commit.
    pub fn position(&self, dir: &Path) -> Result<(Option<String>, String)> {
        let branch = self.local(dir, &["branch", "--show-current"])?.trim().to_owned();
        let commit = self.local(dir, &["rev-parse", "--short", "HEAD"])?.trim().to_owned();
        Ok(((!branch.is_empty()).then_some(branch), commit))
    }

    /// Whether the default branch holds this commit.
    pub fn is_merged(&self, dir: &Path, revision: &str) -> Result<bool> {
        let question = ["merge-base", "--is-ancestor", revision, DEFAULT_BRANCH];
        Ok(self.attempt(dir, &question, Access::Local)?.status.success())
    }

    /// Asks the remote, since a fetch keeps the refs of deleted branches.
    pub fn is_on_remote(&self, dir: &Path, branch: &str) -> Result<bool> {
        let name = format!("refs/heads/{branch}");
        let listing = self.run(dir, &["ls-remote", "origin", &name], Access::Remote)?;
        Ok(listing.lines().any(|line| line.split('\t').nth(1) == Some(&name)))
    }

    pub fn create_branch(&self, dir: &Path, branch: &str, commit: &str) -> Result<()> {
        self.local(dir, &["branch", "--quiet", "--", branch, commit]).map(drop)
    }

    /// A rebase that is under way in `dir`, which is not confined, goes on under the new name.
    pub fn rename_branch(&self, dir: &Path, old: &str, new: &str) -> Result<()> {
        for (name, prefix) in INTERRUPTIONS {
            if let Some(path) = state_dir(dir).map(|state| state.join(name))
                && file::read(&path)? == Some(format!("{prefix}{old}\n").into_bytes())
            {
                file::write(&path, format!("{prefix}{new}\n").as_bytes())?;
            }
        }
        self.local(dir, &["branch", "--move", "--", old, new]).map(drop)
    }

    pub fn delete_branch(&self, dir: &Path, branch: &str) -> Result<()> {
        self.local(dir, &["branch", "--quiet", "-D", "--", branch]).map(drop)
    }
}
