//! The poller against the local GitHub.

mod budget;
mod first_sight;
mod news;
mod pulls;
mod trouble;

use serde_json::{Value, json};

use crate::support::services::observed;
use crate::support::*;

const APP: &str = "octo/app";
const LONG_AGO: &str = "2020-01-01T00:00:00Z";
const NOTHING: [&str; 0] = [];

/// Moves GitHub's clock, so that a test can have a past without waiting for it.
fn set_clock(w: &World, seconds_from_now: i64) {
    w.github.control("settings", json!({"clock_offset": seconds_from_now}));
}

fn last_cycle(w: &World) -> Value {
    let heartbeat = std::fs::read(w.root.join("poll-status.json")).unwrap();
    serde_json::from_slice::<Value>(&heartbeat).unwrap()["lastCycle"].take()
}

#[test]
fn the_local_github_conforms_to_the_openapi_description() {
    let description = npm_package("@octokit/openapi").join("generated/api.github.com.json");
    let mut check = std::process::Command::new("python3");
    run(check.arg("-B").arg(tool("github").join("conformance.py")).arg(description))
        .ok()
        .says("every route conforms");
}
