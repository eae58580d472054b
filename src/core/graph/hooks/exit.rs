//! Whether a node may be left.

use super::artifacts;
use super::invocation::{self, When};
use crate::core::graph::answer::{self, Answer};
use crate::core::graph::definition::{Hook, Node, PASS};
use crate::core::graph::effect::{CheckoutEffect, Effect};
use crate::core::graph::run::Run;
use crate::core::graph::state::PullState;
use crate::core::graph::verdict::{Status, Verdict};
use crate::core::graph::wording;
use crate::model::{Repo, Result, text};

/// Why a node is being judged.
#[derive(Clone, Copy)]
pub enum Occasion<'a> {
    /// Someone is only looking, so no command runs. `passed` is the outcome with which the
    /// loop has left this node behind, if it has.
    Check {
        passed: Option<&'a str>,
    },
    Claim,
    Answer(&'a Answer),
}

/// The chain stops at the first hook that waits or blocks. The outcome is the last one named.
pub fn judge(run: &Run, node: &Node, occasion: Occasion) -> Verdict {
    let mut whole = Verdict::pass();
    for hook in &node.exit {
        let verdict = consult(run, node, hook, occasion)
            .unwrap_or_else(|error| Verdict::saying(Status::Block, error.message));
        if !verdict.status.is_met() {
            return verdict;
        }
        whole.outcome = verdict.outcome.or(whole.outcome);
        whole.messages.extend(verdict.messages);
    }
    whole
}

fn consult(run: &Run, node: &Node, hook: &Hook, occasion: Occasion) -> Result<Verdict> {
    let from_memory = |passed: Option<&str>, waits: String| match passed {
        Some(PASS) => Verdict::pass(),
        Some(outcome) => Verdict::outcome(outcome),
        None => Verdict::saying(Status::Wait, waits),
    };
    if let Some(gate) = hook.gate() {
        let passed = match occasion {
            Occasion::Check { passed } => passed,
            Occasion::Claim => None,
            Occasion::Answer(answer) => Some(answer.outcome),
        };
        return Ok(from_memory(passed, wording::waiting_for(run.env.config, gate)));
    }
    let invocation = match hook {
        Hook::ValidateArtifacts(rules) => return artifacts::validate(run, node, rules),
        Hook::LintArtifacts { max_line_length } => {
            return artifacts::lint(run, node, *max_line_length);
        }
        Hook::EnforcesBoundariesFrom { upstream, markers } => {
            return artifacts::boundaries(run, node, upstream, markers);
        }
        // A pull request that is opened later doesn't reopen this node.
        Hook::AwaitInnerLoops {} if matches!(occasion, Occasion::Check { passed: Some(_) }) => None,
        Hook::AwaitInnerLoops {} => return Ok(await_pulls(run)),
        Hook::VerifyTests { .. } => invocation::of_tests(run, hook),
        Hook::Command(command) => {
            let answer = match occasion {
                Occasion::Answer(answer) => Some(answer),
                _ => None,
            };
            Some(invocation::of_hook(run, node, command, When::Exit(answer)))
        }
        _ => None,
    };
    Ok(match (invocation, occasion) {
        (None, _) => Verdict::pass(),
        (Some(_), Occasion::Check { passed }) => {
            from_memory(passed, "a command runs when this node is claimed".into())
        }
        (Some(invocation), _) => run.env.inputs.verdict(&invocation)?,
    })
}

fn await_pulls(run: &Run) -> Verdict {
    let has_pull = |declared: &str| {
        let repo = Repo::parse(declared, run.env.config.hosts()).ok();
        let mut linked = run.state.pull_requests.iter();
        linked.any(|linked| {
            Some(&linked.pull.repo) == repo.as_ref() && linked.state != PullState::Closed
        })
    };
    let unfinished =
        (run.unfinished_pulls.iter()).map(|pull| format!("the loop of {pull} is not complete"));
    let missing = (run.state.repos.iter().filter(|repo| !has_pull(repo)))
        .map(|repo| format!("{repo} is declared and has no pull request yet"));
    Verdict::unless(Status::Wait, unfinished.chain(missing).collect())
}

/// What a gate's hooks write into the artifacts about the answer with which it is left.
pub fn recordings(run: &Run, node: &Node, answer: &Answer) -> Vec<Effect> {
    let each = |hook: &Hook, file: &String| {
        let (folder, file) = (run.folder.clone(), file.clone());
        match hook {
            Hook::RecordFeedback { .. } => {
                let now = run.env.now.to_string();
                let date = now.split('T').next().unwrap_or_default();
                let words = text::quote(&text::shorten(&answer.text, 8000));
                let entry = format!("### {date} — {}\n\n{}:\n\n{words}", answer.outcome, answer.by);
                Some(CheckoutEffect::Feedback { folder, file, entry })
            }
            Hook::LockArtifacts { .. } if answer::approves(answer.outcome) => {
                Some(CheckoutEffect::Lock { folder, file, by: answer.by.clone() })
            }
            _ => None,
        }
    };
    let files = node.exit.iter().flat_map(|hook| hook.files().iter().map(move |file| (hook, file)));
    files.filter_map(|(hook, file)| each(hook, file)).map(Effect::Checkout).collect()
}
