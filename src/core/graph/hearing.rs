//! What a person's words do to a loop. They can answer an open gate, and never move any other node.

use std::time::Duration;

use super::answer::selection::{self, Ticks};
use super::answer::{self, Answer, GateKind};
use super::home::Home;
use super::hooks::{self, Occasion};
use super::record::{Record, is_on};
use super::run::{Owner, Run};
use super::state::Decision;
use super::step::{self, Status};
use super::{approval, wording};
use crate::config::Config;
use crate::core::engine::Engine;
use crate::model::keyword::{self, Reading};
use crate::model::{
    Activity, ItemRef, Kind, Origin, Outgoing, Result, ReviewState, Time, marker, text,
};

/// Someone who writes one of these may believe that they have answered.
const NEAR_MISSES: [&str; 6] = ["approv", "lgtm", "looks good", "ship it", "done", "changes"];
const LONGEST_DECISION: usize = 8000;
/// How far GitHub's clock may be behind ours when the checklist is looked for.
const CLOCK_SKEW: Duration = Duration::from_secs(300);

/// What an authorized person said.
pub struct Utterance<'a> {
    pub activity: &'a Activity,
    pub by: String,
    pub body: &'a str,
}

impl<'a> Utterance<'a> {
    /// `None` for anyone else. The CLI and the API are not heard, since an agent can use them.
    pub fn of(config: &Config, activity: &'a Activity) -> Option<Self> {
        let actor = activity.actor.as_ref()?;
        let person = match activity.origin {
            Origin::Poll | Origin::Webhook | Origin::Chat => config.user(actor),
            Origin::Operator | Origin::Internal => None,
        };
        let body = match &activity.kind {
            Kind::Message { answers_gate: false, .. } => None,
            Kind::Command(command) => Some(command.rest.as_str()),
            _ => activity.body(),
        };
        Some(Self {
            activity,
            by: person?.github.as_ref().unwrap_or(&actor.id).clone(),
            body: body.filter(|body| !marker::is_own(body))?,
        })
    }

    fn review(&self) -> Option<ReviewState> {
        match &self.activity.kind {
            Kind::Review(review) => Some(review.state),
            _ => None,
        }
    }

    fn outcome_at(&self, gate: GateKind) -> Option<&'static str> {
        let is_command = matches!(self.activity.kind, Kind::Command(_));
        answer::read(gate, self.body, self.review()).filter(|_| !(is_command && gate.judges_work()))
    }

    /// All that follows the `execute` keyword, if that is what this is.
    fn execute(&self, config: &Config) -> Option<String> {
        if let Kind::Command(command) = &self.activity.kind {
            return (command.word == "execute").then(|| command.rest.clone());
        }
        let keyword = [("execute".to_owned(), wording::execute_keyword(config).to_owned())];
        match keyword::read(self.body, &keyword) {
            Reading::Command(command) => Some(command.rest),
            _ => None,
        }
    }
}

/// Tries an activity as the answer to an open gate. Returns a line to deliver with it.
pub fn hear(engine: &Engine, item: &ItemRef, activity: &Activity) -> Result<Option<String>> {
    let Some(said) = Utterance::of(&engine.config(), activity).filter(|_| is_on(engine)) else {
        return Ok(None);
    };
    let ticket = activity.target.item().unwrap_or(item);
    let (line, is_due) = Record::change(engine, item, |record| {
        let Some(record) = record.as_mut().filter(|record| !record.has_closed(ticket)) else {
            return Ok((None, false));
        };
        if let Some(line) = record.heard(&activity.key) {
            return Ok((line, true));
        }
        let mut run = addressed(engine, record, ticket)?;
        run.settle();
        weigh_for_merge(engine, item, &merge_scope(&run, item, &said), &said)?;
        let before = run.state.clone();
        let line = listen(engine, &mut run, &said)?;
        if run.state != before || !run.effects.is_empty() {
            record.remember(&activity.key, line.clone());
        }
        let is_due = run.is_due();
        record.keep(engine, run).map(|()| (line, is_due))
    })?;
    if is_due {
        Home::Record(Owner::item(item)).drive(engine)?;
    }
    Ok(line)
}

