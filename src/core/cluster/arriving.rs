//! Makes an item that has come from another member this machine's own.

use std::collections::BTreeMap;

use super::record::{Bundle, Checkout, Notes, Origin, encode};
use crate::core::decide::{Input, Move, Remains, Report, Unpushed};
use crate::core::engine::{Engine, OpenLane};
use crate::core::workspaces;
use crate::model::{ErrorKind, ItemRef, Result};
use crate::ports::cluster::Cluster;
use crate::store::db::{Destination, Held};
use crate::store::{Job, file};

/// Harmless when repeated, until its one commit.
pub fn arrive(engine: &Engine, cluster: &dyn Cluster, held: &Held) -> Result<()> {
    let (config, lane, mut notes) = (engine.config(), (&held.lane).into(), Notes::of(held)?);
    let Some((Origin { from, cause }, item)) = notes.arrival.take() else { return Ok(()) };
    let (mut sessions, mut undone) = (BTreeMap::new(), std::mem::take(&mut notes.undone));
    for (of, session) in item.sessions.all.iter().filter(|(_, session)| session.has_own_agent()) {
        let mut remains = Remains {
            folder: workspaces::folder_of(&config, of),
            branch: None,
            unpushed: Unpushed::Unknown,
        };
        if let Some(checkout) = notes.checkouts.get_mut(of) {
            expect(engine, cluster, of, checkout)?;
            (remains.branch, remains.unpushed) =
                (checkout.whereabouts.branch.clone(), checkout.unpushed.clone());
        }
        undone.iter_mut().for_each(|effect| effect.rehome(&session.cwd, &remains.folder));
        sessions.insert(of.clone(), remains);
    }
    let mut open = OpenLane::open_moving(engine, &lane)?;
    open.set_item(item);
    open.apply(&Input::Report(Report::Moved(Move { from, cause, sessions, undone })))?;
    open.arrive(encode(&notes)?);
    open.commit()?;
    engine.wake(Job::Decide(lane.clone()));
    engine.wake(Job::Drive(held.lane.clone()));
    Destination::all().for_each(|to| engine.note_post(to));
    Ok(())
}

fn expect(
    engine: &Engine,
    cluster: &dyn Cluster,
    of: &ItemRef,
    checkout: &mut Checkout,
) -> Result<()> {
    let path = Bundle::path(engine.layout(), of);
    if let Some(bundle) = &checkout.bundle {
        file::create_parent(&path)?;
        match cluster.download(&bundle.file, &path) {
            Err(error) if error.kind == ErrorKind::NotFound => {
                (checkout.bundle, checkout.unpushed) = (None, Unpushed::Left(error.message));
            }
            downloaded => downloaded?,
        }
    }
    let work = checkout.bundle.as_ref().map(|bundle| (&bundle.packed, path.as_path()));
    workspaces::expect(&engine.config(), engine, of, &checkout.whereabouts, work)
}
