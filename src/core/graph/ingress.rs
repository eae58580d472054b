//! What dispatch tells the graph, under the item's lane lock. Each call is harmless when repeated.

use std::path::Path;

use super::definition::{self, Actor, CLEANUP, Node, PULL_REQUEST_LOOP, WORK_ITEM_LOOP};
use super::effect::Effect;
use super::folder::{Checkout, Folder, SpecId};
use super::hearing::{self, Utterance};
use super::home::Home;
use super::position::Rail;
use super::record::{PullLoop, Record, is_on};
use super::run::{Owner, Run};
use super::state::{Force, LinkedPull, State};
use super::{answer, approval, step, wording};
use crate::core::engine::Engine;
use crate::model::keyword::{self, Reading};
use crate::model::{Activity, Error, ErrorKind, Event, ItemRef, Kind, Outgoing, Result, Time};
use crate::sys::git::Git;

/// Refuses a start word whose graph can't be used, so that its agent doesn't start without gates.
pub fn check_word(engine: &Engine, word: &str) -> Result<()> {
    let config = engine.config();
    let name = definition::loop_for_word(&config, word);
    match is_on(engine) && definition::named(&config, name).is_err() {
        true => Err(Error::refused(format!(
            "the graph {name} does not load; `the-loop graph loops` says why"
        ))),
        false => Ok(()),
    }
}

/// Begins the loop that a start word names, or takes up the one that is under way.
pub fn arm(
    engine: &Engine,
    item: &ItemRef,
    checkout: &Path,
    word: &str,
    activity: &Activity,
) -> Result<()> {
    let config = engine.config();
    let Some(folder) = place(engine, item, checkout)? else {
        let (path, repo) = (checkout.display(), &item.repo);
        let why = format!("{path} is not a checkout of {repo}; set routing.workspace.root");
        engine.emit(Event::warning("graph.skipped").item(item).with("reason", why));
        return Ok(());
    };
    let wanted = definition::loop_for_word(&config, word);
    // Arming and hearing may be given the same activity.
    let key = format!("arm:{}", activity.key);
    Record::change(engine, item, |stored| {
        let mut record = match stored.take() {
            Some(record) => record,
            None => found_in(engine, item, folder.clone(), wanted)?,
        };
        if record.heard(&key).is_none() {
            if record.folder.checkout() != folder.checkout() {
                record.folder = folder;
            }
            let session = engine.sessions().get(item)?;
            for (pull, _) in session.pull_requests().filter(|(_, it)| it.is_live()) {
                list(&mut record, pull, "open");
            }
            let run = start(engine, &mut record, wanted, activity)?;
            record.keep(engine, run)?;
            record.remember(&key, None);
        }
        *stored = Some(record);
        Ok(())
    })?;
    Home::Record(Owner::item(item)).drive(engine).map(drop)
}

/// `None` if this is no checkout of the item's repository. Nothing that a branch holds has a say.
fn place(engine: &Engine, item: &ItemRef, checkout: &Path) -> Result<Option<Folder>> {
    let config = engine.config();
    match Checkout::resolve(checkout)? {
        Some(checkout) if Git::new(&config, &item.repo).is_clone(checkout.path())? => {
            let specs = checkout.specs(&config.routing.graph.spec_dir)?;
            Ok(Some(specs.item(&SpecId::of(item))))
        }
        _ => Ok(None),
    }
}

/// Goes on from a state file in the checkout, unless a pull request's author may have put it
/// there, or it was committed during a loop that has ended here. One that can't be used leaves
/// every gate ahead.
fn found_in(engine: &Engine, item: &ItemRef, folder: Folder, wanted: &str) -> Result<Record> {
    let is_known =
        |name: &str| name.is_empty() || definition::named(&engine.config(), name).is_ok();
    let fits = |state: &State| {
        state.graph == wanted || (wanted == WORK_ITEM_LOOP && is_known(&state.graph))
    };
    let is_issue =
        || Ok::<_, Error>(engine.github().issue(item)?.is_some_and(|it| !it.is_pull_request()));
    if !folder.is_blank() && !Rail::was_cleaned_up(&engine.items().get(item)?) && is_issue()? {
        let found =
            engine.report(folder.read_state(), || Event::warning("graph.hook_degraded").item(item));
        if let Some(state) = found.flatten().filter(fits) {
            return Record::adopt(engine, item, folder, state);
        }
    }
    Ok(Record::new(item, folder, State::new(SpecId::of(item).as_str(), wanted)))
}

