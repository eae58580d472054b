//! Finds the work items that an activity on a pull request belongs to.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::decide::{self, Voice};
use super::{act, step};
use crate::core::engine::Engine;
use crate::core::sessions;
use crate::model::keyword::Reading;
use crate::model::{Activity, ErrorKind, Event, ItemRef, Kind, Origin, Result, Subject, Target};
use crate::store::db::Row;

/// Copies the row to the lanes of its work items, and finishes it unless it also belongs in its own.
pub fn route(engine: &Engine, row: &mut Row, here: &ItemRef) -> Result<()> {
    let activity = &row.activity;
    if activity.target != row.lane
        || activity.subject.as_ref().is_some_and(|subject| !subject.is_pull_request)
    {
        return Ok(());
    }
    let is_live_here = sessions::is_live(engine, here)?;
    if is_live_here && matches!(activity.kind, Kind::Check(_)) {
        return place_check(engine, row, here);
    }
    let start = start_word(engine, activity);
    // A review is of the pull request itself, and a command is for the session that it is given in.
    let is_command = matches!(decide::reading(&engine.config(), activity), Reading::Command(_));
    let is_personal = is_live_here && (is_command || !activity.origin.is_tracker());
    if start.as_deref() == Some("review") || is_personal {
        return Ok(());
    }
    let mut owners = sessions::owners_of(engine, here)?;
    if let Some(subject) = &activity.subject
        && (owners.is_empty() || matches!(activity.kind, Kind::Edited))
        && !is_live_here
    {
        owners.extend(link_named(engine, here, subject, start.is_some())?);
    }
    let lanes: Vec<Target> = owners.into_iter().map(Target::from).collect();
    engine.db().forward(&row.activity, &lanes)?;
    lanes.iter().for_each(|lane| engine.wake(lane));
    if !is_live_here && !lanes.is_empty() {
        step::finish(row, "routed to its work item");
    }
    Ok(())
}

fn start_word(engine: &Engine, activity: &Activity) -> Option<String> {
    let config = engine.config();
    let is_authorized = decide::voice_of(&config, None, activity) == Voice::Authorized;
    match decide::reading(&config, activity) {
        Reading::Command(command) if is_authorized && decide::starts(&config, &command.word) => {
            Some(command.word)
        }
        _ => None,
    }
}

/// A branch name proves nothing, since anyone can push `issue-7` to a fork. A check that came
/// by one counts only if its commit heads one of the item's own pull requests.
fn place_check(engine: &Engine, row: &mut Row, item: &ItemRef) -> Result<()> {
    let Kind::Check(check) = &row.activity.kind else {
        return Ok(());
    };
    let is_pull = sessions::Approval::load(engine, item)?
        .is_some_and(|approval| approval.subject.is_pull_request);
    if is_pull || row.activity.subject.is_some() {
        return Ok(());
    }
    for (pull, _) in
        engine.sessions().get(item)?.pull_requests().filter(|(_, endpoint)| endpoint.is_live())
    {
        if engine.github().pull_request(pull)?.head.is_some_and(|head| head.sha == check.sha) {
            row.activity.target = pull.into();
            return Ok(());
        }
    }
    act::ignore(engine, row, "ci-not-actionable");
    Ok(())
}

/// Links the pull request to the live items that it names, if its author has a voice in them.
/// For a start with none of them live, the first one that exists is the item to start.
fn link_named(
    engine: &Engine,
    pull: &ItemRef,
    subject: &Subject,
    starting: bool,
) -> Result<Vec<ItemRef>> {
    let config = engine.config();
    let author = subject.author.as_ref().map(|author| author.id.as_str());
    let is_authorized = decide::voice(&config, None, Origin::Webhook, author) == Voice::Authorized;
    if subject.closed || (!starting && sessions::tracked(engine)?.is_empty()) {
        return Ok(Vec::new());
    }
    let named = named_items(engine, pull, subject, is_authorized)?;
    let mut linked = Vec::new();
    for item in &named {
        if linked.contains(item) || !engine.sessions().get(item)?.is_live() {
            continue;
        }
        let has_voice =
            decide::voice(&config, Some(&engine.items().get(item)?), Origin::Webhook, author)
                != Voice::Stranger;
        if has_voice || is_our_own(engine, author)? {
            sessions::link(engine, item, pull)?;
            linked.push(item.clone());
        } else {
            let dropped =
                Event::warning("routing.linkage_dropped").item(item).with("pull_request", pull);
            engine.emit(dropped.with("reason", "unauthorized-actor").with("actor", author));
        }
    }
    for item in named.iter().filter(|_| starting && is_authorized) {
        if linked.is_empty() && engine.github().issue(item)?.is_some_and(|issue| !issue.is_closed())
        {
            linked.push(item.clone());
        }
    }
    Ok(linked)
}

/// The declared items that a pull request names. Only an authorized author's costs requests.
fn named_items(
    engine: &Engine,
    pull: &ItemRef,
    subject: &Subject,
    is_authorized: bool,
) -> Result<Vec<ItemRef>> {
    let config = engine.config();
    let mut named = Vec::new();
    let mut branch = subject.head.as_ref().map(|head| head.branch.clone());
    if is_authorized {
        named = engine.github().closing_references(pull)?;
        if branch.is_none() {
            branch = engine.github().pull_request(pull)?.head.map(|head| head.branch);
        }
    }
    named.extend(branch.and_then(|branch| pull.repo.item_named_by(&branch)));
    named.extend(closing_keywords(pull, &subject.body));
    named.retain(|item| item != pull && config.declares(&item.repo));
    Ok(named)
}

/// An agent opens its pull requests under the token's login, which need not be authorized.
fn is_our_own(engine: &Engine, author: Option<&str>) -> Result<bool> {
    let Some(author) = author else {
        return Ok(false);
    };
    match engine.github().viewer() {
        // An app's token belongs to no user.
        Err(error) if error.kind == ErrorKind::Refused => Ok(false),
        viewer => Ok(viewer?.eq_ignore_ascii_case(author)),
    }
}

/// The items that a description says it closes, as in `Fixes #7`.
fn closing_keywords(pull: &ItemRef, body: &str) -> Vec<ItemRef> {
    static CLOSING: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+(?:(?:#|GH-)(\d+)|([\w.-]+/[\w.-]+#\d+|https?://[\w.:-]+/[\w.-]+/[\w.-]+/issues/\d+))\b";
        Regex::new(pattern).expect("the pattern is valid")
    });
    let item = |found: regex_lite::Captures| match (found.get(1), found.get(2)) {
        (Some(number), _) => number
            .as_str()
            .parse()
            .ok()
            .filter(|&number| number > 0)
            .map(|number| pull.repo.item(number)),
        (_, other) => ItemRef::parse(other?.as_str(), pull.repo.host()).ok(),
    };
    // GitHub itself links at most ten; a longer list would only cost requests.
    CLOSING.captures_iter(body).filter_map(item).take(10).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn closing_keywords_name_items_in_each_form() {
        let pull: ItemRef = "octo/app#9".parse().unwrap();
        let body = "Fixes #1, closes: GH-2. RESOLVED octo/lib#3\nfix https://github.com/octo/app/issues/4, \
                    see #5, prefixes #6, fixes #7b";
        let named: Vec<String> = closing_keywords(&pull, body).iter().map(ItemRef::short).collect();
        assert_eq!(named, ["octo/app#1", "octo/app#2", "octo/lib#3", "octo/app#4"]);
    }
}
