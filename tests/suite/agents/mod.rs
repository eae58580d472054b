//! Agents in tmux: delivery, state, environment, scopes and standing sessions.

mod acp;
mod acp_faults;
mod adoption;
mod contract;
mod delivery;
mod environment;
mod lease_guard;
mod permissions;
mod real;
mod relaunch;
mod scopes;
mod spelling;
mod standing;
mod state;
mod supervision;
mod updates;

use rustix::process::{Pid, kill_process_group};
use serde_json::Value;

use crate::support::github::Item;
use crate::support::services::{observed, session};
use crate::support::*;

/// In the prompt that follows a turn that was cut short.
const GO_ON: &str = "Check how far you had come, and go on";

/// Opens a labelled issue, and comments `the-loop start` on it.
pub fn arm(world: &World) -> Item {
    let item = world.github.labelled_issue("octo/app", "alice");
    world.github.comment(&item, "alice", "the-loop start");
    item
}

/// An issue whose agent has finished its first turn.
pub fn started(world: &World) -> Item {
    let item = arm(world);
    world.poll_once().ok();
    await_state(world, &item, "idle");
    item
}

/// Comments, and polls once.
pub fn tell(world: &World, item: &Item, words: &str) {
    world.github.comment(item, "alice", words);
    world.poll_once().ok();
}

/// Polls until an agent has taken a prompt that holds `needle`.
pub fn poll_until_taken(world: &World, needle: &str) {
    world.poll_until(needle, || world.agent.count(needle) > 0);
}

fn tmux_name(item: &Item) -> String {
    format!("loop-github-octo-app-{}", item.number)
}

pub fn pane(item: &Item) -> String {
    format!("={}:", tmux_name(item))
}

#[track_caller]
pub fn await_state(world: &World, item: &Item, state: &str) {
    let what = format!("the agent of {item} to be {state}");
    wait_for(&what, || session(world, item)["agent"]["state"] == state);
}

/// A hook makes an agent blocked before its dialog is drawn, and a key that comes between is lost.
#[track_caller]
pub fn await_screen(world: &World, pane: &str, drawn: &str) {
    wait_for(drawn, || world.tmux(&["capture-pane", "-p", "-t", pane]).stdout.contains(drawn));
}

/// Presses `key` once the permission dialog is there to take it.
#[track_caller]
pub fn answer_dialog(world: &World, pane: &str, key: &str) {
    await_screen(world, pane, "1. Yes");
    world.tmux(&["send-keys", "-t", pane, key]).ok();
}

pub fn pane_value(world: &World, pane: &str, format: &str) -> String {
    let listed = world.tmux(&["list-panes", "-t", pane, "-F", format]);
    listed.ok().stdout.trim().to_owned()
}

pub fn pane_pid(world: &World, pane: &str) -> i32 {
    pane_value(world, pane, "#{pane_pid}").parse().unwrap()
}

pub fn kill_agent(world: &World, pane: &str) {
    let group = Pid::from_raw(pane_pid(world, pane)).unwrap();
    kill_process_group(group, Signal::KILL).unwrap();
    wait_for("the pane to die", || pane_value(world, pane, "#{pane_dead}") == "1");
}

fn variable_of(pid: i32, name: &str) -> Option<String> {
    let block = std::fs::read_to_string(format!("/proc/{pid}/environ")).unwrap();
    let prefix = format!("{name}=");
    block.split('\0').find_map(|pair| pair.strip_prefix(&prefix)).map(str::to_owned)
}
