//! What a hook's command is given.

use std::path::Path;

use serde_json::json;

use crate::core::graph::answer::Answer;
use crate::core::graph::command::Invocation;
use crate::core::graph::definition::{Command, Hook, Node};
use crate::core::graph::run::Run;

#[derive(Clone, Copy)]
pub enum When<'a> {
    Entry,
    Exit(Option<&'a Answer>),
}

pub fn of_tests(run: &Run, hook: &Hook) -> Option<Invocation> {
    Some(in_checkout(run, run.test_command(hook)?, None))
}

pub fn of_hook(run: &Run, node: &Node, command: &Command, when: When) -> Invocation {
    let (when, answer) = match when {
        When::Entry => ("entry", None),
        When::Exit(answer) => ("exit", answer),
    };
    let input = json!({
        "version": 1,
        "when": when,
        "workItem": run.state.work_item,
        "ref": run.owner.as_ref().map(|owner| &owner.item),
        "pullRequest": run.pull(),
        "loop": run.graph.name,
        "node": node.id,
        "attempts": run.state.visit(&node.id).attempts,
        "specFolder": run.folder.relative().to_string_lossy(),
        "answer": answer.map(|it| json!({ "outcome": it.outcome, "by": it.by, "text": it.text })),
    });
    in_checkout(run, command.clone(), Some(format!("{input}\n")))
}

fn in_checkout(run: &Run, command: Command, input: Option<String>) -> Invocation {
    Invocation {
        command,
        checkout: run.folder.checkout().to_owned(),
        graph_dir: run.graph.file.as_deref().and_then(Path::parent).map(Path::to_owned),
        input,
    }
}
