//! A start word begins a loop.

use std::path::PathBuf;

use super::gate;
use super::plan::Step;
use super::statement::Statement;
use crate::core::graph::definition::{self, Actor, CLEANUP, WORK_ITEM_LOOP};
use crate::core::graph::effect::Effect;
use crate::core::graph::folder::{Folder, SpecId};
use crate::core::graph::loops::Loops;
use crate::core::graph::run::Run;
use crate::core::graph::state::{LinkedPull, PullState, State};
use crate::core::graph::{answer, wording};
use crate::model::keyword::{self, Reading};
use crate::model::{Activity, Error, ErrorKind, Event, ItemRef, Kind, Outgoing, Result};

impl<'a> Step<'a> {
    /// Refuses a start word whose graph can't be used, so that its agent doesn't start without gates.
    pub fn check_word(&self, word: &str) -> Result<()> {
        let name = definition::loop_for_word(self.env.config, word);
        match !self.env.is_on() || self.loads(name)? {
            true => Ok(()),
            false => Err(Error::refused(format!(
                "the graph {name} does not load; `the-loop graph loops` says why"
            ))),
        }
    }

    /// Begins the loop that a start word names, or takes up the one that is under way. `pulls` are
    /// the item's open pull requests, each with its agent's folder.
    pub fn arm(
        &mut self,
        loops: &mut Option<Loops>,
        folder: Folder,
        word: &str,
        cause: &Activity,
        pulls: &[(ItemRef, PathBuf)],
        was_cleaned_up: bool,
    ) -> Result<()> {
        let wanted = definition::loop_for_word(self.env.config, word);
        // What was committed during a loop that has ended here is not to be gone on from.
        if loops.is_none()
            && !was_cleaned_up
            && let Some(state) = self.found_in(&folder, wanted)?
        {
            let found =
                Loops::of_state_files(self.env.inputs, self.item, folder.clone(), state, pulls);
            *loops = Some(found?);
        }
        let fresh =
            || Loops::new(folder.clone(), State::new(SpecId::of(self.item).as_str(), wanted));
        let loops = loops.get_or_insert_with(fresh);
        if loops.folder.checkout() != folder.checkout() {
            loops.folder = folder;
        }
        for (pull, _) in pulls {
            self.list(loops, pull, PullState::Open);
        }
        let run = self.start(loops, wanted, cause)?;
        self.keep(loops, run)
    }

    fn loads(&self, name: &str) -> Result<bool> {
        match self.env.graph(name) {
            Err(error) if error.kind == ErrorKind::Config => Ok(false),
            loaded => loaded.map(|_| true),
        }
    }

    /// The state file in the checkout, unless a pull request's author may have put it there. One
    /// that can't be used leaves every gate ahead.
    fn found_in(&mut self, folder: &Folder, wanted: &str) -> Result<Option<State>> {
        let found = self.env.inputs.state_file(folder).unwrap_or_else(|error| {
            self.note(Event::warning("graph.hook_degraded").because(&error));
            None
        });
        let Some(state) = found else {
            return Ok(None);
        };
        let fits = state.graph == wanted
            || (wanted == WORK_ITEM_LOOP
                && (state.graph.is_empty() || self.loads(&state.graph)?));
        let is_usable =
            fits && self.env.inputs.subject(self.item)?.is_some_and(|it| !it.is_pull_request);
        Ok(is_usable.then_some(state))
    }

    fn start(&self, loops: &mut Loops, wanted: &str, activity: &Activity) -> Result<Run<'a>> {
        let mut run = self.own_run(loops)?;
        let changed_mind =
            run.is_at_opening_gate() && run.graph.name != wanted && wanted != WORK_ITEM_LOOP;
        // A plain start after the end is a wish to get the open pull requests merged.
        let has_open_pulls = loops.state.pull_requests.iter().any(LinkedPull::is_open);
        let resumes = has_open_pulls
            && wanted == definition::loop_for_word(run.env.config, "start")
            && run.state.current_node != CLEANUP;
        if (run.is_finished() && !resumes) || changed_mind {
            let pull_requests = std::mem::take(&mut loops.state.pull_requests);
            loops.state = State { pull_requests, ..State::new(&loops.state.work_item, wanted) };
            run = self.own_run(loops)?;
        }
        let was_under_way = run.current().is_some();
        run.suggested = self.suggested.clone();
        run.settle();
        let announced = run.effects.len();
        if answer_with(&mut run, self.item, activity) {
            // The question that was answered needn't be asked.
            let is_question = |effect: &Effect| {
                matches!(
                    effect,
                    Effect::Ask { .. }
                        | Effect::Post(Outgoing::Comment { .. } | Outgoing::Notice(_))
                )
            };
            let rest = run.effects.split_off(announced);
            run.effects.retain(|effect| !is_question(effect));
            run.effects.extend(rest);
        } else if was_under_way {
            take_up(&mut run, wanted)?;
        }
        Ok(run)
    }
}

fn take_up(run: &mut Run, wanted: &str) -> Result<()> {
    let node = run.node()?.clone();
    let mut news = format!("This item goes on in {}, at {}.", run.graph.name, node.id);
    if wanted != run.graph.name && wanted != WORK_ITEM_LOOP {
        news += " To begin another loop, clean it up first.";
    }
    match node.gate() {
        Some(gate) => {
            run.ask_person(wording::reminder(run, gate, &news));
            return Ok(());
        }
        None if node.actor == Actor::Agent => run.tell(wording::assignment(run, &node)),
        None => {}
    }
    run.comment(news);
    Ok(())
}

/// A start comment may bring its goal or its brief along.
fn answer_with(run: &mut Run, item: &ItemRef, activity: &Activity) -> bool {
    let gate = run.gate().filter(|gate| !gate.judges_work());
    let Some((gate, said)) = gate.zip(Statement::of(run.env.config, item, activity)) else {
        return false;
    };
    let phrases = definition::words_for(run.env.config, &run.graph.name);
    let keywords: Vec<_> = phrases.into_iter().map(|phrase| (String::new(), phrase)).collect();
    let rest = match (&activity.kind, keyword::read(said.body, &keywords)) {
        (Kind::Comment(_) | Kind::Review(_), Reading::Command(command)) => command.rest,
        _ => said.body.to_owned(),
    };
    let said = Statement { body: &rest, ..said };
    answer::read(gate, &rest, None).is_some_and(|outcome| gate::take(run, &said, outcome).is_ok())
}
