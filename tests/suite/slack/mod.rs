//! Slack in both directions, and alerts.

mod alerts;
mod backlog;
mod commands;
mod conversation;
mod history;
mod operator;
mod outbound;
mod socket;
mod standing;
mod waiting;
mod words;

use serde_json::Value;

use crate::support::comments::times_told;
use crate::support::github::Item;
use crate::support::services::observed;
use crate::support::slack::{Message, Slack};
use crate::support::*;

const EVERY_GRANT: &str = "publish: [work-item.reply, gate.feedback, control.command, \
                           work-item.create, instance.command, standing.command]";

/// A world with Slack, where `settings` are keys of `channels.slack`.
fn world(settings: &str) -> (World, Slack) {
    let w = World::new();
    let slack = Slack::join(&w);
    set(&w, settings);
    (w, slack)
}

/// The same in socket mode, without the split check or alerts in the channel.
fn socket_world(settings: &str) -> (World, Slack) {
    let (w, slack) = world("read: {mode: socket, splitCheckBeats: 0}");
    w.configure("alerts: {slack: false}");
    set(&w, settings);
    (w, slack)
}

fn set(w: &World, settings: &str) {
    w.configure(&format!("channels: {{slack: {{{settings}}}}}"));
}

/// Starts the listener, and waits until it has connected and caught up.
#[track_caller]
fn listen(w: &World, slack: &Slack) -> Process {
    let reads = || slack.calls("conversations.history").len();
    let before = reads();
    let listener = w.daemon("the-loop-slack-listener");
    wait_for("the listener to connect", || reads() > before);
    listener
}

/// An issue with an agent at work, and the root of its thread.
#[track_caller]
fn started(w: &World, slack: &Slack) -> (Item, Message) {
    let item = w.github.labelled_issue("octo/app", "alice");
    w.github.comment(&item, "alice", "the-loop start");
    let name = format!("|octo/app#{}>", item.number);
    let root = w.poll_until("the item's thread", || slack.posts(&name).pop());
    wait_for("the first prompt", || !w.agent.prompts_for(&item.to_string()).is_empty());
    (item, root)
}

#[track_caller]
fn ask(w: &World, item: &Item, question: &str, more: &[&str]) {
    let item = item.to_string();
    let arguments = ["ask", "--work-item", &item, "--question", question];
    w.cli(&[&arguments, more].concat()).ok();
}

fn dropped(w: &World, reason: &str) -> usize {
    let events = w.events("channel.dropped");
    events.iter().filter(|e| e["reason"] == reason).count()
}
