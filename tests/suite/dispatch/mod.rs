//! From an accepted activity to an agent: guards, commands, pull requests and faults.

mod approval;
mod arming;
mod blockers;
mod budgets;
mod checks;
mod clean_slate;
mod commands;
mod crowd;
mod departures;
mod endings;
mod faults;
mod following;
mod full_disk;
mod gaps;
mod half_made;
mod images;
mod interrupted;
mod merging;
mod outcomes;
mod overtaking;
mod parking;
mod passing_refusals;
mod pulls;
mod questions;
mod queue;
mod report;
mod repositories;
mod reviewers;
mod status_comment;
mod storage;
mod switching;
mod usage;
mod verbs;
mod words;

use serde_json::{Value, json};

use crate::support::comments::{times_told, told};
use crate::support::github::Item;
use crate::support::services::{inbox, observed, observed_in, session};
use crate::support::*;

const RECEIVER: &str = "webhooks: {ghWebhook: {enabled: true}}";

const GRAPH: &str = "routing: {graph: {enabled: true}}";
/// The crash points of a step that changes an item, in the order in which it passes them.
const STEP_POINTS: [&str; 4] = ["decided", "stepped", "published", "effect"];

/// Which ingress tells the-loop what happens.
#[derive(Clone, Copy, PartialEq)]
enum By {
    Poller,
    Webhook,
    Both,
}

/// A started suite, past its first poll.
fn running(by: By, overlay: &str) -> World {
    let world = World::with(overlay);
    if by != By::Poller {
        world.configure(RECEIVER);
        world.github.send_webhooks(&world.webhook_url(), WEBHOOK_SECRET);
    }
    if by == By::Webhook {
        world.configure("polling: {enabled: false}");
    }
    world.start();
    if by != By::Webhook {
        wait_for("the first poll", || world.status()["services"][2]["lastCycleAt"] != "");
    }
    world
}

/// A world whose state root is a folder of its own, with only the receiver on.
fn receiving() -> (World, std::path::PathBuf) {
    let w = World::with(&format!(
        "{RECEIVER}\npolling: {{enabled: false}}\nservice: {{enabled: false}}"
    ));
    let root = w.dir.join("state");
    std::fs::create_dir(&root).unwrap();
    w.configure(&format!("state: {{root: {root:?}}}"));
    w.github.send_webhooks(&w.webhook_url(), WEBHOOK_SECRET);
    (w, root)
}

fn use_workspaces(world: &World) {
    world.remote("octo/app");
    world.configure(&format!(
        "routing: {{workspace: {{root: '{}'}}}}",
        world.dir.join("checkouts").display()
    ));
}

/// An issue of alice's whose agent has taken its first prompt.
fn started(world: &World) -> Item {
    let item = world.github.labelled_issue("octo/app", "alice");
    start(world, &item);
    item
}

fn start(world: &World, item: &Item) {
    world.github.comment(item, "alice", "the-loop start");
    wait_for("the first prompt", || !world.agent.prompts_for(&item.to_string()).is_empty());
}

/// Comments as alice, and waits until an agent has it. What was written before is then settled.
fn say(world: &World, item: &Item, words: &str) -> agent::TakenPrompt {
    world.github.comment(item, "alice", words);
    world.agent.wait_for_prompt(words)
}

/// Waits until the inbox holds this many rows in that state.
#[track_caller]
fn await_rows(world: &World, state: &str, count: usize) {
    wait_for(&format!("{count} {state} row(s)"), || {
        inbox(world).iter().filter(|row| row["state"] == state).count() == count
    });
}

/// With no daemon running: polls until all that is left in the inbox waits for a person.
#[track_caller]
fn settle(world: &World) {
    world.poll_until("the inbox to settle", || {
        inbox(world).iter().all(|row| row["state"] == "held" || row["state"] == "parked")
    });
}

/// With no daemon running: comments as alice, and lets that take its course.
#[track_caller]
fn tell(world: &World, item: &Item, words: &str) {
    world.github.comment(item, "alice", words);
    settle(world);
}

/// The item's row in the report, or null.
fn reported(world: &World, item: &Item) -> Value {
    let rows = world.cli(&["report", "--format", "json"]).ok().json();
    let mut rows = rows.as_array().unwrap().iter();
    rows.find(|row| row["ref"] == item.to_string()).cloned().unwrap_or_default()
}

/// Waits until a running poller has gone through that many whole cycles.
#[track_caller]
fn await_cycles(world: &World, count: usize) {
    let seen = world.events("poll.cycle").len();
    wait_for("more cycles", || world.events("poll.cycle").len() > seen + count);
}

/// Opens a pull request for the item, and waits until it is linked.
fn open_linked_pull(world: &World, item: &Item) -> Item {
    let closes = format!("Closes #{}", item.number);
    let pull = world.github.open_pull("octo/app", "alice", "feature", &closes);
    wait_for("the link", || !session(world, item)["pullRequests"].is_null());
    pull
}

#[track_caller]
fn control(world: &World, item: &Item, verb: &str) -> Answer {
    world.post("/api/v1/sessions/control", json!({"ref": item.to_string(), "verb": verb}))
}

/// The item's JSON record in `portable` or `local`.
fn record_path(world: &World, folder: &str, item: &Item) -> std::path::PathBuf {
    world.root.join(format!("{folder}/github-octo-app-{}.json", item.number))
}

/// That record, or null.
fn record(world: &World, folder: &str, item: &Item) -> Value {
    let bytes = std::fs::read(record_path(world, folder, item));
    bytes.map(|bytes| serde_json::from_slice(&bytes).unwrap()).unwrap_or_default()
}
