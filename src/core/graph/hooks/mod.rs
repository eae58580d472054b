//! Runs a node's hooks: the exit chain judges it, and the entry chain plans what entering causes.

mod artifacts;
mod command;
mod entry;

pub use command::{Invocation, test_command};
pub use entry::{enter, subjects_digest};

use super::answer::{self, Answer};
use super::definition::{Hook, Node, PASS};
use super::effect::Effect;
use super::run::Run;
use super::step::{Status, Verdict};
use super::wording;
use crate::model::{Repo, Result, Time, text};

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
/// The effects are due only if the node is left.
pub fn judge(run: &Run, node: &Node, occasion: Occasion) -> (Verdict, Vec<Effect>) {
    let mut whole = Verdict::pass();
    for hook in &node.exit {
        let verdict = consult(run, node, hook, occasion)
            .unwrap_or_else(|error| Verdict::saying(Status::Block, error.message));
        if !verdict.status.is_met() {
            return (verdict, Vec::new());
        }
        whole.outcome = verdict.outcome.or(whole.outcome);
        whole.messages.extend(verdict.messages);
    }
    let effects = match occasion {
        Occasion::Answer(answer) => {
            (node.exit.iter()).flat_map(|hook| recording(run, hook, answer)).collect()
        }
        _ => Vec::new(),
    };
    (whole, effects)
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
        return Ok(from_memory(passed, wording::waiting_for(&run.config, gate)));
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
        Hook::VerifyTests { .. } => Invocation::of_tests(run, hook),
        Hook::Command(command) => Some(Invocation::of_hook(run, node, command, Some(occasion))),
        _ => None,
    };
    Ok(match (invocation, occasion) {
        (None, _) => Verdict::pass(),
        (Some(_), Occasion::Check { passed }) => {
            from_memory(passed, "a command runs when this node is claimed".into())
        }
        (Some(invocation), _) => invocation.verdict(&run.config),
    })
}

fn await_pulls(run: &Run) -> Verdict {
    let has_pull = |declared: &str| {
        let repo = Repo::parse(declared, run.config.default_host()).ok();
        let mut linked = run.state.pull_requests.iter();
        linked.any(|linked| Some(&linked.pull.repo) == repo.as_ref() && linked.state != "closed")
    };
    let unfinished =
        (run.unfinished_pulls.iter()).map(|pull| format!("the loop of {pull} is not complete"));
    let missing = (run.state.repos.iter().filter(|repo| !has_pull(repo)))
        .map(|repo| format!("{repo} is declared and has no pull request yet"));
    Verdict::unless(Status::Wait, unfinished.chain(missing).collect())
}

/// What a hook writes into the artifacts about an answer.
fn recording(run: &Run, hook: &Hook, answer: &Answer) -> Vec<Effect> {
    let each = |file: &String| {
        let (folder, file) = (run.folder.clone(), file.clone());
        match hook {
            Hook::RecordFeedback { .. } => {
                let now = Time::now().to_string();
                let date = now.split('T').next().unwrap_or_default();
                let words = text::quote(&text::shorten(&answer.text, 8000));
                let entry = format!("### {date} — {}\n\n{}:\n\n{words}", answer.outcome, answer.by);
                Some(Effect::Feedback { folder, file, entry })
            }
            Hook::LockArtifacts { .. } if answer::approves(answer.outcome) => {
                Some(Effect::Lock { folder, file, by: answer.by.clone() })
            }
            _ => None,
        }
    };
    hook.files().iter().filter_map(each).collect()
}
