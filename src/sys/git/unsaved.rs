//! Finds work that exists only on this disk.

use std::collections::HashSet;
use std::path::Path;

use super::folders::{files_under, folders};
use super::repository::{Access, Git};
use crate::config::ConfinedFolders;
use crate::model::Result;
use crate::store::file;

impl Git<'_> {
    /// Changed and untracked files, but for ignored ones and those with one of the `except` names.
    pub fn uncommitted(&self, dir: &Path, except: &[&str]) -> Result<Vec<String>> {
        let status = [
            "status",
            "--porcelain",
            "--untracked-files=all",
            "--ignore-submodules=none",
            "--",
            ".",
        ];
        let mut args = status.map(String::from).to_vec();
        args.extend(except.iter().map(|name| format!(":(exclude,glob)**/{name}")));
        let listing = self.local(dir, &args)?;
        Ok(listing.lines().filter_map(|line| line.get(3..)).map(String::from).collect())
    }

    /// How many commits of `revisions` the clone has never seen on a remote.
    pub fn unpushed(&self, dir: &Path, revisions: &[&str]) -> Result<usize> {
        Ok(self.never_on_remotes(dir, revisions, &[])?.len())
    }

    /// As [`Self::unpushed`], after asking the remote. Its pull request refs still hold what was
    /// pushed to a branch that has been squashed and deleted since.
    pub fn unpushed_by_remote(&self, dir: &Path, revisions: &[&str]) -> Result<usize> {
        let suspects = self.never_on_remotes(dir, revisions, &[])?;
        if suspects.is_empty() {
            return Ok(0);
        }
        let listing = self.remote_refs(dir)?;
        let tips = listing.lines().filter_map(|line| line.split('\t').next());
        let pushed: Vec<&str> = tips.filter(|tip| suspects.contains(*tip)).collect();
        Ok(self.never_on_remotes(dir, revisions, &pushed)?.len())
    }

    /// What a force-push has discarded was on the remote once, and is nobody's unsaved work.
    fn never_on_remotes(
        &self,
        dir: &Path,
        revisions: &[&str],
        pushed: &[&str],
    ) -> Result<HashSet<String>> {
        let suspects = self.not_on_remotes(dir, revisions, pushed)?;
        if suspects.is_empty() {
            return Ok(suspects);
        }
        let former = self.former_remote_tips(dir)?;
        let discarded = Vec::from_iter(former.intersection(&suspects).map(String::as_str));
        if discarded.is_empty() {
            return Ok(suspects);
        }
        self.not_on_remotes(dir, revisions, &[pushed, &discarded].concat())
    }

    fn not_on_remotes(
        &self,
        dir: &Path,
        revisions: &[&str],
        pushed: &[&str],
    ) -> Result<HashSet<String>> {
        let args = [&["rev-list"], revisions, &["--not", "--remotes"], pushed, &["--"]].concat();
        Ok(self.local(dir, &args)?.lines().map(String::from).collect())
    }

    /// The branches and detached commits that this checkout has switched away from.
    pub fn left_behind(&self, dir: &Path) -> Result<Vec<String>> {
        let branches = self.local(dir, &["for-each-ref", "--format=%(refname)", "refs/heads"])?;
        let reflog = self.local(dir, &["reflog", "show", "--format=%H %gs", "HEAD"])?;
        let left = |entry: &str| {
            let (arrived_at, moved) = entry.split_once(" checkout: moving from ")?;
            let from = moved.split(' ').next()?;
            let branch = format!("refs/heads/{from}");
            // Naming a detached commit with a branch leaves nothing behind.
            let is_commit = from.len() == arrived_at.len()
                && from.bytes().all(|digit| digit.is_ascii_hexdigit());
            match branches.lines().any(|known| known == branch) {
                true => Some(branch),
                false => (is_commit && from != arrived_at).then(|| from.to_string()),
            }
        };
        Ok(reflog.lines().filter_map(left).collect())
    }

    /// Of a confined checkout: a clone near the top of its agent's home that has work of its own.
    pub fn other_clone_with_work(&self, dir: &Path) -> Result<Option<String>> {
        let search = r#"for found in ~/*/.git ~/*/*/.git; do
            test -e "$found" && cd "${found%/.git}" || continue
            { "$0" status --porcelain; "$0" rev-list -n 1 HEAD --branches --not --remotes; } |
                if grep -q .; then pwd; fi
        done"#;
        let found = self.script(dir, search, &[], Access::Local)?.success("look at its home")?;
        Ok(found.lines().next().map(String::from))
    }

    /// Whether a submodule has commits or a stash of its own. They go when the checkout does.
    pub fn has_submodule_work(&self, dir: &Path) -> Result<bool> {
        if !dir.join(".gitmodules").exists() {
            return Ok(false);
        }
        let own_commits = "git rev-list -n 1 --all --not --remotes --tags";
        let found =
            self.local(dir, &["submodule", "--quiet", "foreach", "--recursive", own_commits])?;
        Ok(!found.trim().is_empty())
    }

    /// Whether the history of `HEAD` and of each ref is whole.
    pub fn has_all_objects(&self, dir: &Path) -> Result<bool> {
        let walk = ["rev-list", "--quiet", "--objects", "--all"];
        Ok(self.attempt(dir, &walk, Access::Fill(dir))?.status.success())
    }

    /// Read from the reflogs' files: a clone logs nothing, so a ref's first value is only the old
    /// side of its first entry, which `git reflog` does not print.
    fn former_remote_tips(&self, dir: &Path) -> Result<HashSet<String>> {
        let mut entries = String::new();
        if ConfinedFolders::is_agents(dir) {
            // Without logs this fails, and says nothing.
            let read = "find .git/logs/refs/remotes -type f -exec cat {} +";
            entries = self.script(dir, read, &[], Access::Local)?.stdout;
        } else if let Some(shared) = folders(dir).pop() {
            for log in files_under(&shared.join("logs/refs/remotes"))? {
                entries += &String::from_utf8_lossy(&file::read(&log)?.unwrap_or_default());
            }
        }
        Ok(entries.lines().flat_map(|entry| entry.split(' ').take(2)).map(String::from).collect())
    }
}
