//! A handle on the local GitHub in `tests/tools/github`.
//!
//! Methods that take a login act as that person; `ghost` is a deleted account. They bypass
//! faults, rate limits and the request log, which concern only the product's token.

use std::process::Command;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::process::StandIn;
use super::{http_client, tool, wait_for};

/// The only token that the local GitHub accepts from the product.
pub const TOKEN: &str = "local-github-token";
/// Who [`TOKEN`] belongs to, until [`GitHub::set_token_owner`].
pub const BOT: &str = "loop-bot";
/// The default arming label.
pub const LABEL: &str = "the-loop: auto-execute";

pub(super) const STATUS: &str = "<!-- the-loop:status -->";

pub struct GitHub {
    _process: StandIn,
    url: String,
}

/// An issue or a pull request. Displays as its ref, `github:octo/app#1`.
#[derive(Clone, Debug, PartialEq)]
pub struct Item {
    pub repo: String,
    pub number: u64,
}

#[derive(Clone, Debug)]
pub struct Comment {
    pub id: u64,
    pub author: String,
    pub body: String,
    repo: String,
}

/// A request made by the product. `status` is 0 if the connection was dropped first.
#[derive(Clone, Debug, Deserialize)]
pub struct Request {
    pub method: String,
    pub path: String,
    pub status: u16,
    pub charged: bool,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Delivery {
    pub id: String,
    pub event: String,
    /// The body of the comment or review that it carries.
    pub text: Option<String>,
    /// `held`, `dropped`, `pending`, `acknowledged` or `failed`.
    pub state: String,
}

impl Item {
    pub fn new(repo: &str, number: u64) -> Self {
        Self { repo: repo.to_owned(), number }
    }

    fn path(&self, kind: &str, rest: &str) -> String {
        format!("/repos/{}/{kind}/{}{rest}", self.repo, self.number)
    }
}

impl std::fmt::Display for Item {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "github:{}#{}", self.repo, self.number)
    }
}

impl Comment {
    fn read(repo: &str, shape: &Value) -> Self {
        Self {
            id: shape["id"].as_u64().unwrap(),
            author: shape["user"]["login"].as_str().unwrap_or("ghost").to_owned(),
            body: shape["body"].as_str().unwrap().to_owned(),
            repo: repo.to_owned(),
        }
    }

    fn path(&self, rest: &str) -> String {
        format!("/repos/{}/issues/comments/{}{rest}", self.repo, self.id)
    }
}

/// The server itself.
impl GitHub {
    /// Starts with one repository, `octo/app`.
    pub fn start() -> Self {
        // The Python that the tests' packages are installed for, some of which it loads for an App.
        let mut command = Command::new("/usr/bin/python3");
        command.args(["-B", "-S"]).arg(tool("github"));
        command.args(["--until-stdin-closes", "--token", TOKEN, "--login", BOT]);
        let process = StandIn::start(command.args(["--repo", "octo/app"]));
        assert!(process.address.starts_with("http://"), "the local GitHub did not start");
        Self { url: process.address.clone(), _process: process }
    }

    /// The value for `integrations.github.api.baseUrl`. Append `/api/v3` for Enterprise.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Any REST call as a person. Panics unless it succeeds.
    pub fn call(&self, login: &str, method: &str, path: &str, body: Value) -> Value {
        let request = http_client().request(method.parse().unwrap(), format!("{}{path}", self.url));
        let response = request.bearer_auth(format!("person:{login}")).json(&body).send().unwrap();
        let (status, text) = (response.status(), response.text().unwrap());
        assert!(status.is_success(), "{method} {path}: {status} {text}");
        serde_json::from_str(&text).unwrap_or(Value::Null)
    }

    pub fn get(&self, path: &str) -> Value {
        self.call("reader", "GET", path, json!({}))
    }

    /// Any verb of `tests/tools/github/control.py`.
    pub fn control(&self, verb: &str, arguments: Value) -> Value {
        self.call("tester", "POST", &format!("/_control/{verb}"), arguments)
    }

    pub fn add_repo(&self, name: &str) {
        self.control("repo", json!({"name": name}));
    }

    /// Moves GitHub's clock, so that a test can have a past or a future without waiting for it.
    pub fn set_clock(&self, seconds_from_now: i64) {
        self.control("settings", json!({"clock_offset": seconds_from_now}));
    }

    pub fn set_token_owner(&self, login: &str) {
        self.control("settings", json!({"login": login}));
    }
}

/// What people do and see.
impl GitHub {
    pub fn open_issue(
        &self,
        repo: &str,
        login: &str,
        title: &str,
        body: &str,
        labels: &[&str],
    ) -> Item {
        let fields = json!({"title": title, "body": body, "labels": labels});
        let issue = self.call(login, "POST", &format!("/repos/{repo}/issues"), fields);
        Item::new(repo, issue["number"].as_u64().unwrap())
    }

