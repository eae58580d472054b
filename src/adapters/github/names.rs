//! Which repository each declared name stands for. A renamed one keeps its id, and its webhooks
//! then carry only the new name.

use serde::{Deserialize, Serialize};

use super::client::GitHub;
use crate::config::Config;
use crate::model::{ErrorKind, Repo, Result, System};
use crate::store::Store;

const SPACE: &str = "repository-ids-1";

#[derive(PartialEq, Serialize, Deserialize)]
struct Known {
    id: u64,
    /// As GitHub last spelled it.
    name: String,
}

fn known(store: &Store, declared: &Repo) -> Result<Option<Known>> {
    store.db().get(SPACE, &declared.key())
}

/// Notes that `declared` is the repository with this id, which GitHub now calls `name`.
pub fn remember(store: &Store, declared: &Repo, id: u64, name: &str) -> Result<()> {
    let now = Known { id, name: name.to_owned() };
    if known(store, declared)?.as_ref() == Some(&now) {
        return Ok(());
    }
    store.db().put(SPACE, &declared.key(), &now)
}

/// The declared repository that is known to have this id.
pub fn declared_as(config: &Config, store: &Store, host: &str, id: u64) -> Result<Option<Repo>> {
    for declared in config.repositories.iter().filter(|declared| declared.host() == host) {
        if known(store, declared)?.is_some_and(|known| known.id == id) {
            return Ok(Some(declared.clone()));
        }
    }
    Ok(None)
}

/// Asks for the ids that are not known yet. Only an outage is an error: a repository that the
/// token can't read has no id to learn, and `doctor` names it.
pub fn learn_missing(config: &Config, store: &Store, github: &GitHub) -> Result<()> {
    for declared in config.repositories_on(System::GitHub) {
        if known(store, declared)?.is_some() {
            continue;
        }
        match github.repository(declared) {
            Ok(found) => remember(store, declared, found.id, &found.full_name)?,
            Err(error) if error.kind == ErrorKind::Unavailable => return Err(error),
            Err(error) => tracing::warn!("a rename of {declared} can't be followed: {error}"),
        }
    }
    Ok(())
}

/// Its name now, if that is another.
pub fn renamed_to(store: &Store, declared: &Repo) -> Result<Option<String>> {
    let name = known(store, declared)?.map(|known| known.name);
    Ok(name.filter(|name| !name.eq_ignore_ascii_case(&declared.full_name())))
}
