//! The operator's own commands: a repository's tests, and hooks that take JSON and give a verdict.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Occasion;
use crate::config::Config;
use crate::core::graph::definition::{Command, Hook, Node};
use crate::core::graph::run::Run;
use crate::core::graph::step::{Status, Verdict};
use crate::model::{Error, Result, text};
use crate::sys::process::{self, Output};
use crate::sys::systemd;

const SHOWN_LINES: usize = 40;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Invocation {
    command: Command,
    checkout: PathBuf,
    /// The folder of an operator's own graph, where its scripts are.
    graph_dir: Option<PathBuf>,
    /// A hook's JSON. Tests get none, and only their exit code counts.
    input: Option<String>,
}

/// What a hook prints.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Printed {
    status: Status,
    outcome: Option<String>,
    #[serde(default)]
    messages: Vec<String>,
}

/// The command that a `verify-tests` hook runs, if anyone has named one.
pub fn test_command(run: &Run, hook: &Hook) -> Option<Command> {
    let Hook::VerifyTests { command, timeout_seconds } = hook else {
        return None;
    };
    let settings = &run.config.routing.graph;
    let repo = run.owner.as_ref().map(|owner| &owner.ticket().repo);
    let configured = settings.test_command_for(repo, run.config.default_host());
    Some(Command {
        run: command.as_ref().or(configured).filter(|line| !line.trim().is_empty())?.clone(),
        timeout_seconds: timeout_seconds.unwrap_or(settings.test_timeout_seconds),
    })
}

impl Invocation {
    pub fn of_tests(run: &Run, hook: &Hook) -> Option<Self> {
        Some(Self::new(run, test_command(run, hook)?, None))
    }

    /// Without an occasion, it is an entry hook.
    pub fn of_hook(run: &Run, node: &Node, command: &Command, occasion: Option<Occasion>) -> Self {
        let answer = match occasion {
            Some(Occasion::Answer(it)) => {
                json!({ "outcome": it.outcome, "by": it.by, "text": it.text })
            }
            _ => json!(null),
        };
        let input = json!({
            "version": 1,
            "when": if occasion.is_some() { "exit" } else { "entry" },
            "workItem": run.state.work_item,
            "ref": run.owner.as_ref().map(|owner| &owner.item),
            "pullRequest": run.owner.as_ref().map(|owner| &owner.pull),
            "loop": run.graph.name,
            "node": node.id,
            "attempts": run.state.visit(&node.id).attempts,
            "specFolder": run.folder.relative().to_string_lossy(),
            "answer": answer,
        });
        Self::new(run, command.clone(), Some(format!("{input}\n")))
    }

    fn new(run: &Run, command: Command, input: Option<String>) -> Self {
        Self {
            command,
            checkout: run.folder.checkout().to_owned(),
            graph_dir: run.graph.file.as_deref().and_then(Path::parent).map(Path::to_owned),
            input,
        }
    }

    /// Whatever goes wrong blocks.
    pub fn verdict(&self, config: &Config) -> Verdict {
        let name = text::code_span(&self.command.run, 120);
        let verdict = self.output(config).and_then(|output| match &self.input {
            _ if !output.status.success() => Err(failure(&output)),
            Some(_) if !output.stdout.trim().is_empty() => read_verdict(&output.stdout, &name),
            _ => Ok(Verdict::pass()),
        });
        verdict.unwrap_or_else(|error| Verdict::saying(Status::Block, error.during(name).message))
    }

    /// It gets what an agent gets: the passthrough variables and no credential.
    fn output(&self, config: &Config) -> Result<Output> {
        let mut shell = process::command("sh");
        shell.args(["-c", &self.command.run]).current_dir(&self.checkout);
        for name in config.withheld_names() {
            shell.env_remove(name);
        }
        shell.envs(config.session_passthrough()?);
        shell.envs(self.graph_dir.iter().map(|dir| ("THE_LOOP_GRAPH_DIR", dir)));
        let input = self.input.as_deref().unwrap_or_default();
        let deadline = Duration::from_secs(self.command.timeout_seconds);
        systemd::unconfined(&mut shell, input.as_bytes(), deadline)
    }
}

fn failure(output: &Output) -> Error {
    let end = |stream: &str| {
        let last = stream.trim_end().lines().rev().take(SHOWN_LINES);
        let mut last: Vec<String> =
            last.map(|line| format!("\n{}", text::shorten(line, 300))).collect();
        last.reverse();
        text::clean(&last.concat())
    };
    let (stdout, stderr) = (end(&output.stdout), end(&output.stderr));
    Error::failed(format!("failed ({}){stdout}{stderr}", output.status))
}

fn read_verdict(stdout: &str, name: &str) -> Result<Verdict> {
    let unreadable = |why: String| {
        Error::failed(format!(
            "its output is not a verdict ({why}); print nothing, or JSON such as {{\"status\":\"pass\"}}"
        ))
    };
    let printed: Printed = serde_json::from_str(stdout)
        .map_err(|error| unreadable(text::one_line(&error.to_string(), 200)))?;
    let Printed { status, outcome, messages } = printed;
    if !matches!(status, Status::Pass | Status::Skip | Status::Wait | Status::Block) {
        return Err(unreadable("the status must be pass, skip, wait or block".into()));
    }
    let shown = messages.iter().take(SHOWN_LINES);
    let mut messages: Vec<String> = shown.map(|message| text::one_line(message, 600)).collect();
    if messages.is_empty() && !status.is_met() {
        messages.push(format!("{name} says {}", status.name()));
    }
    let outcome = outcome.map(|outcome| text::one_line(&outcome, 100));
    Ok(Verdict { status, outcome, messages })
}