    /// An issue that carries the arming label.
    pub fn labelled_issue(&self, repo: &str, login: &str) -> Item {
        self.open_issue(repo, login, "Retry failed uploads", "Uploads give up too early.", &[LABEL])
    }

    /// `head` is a branch, or `owner:branch` for a fork.
    pub fn open_pull(&self, repo: &str, login: &str, head: &str, body: &str) -> Item {
        let fields = json!({"title": format!("Changes on {head}"), "body": body, "head": head, "base": "main"});
        let pull = self.call(login, "POST", &format!("/repos/{repo}/pulls"), fields);
        Item::new(repo, pull["number"].as_u64().unwrap())
    }

    /// The item as GitHub's issue JSON.
    pub fn issue(&self, item: &Item) -> Value {
        self.get(&item.path("issues", ""))
    }

    /// The item as GitHub's pull request JSON.
    pub fn pull(&self, item: &Item) -> Value {
        self.get(&item.path("pulls", ""))
    }

    /// Changes `title`, `body` or `state`.
    pub fn edit(&self, item: &Item, login: &str, fields: Value) {
        self.call(login, "PATCH", &item.path("issues", ""), fields);
    }

    pub fn close(&self, item: &Item, login: &str) {
        self.edit(item, login, json!({"state": "closed"}));
    }

    pub fn reopen(&self, item: &Item, login: &str) {
        self.edit(item, login, json!({"state": "open"}));
    }

    pub fn add_label(&self, item: &Item, login: &str, label: &str) {
        self.call(login, "POST", &item.path("issues", "/labels"), json!({"labels": [label]}));
    }

    pub fn remove_label(&self, item: &Item, login: &str, label: &str) {
        self.call(login, "DELETE", &item.path("issues", &format!("/labels/{label}")), json!({}));
    }

    pub fn labels(&self, item: &Item) -> Vec<String> {
        strings(&self.issue(item)["labels"], "name")
    }

    pub fn comment(&self, item: &Item, login: &str, body: &str) -> Comment {
        let shape =
            self.call(login, "POST", &item.path("issues", "/comments"), json!({"body": body}));
        Comment::read(&item.repo, &shape)
    }

    pub fn edit_comment(&self, comment: &Comment, login: &str, body: &str) {
        self.call(login, "PATCH", &comment.path(""), json!({"body": body}));
    }

    pub fn delete_comment(&self, comment: &Comment, login: &str) {
        self.call(login, "DELETE", &comment.path(""), json!({}));
    }

    /// Every comment on the item, oldest first.
    pub fn comments(&self, item: &Item) -> Vec<Comment> {
        (1..)
            .map(|page| {
                self.get(&item.path("issues", &format!("/comments?per_page=100&page={page}")))
            })
            .map_while(|page| page.as_array().filter(|rows| !rows.is_empty()).cloned())
            .flatten()
            .map(|shape| Comment::read(&item.repo, &shape))
            .collect()
    }

    /// The bodies of the comments that the product posted as [`BOT`], but for its status comment.
    pub fn bot_comments(&self, item: &Item) -> Vec<String> {
        let posted = self.comments(item).into_iter().filter(|comment| comment.author == BOT);
        posted.map(|comment| comment.body).filter(|body| !body.contains(STATUS)).collect()
    }

    /// The item's status comment. There must never be two.
    #[track_caller]
    pub fn status_comment(&self, item: &Item) -> Option<Comment> {
        let mut found = self.comments(item);
        found.retain(|comment| comment.body.contains(STATUS));
        assert!(found.len() <= 1, "{found:#?}");
        found.pop()
    }

    /// Waits until the item's status comment holds `needle`, and gives its text.
    #[track_caller]
    pub fn await_status(&self, item: &Item, needle: &str) -> String {
        wait_for(&format!("a status with {needle:?}"), || {
            self.status_comment(item).map(|it| it.body).filter(|body| body.contains(needle))
        })
    }

    /// `eyes`, `hooray` and so on, oldest first.
    pub fn reactions(&self, comment: &Comment) -> Vec<String> {
        strings(&self.get(&comment.path("/reactions")), "content")
    }

    /// Submits a review and returns its id. `verdict` is `COMMENT`, `APPROVE` or
    /// `REQUEST_CHANGES`; `inline` holds (path, line, text).
    pub fn review(
        &self,
        pull: &Item,
        login: &str,
        verdict: &str,
        body: &str,
        inline: &[(&str, u64, &str)],
    ) -> u64 {
        let comments: Vec<_> = inline
            .iter()
            .map(|(path, line, body)| json!({"path": path, "line": line, "body": body}))
            .collect();
        let fields = json!({"event": verdict, "body": body, "comments": comments});
        self.call(login, "POST", &pull.path("pulls", "/reviews"), fields)["id"].as_u64().unwrap()
    }

    /// Merges, which also closes the issues that the body names with `Closes #N`.
    pub fn merge(&self, pull: &Item, login: &str) {
        self.call(login, "PUT", &pull.path("pulls", "/merge"), json!({}));
    }

