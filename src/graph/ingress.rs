//! What dispatch tells the graph, under the item's lane lock. Each call is harmless when repeated.

use std::path::Path;

use super::definition::{self, CLEANUP, PULL_REQUEST_LOOP, WORK_ITEM_LOOP};
use super::effect::Effect;
use super::folder::{Checkout, Folder, SpecId};
use super::hearing::{self, Utterance};
use super::home::Home;
use super::record::{PullLoop, Record, is_on};
use super::run::{Owner, Run};
use super::state::{Force, LinkedPull, State};
use super::{answer, approval, step, wording};
use crate::app::App;
use crate::git::Git;
use crate::model::keyword::{self, Reading};
use crate::model::{Activity, Error, ErrorKind, Event, ItemRef, Kind, Outgoing, Result, Time};

/// Begins the loop that a start word names, or takes up the one that is under way.
pub fn arm(
    app: &App,
    item: &ItemRef,
    checkout: &Path,
    word: &str,
    activity: &Activity,
) -> Result<()> {
    let folder = match place(app, item, checkout) {
        Err(why) if matches!(why.kind, ErrorKind::Invalid | ErrorKind::Refused) => {
            app.emit(
                Event::warning("graph.skipped")
                    .item(item)
                    .with("reason", why.message),
            );
            return Ok(());
        }
        found => found?,
    };
    let config = app.config();
    let wanted = definition::loop_for_word(&config, word);
    // Arming and hearing may be given the same activity.
    let key = format!("arm:{}", activity.key);
    Record::change(app, item, |stored| {
        let mut record = match stored.take() {
            Some(record) => record,
            None => found_in(app, item, folder.clone(), wanted)?,
        };
        if record.heard(&key).is_none() {
            if record.folder.checkout() != folder.checkout() {
                record.folder = folder;
            }
            let session = app.sessions().get(item)?;
            for (pull, _) in session.pull_requests().filter(|(_, it)| it.is_live()) {
                list(&mut record, pull, "open");
            }
            let run = start(app, &mut record, wanted, activity)?;
            record.keep(app, run)?;
            record.remember(&key, None);
        }
        *stored = Some(record);
        Ok(())
    })?;
    Home::Record(Owner::item(item)).drive(app).map(drop)
}

fn place(app: &App, item: &ItemRef, checkout: &Path) -> Result<Folder> {
    let (config, checkout) = (app.config(), Checkout::require(checkout)?);
    if !Git::new(&config, &item.repo).is_clone(checkout.path())? {
        return Err(Error::refused(format!(
            "{} is not a checkout of {}; set routing.workspace.root",
            checkout.path().display(),
            item.repo
        )));
    }
    let folder = checkout
        .specs(&config.routing.graph.spec_dir)?
        .item(&SpecId::of(item));
    folder.read_state().map(|_| folder)
}

/// A state file can come with a stranger's branch, so it can't turn a review into another loop.
fn found_in(app: &App, item: &ItemRef, folder: Folder, wanted: &str) -> Result<Record> {
    let is_known = |name: &str| definition::named(&app.config(), name).is_ok();
    let fits = |state: &State| {
        state.graph == wanted
            || (wanted == WORK_ITEM_LOOP && (state.graph.is_empty() || is_known(&state.graph)))
    };
    match folder.read_state()?.filter(fits) {
        Some(state) => Record::adopt(app, item, folder, state),
        None => Ok(Record::new(
            item,
            folder,
            State::new(SpecId::of(item).as_str(), wanted),
        )),
    }
}

fn start(app: &App, record: &mut Record, wanted: &str, activity: &Activity) -> Result<Run> {
    let mut run = record.own_run(app)?;
    let changed_mind =
        run.is_at_opening_gate() && run.graph.name != wanted && wanted != WORK_ITEM_LOOP;
    if run.is_finished() || changed_mind {
        let pull_requests = std::mem::take(&mut record.state.pull_requests);
        record.state = State {
            pull_requests,
            ..State::new(&record.state.work_item, wanted)
        };
        run = record.own_run(app)?;
    }
    let was_under_way = run.current().is_some();
    run.settle();
    let opening = run.state.current_node.clone();
    let announced = run.effects.len();
    if answer_with(&mut run, activity) {
        // The question that was answered needn't be asked.
        let is_question = |effect: &Effect| {
            matches!(
                effect,
                Effect::Post(Outgoing::Comment { .. } | Outgoing::Notice(_))
            )
        };
        let rest = run.effects.split_off(announced);
        run.effects.retain(|effect| !is_question(effect));
        run.effects.extend(rest);
    } else if was_under_way {
        let (node, name) = (run.node()?.clone(), &run.graph.name);
        let why = format!("This item is under way in {name}, at {opening}.");
        match node.gate() {
            Some(gate) => run.comment(wording::reminder(&run, gate, &why)),
            None => {
                run.tell(wording::assignment(&run, &node));
                if *wanted != run.graph.name && wanted != WORK_ITEM_LOOP {
                    run.comment(format!("{why} To begin another loop, clean it up first."));
                }
            }
        }
    }
    Ok(run)
}

