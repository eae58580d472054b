//! What has become of a tracked pull request: its head, its statuses, and whether it merges.

use reqwest::Method;

use super::cursor::PullCursor;
use crate::adapters::gitea::Gitea;
use crate::adapters::gitea::activity::Translator;
use crate::adapters::gitea::wire::Issue;
use crate::config::Config;
use crate::model::{Activity, ItemRef, Kind, Result, Time, digest, nonce};
use crate::ports::polling::Listed;

pub fn news(
    gitea: &Gitea,
    config: &Config,
    item: &ItemRef,
    cursor: &mut PullCursor,
) -> Result<Vec<Activity>> {
    let pull = gitea.on_item(Method::GET, "pulls", item, &[])?.optional::<Issue>()?;
    let Some(pull) = pull.filter(|pull| !pull.is_closed()) else { return Ok(Vec::new()) };
    let (translator, sha) = (Translator::new(&item.repo, &pull), pull.ends().0);
    let statuses = match config.polling.ci.enabled {
        true => gitea.statuses(&item.repo, sha)?,
        false => Vec::new(),
    };
    let is_known = |id| cursor.sha == sha && cursor.statuses.contains(&id);
    let results = statuses.iter().filter(|it| !it.is_pending() && !is_known(it.id));
    let mut found = Vec::from_iter(results.map(|status| {
        // A status is numbered within its commit.
        let id = format!("{}:{sha}:{}", item.key(), status.id);
        let check = Kind::Check(status.check(&item.repo, sha));
        translator.activity(("status", id), None, status.updated_at, check)
    }));
    let ids = statuses.iter().map(|status| status.id);
    let state = (pull.ends(), pull.updated_at, pull.is_mergeable(), Vec::from_iter(ids.clone()));
    let state = digest(&format!("{state:?}"));
    if state != cursor.state {
        found.push(translator.activity(("change", nonce()), None, Time::now(), Kind::PullChanged));
    }
    *cursor = PullCursor { sha: sha.to_owned(), state, statuses: ids.collect() };
    Ok(found)
}