fn start(engine: &Engine, record: &mut Record, wanted: &str, activity: &Activity) -> Result<Run> {
    let mut run = record.own_run(engine)?;
    let changed_mind =
        run.is_at_opening_gate() && run.graph.name != wanted && wanted != WORK_ITEM_LOOP;
    // A plain start after the end is a wish to get the open pull requests merged.
    let has_open_pulls = record.state.pull_requests.iter().any(LinkedPull::is_open);
    let resumes = has_open_pulls
        && wanted == definition::loop_for_word(&run.config, "start")
        && run.state.current_node != CLEANUP;
    if (run.is_finished() && !resumes) || changed_mind {
        let pull_requests = std::mem::take(&mut record.state.pull_requests);
        record.state = State { pull_requests, ..State::new(&record.state.work_item, wanted) };
        run = record.own_run(engine)?;
    }
    let was_under_way = run.current().is_some();
    run.settle();
    let announced = run.effects.len();
    if answer_with(&mut run, activity) {
        // The question that was answered needn't be asked.
        let is_question = |effect: &Effect| {
            matches!(effect, Effect::Post(Outgoing::Comment { .. } | Outgoing::Notice(_)))
        };
        let rest = run.effects.split_off(announced);
        run.effects.retain(|effect| !is_question(effect));
        run.effects.extend(rest);
    } else if was_under_way {
        take_up(&mut run, wanted)?;
    }
    Ok(run)
}

fn take_up(run: &mut Run, wanted: &str) -> Result<()> {
    let node = run.node()?.clone();
    let mut news = format!("This item goes on in {}, at {}.", run.graph.name, node.id);
    if wanted != run.graph.name && wanted != WORK_ITEM_LOOP {
        news += " To begin another loop, clean it up first.";
    }
    match node.gate() {
        Some(gate) => news = wording::reminder(run, gate, &news),
        None if node.actor == Actor::Agent => run.tell(wording::assignment(run, &node)),
        None => {}
    }
    run.comment(news);
    Ok(())
}

/// A start comment may bring its goal or its brief along.
fn answer_with(run: &mut Run, activity: &Activity) -> bool {
    let gate = run.gate().filter(|gate| !gate.judges_work());
    let Some((gate, said)) = gate.zip(Utterance::of(&run.config, activity)) else {
        return false;
    };
    let phrases = definition::words_for(&run.config, &run.graph.name);
    let keywords: Vec<_> = phrases.into_iter().map(|phrase| (String::new(), phrase)).collect();
    let rest = match (&activity.kind, keyword::read(said.body, &keywords)) {
        (Kind::Comment(_) | Kind::Review(_), Reading::Command(command)) => command.rest,
        _ => said.body.to_owned(),
    };
    let said = Utterance { body: &rest, ..said };
    answer::read(gate, &rest, None)
        .is_some_and(|outcome| hearing::take(run, &said, outcome).is_ok())
}

/// Lists a pull request in its item's state. One that has an agent of its own gets a loop of its
/// own, if the item is at a node that waits for such loops: an earlier one holds only specs, and a
/// later one is judged at the item's own gate.
pub fn pr_linked(
    engine: &Engine,
    item: &ItemRef,
    pull: &ItemRef,
    own_checkout: Option<&Path>,
) -> Result<()> {
    if pull == item {
        return Ok(());
    }
    let own = own_checkout.map(Checkout::resolve).transpose()?.flatten();
    Record::amend(engine, item, |record| {
        list(record, pull, "open");
        let session = engine.sessions().get(item)?;
        let has_agent = session.endpoint(pull).is_some_and(|it| !it.tmux_target.is_empty());
        let is_awaited = record.own_run(engine)?.current().is_some_and(Node::awaits_pulls);
        if has_agent && is_awaited && !record.pulls.iter().any(|it| it.pull == *pull) {
            record.pulls.push(PullLoop {
                pull: pull.clone(),
                folder: record.pull_folder(pull),
                state: State::new(&record.state.work_item, PULL_REQUEST_LOOP),
            });
        }
        // The first assignment starts that agent, and only then does it have a checkout.
        if let Some((inner, own)) = record.pulls.iter_mut().find(|it| it.pull == *pull).zip(own) {
            inner.folder = inner.folder.within(&own);
            record.touch();
        }
        let Some(mut run) = record.pull_run(engine, pull)? else {
            return Ok(());
        };
        run.settle();
        record.keep(engine, run)
    })
}

