//! Finds the work items that an activity on a pull request belongs to.

use super::guards::{self, Role};
use super::priority::{Priority, priority};
use super::step::Step;
use super::{ending, sessions};
use crate::model::keyword::Reading;
use crate::model::{
    Activity, Done, DropReason, Event, Hosts, ItemRef, Kind, Outcome, Result, Row, Subject,
    closing, marker, shown,
};

/// Copies the activity to the lanes of its work items. It has an outcome then, unless it also
/// belongs in its own.
pub fn route(step: &mut Step, row: &mut Row) -> Result<Option<Outcome>> {
    let (here, config, activity) = (step.id, step.config, &row.activity);
    if let Some(pull) = activity.target.item().filter(|on| *on != here) {
        // It was forwarded here, and so has earned its link.
        let is_unlinked = step.item.sessions.session(pull).is_none();
        if is_unlinked && step.item.sessions.is_live() && activity.origin.is_tracker() {
            sessions::link(step, pull)?;
        }
        return Ok(None);
    }
    if activity.subject.as_ref().is_some_and(|subject| !subject.is_pull_request) {
        return Ok(None);
    }
    let is_live_here = step.item.is_live() || halts_own_start(step, row)?;
    if is_live_here && matches!(activity.kind, Kind::Check(_)) {
        return place_check(step, &mut row.activity);
    }
    let start = guards::authorized_word(config, activity).filter(|it| guards::starts(config, it));
    // A review is of the pull request itself, and a command is for the session that it is given in.
    let is_command = matches!(guards::reading(config, activity), Reading::Command(_));
    let is_personal = is_live_here && (is_command || !activity.origin.is_tracker());
    if start.as_deref() == Some("review") || is_personal {
        return Ok(None);
    }
    let mut owners = step.facts.owners(here)?.clone();
    if let Some(subject) = &activity.subject
        && (owners.is_empty() || matches!(activity.kind, Kind::Edited))
        && !is_live_here
    {
        owners.extend(named_owners(step, subject, start.is_some())?);
    }
    let is_talk = activity.body().is_some() && activity.origin.is_tracker() && !is_command;
    if is_talk
        && owners.is_empty()
        && !is_live_here
        && !guards::starts_unasked(config, &step.item, activity)
    {
        owners = stopped_owners(step)?;
    }
    for to in &owners {
        step.forward(to, activity.clone());
    }
    Ok((!is_live_here && !owners.is_empty()).then_some(Outcome::Done(Done::Routed(owners))))
}

/// The work items whose next start takes this pull request up again, or has just done so.
fn stopped_owners(step: &Step) -> Result<Vec<ItemRef>> {
    let mut owners = Vec::new();
    for id in step.facts.linked_to(step.id)? {
        let sessions = &step.facts.other(id)?.sessions;
        if sessions.is_live() || sessions.suspended().contains(step.id) {
            owners.push(id.clone());
        }
    }
    Ok(owners)
}

/// Whether it overtakes a start that is for this pull request itself, and not for its work item.
fn halts_own_start(step: &Step, row: &Row) -> Result<bool> {
    if priority(step.config, &step.item, &row.activity) != Priority::Halt {
        return Ok(false);
    }
    let is_linked = !step.facts.owners(step.id)?.is_empty();
    Ok(ending::held_starts(step, Some(row))?.iter().any(|start| {
        !is_linked
            || guards::authorized_word(step.config, &start.activity).as_deref() == Some("review")
    }))
}

/// A branch name proves nothing, since anyone can push `issue-7` to a fork. A check that came
/// by one counts only if its commit heads one of the item's own pull requests.
fn place_check(step: &mut Step, activity: &mut Activity) -> Result<Option<Outcome>> {
    let is_pull = step.item.is_pull_request();
    let (Kind::Check(check), None, false) = (&activity.kind, &activity.subject, is_pull) else {
        return Ok(None);
    };
    for (pull, _) in step.item.open_pulls() {
        let head = &step.facts.pull_request(&pull)?.head;
        if head.as_ref().is_some_and(|head| head.sha == check.sha) {
            activity.target = pull.into();
            return Ok(None);
        }
    }
    Ok(Some(step.drop(activity, DropReason::CiNotActionable)))
}

