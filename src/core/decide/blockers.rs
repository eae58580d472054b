//! What an item waits for before its agent starts. It looks at its blockers at the start, and
//! again whenever there is news of one.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use super::step::Step;
use super::{blocker_lines, talk};
use crate::core::item::Item;
use crate::model::{
    Activity, Done, ErrorKind, Event, ItemRef, Kind, Origin, Outcome, PullHead, Result, Subject,
};
use crate::store::records::Session;

/// How long the tracker's API may lag behind its news, and a new pull request have no check yet.
const SETTLING: Duration = Duration::from_secs(120);
/// Each costs a request whenever the item looks.
const MOST_NAMED: usize = 50;

enum Progress {
    /// Closed, or its work is merged.
    Done,
    /// Its work is in these green pull requests, each with the branch that it would be merged into.
    Ready(Vec<(PullHead, String)>),
    /// With its open pull requests.
    Open(Vec<ItemRef>),
    Missing,
}

/// Looks for a start whose subject is now the approved one.
pub fn at_start(step: &mut Step, subject: &Subject) -> Result<()> {
    if !may_wait(&step.item) {
        return Ok(());
    }
    let linked = match subject.open_blockers {
        Some(0) => Vec::new(),
        Some(_) => step.facts.blocked_by(step.id)?.clone(),
        // A tracker that does not count them most likely has none.
        None => step.facts.blocked_by(step.id).cloned().unwrap_or_else(|error| {
            step.log(Event::warning("queue.blockers_unread").item(step.id).because(&error));
            Vec::new()
        }),
    };
    look(step, linked)
}

/// Looks again, and goes on with the start if nothing is in its way any more.
pub fn look_again(step: &mut Step, is_second_look: bool) -> Result<Outcome> {
    if !may_wait(&step.item) {
        step.item.queue.second_look = None;
        return Ok(Outcome::Done(Done::Unchanged));
    }
    let was_blocked = step.item.queue.is_blocked();
    look(step, step.facts.blocked_by(step.id)?.clone())?;
    let queue = &mut step.item.queue;
    // News may have come since this second look fell due, and is owed its own.
    let next = match is_second_look {
        true => queue.second_look.filter(|at| *at > step.now),
        false => Some(step.now + SETTLING),
    };
    queue.second_look = next.filter(|_| queue.is_blocked());
    if was_blocked && !queue.is_blocked() {
        step.log(Event::info("queue.unblocked").item(step.id));
        begin_loop(step)?;
    }
    Ok(Outcome::Done(Done::Recorded))
}

/// A pull request has its branch already, and so has an agent that was stopped.
fn may_wait(item: &Item) -> bool {
    item.queue.pending.is_some()
        && !item.sessions.own().is_some_and(Session::was_launched)
        && item.approval.as_ref().is_some_and(|it| !it.subject.is_pull_request)
}

/// Begins the loop that a start put off, since that makes the checkout.
fn begin_loop(step: &mut Step) -> Result<()> {
    let Some(start) = step.item.queue.put_off.take().filter(|_| step.config.routing.graph.enabled)
    else {
        return Ok(());
    };
    let given = step.facts.backlog()?.iter().find(|row| row.activity.key == start.key);
    let cause =
        given.map_or_else(|| news(step, String::new(), step.id), |row| row.activity.clone());
    talk::put_on_graph(step, None, &start.word, &cause)
}

/// `linked` are the open blockers that the tracker itself lists.
fn look(step: &mut Step, linked: Vec<ItemRef>) -> Result<()> {
    let (mut open, mut watched, mut ready) = (Vec::new(), Vec::new(), Vec::new());
    for blocker in candidates(step, &linked) {
        match progress(step, &blocker, linked.contains(&blocker))? {
            Progress::Done => {}
            Progress::Ready(pulls) => {
                watched.extend(pulls.iter().map(|(head, _)| head.pull_request.clone()));
                watched.push(blocker);
                ready.extend(pulls);
            }
            Progress::Open(pulls) => {
                watched.extend(pulls);
                open.push(blocker);
            }
            Progress::Missing => {
                let name = blocker.short();
                let said = format!(
                    "This names {name} as a blocker, but that does not exist or I can't read it, \
                     so I don't wait for it."
                );
                say_once(step, &format!("missing:{}", blocker.key()), said);
            }
        }
    }
    let queue = &step.item.queue;
    let is_unheard = |it: &ItemRef| !queue.blockers.contains(it) && !queue.watched.contains(it);
    // News that is decided before this is committed does not find the item waiting.
    if let Some(new) = open.iter().chain(&watched).find(|it| is_unheard(it)) {
        let key = format!("awaits:{}:{}:{}", step.id.key(), new.key(), step.now.millis());
        step.forward(step.id, news(step, key, step.id));
    }
    let queue = &mut step.item.queue;
    (queue.blockers, queue.watched, queue.bases) = (open, watched, tops(ready));
    note_new_blockers(step);
    name_cycle(step)
}

