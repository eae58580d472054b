//! Makes the checkout of an item that has come from another machine.

use std::path::Path;

use super::expected::Expected;
use super::locks::Locks;
use super::place::{self, Place};
use super::{create, untold};
use crate::model::{Error, Event, ItemRef, PullHead, Result, Time};
use crate::store::Store;
use crate::sys::git::{self, Git, Position};

/// In the name of a branch that an earlier stay left.
const KEPT: &str = "-kept-";

/// Moves a checkout out of its place, where git can still use it.
pub fn set_aside(store: &Store, place: &Place, item: &ItemRef) -> Result<()> {
    let checkout = &place.checkout;
    if !checkout.exists() || place::is_scrap(checkout) {
        return Ok(());
    }
    let aside = create::aside(checkout);
    git::announce_move(checkout, &aside)?;
    create::move_to(checkout, &aside)?;
    store.emit(Event::warning("workspace.set_aside").item(item).with("path", aside));
    Ok(())
}

/// Runs `make`, which makes the checkout that `locks` is for. If that is expected from another
/// machine, it is then put where it stood there.
pub fn around(
    git: &Git,
    store: &Store,
    locks: &Locks,
    pull: Option<&PullHead>,
    make: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let (place, item) = (locks.place, locks.item);
    let Some(expected) = Expected::read(place, item)? else { return make() };
    // A kill has left it half filled, unless a power cut has brought the note back.
    set_aside(store, place, item)?;
    if place.has_shared_clone() {
        let _clone = locks.shared_clone()?;
        free_branches(git, place, &expected, pull.filter(|pull| pull.pull_request == *item))?;
    }
    make()?;
    if let Err(error) = fill(git, locks, &expected, pull) {
        return place::empty(&place.checkout).and(Err(error));
    }
    match expected.bundle() {
        Some(_) => untold::write_carried(place, item)?,
        None => untold::write(place, item, git.position(&place.checkout)?)?,
    }
    expected.remove()
}

/// Renames the branches of an earlier stay, which a shared clone keeps, out of the new one's way.
fn free_branches(
    git: &Git,
    place: &Place,
    expected: &Expected,
    pull: Option<&PullHead>,
) -> Result<()> {
    let clone = &place.clone;
    let kept = |branch: &str| format!("{branch}{KEPT}{}", Time::now().millis());
    let packed = Vec::from_iter(expected.work.iter().flat_map(|work| work.branches()));
    let is_saved = |commit: &str| -> Result<bool> {
        Ok(packed.iter().any(|(_, packed)| *packed == commit)
            || git.unpushed(clone, &[commit])? == 0)
    };
    if let Some(deleted) = place.worktree(git)? {
        if let Some(commit) = deleted.commit.filter(|_| deleted.branch.is_none())
            && !is_saved(&commit)?
        {
            git.create_branch(clone, &kept("detached"), &commit)?;
        }
        git.forget_worktree(clone, &place.checkout)?;
    }
    for aside in git.worktrees(clone)?.iter().filter(|it| create::is_aside(&it.path, place)) {
        let branch = Position::of(&aside.path)?.branch.filter(|branch| !branch.contains(KEPT));
        if let Some(branch) = branch
            && git.branch_tip(clone, &branch)?.is_some()
        {
            git.rename_branch(&aside.path, &branch, &kept(&branch))?;
        }
    }
    let in_use = branches_in_use(git, &place.checkout, clone)?;
    let wanted = expected.position.branch.iter().chain(pull.map(|pull| &pull.branch));
    for branch in wanted.map(String::as_str).chain(packed.iter().map(|(branch, _)| *branch)) {
        if !in_use.iter().any(|used| used == branch)
            && let Some(commit) = git.branch_tip(clone, branch)?
            && !is_saved(&commit)?
        {
            git.rename_branch(clone, branch, &kept(branch))?;
        }
    }
    Ok(())
}

/// Those that the clone's other checkouts are on.
fn branches_in_use(git: &Git, checkout: &Path, clone: &Path) -> Result<Vec<String>> {
    let others = git.worktrees(clone)?.into_iter().filter(|worktree| worktree.path != checkout);
    Ok(others.filter_map(|worktree| worktree.branch).collect())
}

fn fill(git: &Git, locks: &Locks, expected: &Expected, pull: Option<&PullHead>) -> Result<()> {
    let (place, checkout) = (locks.place, &locks.place.checkout);
    let _clone = place.has_shared_clone().then(|| locks.shared_clone()).transpose()?;
    if let Some((work, bundle)) = expected.bundle() {
        let work = work.clone().avoiding(&branches_in_use(git, checkout, &place.clone)?);
        return git.unpack_work(checkout, &work, &bundle).map_err(|error| {
            let message = format!(
                "the unpushed work in {} can't be unpacked: {error}; mend that, or move the file \
                 away to go on from what was pushed",
                bundle.display()
            );
            Error::new(error.kind, message)
        });
    }
    // A pull request's own checkout is on its branch by now, and one that it builds on is not its own.
    let is_settled = |branch: &String| pull.is_some_and(|pull| pull.branch == *branch);
    let Position { branch, commit } = &expected.position;
    let alike = commit.as_ref().map(|commit| git.remote_branches_at(checkout, commit));
    for branch in branch.iter().cloned().chain(alike.transpose()?.unwrap_or_default()) {
        if is_settled(&branch) {
            break;
        }
        if create::is_unmerged(git, place, &branch)? {
            return git.check_out(checkout, &create::on_branch(git, &place.clone, branch)?);
        }
    }
    Ok(())
}
