//! What is particular to Linear, against its stand-in. `contract/` has what all systems share.

mod from_init;
mod graph;
mod history;
mod reading;
mod verbs;
mod webhooks;

use serde_json::{Value, json};

use crate::support::github::LABEL;
use crate::support::linear::{Linear, name};
use crate::support::*;

/// No daemon polls, so the test knows what happened between two polls.
const BY_HAND: &str = "service: {hostIngresses: false}";

#[test]
fn linears_own_sdk_reads_the_stand_in_and_verifies_its_webhooks() {
    let (linear, w) = (Linear::start(), World::new());
    let mut node = w.command("node");
    node.args([tool("linear/conformance.mjs"), npm_package("@linear/sdk")]).arg(&linear.url);
    run(&mut node).ok().says("the SDK agrees");
}

fn has_started(w: &World, issue: &str) -> bool {
    !w.agent.prompts_for(&name(issue)).is_empty()
}