/// A start comment may bring its goal or its brief along.
fn answer_with(run: &mut Run, activity: &Activity) -> bool {
    let gate = run.gate().filter(|gate| !gate.judges_work());
    let Some((gate, said)) = gate.zip(Utterance::of(&run.config, activity)) else {
        return false;
    };
    let phrases = definition::words_for(&run.config, &run.graph.name);
    let keywords: Vec<_> = phrases
        .into_iter()
        .map(|phrase| (String::new(), phrase))
        .collect();
    let rest = match (&activity.kind, keyword::read(said.body, &keywords)) {
        (Kind::Comment(_) | Kind::Review(_), Reading::Command(command)) => command.rest,
        _ => said.body.to_owned(),
    };
    let said = Utterance {
        body: &rest,
        ..said
    };
    answer::read(gate, &rest, None)
        .is_some_and(|outcome| hearing::take(run, &said, outcome).is_ok())
}

/// Lists a pull request in its item's state. One with an agent of its own gets a loop of its own.
pub fn pr_linked(
    app: &App,
    item: &ItemRef,
    pull: &ItemRef,
    own_checkout: Option<&Path>,
) -> Result<()> {
    let own = own_checkout.map(Checkout::resolve).transpose()?.flatten();
    if pull == item {
        return Ok(());
    }
    Record::amend(app, item, |record| {
        let folder = record.pull_folder(pull);
        list(record, pull, "open");
        let is_guest = record.own_run(app)?.graph.guest;
        // Under a guest loop no evidence is committed, which the pull-request loop would ask for.
        if let Some(own) = own.filter(|_| !is_guest)
            && record.pull_run(app, pull)?.is_none()
        {
            record.pulls.push(PullLoop {
                pull: pull.clone(),
                folder: folder.within(&own),
                state: State::new(&record.state.work_item, PULL_REQUEST_LOOP),
            });
        }
        let Some(mut run) = record.pull_run(app, pull)? else {
            return Ok(());
        };
        run.settle();
        record.keep(app, run)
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
pub fn pr_closed(app: &App, item: &ItemRef, pull: &ItemRef, merged: bool) -> Result<()> {
    Record::amend(app, item, |record| {
        approval::withdraw(app, item, std::slice::from_ref(pull))?;
        if pull == item {
            return Ok(());
        }
        list(record, pull, if merged { "merged" } else { "closed" });
        let Some(mut run) = record.pull_run(app, pull)?.filter(|run| !run.is_finished()) else {
            return Ok(());
        };
        if !merged {
            record.pulls.retain(|it| it.pull != *pull);
            return record.release_waiting_agent(app);
        }
        let graph = run.graph.clone();
        if let Some(end) = graph.nodes.iter().find(|node| node.terminal) {
            let reason = "the pull request was merged".to_owned();
            let audit = Force {
                reason,
                actor: "the-loop".into(),
                ..Force::default()
            };
            step::force(&graph, &mut run.state, end, audit, Time::now());
            run.note(Event::info("graph.completed").with("node", &end.id));
        }
        record.keep(app, run)
    })
}

/// Ends the item's loop and forgets it, approvals included. Its last position stays in the
/// portable record.
pub fn cleanup(app: &App, item: &ItemRef) -> Result<()> {
    let ended = Record::amend(app, item, |record| {
        let mut run = record.own_run(app)?;
        let graph = run.graph.clone();
        if let Some(node) = graph
            .node(CLEANUP)
            .filter(|_| run.state.current_node != CLEANUP)
        {
            let moved = step::enter(&mut run.state, node, Time::now());
            run.react(vec![moved]);
        }
        run.note(Event::info("graph.cleaned"));
        record.keep(app, run)
    });
    match ended {
        // A graph that can no longer be loaded must not make its item impossible to clean up.
        Err(error) if error.kind == ErrorKind::Config => {
            app.emit(
                Event::warning("graph.hook_degraded")
                    .item(item)
                    .because(&error),
            );
        }
        ended => ended?,
    }
    approval::forget(app, item)?;
    Record::remove(app, item)
}

/// Finishes each step whose process died before it had told everyone.
pub fn resume(app: &App) -> Result<()> {
    if !is_on(app) {
        return Ok(());
    }
    for Record {
        item,
        unfinished_since,
        ..
    } in Record::flagged(app)?
    {
        let finished = match unfinished_since {
            Some(_) => Record::change(app, &item, |_| Ok(())),
            None => Ok(()),
        };
        let driven = finished.and_then(|()| Home::Record(Owner::item(&item)).drive(app));
        app.report(driven, || Event::error("graph.resume_failed").item(&item));
    }
    Ok(())
}