fn list(record: &mut Record, pull: &ItemRef, state: &str) {
    let state_dir = record.pull_folder(pull).relative().display().to_string();
    let linked = &mut record.state.pull_requests;
    match linked.iter_mut().find(|linked| linked.pull == *pull) {
        Some(known) if known.state == state => return,
        Some(known) => state.clone_into(&mut known.state),
        None => linked.push(LinkedPull {
            pull: pull.clone(),
            repository: pull.repo.to_string(),
            number: pull.number,
            url: format!("{}/pull/{}", pull.repo.url(), pull.number),
            state_dir,
            state: state.to_owned(),
            linked_at: Time::now().into(),
            linked_by: "the-loop".into(),
        }),
    }
    record.touch();
}

/// A merge completes the pull request's loop. Closing it unmerged drops that loop.
pub fn pr_closed(engine: &Engine, item: &ItemRef, pull: &ItemRef, merged: bool) -> Result<()> {
    Record::amend(engine, item, |record| {
        approval::withdraw(engine, item, std::slice::from_ref(pull))?;
        if pull == item {
            return Ok(());
        }
        list(record, pull, if merged { "merged" } else { "closed" });
        let Some(mut run) = record.pull_run(engine, pull)?.filter(|run| !run.is_finished()) else {
            return Ok(());
        };
        if !merged {
            record.pulls.retain(|it| it.pull != *pull);
            return record.release_waiting_agent(engine);
        }
        let graph = run.graph.clone();
        if let Some(end) = graph.nodes.iter().find(|node| node.terminal) {
            let reason = "the pull request was merged".to_owned();
            let audit = Force { reason, actor: "the-loop".into(), ..Force::default() };
            step::force(&graph, &mut run.state, end, audit, Time::now());
            run.note(Event::info("graph.completed").with("node", &end.id));
        }
        record.keep(engine, run)
    })
}

/// Ends the item's loop and forgets it, approvals included. Its last position stays in the
/// portable record.
pub fn cleanup(engine: &Engine, item: &ItemRef) -> Result<()> {
    let ended = Record::amend(engine, item, |record| {
        let mut run = record.own_run(engine)?;
        let graph = run.graph.clone();
        if let Some(node) = graph.node(CLEANUP).filter(|_| run.state.current_node != CLEANUP) {
            let moved = step::enter(&mut run.state, node, Time::now());
            run.react(vec![moved]);
        }
        run.note(Event::info("graph.cleaned"));
        record.keep(engine, run)
    });
    match ended {
        // A graph that can no longer be loaded must not make its item impossible to clean up.
        Err(error) if error.kind == ErrorKind::Config => {
            engine.emit(Event::warning("graph.hook_degraded").item(item).because(&error));
        }
        ended => ended?,
    }
    approval::forget(engine, item)?;
    Record::remove(engine, item)
}

/// Finishes each step whose process died before it had told everyone.
pub fn resume(engine: &Engine) -> Result<()> {
    if !is_on(engine) {
        return Ok(());
    }
    for Record { item, unfinished_since, .. } in Record::flagged(engine)? {
        let finished = match unfinished_since {
            Some(_) => Record::change(engine, &item, |_| Ok(())),
            None => Ok(()),
        };
        let driven = finished.and_then(|()| Home::Record(Owner::item(&item)).drive(engine));
        engine.report(driven, || Event::error("graph.resume_failed").item(&item));
    }
    Ok(())
}
