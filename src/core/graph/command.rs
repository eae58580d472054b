//! The operator's own commands: a repository's tests, and hooks that take JSON and give a verdict.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::definition::Command;
use super::verdict::{Status, Verdict};
use crate::config::{Config, ConfinedFolders};
use crate::model::{Error, Result, text};
use crate::sys::process::{self, Output};
use crate::sys::sandbox::Sandbox;
use crate::sys::systemd;

const SHOWN_LINES: usize = 40;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Invocation {
    pub(super) command: Command,
    pub(super) checkout: PathBuf,
    /// The folder of an operator's own graph, where its scripts are.
    pub(super) graph_dir: Option<PathBuf>,
    /// A hook's JSON. Tests get none, and only their exit code counts.
    pub(super) input: Option<String>,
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

impl Invocation {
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

    /// It gets what an agent gets: the passthrough variables, no credential, and its sandbox.
    fn output(&self, config: &Config) -> Result<Output> {
        let mut shell = process::command("sh");
        shell.args(["-c", &self.command.run]).current_dir(&self.checkout);
        shell.envs(self.graph_dir.iter().map(|dir| ("THE_LOOP_GRAPH_DIR", dir)));
        if let Some(mut sandbox) = Sandbox::around(config, &self.checkout)? {
            self.show_scripts(&mut sandbox);
            shell = sandbox.wrap(&shell)?;
        } else if ConfinedFolders::is_agents(&self.checkout) {
            return Err(Error::refused(format!(
                "a confined agent has written {}, which is no item's checkout now, so nothing is \
                 run there; if routing.workspace.root has changed, run `the-loop sessions restart`",
                self.checkout.display()
            )));
        } else {
            for name in config.withheld_names() {
                shell.env_remove(name);
            }
            shell.envs(config.session_passthrough()?);
        }
        let input = self.input.as_deref().unwrap_or_default();
        let deadline = Duration::from_secs(self.command.timeout_seconds);
        systemd::unconfined(&mut shell, input.as_bytes(), deadline)
    }

    /// A graph often lies beside the config, in a folder that a sandbox covers. The files that
    /// the command names there are shown all the same, unless they are private themselves.
    fn show_scripts(&self, sandbox: &mut Sandbox) {
        let Some(dir) = &self.graph_dir else { return };
        sandbox.show(dir);
        let is_in_name = |c: char| c.is_alphanumeric() || "._-+/".contains(c);
        let after_variable = self.command.run.split("THE_LOOP_GRAPH_DIR").skip(1);
        for rest in
            after_variable.filter_map(|it| it.trim_start_matches(['}', '"']).strip_prefix('/'))
        {
            let path = dir.join(rest.split(|c| !is_in_name(c)).next().unwrap_or_default());
            if path.is_file() {
                sandbox.show(&path);
            }
        }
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