/// A pull request's own loop hears what is said on it, even once it has finished. It also hears
/// what is said on the item, while its gate is the only one that is open.
fn addressed(engine: &Engine, record: &Record, ticket: &ItemRef) -> Result<Run> {
    let own = record.own_run(engine)?;
    if *ticket != record.item {
        return Ok(record.pull_run(engine, ticket)?.unwrap_or(own));
    }
    let mut at_gates = record.runs(engine)?;
    at_gates.retain(|run| run.gate().is_some());
    Ok(<[Run; 1]>::try_from(at_gates).map_or(own, |[only]| only))
}

/// The tickets whose merging these words can be about. An approval of a spec is about none.
fn merge_scope(run: &Run, item: &ItemRef, said: &Utterance) -> Vec<ItemRef> {
    let own_pull = run.owner.as_ref().and_then(|owner| owner.pull.as_ref());
    let ticket = own_pull.or(said.activity.target.item()).unwrap_or(item);
    let (is_last_word, is_about_spec) = match run.current() {
        Some(node) if node.approves_merge || node.gate() == Some(GateKind::Reply) => (true, false),
        Some(node) => (node.terminal, node.gate().is_some()),
        None => (false, true),
    };
    let approves = said.outcome_at(GateKind::Approval).is_some_and(answer::approves);
    if approves && (is_about_spec || is_early(run, said)) {
        return Vec::new();
    }
    let linked = run.state.pull_requests.iter().filter(|linked| linked.is_open());
    let linked = linked.filter(|_| ticket == item && (is_last_word || !approves));
    linked.map(|linked| linked.pull.clone()).chain([ticket.clone()]).collect()
}

fn weigh_for_merge(
    engine: &Engine,
    item: &ItemRef,
    tickets: &[ItemRef],
    said: &Utterance,
) -> Result<()> {
    match said.outcome_at(GateKind::Approval) {
        Some(outcome) if answer::approves(outcome) => {
            approval::grant(engine, item, tickets, &said.by, said.activity)
        }
        Some(_) => approval::withdraw(engine, item, tickets),
        None => Ok(()),
    }
}

/// Whether it was written before the open gate was, and so is about something else.
fn is_early(run: &Run, said: &Utterance) -> bool {
    let opened = run.state.visit(&run.state.current_node).entered_at.0;
    run.gate().is_some_and(GateKind::judges_work) && Some(said.activity.at) < opened
}

fn listen(engine: &Engine, run: &mut Run, said: &Utterance) -> Result<Option<String>> {
    let Some(gate) = run.gate() else {
        return Ok(None);
    };
    let node = run.state.current_node.clone();
    let stays = |why: &str| {
        Some(format!(
            "The gate {node} stays open: {why}. Respond to it, and do not begin the next phase."
        ))
    };
    let taken = match (said.execute(&run.config), said.outcome_at(gate)) {
        (Some(rest), _) if gate == GateKind::Selection => select(engine, run, said, &rest)?,
        (_, Some(_)) if is_early(run, said) => Err("it was written before this gate opened".into()),
        (_, Some(outcome)) => take(run, said, outcome),
        (_, None) => {
            remind_once(engine, run, gate, said)?;
            return Ok(stays("this is conversation, not its answer"));
        }
    };
    Ok(match taken {
        Ok(outcome) => {
            let next = &run.state.current_node;
            Some(format!("This answers the gate {node}: {outcome}. The loop is now at {next}."))
        }
        Err(why) => {
            run.comment(wording::reminder(
                run,
                gate,
                &format!("That answer was not taken: {why}."),
            ));
            stays(&why)
        }
    })
}

/// The outcome with which a gate was left, or why it wasn't.
type Taken = Result<&'static str, String>;

