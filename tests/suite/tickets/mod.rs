//! The agent's verbs, run as they are in a pane.

mod confined;
mod issues;
mod pulls;
mod say;

use serde_json::{Value, json};

use crate::support::github::Item;
use crate::support::*;

const APP: &str = "octo/app";

/// A work item with a session, and the API.
struct Pane {
    w: World,
    item: Item,
    api: Process,
}

impl Pane {
    fn new() -> Self {
        let w = World::with("polling: {enabled: false}");
        let item = w.github.labelled_issue(APP, "alice");
        w.cli(&["sessions", "start", "--work-item", &item.to_string(), "--no-comment"]).ok();
        let api = w.start_api();
        w.github.await_status(&item, "is working on");
        Self { api, w, item }
    }

    fn command(&self, args: &[&str]) -> std::process::Command {
        let mut command = self.w.command("the-loop");
        command.args(args).env("THE_LOOP_WORK_ITEM", self.item.to_string());
        command
    }

    #[track_caller]
    fn run(&self, args: &[&str]) -> Output {
        run(&mut self.command(args))
    }

    /// The product's comments on the work item that hold `text`.
    fn posted(&self, text: &str) -> Vec<String> {
        self.w
            .github
            .bot_comments(&self.item)
            .into_iter()
            .filter(|body| body.contains(text))
            .collect()
    }
}

fn column(rows: &Value, key: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}
