//! A start that the Python release left at a gate. It made a checkout with a state file, and no
//! session until the gate was passed. Here an item has its session from its start.

use super::value::{Item, agent_name};
use crate::config::Config;
use crate::core::{graph, workspaces};
use crate::model::Result;
use crate::store::Store;
use crate::store::records::{Session, SessionStatus};

/// Gives such an item its loop and its session. A record that was copied from another machine has
/// no checkout here, and is left as it is.
pub fn adopt(store: &Store, config: &Config, item: &mut Item) -> Result<()> {
    let is_bare = item.record.is_started() && item.sessions.own().is_none() && item.loops.is_none();
    let Some(started) = item.record.control.as_ref().filter(|_| is_bare) else {
        return Ok(());
    };
    let (id, created_at) = (item.id().clone(), started.requested_at);
    let cwd = workspaces::folder_of(config, &id);
    item.loops = graph::adopt(config, &id, &cwd, &[])?;
    if item.loops.is_none() {
        return Ok(());
    }
    let [plain, unique] = [id.slug(), id.unique_slug()].map(|slug| agent_name(&slug));
    let session = Session {
        harness: config.default_harness().name.clone(),
        agent_name: if store.db().is_agent_name_taken(&plain)? { unique } else { plain },
        status: SessionStatus::Active,
        cwd,
        created_at,
        ..Session::default()
    };
    item.sessions.set_session(&id, session);
    Ok(())
}
