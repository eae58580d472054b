//! The head commit of each open pull request, as webhooks have told it. A commit status, or a
//! check on a fork's branch, names only its commit.

use crate::adapters::github::PullRequest;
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

pub fn pulls_at(store: &Store, repo: &Repo, sha: &str) -> Result<Vec<ItemRef>> {
    let heads = store.db().scan::<String>(SPACE)?.into_iter();
    let pulls: Result<Vec<ItemRef>> =
        heads.filter(|(_, head)| head == sha).map(|(pull, _)| pull.parse()).collect();
    Ok(pulls?
        .into_iter()
        .filter(|pull| pull.repo == *repo)
        .map(|pull| repo.item(pull.number))
        .collect())
}
