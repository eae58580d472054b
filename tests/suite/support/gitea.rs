//! A real Gitea with one private repository, `alice/app`. Only for the sandbox: it refuses root.
//!
//! `alice` owns it; `mallory` and the product's account may write to it. Methods that take a login
//! act as that person. They bypass the relay, which only the product goes through.

use std::fs;
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use super::github::{BOT, LABEL, STATUS};
use super::relay::Relay;
use super::scratch::Scratch;
use super::{Process, WEBHOOK_SECRET, World, free_port, http_client, paths, run, wait_for};

const PASSWORD: &str = "made-up-password";
const API: &str = "/repos/alice/app";

pub struct Gitea {
    /// What the product connects to.
    pub relay: Relay,
    /// The token of [`BOT`].
    pub token: String,
    port: u16,
    _process: Process,
    scratch: Scratch,
}

/// The server itself.
impl Gitea {
    pub fn start() -> Self {
        assert!(super::sandbox::is_inside(), "start Gitea under `in_sandbox`");
        let (scratch, port) = (Scratch::new(), free_port());
        let relay = Relay::to(port);
        fs::write(scratch.dir.join("app.ini"), settings(&scratch, port, relay.port)).unwrap();
        let gitea = |args: &[&str]| {
            let mut gitea = command(&scratch, paths::gitea());
            gitea.arg("-w").arg(&scratch.dir).arg("-c").arg(scratch.dir.join("app.ini")).args(args);
            gitea
        };
        let mut process = Process::spawn(&mut gitea(&["web"]));
        wait_for("Gitea to listen", || {
            assert!(process.is_running(), "Gitea exited");
            TcpStream::connect(("127.0.0.1", port)).is_ok()
        });
        let mut create = gitea(&["admin", "user", "create", "--admin", "--username", "alice"]);
        create.args(["--password", PASSWORD, "--email", "alice@example.com"]);
        run(create.arg("--must-change-password=false")).ok();

        let mut gitea = Self { relay, token: String::new(), port, _process: process, scratch };
        let repo = json!({"name": "app", "auto_init": true, "private": true});
        gitea.request("alice", "POST", "/user/repos", repo);
        for login in ["mallory", BOT] {
            let email = format!("{login}@example.com");
            let user = json!({"username": login, "email": email, "password": PASSWORD, "must_change_password": false});
            gitea.request("alice", "POST", "/admin/users", user);
            gitea.call(
                "alice",
                "PUT",
                &format!("/collaborators/{login}"),
                json!({"permission": "write"}),
            );
        }
        let scopes = ["write:repository", "write:issue", "read:user"];
        let fields = json!({"name": "the-loop", "scopes": scopes});
        let token = gitea.request(BOT, "POST", &format!("/users/{BOT}/tokens"), fields);
        gitea.token = token["sha1"].as_str().unwrap().to_owned();
        gitea
    }

    pub fn host(&self) -> String {
        format!("127.0.0.1:{}", self.relay.port)
    }

    /// The repository's URL.
    pub fn url(&self) -> String {
        format!("http://{}/alice/app", self.host())
    }

    /// The repository as the config declares it.
    pub fn repo(&self) -> String {
        format!("gitea:{}/alice/app", self.host())
    }

    /// The ref of an issue or a pull request.
    pub fn name(&self, number: u64) -> String {
        format!("{}#{number}", self.repo())
    }

    /// A world that has this repository in place of GitHub's, and no GitHub token.
    pub fn world(&self, overlay: &str) -> World {
        let world = World::with("integrations: {github: null}");
        world.set_env_file("GH_TOKEN", "");
        world.set_env_file("GITEA_TOKEN", &self.token);
        let config = json!({
            "integrations": {"gitea": {"host": self.host(), "tokenEnv": "GITEA_TOKEN"}},
            "repositories": [self.repo()],
            "polling": {"sources": [{"provider": "gitea"}]},
            "routing": {"authorizedUsers": [{"gitea": "alice"}]},
        });
        world.configure(&config.to_string());
        world.configure(overlay);
        self.create_label(LABEL);
        world
    }