    /// Moves the pull request's head to a new commit and returns its SHA.
    pub fn push(&self, pull: &Item) -> String {
        let sha = self.control("push", json!({"name": pull.repo, "number": pull.number}));
        sha.as_str().unwrap().to_owned()
    }

    /// Completes a check run on the head commit. `log` is also its summary.
    pub fn check_run(&self, pull: &Item, name: &str, conclusion: &str, log: &str) {
        let output = json!({"title": name, "summary": log, "text": log});
        let sha = &self.pull(pull)["head"]["sha"];
        let fields =
            json!({"name": name, "head_sha": sha, "conclusion": conclusion, "output": output});
        self.call(
            "github-actions[bot]",
            "POST",
            &format!("/repos/{}/check-runs", pull.repo),
            fields,
        );
    }

    /// Completes a job of that run on the head commit. `CI` and `CI#2` are runs of one workflow.
    pub fn job(&self, pull: &Item, run: &str, name: &str, conclusion: &str) {
        let sha = &self.pull(pull)["head"]["sha"];
        let fields =
            json!({"name": name, "head_sha": sha, "conclusion": conclusion, "external_id": run});
        self.call(
            "github-actions[bot]",
            "POST",
            &format!("/repos/{}/check-runs", pull.repo),
            fields,
        );
    }

    /// Gives a run on the head commit a state of its own, whatever its jobs say.
    pub fn workflow_run(&self, pull: &Item, run: &str, status: &str, conclusion: Option<&str>) {
        let sha = &self.pull(pull)["head"]["sha"];
        let fields = json!({"repo": pull.repo, "sha": sha, "label": run, "status": status, "conclusion": conclusion});
        self.call("github-actions[bot]", "POST", "/_workflow_runs", fields);
    }

    /// Sets a commit status on the head commit.
    pub fn commit_status(&self, pull: &Item, context: &str, state: &str) {
        let sha = self.pull(pull)["head"]["sha"].as_str().unwrap().to_owned();
        let fields = json!({"context": context, "state": state, "description": format!("{context}: {state}")});
        self.call("ci[bot]", "POST", &format!("/repos/{}/statuses/{sha}", pull.repo), fields);
    }
}

/// Trouble, and what the product asked for.
impl GitHub {
    /// Answers `status` to every request whose path contains `path`, until [`Self::heal`].
    pub fn fail(&self, path: &str, status: u16) {
        self.control("fault", json!({"path": path, "status": status}));
    }

    /// Drops every connection unanswered, until [`Self::heal`].
    pub fn outage(&self) {
        self.control("fault", json!({"hang_up": "before"}));
    }

    /// Carries out the next `method` request whose path contains `path`, but never answers it.
    pub fn lose_next_answer(&self, method: &str, path: &str) {
        self.control(
            "fault",
            json!({"method": method, "path": path, "hang_up": "after", "times": 1}),
        );
    }

    pub fn set_latency(&self, latency: Duration) {
        self.control("settings", json!({"latency_ms": latency.as_millis()}));
    }

    /// Ends every fault, delay and rate limit.
    pub fn heal(&self) {
        self.control("heal", json!({}));
    }

    /// The product's requests so far.
    pub fn requests(&self) -> Vec<Request> {
        serde_json::from_value(self.control("requests", json!({}))).unwrap()
    }

    /// The product's requests so far, leaving the log empty.
    pub fn take_requests(&self) -> Vec<Request> {
        serde_json::from_value(self.control("requests", json!({"clear": true}))).unwrap()
    }
}

/// Webhooks.
impl GitHub {
    /// From now on, sends a signed webhook for every change: in order, and never twice.
    pub fn send_webhooks(&self, url: &str, secret: &str) {
        self.control("webhook", json!({"url": url, "secret": secret, "mode": "send"}));
    }

    /// What happens to new deliveries: `send`, `hold` or `drop`.
    pub fn set_webhook_mode(&self, mode: &str) {
        self.control("webhook", json!({"mode": mode}));
    }

    pub fn deliveries(&self) -> Vec<Delivery> {
        serde_json::from_value(self.control("deliveries", json!({}))).unwrap()
    }

    /// Sends held deliveries, or redelivers sent ones, in the order given.
    pub fn deliver<'a>(&self, deliveries: impl IntoIterator<Item = &'a Delivery>) {
        let ids: Vec<_> = deliveries.into_iter().map(|delivery| &delivery.id).collect();
        self.control("deliver", json!({"ids": ids}));
    }

    /// Whether no delivery is still on its way.
    pub fn webhooks_settled(&self) -> bool {
        self.deliveries().iter().all(|delivery| delivery.state != "pending")
    }
}

pub(super) fn strings(rows: &Value, key: &str) -> Vec<String> {
    rows.as_array().unwrap().iter().map(|row| row[key].as_str().unwrap().to_owned()).collect()
}
