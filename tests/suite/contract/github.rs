//! The contract on the local GitHub.

use serde_json::json;

use super::*;
use crate::support::github::{BOT, Item, LABEL};

const APP: &str = "octo/app";

struct OnGitHub(World);

fn item(number: u64) -> Item {
    Item::new(APP, number)
}

#[test]
fn only_authorized_people_steer() {
    steering::only_authorized_people_steer(&OnGitHub::start());
}

#[test]
fn everything_is_read_once() {
    reading::everything_is_read_once(&OnGitHub::start());
}

#[test]
fn a_pull_request_is_seen_through() {
    let github = OnGitHub::start();
    github.0.serve_remote(APP);
    forge::a_pull_request_is_seen_through(&github);
}

impl Tracker for OnGitHub {
    fn start() -> Self {
        Self(World::with(CONFIG))
    }

    fn world(&self) -> &World {
        &self.0
    }

    fn name(&self, number: u64) -> String {
        item(number).to_string()
    }

    fn open_issue(&self, login: &str, body: &str) -> u64 {
        self.0.github.open_issue(APP, login, "A crash", body, &[]).number
    }

    fn add_arming_label(&self, number: u64, login: &str) {
        self.0.github.add_label(&item(number), login, LABEL);
    }

    fn edit_body(&self, number: u64, login: &str, body: &str) {
        self.0.github.edit(&item(number), login, json!({"body": body}));
    }

    fn close(&self, number: u64, login: &str) {
        self.0.github.close(&item(number), login);
    }

    fn reopen(&self, number: u64, login: &str) {
        self.0.github.reopen(&item(number), login);
    }

    fn is_open(&self, number: u64) -> bool {
        self.0.github.issue(&item(number))["state"] == "open"
    }

    fn comment(&self, number: u64, login: &str, body: &str) -> u64 {
        self.0.github.comment(&item(number), login, body).id
    }

    fn comment_in_second(&self, number: u64, login: &str, body: &str, second: Timestamp) {
        self.0.github.control("settings", json!({"stopped_at": second.as_second()}));
        self.comment(number, login, body);
        self.0.github.control("settings", json!({"stopped_at": null}));
    }

    fn edit_comment(&self, id: u64, login: &str, body: &str) -> bool {
        let path = format!("/repos/{APP}/issues/comments/{id}");
        is_edited(&self.0.github.call(login, "PATCH", &path, json!({"body": body})))
    }

    fn our_comments(&self, number: u64) -> Vec<String> {
        self.0.github.bot_comments(&item(number))
    }

    fn outage(&self) {
        self.0.github.outage();
    }

    fn throttle(&self, seconds: u64) {
        self.0.github.control("throttle", json!({"seconds": seconds}));
    }

    fn lose_answer_to_next_comment(&self) {
        self.0.github.lose_next_answer("POST", "/comments");
    }

    fn heal(&self) {
        self.0.github.heal();
    }

    fn requests(&self) -> usize {
        self.0.github.requests().len()
    }
}

impl Forge for OnGitHub {
    fn push_file(&self, branch: &str, name: &str, text: &str) -> String {
        self.0.push_file(branch, name, text)
    }

    fn open_pull(&self, branch: &str, body: &str) -> u64 {
        self.0.github.open_pull(APP, BOT, branch, body).number
    }

    fn request_changes(&self, pull: u64, login: &str, body: &str, inline: (&str, u64, &str)) {
        self.0.github.review(&item(pull), login, "REQUEST_CHANGES", body, &[inline]);
    }

    fn approve(&self, pull: u64, login: &str) {
        self.0.github.review(&item(pull), login, "APPROVE", "", &[]);
    }

    fn set_check(&self, pull: u64, name: &str, has_passed: bool) {
        self.0.github.commit_status(
            &item(pull),
            name,
            if has_passed { "success" } else { "failure" },
        );
    }

    fn is_mergeable(&self, pull: u64) -> bool {
        self.0.github.pull(&item(pull))["mergeable"] == true
    }

    fn is_merged(&self, pull: u64) -> bool {
        self.0.github.pull(&item(pull))["merged"] == true
    }
}
