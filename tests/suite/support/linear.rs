//! A handle on the local Linear in `tests/tools/linear`.

use std::process::Command;

use serde_json::{Value, json};

use super::github::LABEL;
use super::process::StandIn;
use super::relay::Relay;
use super::{Answer, World, http_client, npm_package, pip_bin, tool};

pub const ALICE: &str = "00000000-0000-4000-8000-000000000001";
pub const KEY: &str = "lin_api_loop-bot";

pub struct Linear {
    _process: StandIn,
    pub url: String,
    /// What the product talks to.
    pub relay: Relay,
}

/// The ref of an issue such as `ENG-7`.
pub fn name(issue: &str) -> String {
    format!("linear:acme/{issue}")
}

impl Linear {
    pub fn start() -> Self {
        let mut command = Command::new(pip_bin("python"));
        command.arg("-B").args([tool("linear"), npm_package("@linear/sdk")]);
        let process = StandIn::start(&mut command);
        Self { relay: Relay::to(process.port()), url: process.address.clone(), _process: process }
    }

    pub fn api(&self) -> String {
        format!("http://127.0.0.1:{}", self.relay.port)
    }

    /// A world that polls the team `ENG`, whose code is in `octo/app`, and starts on a label.
    pub fn world(&self, overlay: &str) -> World {
        let world = World::new();
        world.set_env_file("LINEAR_API_KEY", KEY);
        let teams = json!({"ENG": {"repository": "octo/app"}});
        let config = json!({
            "integrations": {"linear": {"workspace": "acme", "baseUrl": self.api(), "teams": teams}},
            "polling": {"sources": [{"provider": "github"}, {"provider": "linear"}]},
            "routing": {
                "authorizedUsers": [{"github": "alice", "linear": ALICE}],
                "control": {"startOnLabel": true},
            },
        });
        world.configure(&config.to_string());
        world.configure(overlay);
        world
    }

    /// Any verb of `tests/tools/linear/control.py`.
    #[track_caller]
    pub fn control(&self, verb: &str, arguments: Value) -> Value {
        let request = http_client().post(format!("{}/_control/{verb}", self.url));
        Answer::to(request.json(&arguments)).ok().json()
    }

    /// Gives its identifier. `more` has further arguments of `open`.
    pub fn open(&self, by: &str, description: &str, mut more: Value) -> String {
        (more["by"], more["description"]) = (by.into(), description.into());
        more["title"] = "Retry failed uploads".into();
        self.control("open", more).as_str().unwrap().to_owned()
    }

    /// Gives its identifier afterwards.
    pub fn update(&self, issue: &str, by: &str, mut fields: Value) -> String {
        (fields["issue"], fields["by"]) = (issue.into(), by.into());
        self.control("update", fields).as_str().unwrap().to_owned()
    }

    /// Alice's, and labelled by her some minutes after she opened it.
    pub fn labelled_issue(&self, description: &str) -> String {
        let issue = self.open("alice", description, json!({}));
        self.update(&issue, "alice", json!({"add": [LABEL]}))
    }

    /// Gives the comment's id.
    pub fn comment(&self, issue: &str, by: &str, body: &str) -> String {
        let id = self.control("comment", json!({"issue": issue, "by": by, "body": body}));
        id.as_str().unwrap().to_owned()
    }

    pub fn show(&self, issue: &str) -> Value {
        self.control("show", json!({"issue": issue}))
    }

    /// The product's comments that hold these words.
    pub fn told(&self, issue: &str, words: &str) -> Vec<String> {
        let shown = self.show(issue);
        let ours = shown["comments"].as_array().unwrap().iter().filter(|it| it["by"] == "loop-bot");
        let bodies = ours.map(|it| it["body"].as_str().unwrap().to_owned());
        bodies.filter(|body| body.contains(words)).collect()
    }

    /// The next request with that operation meets a fault of `tests/tools/linear/server.py`.
    pub fn fail(&self, operation: &str, how: &str) {
        self.control("fail", json!({"operation": operation, "how": how}));
    }

    /// `budget` is `requests` or `complexity`.
    pub fn limit(&self, budget: &str, left: u64, seconds: u64) {
        self.control("limit", json!({"budget": budget, "left": left, "seconds": seconds}));
    }

    pub fn heal(&self) {
        self.relay.heal();
        self.control("heal", json!({}));
    }

    pub fn traffic(&self) -> Value {
        self.control("traffic", json!({}))
    }
}

impl Drop for Linear {
    fn drop(&mut self) {
        let unfit = (!std::thread::panicking()).then(|| self.control("take_unfit", json!({})));
        assert!(unfit.as_ref().is_none_or(|it| *it == json!([])), "unfit for Linear: {unfit:?}");
    }
}
