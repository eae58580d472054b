//! Removes a checkout, unless that would lose work.

use std::fs;

use super::locks::Locks;
use super::place::{self, Place};
use crate::config::Strategy;
use crate::model::{Result, text};
use crate::store::file;
use crate::sys::git::Git;

/// The process graph writes these after the agent's last commit. They are not anyone's work.
const BOOKKEEPING: [&str; 2] = ["work-item-state.json", "work-item-state.lock"];

/// What would be lost with the checkout, if anything.
pub fn reason_to_keep(git: &Git, place: &Place) -> Result<Option<String>> {
    let checkout = &place.checkout;
    if place::is_scrap(checkout) {
        return Ok(None);
    }
    if file::list(checkout)?.is_empty() {
        return commits_of_deleted_worktree(git, place);
    }
    if !place::is_sound(checkout) {
        return Ok(Some("git no longer knows it, so its files may be the only copy".into()));
    }
    let mut losses = Vec::new();
    let changed = git.uncommitted(checkout, &BOOKKEEPING)?;
    if let Some(first) = changed.first() {
        let more = if changed.len() > 1 { ", …" } else { "" };
        losses.push(format!(
            "{} ({}{more})",
            counted(changed.len(), "uncommitted file"),
            text::one_line(first, 80)
        ));
    }
    // Other items' branches and the stash are in a worktree's shared clone, which stays.
    let is_clone = place.strategy == Strategy::Clone;
    let left_behind = git.left_behind(checkout)?;
    let mut revisions: Vec<&str> = left_behind.iter().map(String::as_str).chain(["HEAD"]).collect();
    revisions.extend(is_clone.then_some("--branches"));
    match git.unpushed_by_remote(checkout, &revisions)? {
        0 => {}
        commits => losses.push(counted(commits, "unpushed commit")),
    }
    if is_clone && git.resolves(checkout, "refs/stash")? {
        losses.push("a stash".into());
    }
    if git.has_submodule_work(checkout)? {
        losses.push("unpushed work in a submodule".into());
    }
    losses.extend(work_in_home(git, place)?);
    let others = git
        .worktrees(checkout)?
        .into_iter()
        .map(|worktree| worktree.path)
        .filter(|path| path != checkout);
    let mut dependents =
        others.filter(|path| path.exists() && (is_clone || path.starts_with(checkout)));
    losses.extend(
        dependents.next().map(|path| format!("a worktree of its own at {}", path.display())),
    );
    Ok((!losses.is_empty()).then(|| format!("it has {}", losses.join(" and "))))
}

/// What a confined agent has in its home, which goes with the checkout and is in no bundle.
pub fn work_in_home(git: &Git, place: &Place) -> Result<Option<String>> {
    let other = if place.is_confined { git.other_clone_with_work(&place.checkout)? } else { None };
    Ok(other.map(|path| format!("unpushed work in {}", text::one_line(&path, 200))))
}

fn commits_of_deleted_worktree(git: &Git, place: &Place) -> Result<Option<String>> {
    let Some(commit) = place.worktree(git)?.and_then(|worktree| worktree.commit) else {
        return Ok(None);
    };
    let commits = git.unpushed_by_remote(&place.clone, &[&commit])?;
    Ok((commits > 0).then(|| {
        let (commits, clone) = (counted(commits, "unpushed commit"), place.clone.display());
        format!("its folder is gone, but {clone} still has its {commits}, up to {commit}")
    }))
}

fn counted(count: usize, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}

/// Only for a checkout with no [`reason_to_keep`]. Says whether anything was there.
pub fn checkout(git: &Git, place: &Place, locks: &Locks) -> Result<bool> {
    let _clone = locks.shared_clone()?;
    let worktree = place.worktree(git)?;
    if worktree.is_none() && !place::is_occupied(&place.checkout) {
        return Ok(false);
    }
    let was_checked = !place::is_scrap(&place.checkout);
    place::empty(&place.checkout)?;
    if let Some(worktree) = worktree {
        git.forget_worktree(&place.clone, &place.checkout)?;
        if let Some(branch) = worktree.branch.filter(|_| was_checked && worktree.commit.is_some()) {
            git.delete_branch(&place.clone, &branch)?;
        }
    }
    if place.strategy == Strategy::Clone && !place.is_confined {
        // Up to the first folder that is not empty: a colliding slug's checkout may share it.
        let own_parents = place.checkout.ancestors().skip(1).take(3);
        own_parents.map(fs::remove_dir).find(Result::is_err);
    }
    Ok(true)
}