/// Those that the tracker lists, and then those that the approved text names.
fn candidates(step: &mut Step, linked: &[ItemRef]) -> Vec<ItemRef> {
    let body = step.item.approval.as_ref().map_or("", |approval| &approval.subject.body);
    let mut named =
        blocker_lines::named_in(step.config.hosts(), step.config.code_of(&step.id.repo), body);
    named.retain(|it| !linked.contains(it));
    if named.len() > MOST_NAMED {
        let said =
            format!("This names {} blockers. Only the first {MOST_NAMED} count.", named.len());
        say_once(step, "too-many", said);
        named.truncate(MOST_NAMED);
    }
    linked.iter().chain(&named).map(|it| step.config.respelled(it)).collect()
}

fn progress(step: &Step, blocker: &ItemRef, is_known_open: bool) -> Result<Progress> {
    // A ticket's text must not send the token to a host of its choosing.
    if blocker.repo.host() != step.id.repo.host() && !step.config.declares(&blocker.repo) {
        return Ok(Progress::Missing);
    }
    if !is_known_open {
        match step.facts.subject(blocker) {
            Ok(Some(subject)) if subject.closed => return Ok(Progress::Done),
            Ok(Some(_)) => {}
            Ok(None) => return Ok(Progress::Missing),
            Err(error) if matches!(error.kind, ErrorKind::Refused | ErrorKind::NotFound) => {
                return Ok(Progress::Missing);
            }
            Err(error) => return Err(error),
        }
    }
    let (mut open, mut ready, mut is_merged) = (Vec::new(), Vec::new(), false);
    for (pull, session) in step.facts.other(blocker)?.sessions.pull_requests() {
        let state = match step.facts.pull_state(pull) {
            Err(error) if error.kind == ErrorKind::NotFound => continue,
            state => state?,
        };
        is_merged |= state.merged_as.is_some();
        if state.closed {
            continue;
        }
        open.push(pull.clone());
        if !state.draft && is_green(step, pull, &state.head_sha, session)? {
            // Nothing can be proposed into a fork's branch.
            let head = step.facts.pull_request(pull)?.head.clone();
            let head = head.filter(|head| head.repo.as_ref() == Some(&pull.repo));
            ready.extend(head.map(|head| (head, state.base.clone())));
        }
    }
    Ok(match open.len() {
        0 if is_merged => Progress::Done,
        count if count > 0 && count == ready.len() => Progress::Ready(ready),
        _ => Progress::Open(open),
    })
}

/// With no check at all, only time tells a repository that has none from CI that has yet to begin.
fn is_green(step: &Step, pull: &ItemRef, sha: &String, link: &Session) -> Result<bool> {
    let checks = match step.facts.checks(&pull.repo, sha) {
        // A token that may not read checks leaves the item waiting for the merge.
        Err(error) if error.kind == ErrorKind::Refused => return Ok(false),
        checks => checks?,
    };
    Ok(match checks.is_empty() {
        true => step.now.since(link.created_at) >= SETTLING,
        false => checks.iter().all(|it| it.unfinished.is_none() && it.check.is_green()),
    })
}

/// Leaves out each pull request that another of them builds on.
fn tops(ready: Vec<(PullHead, String)>) -> Vec<PullHead> {
    let mut tops: Vec<PullHead> = Vec::new();
    for (head, _) in &ready {
        let builds_on_it = |(other, base): &(PullHead, String)| {
            other.pull_request.repo == head.pull_request.repo && *base == head.branch
        };
        if !ready.iter().any(builds_on_it) && !tops.contains(head) {
            tops.push(head.clone());
        }
    }
    tops
}

fn note_new_blockers(step: &mut Step) {
    let queue = &mut step.item.queue;
    let new = queue.blockers.iter().filter(|it| !queue.announced.contains(it));
    let new = Vec::from_iter(new.cloned());
    if !new.is_empty() {
        queue.announced.extend(new);
        let names = Vec::from_iter(queue.blockers.iter().map(ItemRef::short));
        step.log(Event::info("queue.blocked").item(step.id).with("blockers", names));
    }
}

