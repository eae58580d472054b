//! The sessions that belong to no work item.

use std::path::PathBuf;

use super::agents::{Harness, check_harness_name};
use super::declare::section;
use crate::config::checker::Checker;

section! {
    pub struct StandingSessions {
        /// Run the sessions below.
        pub enabled: bool,
        /// Agents that belong to no work item.
        pub sessions: Vec<StandingSession>,
    }
}

section! {
    #[schemars(extend("required" = ["name"]))]
    pub struct StandingSession {
        /// Lower-case letters, digits and hyphens.
        pub name: String,
        /// What it is for.
        pub description: String,
        /// Its harness. Unset: the default one.
        pub harness: Option<String>,
        /// Arguments instead of the harness's own.
        pub harness_args: Option<Vec<String>>,
        /// Its folder. Unset: `routing.spawnWorkdir` or, in the sandbox, one of its own.
        pub cwd: Option<PathBuf>,
        /// Its first prompt.
        pub prompt: String,
        /// A file that holds its first prompt, relative to the config file.
        pub prompt_file: Option<PathBuf>,
        /// Start it with `the-loop start` and at boot.
        pub auto_start: bool = true,
        #[serde(rename = "slack")]
        pub chat: StandingChat,
    }
}

section! {
    pub struct StandingChat {
        /// Give it a Slack thread.
        pub enabled: bool,
        /// The thread's channel. Empty: `channels.slack.channel`.
        pub channel: String,
    }
}

impl StandingSessions {
    pub(super) fn resolve(&mut self, harnesses: &[Harness], checker: &mut Checker) {
        for (index, session) in self.sessions.iter_mut().enumerate() {
            let key = |field| format!("standingSessions.sessions[{index}].{field}");
            checker.name(&key("name"), &session.name);
            checker.anchor(&key("cwd"), session.cwd.as_mut());
            checker.anchor_beside_config(&key("promptFile"), session.prompt_file.as_mut());
            if let Some(harness) = &mut session.harness {
                harness.make_ascii_lowercase();
                check_harness_name(&key("harness"), harness, harnesses, checker);
            }
            if session.prompt_file.is_some() && !session.prompt.is_empty() {
                checker.error(&key("promptFile"), "`prompt` is set as well", "keep one of the two");
            }
        }
        checker
            .unique("standingSessions.sessions", self.sessions.iter().map(|session| &session.name));
    }
}