/// The live items that the pull request names, and in which its author has a say. For a start
/// with none of them live, the first one that is open is the item to start.
fn named_owners(step: &mut Step, subject: &Subject, is_start: bool) -> Result<Vec<ItemRef>> {
    let (pull, facts, author) = (step.id, step.facts, subject.author.as_ref());
    if subject.closed || (!is_start && !*facts.any_live()?) {
        return Ok(Vec::new());
    }
    let is_authorized = step.config.authorizes_author(subject);
    let named = named_items(step, subject, is_authorized)?;
    let mut owners = Vec::new();
    for id in &named {
        let item = facts.other(id)?;
        if owners.contains(id) || !item.sessions.is_live() {
            continue;
        }
        // An agent opens its pull requests under the token's login, which need not be authorized.
        if guards::role_of(step.config, Some(item), author) != Role::Stranger
            || (author.is_some() && facts.own_account(&pull.repo)?.as_ref() == author)
        {
            owners.push(id.clone());
        } else {
            let dropped = Event::warning("routing.linkage_dropped").item(id);
            let dropped = dropped.with("pull_request", pull).with("reason", "unauthorized-actor");
            step.log(dropped.with("actor", author.map(|author| &author.id)));
        }
    }
    for id in named.iter().filter(|_| is_start && is_authorized) {
        if owners.is_empty() && facts.subject(id)?.as_ref().is_some_and(|it| !it.closed) {
            owners.push(id.clone());
        }
    }
    Ok(owners)
}

/// The declared items that a pull request names. Only an authorized author's costs requests.
fn named_items(step: &Step, subject: &Subject, is_authorized: bool) -> Result<Vec<ItemRef>> {
    let (pull, mut named, mut head) = (step.id, Vec::new(), subject.head.as_ref());
    if is_authorized {
        named.clone_from(step.facts.closing_references(pull)?);
        if head.is_none() {
            head = step.facts.pull_request(pull)?.head.as_ref();
        }
    }
    let projects = step.config.projects.iter().filter(|(_, code)| *code == pull.repo);
    for place in projects.map(|(project, _)| project).chain([&pull.repo]) {
        named.extend(head.and_then(|head| place.item_named_by(&head.branch)));
    }
    named.extend(closing_keywords(step.config.hosts(), pull, &subject.body));
    named.retain(|item| item != pull && step.config.declares(&item.repo));
    // A confined agent must not hand its pull request to another item by naming that.
    if let Some(agent) = marker::opener(&subject.body) {
        named.retain(|item| agent.item() == Some(item));
    }
    Ok(named)
}

/// The items that a description says it closes, as in `Fixes #7`, where that is shown as prose.
fn closing_keywords(hosts: &dyn Hosts, pull: &ItemRef, body: &str) -> Vec<ItemRef> {
    // The forge itself links at most ten; a longer list would only cost requests.
    closing::items_among(hosts, &pull.repo, &shown::prose(body)).take(10).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn closing_keywords_name_items_in_each_form() {
        let pull: ItemRef = "octo/app#9".parse().unwrap();
        let body = "Fixes #1, closes: GH-2. RESOLVED octo/lib#3\nfix https://github.com/octo/app/issues/4, \
                    see #5, prefixes #6, fixes #7b";
        let named: Vec<String> =
            closing_keywords(&pull.repo, &pull, body).iter().map(ItemRef::short).collect();
        assert_eq!(named, ["octo/app#1", "octo/app#2", "octo/lib#3", "octo/app#4"]);
    }

    #[test]
    fn a_closing_keyword_that_is_hidden_or_cited_names_nothing() {
        let pull: ItemRef = "octo/app#9".parse().unwrap();
        let body = "<!-- like: Fixes #1 -->\nWrite `Fixes #2`.\n\n> Fixes #3\n\n    Fixes #4\n\n\
                    ```\nFixes #5\n```\nIt fixes `a` #6.\n\n[//]: # (Fixes #7)\n\n- **Fixes** #8";
        assert_eq!(closing_keywords(&pull.repo, &pull, body), [pull.repo.item(8)]);
    }
}
