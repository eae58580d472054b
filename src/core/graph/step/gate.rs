//! An answer opens a gate, or is turned away with a reason.

use std::time::Duration;

use super::statement::Statement;
use crate::core::graph::answer::selection::{self, Ticks};
use crate::core::graph::answer::{self, Answer};
use crate::core::graph::definition::gate::{GateKind, SELECTED};
use crate::core::graph::hooks::{self, Occasion};
use crate::core::graph::run::Run;
use crate::core::graph::state::Decision;
use crate::core::graph::verdict::Status;
use crate::core::graph::{moves, wording};
use crate::model::{Result, marker, text};

/// Someone who writes one of these may believe that they have answered.
const NEAR_MISSES: [&str; 7] =
    ["approv", "lgtm", "looks good", "ship it", "done", "changes", "rework"];
const LONGEST_DECISION: usize = 8000;
/// How far the tracker's clock may be behind ours when the checklist is looked for.
const CLOCK_SKEW: Duration = Duration::from_secs(300);

/// Tries the words on the open gate, if there is one. Returns a line for the agent.
pub fn try_answer(run: &mut Run, said: &Statement) -> Result<Option<String>> {
    let Some(gate) = run.gate() else {
        return Ok(None);
    };
    let node = run.state.current_node.clone();
    let stays = |why: &str| {
        Some(format!(
            "The gate {node} stays open: {why}. Respond to it, and do not begin the next phase."
        ))
    };
    run.state.visit_mut(&node).refused.clear();
    let taken = match (said.execute(run.env.config), said.outcome_at(gate)) {
        (Some(rest), _) if gate == GateKind::Selection => select(run, said, &rest)?,
        (_, Some(_)) if said.is_early(run) => Err("it was written before this gate opened".into()),
        (_, Some(outcome)) => take(run, said, outcome),
        (_, None) => {
            remind_once(run, gate, said);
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
            run.state.visit_mut(&node).refused.clone_from(&why);
            stays(&why)
        }
    })
}

/// The outcome with which a gate was left, or why it wasn't.
type Taken = Result<&'static str, String>;

pub fn take(run: &mut Run, said: &Statement, outcome: &'static str) -> Taken {
    let text = if outcome == SELECTED { "" } else { said.body.trim() };
    let answer = Answer { outcome, by: said.by.clone(), text: text.to_owned() };
    let node = run.node().map_err(|error| error.message)?.clone();
    let shown = run.state.visit(&node.id).shown;
    if answer::approves(outcome) && !shown.is_empty() && shown != hooks::subjects_digest(run, &node)
    {
        let moved = moves::enter(&mut run.state, &node, run.env.now);
        run.react(vec![moved]);
        return Err("the files changed after this gate opened, so read them again".into());
    }
    let verdict = hooks::judge(run, &node, Occasion::Answer(&answer));
    if !verdict.status.is_met() {
        return Err(text::code_span(&verdict.reason(), 600));
    }
    let recordings = hooks::recordings(run, &node, &answer);
    let decision = Decision {
        at: run.env.now.into(),
        by: answer.by,
        outcome: outcome.to_owned(),
        text: text::shorten(&answer.text, LONGEST_DECISION),
        ..Decision::default()
    };
    run.state.decisions.insert(node.id, decision);
    match run.apply(&verdict, recordings) {
        Status::Pass => Ok(outcome),
        _ => Err("the graph has no edge for it".into()),
    }
}

fn select(run: &mut Run, said: &Statement, rest: &str) -> Result<Taken> {
    let mut ticks = selection::ticks_in(rest);
    if ticks.is_empty() {
        ticks = checklist(run)?;
    }
    ticks.extend(selection::left_out(rest).into_iter().map(|token| (token, false)));
    let frozen =
        selection::freeze((run.env.config, &run.graph, &run.state), &ticks, &said.by, run.env.now);
    let missing = run.env.inputs.missing_harnesses(&run.folder)?;
    let before = match frozen {
        Ok(frozen) if missing.contains(&frozen.harness) => {
            return Ok(Err(format!("{} is not installed", frozen.harness)));
        }
        Ok(frozen) => std::mem::replace(&mut run.state, frozen),
        Err(why) => return Ok(Err(why)),
    };
    let taken = take(run, said, SELECTED);
    match taken {
        Ok(_) => run.comment(wording::selected(run)),
        Err(_) => run.state = before,
    }
    Ok(taken)
}

/// The newest checklist that we posted, as it is ticked now. If the tracker can't be read this
/// fails and nothing is chosen; if the checklist hasn't gone out yet, its defaults hold.
fn checklist(run: &Run) -> Result<Ticks> {
    let opened = run.state.visit(&run.state.current_node).entered_at.0;
    let since = opened.map(|opened| opened - CLOCK_SKEW).unwrap_or_default();
    let comments = run.ticket().map(|ticket| run.env.inputs.own_comments(ticket, since));
    let is_checklist =
        |body: &String| marker::is_own(body) && body.lines().any(|line| line == selection::MARKER);
    Ok(match comments.transpose()?.into_iter().flatten().rfind(is_checklist) {
        Some(newest) => selection::ticks_in(&newest),
        None => (selection::phase_rows(&run.graph, &run.state).into_iter())
            .map(|row| (row.token, row.ticked))
            .collect(),
    })
}

/// Where no agent is there to reply, or the words sound like an answer, say that they were none.
fn remind_once(run: &mut Run, gate: GateKind, said: &Statement) {
    let words = said.body.to_lowercase();
    let needs_it = run.is_at_opening_gate() || NEAR_MISSES.iter().any(|miss| words.contains(miss));
    let node = run.state.current_node.clone();
    if needs_it && !std::mem::replace(&mut run.state.visit_mut(&node).reminded, true) {
        let why = "That was read as conversation, so this is still open.";
        run.comment(wording::reminder(run, gate, why));
    }
}