    /// From now on, sends a signed webhook for every change.
    pub fn send_webhooks(&self, url: &str) {
        let events =
            ["issues", "issue_comment", "pull_request", "pull_request_review", "status", "push"];
        let config = json!({"url": url, "content_type": "json", "secret": WEBHOOK_SECRET});
        let hook = json!({"type": "gitea", "active": true, "events": events, "config": config});
        self.call("alice", "POST", "/hooks", hook);
    }

    /// Gitea's own database, for what its API neither tells nor does.
    pub fn database(&self) -> rusqlite::Connection {
        let database = rusqlite::Connection::open(self.scratch.dir.join("gitea.db")).unwrap();
        database.busy_timeout(std::time::Duration::from_secs(60)).unwrap();
        database
    }

    /// Any call below the repository's path, as a person. Panics unless it succeeds.
    #[track_caller]
    pub fn call(&self, login: &str, method: &str, path: &str, body: Value) -> Value {
        self.request(login, method, &format!("{API}{path}"), body)
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.call("alice", "GET", path, json!({}))
    }

    #[track_caller]
    fn request(&self, login: &str, method: &str, path: &str, body: Value) -> Value {
        let url = format!("http://127.0.0.1:{}/api/v1{path}", self.port);
        let request = http_client().request(method.parse().unwrap(), url);
        let response = request.basic_auth(login, Some(PASSWORD)).json(&body).send().unwrap();
        let (status, text) = (response.status(), response.text().unwrap());
        assert!(status.is_success(), "{method} {path}: {status} {text}");
        serde_json::from_str(&text).unwrap_or(Value::Null)
    }
}

/// What people do and see.
impl Gitea {
    pub fn create_label(&self, name: &str) {
        self.call("alice", "POST", "/labels", json!({"name": name, "color": "#00aabb"}));
    }

    pub fn open_issue(&self, login: &str, body: &str) -> u64 {
        let issue = self.call(login, "POST", "/issues", json!({"title": "A crash", "body": body}));
        issue["number"].as_u64().unwrap()
    }

    /// An issue of alice's, to which she has added the arming label.
    pub fn labelled_issue(&self, body: &str) -> u64 {
        let number = self.open_issue("alice", body);
        self.add_label(number, "alice", LABEL);
        number
    }

    pub fn add_label(&self, number: u64, login: &str, label: &str) {
        self.call(login, "POST", &format!("/issues/{number}/labels"), json!({"labels": [label]}));
    }

    /// Gives the address that Gitea's editor would put in a text.
    pub fn attach(&self, number: u64, image: &[u8]) -> String {
        let url = format!("http://127.0.0.1:{}/api/v1{API}/issues/{number}/assets", self.port);
        let head = "--x\r\nContent-Disposition: form-data; name=attachment; filename=a.png\r\n\r\n";
        let request = http_client().post(url).basic_auth("alice", Some(PASSWORD));
        let request = request.header("content-type", "multipart/form-data; boundary=x");
        let response = request.body([head.as_bytes(), image, b"\r\n--x--\r\n"].concat()).send();
        let asset: Value = response.unwrap().error_for_status().unwrap().json().unwrap();
        format!("/attachments/{}", asset["uuid"].as_str().unwrap())
    }

    pub fn labels(&self, number: u64) -> Vec<String> {
        super::github::strings(&self.get(&format!("/issues/{number}/labels")), "name")
    }

    /// Changes `title`, `body` or `state`.
    pub fn edit(&self, number: u64, login: &str, fields: Value) {
        self.call(login, "PATCH", &format!("/issues/{number}"), fields);
    }

