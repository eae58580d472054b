//! What only GitLab has, against its stand-in. `contract/` has what all systems share.

mod from_init;
mod reviews;
mod traps;
mod verbs;
mod webhooks;

use serde_json::{Value, json};

use crate::support::github::{BOT, LABEL};
use crate::support::gitlab::{GitLab, issue, pull};
use crate::support::*;

const ON_LABEL: &str = "routing: {control: {startOnLabel: true}}";

/// No daemon polls in it, so a test knows what happened between two polls.
fn polled_by_hand(gitlab: &GitLab) -> World {
    let w = gitlab.world(ON_LABEL);
    w.configure("service: {hostIngresses: false}");
    w.poll_once().ok();
    w
}

/// Polls until an agent has taken a prompt with these words, and gives that.
#[track_caller]
fn hears(w: &World, words: &str) -> String {
    w.poll_until(words, || w.agent.count(words) > 0);
    w.agent.wait_for_prompt(words).text
}
