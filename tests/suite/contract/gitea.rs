//! The contract on a real Gitea.

use std::time::{Duration, Instant};

use serde_json::json;

use super::*;
use crate::support::gitea::Gitea;
use crate::support::github::{BOT, LABEL};
use crate::support::relay::Trouble;

struct OnGitea {
    world: World,
    gitea: Gitea,
}

#[test]
fn only_authorized_people_steer() {
    in_sandbox(|| steering::only_authorized_people_steer(&OnGitea::start()));
}

#[test]
fn everything_is_read_once() {
    in_sandbox(|| reading::everything_is_read_once(&OnGitea::start()));
}

#[test]
fn a_pull_request_is_seen_through() {
    in_sandbox(|| forge::a_pull_request_is_seen_through(&OnGitea::start()));
}

impl Tracker for OnGitea {
    fn start() -> Self {
        let gitea = Gitea::start();
        Self { world: gitea.world(CONFIG), gitea }
    }

    fn world(&self) -> &World {
        &self.world
    }

    fn name(&self, item: u64) -> String {
        self.gitea.name(item)
    }

    fn open_issue(&self, login: &str, body: &str) -> u64 {
        self.gitea.open_issue(login, body)
    }

    fn add_arming_label(&self, item: u64, login: &str) {
        self.gitea.add_label(item, login, LABEL);
    }

    fn edit_body(&self, item: u64, login: &str, body: &str) {
        self.gitea.edit(item, login, json!({"body": body}));
    }

    fn close(&self, item: u64, login: &str) {
        self.gitea.edit(item, login, json!({"state": "closed"}));
    }

    fn reopen(&self, item: u64, login: &str) {
        self.gitea.edit(item, login, json!({"state": "open"}));
    }

    fn is_open(&self, item: u64) -> bool {
        self.gitea.get(&format!("/issues/{item}"))["state"] == "open"
    }

    fn comment(&self, item: u64, login: &str, body: &str) -> u64 {
        self.gitea.comment(item, login, body)["id"].as_u64().unwrap()
    }

    /// Gitea's clock can't be stopped, so its dates are set: ahead, so that a slow poll is in time.
    fn comment_in_second(&self, item: u64, login: &str, body: &str, second: Timestamp) {
        let (id, second) = (self.comment(item, login, body), second.as_second() + 60);
        let dates = format!(
            "UPDATE comment SET created_unix = {second}, updated_unix = {second} WHERE id = {id};
             UPDATE issue SET updated_unix = {second} WHERE `index` = {item};"
        );
        self.gitea.database().execute_batch(&dates).unwrap();
    }

    fn edit_comment(&self, id: u64, login: &str, body: &str) -> bool {
        let path = format!("/issues/comments/{id}");
        self.gitea.call(login, "PATCH", &path, json!({"body": body}));
        is_edited(&self.gitea.get(&path))
    }

    fn our_comments(&self, item: u64) -> Vec<String> {
        self.gitea.bot_comments(item)
    }

    fn outage(&self) {
        self.gitea.relay.cause(Trouble::Outage);
    }

    fn throttle(&self, seconds: u64) {
        self.gitea.relay.cause(Trouble::Throttle(Instant::now() + Duration::from_secs(seconds)));
    }

    fn lose_answer_to_next_comment(&self) {
        self.gitea.relay.cause(Trouble::LoseAnswer("/comments"));
    }

    fn heal(&self) {
        self.gitea.relay.heal();
    }

    fn requests(&self) -> usize {
        self.gitea.relay.requests()
    }
}

impl Forge for OnGitea {
    fn push_file(&self, branch: &str, name: &str, text: &str) -> String {
        self.gitea.push_file(branch, name, text)
    }

    fn open_pull(&self, branch: &str, body: &str) -> u64 {
        self.gitea.open_pull(BOT, branch, body)
    }

    fn request_changes(&self, pull: u64, login: &str, body: &str, inline: (&str, u64, &str)) {
        self.gitea.review(pull, login, "REQUEST_CHANGES", body, &[inline]);
    }

    fn approve(&self, pull: u64, login: &str) {
        self.gitea.review(pull, login, "APPROVED", "", &[]);
    }

    fn set_check(&self, pull: u64, name: &str, has_passed: bool) {
        self.gitea.commit_status(pull, name, if has_passed { "success" } else { "failure" });
    }

    fn is_mergeable(&self, pull: u64) -> bool {
        self.gitea.pull(pull)["mergeable"] == true
    }

    fn is_merged(&self, pull: u64) -> bool {
        self.gitea.pull(pull)["merged"] == true
    }
}
