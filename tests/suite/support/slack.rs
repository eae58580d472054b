//! A handle on the local Slack in `tests/tools/slack`.

use std::process::Command;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::process::StandIn;
use super::{Answer, World, http_client, tool, wait_for};

/// The central channel, named `loop`.
pub const CHANNEL: &str = "C0LOOP001";
/// How a mention of the app reads.
pub const AT_BOT: &str = "<@UBOT00001>";
/// Authorized, and `alice` on GitHub.
pub const ALICE: &str = "UALICE001";
pub const STRANGER: &str = "USTRANGER";

pub struct Slack {
    _process: StandIn,
    pub url: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Message {
    pub channel: String,
    pub ts: String,
    pub thread_ts: String,
    pub text: String,
    pub bot_id: String,
    pub blocks: Vec<Value>,
    /// Whom it notifies.
    pub mentions: Vec<String>,
    reactions: Vec<Value>,
}

#[derive(Debug, Deserialize)]
pub struct Sockets {
    pub open: usize,
    /// For each socket so far, how many were open just before it.
    pub openings: Vec<usize>,
    pub pings: usize,
    pub unacked: usize,
    pub slowest_ack: f64,
}

impl Message {
    /// The `action_id` of each of its buttons.
    pub fn buttons(&self) -> Vec<&str> {
        let elements = self.blocks.iter().filter_map(|b| b["elements"].as_array());
        let ids = elements.flatten().filter_map(|e| e["action_id"].as_str());
        ids.collect()
    }
}

impl Slack {
    /// Starts one, and points `world` at it: `poll` mode, default grants, nothing paced.
    pub fn join(world: &World) -> Self {
        let mut command = Command::new("/usr/bin/python3");
        let process = StandIn::start(command.args(["-B", "-S"]).arg(tool("slack")));
        assert!(process.address.starts_with("http://"), "the local Slack did not start");
        let slack = Self { url: process.address.clone(), _process: process };
        slack.control("set", json!({ "post_interval": 0 }));
        slack.serve(world);
        slack
    }

    /// Points `world` at it in the same way.
    pub fn serve(&self, world: &World) {
        let url = &self.url;
        world.set_env_file("THE_LOOP_SLACK_BOT_TOKEN", "xoxb-local");
        world.set_env_file("THE_LOOP_SLACK_APP_TOKEN", "xapp-local");
        world.configure(&format!(
            "routing: {{authorizedUsers: [{{name: Alice, github: alice, slack: {ALICE}}}]}}
channels: {{slack: {{enabled: true, channel: {CHANNEL}, apiUrl: '{url}/api', postIntervalMillis: 0}}}}"
        ));
    }

    /// Any verb of `tests/tools/slack/control.py`.
    #[track_caller]
    pub fn control(&self, verb: &str, arguments: Value) -> Value {
        let request = http_client().post(format!("{}/_control/{verb}", self.url));
        Answer::to(request.json(&arguments)).ok().json()
    }

    fn typed<T: DeserializeOwned>(&self, verb: &str, arguments: Value) -> T {
        serde_json::from_value(self.control(verb, arguments)).unwrap()
    }

    /// Posts at the top level of the central channel.
    pub fn say(&self, user: &str, text: &str) -> Message {
        self.typed("say", json!({ "user": user, "channel": CHANNEL, "text": text }))
    }

    /// Posts in the thread that `to` heads or is in.
    pub fn reply(&self, to: &Message, user: &str, text: &str) -> Message {
        self.reply_with(to, user, json!({ "text": text }))
    }

    /// The same with any fields of a message.
    pub fn reply_with(&self, to: &Message, user: &str, mut message: Value) -> Message {
        let root = if to.thread_ts.is_empty() { &to.ts } else { &to.thread_ts };
        message["user"] = user.into();
        message["channel"] = to.channel.as_str().into();
        message["thread_ts"] = root.as_str().into();
        self.typed("say", message)
    }

    pub fn press(&self, on: &Message, user: &str, action: &str) {
        self.choose(on, user, action, None);
    }