fn name_cycle(step: &mut Step) -> Result<()> {
    let queue = &step.item.queue;
    let cycle = match queue.is_blocked() {
        true => cycle(step.id, &queue.blockers, step.facts.held_back_by(step.id)?),
        false => Vec::new(),
    };
    let before = std::mem::replace(&mut step.item.queue.cycle, cycle.clone());
    if cycle == before {
        return Ok(());
    }
    // The others find for themselves that it has formed, or is broken.
    let id = step.id;
    for other in cycle.iter().chain(&before).filter(|it| *it != id) {
        let key = format!("cycle:{}:{}", id.key(), step.now.millis());
        step.forward(other, news(step, key, other));
    }
    if !cycle.is_empty() {
        let names = Vec::from_iter(cycle.iter().chain([step.id]).map(ItemRef::short));
        let said = format!(
            "This can't start, because its blockers form a cycle: {}. Remove one of these \
             dependencies, or close one of the issues.",
            names.join(" waits for ")
        );
        let said = step.item.addressed(step.config, step.id, &said);
        say_once(step, &format!("cycle:{}", names.join(",")), said);
        step.log(Event::warning("queue.cycle").item(step.id).with("cycle", names));
    }
    Ok(())
}

/// The shortest way from `item` back to itself. `edges` are others' waits, as (item, blocker).
fn cycle(item: &ItemRef, blockers: &[ItemRef], edges: &[(ItemRef, ItemRef)]) -> Vec<ItemRef> {
    // Each one's next step towards `item`.
    let (mut towards, mut reached) = (BTreeMap::new(), VecDeque::from([item]));
    while let Some(at) = reached.pop_front() {
        if blockers.contains(at) {
            let way = std::iter::successors(Some(at), |at| towards.get(at).copied());
            return [item].into_iter().chain(way.filter(|it| *it != item)).cloned().collect();
        }
        for (waiter, _) in edges.iter().filter(|(waiter, of)| of == at && waiter != item) {
            if !towards.contains_key(waiter) {
                towards.insert(waiter, at);
                reached.push_back(waiter);
            }
        }
    }
    Vec::new()
}

/// Has those who wait for this ticket look again, if the step may have changed its standing.
pub fn tell_waiters(step: &mut Step, before: &Item, cause: Option<&Activity>) -> Result<()> {
    let is_news = |activity: &&Activity| match &activity.kind {
        Kind::Closed { .. } | Kind::Departed(_) => true,
        Kind::Check(check) => !check.failed(),
        Kind::Dependencies { .. } => activity.origin.is_tracker(),
        _ => false,
    };
    let pulls = |item: &Item| item.open_pulls().len();
    let key = match cause.filter(is_news) {
        Some(activity) => format!("news:{}", activity.key),
        None if pulls(&step.item) > pulls(before) => {
            format!("linked:{}:{}", step.id.key(), step.now.millis())
        }
        None => return Ok(()),
    };
    for to in step.facts.waiters(step.id)? {
        step.forward(to, news(step, key.clone(), to));
    }
    Ok(())
}

fn news(step: &Step, key: String, to: &ItemRef) -> Activity {
    let kind = Kind::Dependencies { is_second_look: false };
    Activity::at(step.now, key, to, Origin::Internal, kind)
}

/// Once for each start.
fn say_once(step: &mut Step, what: &str, said: String) {
    let start = step.item.queue.pending.as_deref().unwrap_or_default();
    step.comment_once(format!("blocker:{start}:{what}"), step.id, said);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn item(number: u64) -> ItemRef {
        format!("octo/app#{number}").parse().unwrap()
    }

    #[test]
    fn the_shortest_cycle_through_the_item_is_found_and_no_other() {
        let found = |blockers: &[u64], edges: &[(u64, u64)]| {
            let blockers = Vec::from_iter(blockers.iter().copied().map(item));
            let edges = Vec::from_iter(edges.iter().map(|(one, of)| (item(*one), item(*of))));
            Vec::from_iter(cycle(&item(1), &blockers, &edges).iter().map(|it| it.number))
        };
        assert_eq!(found(&[1], &[]), [1]);
        assert_eq!(found(&[2], &[(3, 1), (2, 3), (3, 2)]), [1, 2, 3]);
        assert_eq!(found(&[2, 3], &[(3, 1), (2, 3)]), [1, 3]);
        assert_eq!(found(&[4], &[(2, 1), (2, 3), (3, 2), (1, 2)]), [0; 0]);
    }

    #[test]
    fn of_stacked_pull_requests_only_the_top_is_built_on() {
        let pull = |number, branch: &str, base: &str| {
            let (pull_request, sha) = (item(number), String::new());
            (PullHead { pull_request, branch: branch.into(), sha, repo: None }, base.to_owned())
        };
        let tops = tops(vec![pull(1, "a", "main"), pull(2, "b", "a"), pull(3, "c", "main")]);
        assert_eq!(Vec::from_iter(tops.iter().map(|it| &*it.branch)), ["b", "c"]);
    }
}
