//! A handle on the local GitLab in `tests/tools/gitlab`, whose project is `acme/tools/app`.
//!
//! Methods that take a login act as that person, and bypass the relay, which only the product goes
//! through. An item is named by its path, such as `/issues/1`. A test fails if anything that the
//! product posted has run as a quick action.

use std::process::Command;

use serde_json::{Value, json};

use super::github::{BOT, LABEL, STATUS};
use super::process::StandIn;
use super::relay::Relay;
use super::scratch::Scratch;
use super::{World, http_client, paths};

pub const TOKEN: &str = "local-gitlab-token";
pub const PROJECT: &str = "acme/tools/app";
pub const FORK: &str = "mallory/app";

pub struct GitLab {
    /// What the product connects to.
    pub relay: Relay,
    pub port: u16,
    _process: StandIn,
    _scratch: Scratch,
}

pub fn issue(number: u64) -> String {
    format!("/issues/{number}")
}

pub fn pull(number: u64) -> String {
    format!("/merge_requests/{number}")
}

/// The server itself.
impl GitLab {
    pub fn start() -> Self {
        let (scratch, mut command) = (Scratch::new(), Command::new("/usr/bin/python3"));
        command.arg("-B").arg(paths::tool("gitlab")).arg(&scratch.dir).args([PROJECT, FORK]);
        let process = StandIn::start(&mut command);
        let port = process.port();
        let gitlab = Self { relay: Relay::to(port), port, _process: process, _scratch: scratch };
        gitlab.control("configure", json!({"url": format!("http://{}", gitlab.host())}));
        gitlab
    }

    pub fn host(&self) -> String {
        format!("127.0.0.1:{}", self.relay.port)
    }

    /// The project's URL.
    pub fn url(&self) -> String {
        format!("http://{}/{PROJECT}", self.host())
    }

    pub fn name(&self, issue: u64) -> String {
        format!("gitlab:{}/{PROJECT}#{issue}", self.host())
    }

    pub fn pull_name(&self, pull: u64) -> String {
        self.name(pull).replace('#', "!")
    }

    /// A world that has this project in place of GitHub's repository, and no GitHub token.
    pub fn world(&self, overlay: &str) -> World {
        let world = World::with("integrations: {github: null}");
        world.set_env_file("GH_TOKEN", "");
        world.set_env_file("GITLAB_TOKEN", TOKEN);
        self.control("label", json!({"name": LABEL}));
        let config = json!({
            "integrations": {"gitlab": {"host": self.host()}},
            "repositories": [format!("gitlab:{}/{PROJECT}", self.host())],
            "polling": {"sources": [{"provider": "gitlab"}]},
            "routing": {"authorizedUsers": [{"gitlab": "alice"}]},
        });
        world.configure(&config.to_string());
        world.configure(overlay);
        world
    }

    /// A verb of `control.py`.
    #[track_caller]
    pub fn control(&self, verb: &str, arguments: Value) -> Value {
        self.request("", "POST", &format!("/_control/{verb}"), arguments)
    }

    /// `requests` and `quick_actions` of the product's, or the statuses that `hooks` got.
    pub fn seen(&self, what: &str) -> Vec<Value> {
        self.control("seen", json!({}))[what].as_array().unwrap().clone()
    }

    /// Any call below the project's path. Panics unless it succeeds.
    #[track_caller]
    pub fn call(&self, login: &str, method: &str, path: &str, body: Value) -> Value {
        let project = PROJECT.replace('/', "%2F");
        self.request(login, method, &format!("/api/v4/projects/{project}{path}"), body)
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.call("alice", "GET", path, json!({"per_page": 100}))
    }

    #[track_caller]
    fn request(&self, login: &str, method: &str, path: &str, body: Value) -> Value {
        let url = format!("http://127.0.0.1:{}{path}", self.port);
        let request = http_client().request(method.parse().unwrap(), url).json(&body);
        let response = request.header("private-token", format!("person:{login}")).send().unwrap();
        let (status, text) = (response.status(), response.text().unwrap());
        assert!(status.is_success(), "{method} {path}: {status} {text}");
        serde_json::from_str(&text).unwrap_or(text.into())
    }
}

