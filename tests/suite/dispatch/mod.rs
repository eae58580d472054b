//! From an accepted activity to an agent: guards, commands, pull requests and faults.

mod approval;
mod commands;
mod faults;
mod parking;
mod pulls;
mod queue;
mod storage;
mod verbs;

use serde_json::Value;

use crate::support::github::Item;
use crate::support::services::{observed, observed_in, session};
use crate::support::*;

const RECEIVER: &str = "webhooks: {ghWebhook: {enabled: true}}";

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

/// The comment of ours on `item` that holds `needle`.
fn told(world: &World, item: &Item, needle: &str) -> String {
    wait_for(&format!("a comment with {needle:?}"), || {
        world.github.bot_comments(item).into_iter().find(|body| body.contains(needle))
    })
}

fn inbox(world: &World) -> Vec<Value> {
    serde_json::from_value(world.cli(&["inbox", "list", "--format", "json"]).ok().json()).unwrap()
}
