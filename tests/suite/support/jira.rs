//! A handle on the local Jira in `tests/tools/jira`. The product reaches it through a relay.

use std::process::Command;

use serde_json::{Value, json};

use super::process::StandIn;
use super::relay::Relay;
use super::{Answer, World, http_client, paths, pip_bin, tool};

pub const CLOUD: &str = "cloud";
pub const SCOPED: &str = "cloud-scoped";
pub const DATA_CENTER: &str = "data-center";
/// The arming label, as Jira spells it.
pub const LABEL: &str = "the-loop:auto-execute";
const CLOUD_ID: &str = "c10d-1d";

/// Issues go by their numbers in the project `APP`. The product's account is `bot`.
pub struct Jira {
    pub deployment: &'static str,
    pub relay: Relay,
    /// Past the relay.
    pub url: String,
    _process: StandIn,
}

impl Jira {
    pub fn start(deployment: &'static str) -> Self {
        let schema = paths::deps().join("adf-schema.json");
        assert!(schema.exists(), "{} is missing. Run: make setup", schema.display());
        let mut command = Command::new(pip_bin("python"));
        command.arg("-B").arg(tool("jira")).arg(deployment).arg(schema).env_clear();
        let process = StandIn::start(&mut command);
        let (relay, url) = (Relay::to(process.port()), process.address.clone());
        Self { deployment, relay, url, _process: process }
    }

    /// It polls `APP` for `alice`, with the code in `octo/app`.
    pub fn world(&self, overlay: &str) -> World {
        let world = World::new();
        world.set_env_file("JIRA_EMAIL", "bot@example.com");
        world.set_env_file("JIRA_API_TOKEN", "token-bot");
        let jira = json!({
            "site": self.site(),
            "deployment": self.deployment,
            "cloudId": (self.deployment == SCOPED).then_some(CLOUD_ID),
            "projects": {"APP": {"repository": "octo/app"}},
        });
        let config = json!({
            "integrations": {"jira": jira},
            "polling": {"sources": [{"provider": "jira", "projects": ["APP"]}]},
            "routing": {"authorizedUsers": [{"github": "alice", "jira": self.id("alice")}]},
        });
        world.configure(&config.to_string());
        world.configure(overlay);
        world
    }

    pub fn is_cloud(&self) -> bool {
        self.deployment != DATA_CENTER
    }

    pub fn site(&self) -> String {
        format!("127.0.0.1:{}", self.relay.port)
    }

    /// The issue's ref.
    pub fn name(&self, issue: u64) -> String {
        format!("jira:{}/APP-{issue}", self.site())
    }

    pub fn id(&self, who: &str) -> String {
        let user = self.call(who, "GET", "myself", json!({}));
        user[if self.is_cloud() { "accountId" } else { "key" }].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn call(&self, who: &str, method: &str, path: &str, body: Value) -> Value {
        let root = match self.deployment {
            SCOPED => &format!("ex/jira/{CLOUD_ID}/rest/api/3"),
            CLOUD => "rest/api/3",
            _ => "rest/api/2",
        };
        let url = format!("{}/{root}/{path}", self.url);
        let (request, token) =
            (http_client().request(method.parse().unwrap(), url), format!("token-{who}"));
        let request = match self.is_cloud() {
            true => request.basic_auth(format!("{who}@example.com"), Some(token)),
            false => request.bearer_auth(token),
        };
        let answer = Answer::to(request.json(&body));
        assert!(answer.status < 300, "{method} {path}: {answer:?}");
        if answer.body.is_empty() { Value::Null } else { answer.json() }
    }

    /// Something under the issue's path.
    #[track_caller]
    pub fn get(&self, issue: u64, path: &str) -> Value {
        self.call("alice", "GET", &format!("issue/APP-{issue}{path}"), json!({}))
    }

    #[track_caller]
    pub fn control(&self, verb: &str, arguments: Value) {
        let url = format!("{}/_control/{verb}", self.url);
        Answer::to(http_client().post(url).json(&arguments)).ok();
    }

    #[track_caller]
    pub fn set(&self, settings: Value) {
        self.control("set", settings);
    }

    /// Each line is a paragraph.
    pub fn text(&self, words: &str) -> Value {
        if !self.is_cloud() {
            return words.replace('\n', "\n\n").into();
        }
        let paragraph =
            |line| json!({"type": "paragraph", "content": [{"type": "text", "text": line}]});
        json!({"version": 1, "type": "doc", "content": Vec::from_iter(words.lines().map(paragraph))})
    }

    /// `fields` replace the usual ones.
    pub fn open_with(&self, who: &str, fields: Value) -> u64 {
        let mut all =
            json!({"project": {"key": "APP"}, "issuetype": {"id": "3"}, "summary": "A crash"});
        all.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        let made = self.call(who, "POST", "issue", json!({"fields": all}));
        made["key"].as_str().unwrap()[4..].parse().unwrap()
    }

    pub fn open_issue(&self, who: &str, words: &str) -> u64 {
        self.open_with(who, json!({"description": self.text(words)}))
    }

    /// Alice opens it with the arming label.
    pub fn labelled_issue(&self, words: &str) -> u64 {
        self.open_with("alice", json!({"description": self.text(words), "labels": [LABEL]}))
    }

    pub fn edit(&self, issue: u64, who: &str, fields: Value) {
        self.call(who, "PUT", &format!("issue/APP-{issue}"), json!({"fields": fields}));
    }

    /// `name` is `Ship` or `Reopen`.
    pub fn transit(&self, issue: u64, who: &str, name: &str) {
        let offered = self.get(issue, "/transitions");
        let named = offered["transitions"].as_array().unwrap().iter().find(|it| it["name"] == name);
        let path = format!("issue/APP-{issue}/transitions");
        self.call(who, "POST", &path, json!({"transition": {"id": named.unwrap()["id"]}}));
    }

    pub fn status(&self, issue: u64) -> String {
        self.get(issue, "")["fields"]["status"]["name"].as_str().unwrap().to_owned()
    }

    /// Gives its id.
    pub fn comment(&self, issue: u64, who: &str, words: &str) -> u64 {
        self.comment_with(issue, who, json!({"body": self.text(words)}))
    }

    pub fn comment_with(&self, issue: u64, who: &str, fields: Value) -> u64 {
        let made = self.call(who, "POST", &format!("issue/APP-{issue}/comment"), fields);
        made["id"].as_str().unwrap().parse().unwrap()
    }

    /// The product's comments as Jira stores them, but for the status comment.
    pub fn bot_comments(&self, issue: u64) -> Vec<String> {
        let all = self.get(issue, "/comment?expand=properties");
        let is_wanted = |it: &&Value| {
            it["author"]["displayName"] == "Bot"
                && !it["properties"].to_string().contains("\"status\"")
        };
        let stored = |it: &Value| it["body"].as_str().map_or(it["body"].to_string(), str::to_owned);
        all["comments"].as_array().unwrap().iter().filter(is_wanted).map(stored).collect()
    }
}