pub fn take(run: &mut Run, said: &Utterance, outcome: &'static str) -> Taken {
    let text = if outcome == answer::SELECTED { "" } else { said.body.trim() };
    let answer = Answer { outcome, by: said.by.clone(), text: text.to_owned() };
    let node = run.node().map_err(|error| error.message)?.clone();
    let shown = run.state.visit(&node.id).shown;
    if answer::approves(outcome) && !shown.is_empty() && shown != hooks::subjects_digest(run, &node)
    {
        let moved = step::enter(&mut run.state, &node, Time::now());
        run.react(vec![moved]);
        return Err("the files changed after this gate opened, so read them again".into());
    }
    let judged = hooks::judge(run, &node, Occasion::Answer(&answer));
    if !judged.0.status.is_met() {
        return Err(text::code_span(&judged.0.reason(), 600));
    }
    let decision = Decision {
        at: Time::now().into(),
        by: answer.by,
        outcome: outcome.to_owned(),
        text: text::shorten(&answer.text, LONGEST_DECISION),
        ..Decision::default()
    };
    run.state.decisions.insert(node.id, decision);
    match run.apply(judged) {
        Status::Pass => Ok(outcome),
        _ => Err("the graph has no edge for it".into()),
    }
}

fn select(engine: &Engine, run: &mut Run, said: &Utterance, rest: &str) -> Result<Taken> {
    let mut ticks = selection::ticks_in(rest);
    if ticks.is_empty() {
        ticks = checklist(engine, run)?;
    }
    ticks.extend(selection::left_out(rest).into_iter().map(|token| (token, false)));
    let frozen =
        selection::freeze((&run.config, &run.graph, &run.state), &ticks, &said.by, Time::now());
    let before = match frozen {
        Ok(frozen) => std::mem::replace(&mut run.state, frozen),
        Err(why) => return Ok(Err(why)),
    };
    let taken = take(run, said, answer::SELECTED);
    match taken {
        Ok(_) => run.comment(wording::selected(run)),
        Err(_) => run.state = before,
    }
    Ok(taken)
}

/// The newest checklist that we posted, as it is ticked now. If GitHub can't be read this
/// fails and nothing is chosen; if the checklist hasn't gone out yet, its defaults hold.
fn checklist(engine: &Engine, run: &Run) -> Result<Ticks> {
    let github = engine.github();
    let opened = run.state.visit(&run.state.current_node).entered_at.0;
    let since = opened.map(|opened| opened - CLOCK_SKEW);
    let mut comments = match &run.owner {
        Some(owner) => github.comments(owner.ticket(), since)?,
        None => Vec::new(),
    };
    comments.retain(|it| {
        marker::is_own(&it.body) && it.body.lines().any(|line| line == selection::MARKER)
    });
    if !comments.is_empty() {
        let us = github.viewer()?;
        comments
            .retain(|it| it.author.as_ref().is_some_and(|author| author.eq_ignore_ascii_case(&us)));
    }
    Ok(match comments.last() {
        Some(newest) => selection::ticks_in(&newest.body),
        None => (selection::phase_rows(&run.graph, &run.state).into_iter())
            .map(|row| (row.token, row.ticked))
            .collect(),
    })
}

/// Where no agent is there to reply, or the words sound like an answer, say that they were none.
fn remind_once(engine: &Engine, run: &Run, gate: GateKind, said: &Utterance) -> Result<()> {
    let words = said.body.to_lowercase();
    let needs_it = run.is_at_opening_gate() || NEAR_MISSES.iter().any(|miss| words.contains(miss));
    let Some(owner) = run.owner.as_ref().filter(|_| needs_it) else {
        return Ok(());
    };
    let (item, node) = (owner.ticket().clone(), &run.state.current_node);
    let visit = run.state.visit(node);
    let opened = visit.entered_at.0.unwrap_or_default();
    let key = format!("graph-reminder:{}:{node}:{}:{opened}", item.key(), visit.attempts);
    let body =
        wording::reminder(run, gate, "That was read as conversation, so this is still open.");
    engine.post_once(&key, Outgoing::Comment { item, body })
}
