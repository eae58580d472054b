//! One broken thing breaks nothing else.

mod agents;
mod config;
mod disk;
mod input;
mod outage;

use serde_json::{Value, json};

use crate::support::comments::times_told;
use crate::support::github::Item;
use crate::support::services::{assert_says, observed};
use crate::support::slack::Slack;
use crate::support::*;

/// An issue with an agent, started without an ingress.
#[track_caller]
fn started(w: &World) -> Item {
    let item = w.github.labelled_issue("octo/app", "alice");
    w.cli(&["sessions", "start", &item.to_string(), "--no-comment"]).ok();
    wait_for("the first prompt", || !w.agent.prompts_for(&item.to_string()).is_empty());
    item
}

/// Sends alerts to Slack and to `alerts.url`, with a check every second.
fn alerting(w: &World) -> Slack {
    let slack = Slack::join(w);
    w.configure(&format!("alerts: {{url: '{}', afterSeconds: 1}}", slack.hook_url("alerts")));
    slack
}

/// What `alerts.url` has been told of kinds that start so, such as `firing disk-full`.
fn told(slack: &Slack, kinds: &str) -> Vec<String> {
    let alerts = slack.hook("alerts").into_iter();
    let of_kinds = alerts.filter(|alert| alert["kind"].as_str().unwrap().starts_with(kinds));
    let brief = |alert: Value| ["state", "kind"].map(|it| alert[it].as_str().unwrap()).join(" ");
    of_kinds.map(brief).collect()
}

/// Waits until a whole check for alerts has run since the call, by causing an alert and its end.
fn await_checks(w: &World, slack: &Slack) {
    let before = told(slack, "ingress-down").len();
    for (count, enabled) in [(1, true), (2, false)] {
        w.configure(&format!("webhooks: {{ghWebhook: {{enabled: {enabled}}}}}"));
        wait_for("an alert", || told(slack, "ingress-down").len() >= before + count);
    }
}