    pub fn choose(&self, on: &Message, user: &str, action: &str, choice: Option<&str>) {
        let message = json!({
            "channel": on.channel, "ts": on.ts, "thread_ts": on.thread_ts, "text": on.text, "blocks": on.blocks,
        });
        let press =
            json!({ "user": user, "message": message, "action_id": action, "choice": choice });
        self.control("press", press);
    }

    /// Runs `/the-loop text`, and returns the name of the hook that gets its answers.
    pub fn slash(&self, user: &str, text: &str) -> String {
        self.typed("slash", json!({ "user": user, "channel": CHANNEL, "text": text }))
    }

    /// Runs `/the-loop text` as Alice, and waits for the first answer.
    #[track_caller]
    pub fn command(&self, text: &str) -> String {
        let hook = self.slash(ALICE, text);
        let answer = wait_for(text, || self.hook(&hook).into_iter().next());
        answer["text"].as_str().unwrap().to_owned()
    }

    /// The answers to a command so far, once one of them holds `needle`.
    #[track_caller]
    pub fn wait_answer(&self, hook: &str, needle: &str) -> Vec<String> {
        wait_for(&format!("an answer with {needle:?}"), || {
            let text = |answer: &Value| answer["text"].as_str().unwrap().to_owned();
            let answers = Vec::from_iter(self.hook(hook).iter().map(text));
            answers.iter().any(|answer| answer.contains(needle)).then_some(answers)
        })
    }

    pub fn refuse(&self, method: &str, error: &str) {
        self.control("refuse", json!({ "method": method, "error": error }));
    }

    pub fn heal(&self) {
        self.control("heal", json!({}));
    }

    pub fn disconnect(&self, reason: &str) {
        self.control("disconnect", json!({ "reason": reason }));
    }

    /// What the app has posted that holds `needle`, oldest first.
    pub fn posts(&self, needle: &str) -> Vec<Message> {
        let mut all: Vec<Message> = self.typed("messages", json!({}));
        all.retain(|message| !message.bot_id.is_empty() && message.text.contains(needle));
        all
    }

    #[track_caller]
    pub fn wait_post(&self, needle: &str) -> Message {
        wait_for(&format!("a post with {needle:?}"), || self.posts(needle).pop())
    }

    pub fn reactions(&self, on: &Message) -> Vec<String> {
        let all: Vec<Message> = self.typed("messages", json!({}));
        let message = all.into_iter().find(|found| found.ts == on.ts).unwrap();
        let names = message.reactions.iter().map(|r| r["name"].as_str().unwrap());
        names.map(str::to_owned).collect()
    }

    #[track_caller]
    pub fn wait_reaction(&self, on: &Message, name: &str) {
        let what = format!(":{name}: on {:?}", on.text);
        wait_for(&what, || self.reactions(on).contains(&name.to_owned()));
    }

    /// The texts of the ephemeral messages that `user` was shown.
    pub fn whispers(&self, user: &str) -> Vec<String> {
        let all: Vec<Value> = self.typed("whispers", json!({}));
        let own = all.iter().filter(|whisper| whisper["user"] == user);
        own.map(|w| w["text"].as_str().unwrap().to_owned()).collect()
    }

    #[track_caller]
    pub fn wait_whisper(&self, user: &str, needle: &str) {
        let is_told = || self.whispers(user).iter().any(|text| text.contains(needle));
        wait_for(&format!("{user} to be told {needle:?}"), is_told);
    }

    /// An address that records what it is sent.
    pub fn hook_url(&self, name: &str) -> String {
        format!("{}/hook/{name}", self.url)
    }

    pub fn hook(&self, name: &str) -> Vec<Value> {
        self.typed("hook", json!({ "name": name }))
    }

    /// The error of each call to `method` so far, empty for a success.
    pub fn calls(&self, method: &str) -> Vec<String> {
        self.typed("calls", json!({ "method": method }))
    }

    pub fn sockets(&self) -> Sockets {
        self.typed("sockets", json!({}))
    }
}
