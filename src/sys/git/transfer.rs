//! Copies a checkout's unsaved work to another, through a bundle. The uncommitted files travel as
//! one more commit, whose parents are all that must come along.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::branches::DEFAULT_BRANCH;
use super::names::{is_branch_name, is_object_name};
use super::repository::{Access, Git};
use crate::model::{Error, Result};

const SNAPSHOT: &str = "refs/worktree/the-loop-carried";

/// Takes the snapshot's ref, and then its parents as `commit-tree` wants them.
const COMMIT_FILES: &str = r#"ref=$1; shift
state=$("$0" rev-parse --absolute-git-dir)
refuse() { echo "$1"; exit 9; }
for mark in MERGE_HEAD CHERRY_PICK_HEAD REVERT_HEAD rebase-merge rebase-apply; do
  test ! -e "$state/$mark" || refuse "a merge or a rebase is under way in it"
done
! "$0" grep --quiet --untracked filter=lfs -- '*.gitattributes' || refuse "it may have LFS files that are not pushed"
! "$0" status --porcelain=v2 --ignore-submodules=none | grep -q '^. .. S' || refuse "a submodule in it has changes"
export GIT_INDEX_FILE="$state/the-loop-index"
trap 'rm -f "$GIT_INDEX_FILE"' EXIT
cp -p "$state/index" "$GIT_INDEX_FILE"
"$0" add --all
! "$0" diff-index --cached HEAD | grep -q '^:[0-7]* 160000' || refuse "it holds another repository"
commit=$("$0" -c user.name=the-loop -c user.email=the-loop@localhost commit-tree --no-gpg-sign -m Files "$@" "$("$0" write-tree)")
"$0" update-ref "$ref" "$commit"
echo "$commit""#;

/// What a bundle holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Work {
    head: String,
    branch: Option<String>,
    /// Each other branch to make, and its commit.
    branches: Vec<(String, String)>,
    files: String,
}

impl Work {
    /// Differs from that of any other work.
    pub fn id(&self) -> &str {
        &self.files
    }

    /// Each branch that unpacking it sets, with its commit.
    pub fn branches(&self) -> impl Iterator<Item = (&str, &str)> {
        let others = self.branches.iter().map(|(name, commit)| (&**name, &**commit));
        others.chain(self.branch.as_deref().map(|name| (name, &*self.head)))
    }

    /// For work that another machine has described, or is to be given.
    pub fn check(&self) -> Result<()> {
        let is_plain = [&self.head, &self.files].iter().all(|commit| is_object_name(commit))
            && self.branches().all(|(name, commit)| is_branch_name(name) && is_object_name(commit));
        let odd = "a branch or a commit of the unpushed work has no plain name";
        is_plain.then_some(()).ok_or_else(|| Error::invalid(odd))
    }

    /// Gives another name to each branch that is one of `taken`.
    pub fn avoiding(mut self, taken: &[String]) -> Self {
        let others = self.branches.iter_mut().map(|(name, commit)| (name, &*commit));
        for (name, commit) in others.chain(self.branch.as_mut().map(|name| (name, &self.head))) {
            if taken.contains(name) {
                *name = format!("{name}-{commit:.8}");
            }
        }
        self
    }
}

impl Git<'_> {
    /// Changes no file and no branch. `is_clone` is false where other checkouts share the branches.
    pub fn pack_work(&self, dir: &Path, is_clone: bool, bundle: &Path) -> Result<Work> {
        let mut others = self.worktrees(dir)?.into_iter().map(|worktree| worktree.path);
        let depends = |path: &Path| path != dir && (is_clone || path.starts_with(dir));
        if others.any(|path| depends(&path) && path.exists()) {
            return Err(Error::failed("it has a worktree of its own"));
        }
        if is_clone && self.resolves(dir, "refs/stash")? {
            return Err(Error::failed("it has a stash"));
        }
        if self.has_submodule_work(dir)? {
            return Err(Error::failed("a submodule in it has unpushed work"));
        }
        let (branch, head) = (self.position(dir)?.0, self.commit_of(dir, "HEAD")?);
        let mut revisions = self.left_behind(dir)?;
        if is_clone {
            let all = self.local(dir, &["for-each-ref", "--format=%(refname)", "refs/heads"])?;
            revisions.extend(all.lines().map(String::from));
        }
        let own = branch.as_ref().map(|branch| format!("refs/heads/{branch}"));
        revisions.retain(|revision| Some(revision) != own.as_ref());
        revisions.sort();
        revisions.dedup();
        let mut branches = Vec::new();
        for revision in revisions {
            if self.unpushed(dir, &[&revision])? > 0 {
                let commit = self.commit_of(dir, &revision)?;
                let name = revision.strip_prefix("refs/heads/").map(String::from);
                let name = name.unwrap_or_else(|| format!("kept-{commit:.8}"));
                branches.push((name, commit));
            }
        }
        let mut args = vec![SNAPSHOT, "-p", &head];
        args.extend(branches.iter().flat_map(|(_, commit)| ["-p", commit]));
        let output = self.script(dir, COMMIT_FILES, &args, Access::Local)?;
        if output.status.code() == Some(9) {
            return Err(Error::failed(crate::model::text::one_line(&output.stdout, 100)));
        }
        let files = object_name(&output.success("committing its files")?)?;
        let create = ["bundle", "create", "--quiet", "-", SNAPSHOT, "--not", DEFAULT_BRANCH];
        let written = self.writing_to(bundle).local(dir, &create);
        written.and(self.local(dir, &["update-ref", "-d", SNAPSHOT]))?;
        Ok(Work { head, branch, branches, files })
    }

    /// Puts a new checkout where the old one stood. No branch that exists there loses a commit.
    pub fn unpack_work(&self, dir: &Path, work: &Work, bundle: &Path) -> Result<()> {
        let (git, fill) = (self.showing(bundle), Access::Fill(dir));
        git.local(dir, &["bundle", "unbundle", &bundle.to_string_lossy()])?;
        git.run(dir, &["checkout", "--quiet", "--force", "--detach", &work.head], fill)?;
        for (branch, commit) in work.branches() {
            let name = format!("refs/heads/{branch}");
            let is_saved = git.resolves(dir, &name)? && git.unpushed(dir, &[&name])? == 0;
            let refspec = format!("{}{commit}:{name}", if is_saved { "+" } else { "" });
            git.local(dir, &["fetch", "--no-recurse-submodules", "--no-tags", ".", &refspec])?;
        }
        if let Some(branch) = &work.branch {
            git.run(dir, &["switch", "--quiet", "--no-guess", "--", branch], fill)?;
            if git.resolves(dir, &super::branches::remote_ref(branch))? {
                git.local(
                    dir,
                    &["branch", "--quiet", &format!("--set-upstream-to=origin/{branch}")],
                )?;
            }
        }
        git.run(dir, &["read-tree", "-u", "--reset", &work.files], fill)?;
        git.local(dir, &["reset", "--quiet"]).map(drop)
    }

    fn commit_of(&self, dir: &Path, revision: &str) -> Result<String> {
        object_name(&self.local(dir, &["rev-parse", "--verify", revision])?)
    }
}

/// git in a confined checkout may have been made to say anything.
fn object_name(said: &str) -> Result<String> {
    let name = said.trim();
    match is_object_name(name) {
        true => Ok(name.to_owned()),
        false => Err(Error::failed("git named no commit")),
    }
}
