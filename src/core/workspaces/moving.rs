//! Checkouts of items that move between machines. What was pushed is fetched again, and the rest
//! travels in a bundle if the old machine could still pack it.

use std::path::Path;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::claims::{self, Claim};
use super::expected::{self, Expected};
use super::locks::Locks;
use super::place::{self, Place};
use super::release::{self, Released};
use super::{arrival, confined, last_branch, remove, untold};
use crate::config::{Config, Strategy};
use crate::model::{Error, ErrorKind, Event, ItemRef, Repo, Result};
use crate::store::{Store, file};
use crate::sys::git::{Git, Position, Work};

/// How long [`expect`] waits for what an earlier stay still does in the checkout.
const PATIENCE: Duration = Duration::from_secs(2);

/// What a successor needs to find the pushed work, and to go on pushing it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Whereabouts {
    /// The checkout's own word, like `commit`. It may never have been pushed.
    pub branch: Option<String>,
    /// Finds what was pushed from no branch, or under another name.
    commit: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    claims: Vec<Claim>,
}

impl Whereabouts {
    /// Those that its agent has made through its sandbox's socket.
    pub fn branches(&self) -> impl Iterator<Item = (Repo, String)> {
        self.claims.iter().map(|claim| (claim.repo.clone(), claim.branch.clone()))
    }
}

/// What a bundle of unpushed work holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Packed(Work);

/// The place that has the item's checkout, or else the one that would get it.
fn place_of(config: &Config, item: &ItemRef) -> Option<Place> {
    let found = Place::candidates(config, item).find(|place| place.checkout.exists());
    found.or_else(|| Place::for_item(config, item))
}

/// Starts no process, and reads only a few small files.
pub fn whereabouts(config: &Config, of: &ItemRef) -> Result<Whereabouts> {
    let Some(place) = place_of(config, of) else { return Ok(Whereabouts::default()) };
    let Position { branch, commit } = match Expected::read(&place, of)? {
        Some(expected) => expected.position,
        None if place::is_sound(&place.checkout) => Position::of(&place.checkout)?,
        None => Position::new(last_branch::read(&place, of)?, None),
    };
    Ok(Whereabouts { claims: claims::of(config, of, branch.as_deref())?, branch, commit })
}

/// Once the agent has ended, writes its unpushed commits and uncommitted files to `bundle`, if it
/// has any. An error says why they can't be moved. No file and no branch changes.
pub fn pack(config: &Config, store: &Store, of: &ItemRef, bundle: &Path) -> Result<Option<Packed>> {
    let Some(place) = place_of(config, of) else { return Ok(None) };
    let (git, checkout) = (Git::new(config, &of.repo), &place.checkout);
    let locks = Locks { config, item: of, place: &place, is_cancelled: &|| false };
    let _checkout = locks.checkout()?;
    if let Some(expected) = Expected::read(&place, of)? {
        let Some((work, waiting)) = expected.bundle() else { return Ok(None) };
        return expected::copy(&waiting, bundle).map(|()| Some(Packed(work.clone())));
    }
    confined::regain_access(&place)?;
    locks.mend(&git, store)?;
    // A checkout that can't be told from its remote is packed all the same.
    let reason = remove::reason_to_keep(&git, &place).unwrap_or_else(|error| Some(error.message));
    let Some(reason) = reason else { return Ok(None) };
    if !place::is_sound(checkout) {
        return Err(Error::failed(reason));
    }
    file::create_parent(bundle)?;
    let work = git.pack_work(checkout, place.strategy == Strategy::Clone, bundle);
    match work.and_then(|work| work.check().map(|()| work)) {
        Ok(work) => Ok(Some(Packed(work))),
        Err(error) => file::remove(bundle).and(Err(error)),
    }
}

/// For an item that has gone to another machine. Removes its checkout and its confined home, unless
/// that would lose work. `was_packed` says that what [`pack`] wrote has been handed over.
pub fn leave(config: &Config, store: &Store, of: &ItemRef, was_packed: bool) -> Result<Released> {
    let released = release::give_up(config, store, of, None, was_packed)?;
    last_branch::forget_branch(config, of)?;
    untold::forget_untold(config, of)?;
    claims::forget(config, of)?;
    if !matches!(released, Released::Kept { .. }) {
        release::remove_home(config, of)?;
    }
    Ok(released)
}

/// For an item that has come to this machine: the next `prepare` makes a new checkout where the
/// last one stood. The bundle in `work` is taken over. What an earlier stay left is set aside, and
/// while that is still being worked on, this fails as `Unavailable`.
pub fn expect(
    config: &Config,
    store: &Store,
    of: &ItemRef,
    from: &Whereabouts,
    work: Option<(&Packed, &Path)>,
) -> Result<()> {
    let Some(place) = place_of(config, of) else {
        let unset = format!("the unpushed work of {of} needs routing.workspace.root; set it");
        return work.map_or(Ok(()), |_| Err(Error::config(unset)));
    };
    let (work, bundle) = work.map(|(Packed(work), bundle)| (work.clone(), bundle)).unzip();
    work.as_ref().map_or(Ok(()), Work::check)?;
    let began = Instant::now();
    let is_cancelled = &|| began.elapsed() > PATIENCE;
    let busy = |error: Error| match error.kind {
        ErrorKind::Refused => {
            Error::unavailable(format!("the checkout of {of} is busy; try again"))
        }
        _ => error,
    };
    let locks = Locks { config, item: of, place: &place, is_cancelled };
    let _checkout = locks.checkout().map_err(busy)?;
    for stale in Place::candidates(config, of) {
        arrival::set_aside(store, &stale, of)?;
    }
    last_branch::write(&place, of, None)?;
    untold::forget_untold(config, of)?;
    claims::adopt(config, of, &from.claims, is_cancelled).map_err(busy)?;
    let earlier = Expected::read(&place, of)?.filter(|earlier| earlier.work != work);
    if let Some((_, path)) = earlier.as_ref().and_then(Expected::bundle) {
        store.emit(Event::warning("workspace.set_aside").item(of).with("path", path));
    }
    let position = Position::new(from.branch.clone(), from.commit.clone());
    Expected::new(&place, of, position, work).write(bundle)
}