    /// Gives the comment's JSON.
    pub fn comment(&self, number: u64, login: &str, body: &str) -> Value {
        self.call(login, "POST", &format!("/issues/{number}/comments"), json!({"body": body}))
    }

    /// The bodies of the comments that the product posted, but for its status comment.
    pub fn bot_comments(&self, number: u64) -> Vec<String> {
        let mut comments = self.get(&format!("/issues/{number}/comments"));
        comments.as_array_mut().unwrap().retain(|comment| comment["user"]["login"] == BOT);
        let bodies = super::github::strings(&comments, "body");
        bodies.into_iter().filter(|body| !body.contains(STATUS)).collect()
    }

    /// Commits one file, as alice, to a branch that begins at `main`. Gives the commit.
    pub fn push_file(&self, branch: &str, name: &str, text: &str) -> String {
        let clone = tempfile::tempdir_in(&self.scratch.dir).unwrap();
        let git = |args: &[&str]| {
            let mut git = command(&self.scratch, "git".into());
            git.args(["-c", "user.name=Alice", "-c", "user.email=alice@example.com"]);
            run(git.current_dir(clone.path()).args(args)).ok().stdout.trim().to_owned()
        };
        let remote = format!("http://alice:{PASSWORD}@127.0.0.1:{}/alice/app.git", self.port);
        git(&["clone", "-q", &remote, "."]);
        let commit = super::git::push_file_from(clone.path(), git, branch, name, text);
        // Gitea records a branch after the push is answered.
        wait_for("Gitea to list the commit", || {
            self.get("/branches").to_string().contains(&commit)
        });
        commit
    }

    pub fn open_pull(&self, login: &str, head: &str, body: &str) -> u64 {
        let fields = json!({"title": format!("Changes on {head}"), "body": body, "head": head, "base": "main"});
        self.call(login, "POST", "/pulls", fields)["number"].as_u64().unwrap()
    }

    pub fn pull(&self, number: u64) -> Value {
        self.get(&format!("/pulls/{number}"))
    }

    /// `verdict` is `COMMENT`, `APPROVED` or `REQUEST_CHANGES`; `inline` holds (path, line, text).
    pub fn review(
        &self,
        pull: u64,
        login: &str,
        verdict: &str,
        body: &str,
        inline: &[(&str, u64, &str)],
    ) {
        let comments: Vec<_> = inline
            .iter()
            .map(|(path, line, body)| json!({"path": path, "new_position": line, "body": body}))
            .collect();
        let fields = json!({"event": verdict, "body": body, "comments": comments});
        self.call(login, "POST", &format!("/pulls/{pull}/reviews"), fields);
    }

    /// Sets a commit status on the head commit.
    pub fn commit_status(&self, pull: u64, context: &str, state: &str) {
        let sha = self.pull(pull)["head"]["sha"].as_str().unwrap().to_owned();
        let fields = json!({"context": context, "state": state, "description": format!("{context}: {state}")});
        self.call("alice", "POST", &format!("/statuses/{sha}"), fields);
    }
}

fn command(scratch: &Scratch, program: PathBuf) -> Command {
    let mut command = Command::new(program);
    command.current_dir(&scratch.dir).env_clear();
    command.env("PATH", paths::system_path()).env("HOME", &scratch.dir).env("USER", "sandbox");
    scratch.adopt(&mut command);
    command
}

/// Without all that costs time and that the product never sees.
fn settings(scratch: &Scratch, port: u16, public_port: u16) -> String {
    let dir = scratch.dir.display();
    format!(
        "\
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{public_port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = {dir}/gitea.db
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1$32
[webhook]
ALLOWED_HOST_LIST = loopback
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
; A channel can take an id for queued for ever, and that pull request is then never mergeable.
[queue.pr_patch_checker]
TYPE = level
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[oauth2]
ENABLED = false
[packages]
ENABLED = false
[i18n]
LANGS = en-US
NAMES = English
[log]
LEVEL = Error
"
    )
}
