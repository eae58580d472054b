//! The process graph: whole loops with an agent and a commenter, then its commands and routes.

mod ceremony;
mod gates;
mod loops;
mod own_graphs;
mod pulls;
mod routes;
mod stalls;
mod verbs;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::github::Item;
use crate::support::*;

/// A world with the graph on and a checkout for each item.
fn graph_world(overlay: &str) -> World {
    let world = World::with("service: {hostIngresses: false}");
    world.remote("octo/app");
    let root = world.dir.join("checkouts");
    world.configure(&format!(
        "routing: {{graph: {{enabled: true}}, workspace: {{root: '{}'}}}}",
        root.display()
    ));
    world.configure(overlay);
    world
}

impl World {
    /// Makes every agent do its assignments. It opens a pull request at each of these nodes.
    fn employ_worker(&self, proposing_at: &str) {
        let worker = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/suite/graph/worker.py");
        let script = format!("exec python3 '{}' {proposing_at}", worker.display());
        self.agent.on_every_prompt(&script);
    }

    fn checkout_of(&self, item: &Item) -> PathBuf {
        let slug = format!("github-octo-app-{}", item.number);
        self.dir.join("checkouts/.worktrees/github.com/octo/app").join(slug)
    }

    fn spec_file(&self, item: &Item, name: &str) -> PathBuf {
        self.checkout_of(item).join(format!("docs/specs/issue-{}/{name}", item.number))
    }

    fn graph_report(&self, item: &Item) -> Value {
        self.cli(&["check", &item.to_string(), "--format", "json"]).json()
    }

    fn node_of(&self, item: &Item) -> String {
        self.graph_report(item)["currentNode"].as_str().unwrap().to_owned()
    }

    fn our_comments_with(&self, item: &Item, needle: &str) -> Vec<String> {
        let mut comments = self.github.bot_comments(item);
        comments.retain(|body| body.contains(needle));
        comments
    }

    /// Waits until the ticket holds `count` comments of ours with `needle`, and gives the last.
    #[track_caller]
    fn await_comment(&self, item: &Item, needle: &str, count: usize) -> String {
        wait_for(&format!("comment {count} with {needle:?} on {item}"), || {
            self.our_comments_with(item, needle).into_iter().nth(count - 1)
        })
    }

    /// Waits until a gate has been opened for the `round`th time.
    #[track_caller]
    fn await_gate(&self, item: &Item, node: &str, round: usize) -> String {
        wait_for(&format!("round {round} of {node} on {item}"), || {
            let mut asked = self.our_comments_with(item, &format!("**Waiting for you: {node}**"));
            asked.retain(|body| !body.contains("To answer,"));
            asked.into_iter().nth(round - 1)
        })
    }

    /// With no daemon running, only a poll sends an assignment that found its lane busy.
    #[track_caller]
    fn poll_until_gate(&self, item: &Item, node: &str) {
        self.poll_until(&format!("{node} on {item}"), || {
            !self.our_comments_with(item, &format!("**Waiting for you: {node}**")).is_empty()
        });
    }

    /// One cycle of the poller. A running API may take over what it found, so wait for that too.
    fn poll_and_decide(&self) {
        self.poll_once().ok();
        wait_for("the inbox to be decided", || {
            let inbox = self.cli(&["inbox", "list", "--format", "json"]).ok().json();
            let mut rows = inbox.as_array().unwrap().iter();
            rows.all(|row| row["state"].as_str().unwrap() != "new")
        });
    }

    /// Comments as alice, and runs one cycle of the poller.
    fn say_and_poll(&self, item: &Item, body: &str) {
        self.github.comment(item, "alice", body);
        self.poll_and_decide();
    }

    /// A labelled issue on which alice has given a start word.
    fn started_with(&self, comment: &str) -> Item {
        let item = self.github.labelled_issue("octo/app", "alice");
        self.say_and_poll(&item, comment);
        item
    }

    /// A plain folder that holds the Python release's state file of `issue-8` and its requirements.
    fn python_checkout(&self) -> PathBuf {
        let repo = self.dir.join("app");
        put_python_state(&repo.join("docs/specs/issue-8"));
        repo
    }
}

fn put_python_state(folder: &Path) {
    let state = fs::read_to_string(sample("api/work-item-state.json")).unwrap();
    put(&folder.join("work-item-state.json"), &state);
    let requirements = "## Requirements\nFast.\n## Security considerations\nOne trust boundary.\n";
    put(&folder.join("requirements.md"), requirements);
}

/// Commits that state file, as the state of `issue-1`, to a branch of the remote.
fn push_python_state(world: &World, branch: &str) {
    push_branch(world, "app", branch, |clone| put_python_state(&clone.join("docs/specs/issue-1")));
}

/// Commits what `fill` writes to a branch of a remote of `octo`.
fn push_branch(world: &World, repo: &str, branch: &str, fill: impl FnOnce(&Path)) {
    let (name, url) = (format!("{repo}-{branch}"), format!("https://github.com/octo/{repo}.git"));
    let clone = world.dir.join(&name);
    world.git(&world.dir, &["clone", "-q", &url, &name]);
    fill(&clone);
    world.git(&clone, &["add", "-A"]);
    world.git(&clone, &["commit", "-qm", "Add specs"]);
    world.git(&clone, &["push", "-q", "origin", &format!("HEAD:refs/heads/{branch}")]);
}

const DESIGN: &str =
    "## Architecture\nA.\n## Security design\nThe trust boundary.\n## Testing strategy\nT.\n";

fn put(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

fn read_json(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

fn edit_json(path: &Path, change: impl FnOnce(&mut Value)) {
    let mut value = read_json(path);
    change(&mut value);
    put(path, &value.to_string());
}

/// One node's row in a report.
fn row<'a>(report: &'a Value, node: &str) -> &'a Value {
    let mut rows = report["nodes"].as_array().unwrap().iter();
    rows.find(|row| row["node"] == node).unwrap()
}