impl Drop for GitLab {
    fn drop(&mut self) {
        let ran = if std::thread::panicking() { Vec::new() } else { self.seen("quick_actions") };
        assert!(ran.is_empty(), "the product ran quick actions: {ran:?}");
    }
}

/// What people do and see.
impl GitLab {
    pub fn open_issue(&self, login: &str, body: &str) -> u64 {
        let fields = json!({"title": "A crash", "description": body});
        self.call(login, "POST", "/issues", fields)["iid"].as_u64().unwrap()
    }

    /// An issue of alice's, to which she has added the arming label.
    pub fn labelled_issue(&self, body: &str) -> u64 {
        let number = self.open_issue("alice", body);
        self.edit(&issue(number), "alice", json!({"add_labels": LABEL}));
        number
    }

    /// Uploads a PNG, and gives the Markdown that shows it.
    pub fn upload(&self) -> String {
        let secret = "0123456789abcdef".repeat(2);
        self.control(
            "upload",
            json!({"secret": secret, "name": "ä b.png", "content": "iVBORw0KGgoAAAAA"}),
        );
        format!("![shot](/uploads/{secret}/%C3%A4%20b.png)")
    }

    pub fn edit(&self, item: &str, login: &str, fields: Value) {
        self.call(login, "PUT", item, fields);
    }

    /// Gives the note's id.
    pub fn comment(&self, item: &str, login: &str, body: &str) -> u64 {
        let note = self.call(login, "POST", &format!("{item}/notes"), json!({"body": body}));
        note["id"].as_u64().unwrap()
    }

    /// The product's notes, newest first, but for its status comment.
    pub fn bot_comments(&self, item: &str) -> Vec<String> {
        let mut notes = self.get(&format!("{item}/notes"));
        let is_ours = |note: &Value| note["author"]["username"] == BOT && note["system"] == false;
        notes.as_array_mut().unwrap().retain(is_ours);
        let bodies = super::github::strings(&notes, "body");
        bodies.into_iter().filter(|body| !body.contains(STATUS)).collect()
    }

    /// Commits one file, as alice, to a branch that begins at `main`. Gives the commit.
    pub fn push_file(&self, branch: &str, name: &str, text: &str) -> String {
        let actions = json!([{"action": "create", "file_path": name, "content": text}]);
        let fields = json!({"branch": branch, "actions": actions});
        let commit = self.call("alice", "POST", "/repository/commits", fields);
        commit["id"].as_str().unwrap().to_owned()
    }

    pub fn open_pull(&self, login: &str, branch: &str, body: &str) -> u64 {
        let fields = json!({"title": "Changes", "description": body, "source_branch": branch, "target_branch": "main"});
        self.call(login, "POST", "/merge_requests", fields)["iid"].as_u64().unwrap()
    }

    /// Begins a thread, on a file's line or on none, and gives its id.
    pub fn thread(&self, number: u64, login: &str, at: Option<(&str, u64)>, body: &str) -> String {
        let position = at.map(|(path, line)| json!({"new_path": path, "new_line": line}));
        let (path, fields) =
            (pull(number) + "/discussions", json!({"body": body, "position": position}));
        self.call(login, "POST", &path, fields)["id"].as_str().unwrap().to_owned()
    }

    pub fn approve(&self, number: u64, login: &str) {
        self.call(login, "POST", &(pull(number) + "/approve"), json!({}));
    }

    pub fn request_changes(&self, number: u64, login: &str) {
        self.control("request_changes", json!({"iid": number, "login": login}));
    }

    /// Sets a job in the pipeline of the head. `more` is for the verb `job` of `control.py`.
    pub fn job(&self, number: u64, name: &str, status: &str, mut more: Value) {
        (more["iid"], more["name"], more["status"]) = (number.into(), name.into(), status.into());
        self.control("job", more);
    }
}
