//! The head commit of each open pull request, as webhooks have told it. A commit status, or a
//! check on a fork's branch, names only its commit.

use crate::adapters::github::PullRequest;
use crate::core::engine::Engine;
use crate::core::item::Mark;
use crate::model::{ItemRef, Repo, Result};
use crate::store::Store;

const SPACE: &str = "pull-heads-1";

pub fn remember(store: &Store, repo: &Repo, pull: &PullRequest) -> Result<()> {
    let key = repo.item(pull.number).key();
    match pull.is_closed() {
        true => store.db().delete(SPACE, &key),
        false => store.db().put(SPACE, &key, &pull.head_sha()),
    }
}

pub fn pulls_at(engine: &Engine, repo: &Repo, sha: &str) -> Result<Vec<ItemRef>> {
    let heads = engine.db().scan::<String>(SPACE)?.into_iter();
    let pulls: Result<Vec<ItemRef>> =
        heads.filter(|(_, head)| head == sha).map(|(pull, _)| pull.parse()).collect();
    let mut pulls = pulls?;
    // The push may have been told to another member's receiver.
    if pulls.is_empty() && engine.config().cluster.is_on() {
        for item in engine.items().marked_anywhere(&[Mark::OpenPull])? {
            pulls
                .extend(item.followed_pulls().filter(|it| it.1.head == sha).map(|it| it.0.clone()));
        }
    }
    Ok(pulls
        .into_iter()
        .filter(|pull| pull.repo == *repo)
        .map(|pull| repo.item(pull.number))
        .collect())
}
