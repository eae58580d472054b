//! Slack, and who is told when something breaks.

use super::{Review, strings};

choice! { pub enum Ledger { Github = "github" } }

section! {
    pub struct Channels {
        /// Where the record of a work item is kept.
        pub ledger: Ledger,
        pub slack: Slack,
    }
}

choice! { pub enum Verbosity { Normal = "normal", Quiet = "quiet", Verbose = "verbose" } }
choice! { pub enum LongMessages { Digest = "digest", Truncate = "truncate" } }

section! {
    pub struct Slack {
        /// Use Slack.
        pub enabled: bool,
        /// The central channel, by id or name.
        pub channel: String,
        /// The variable that holds the bot token.
        pub bot_token_env: String = "THE_LOOP_SLACK_BOT_TOKEN".into(),
        /// The variable that holds the app-level token for Socket Mode.
        pub app_token_env: String = "THE_LOOP_SLACK_APP_TOKEN".into(),
        /// The address of Slack's Web API.
        pub api_url: String = "https://slack.com/api".into(),
        /// The events that are posted to Slack.
        pub subscribe: Vec<String> = strings(&["session.awaiting_input"]),
        /// What a Slack message may do.
        pub publish: Vec<String> = strings(&["work-item.reply"]),
        /// How much a post says.
        pub verbosity: Verbosity,
        /// The longest text that is relayed whole.
        #[schemars(range(min = 200))]
        pub max_chars: usize = 1500,
        /// How a longer text is shortened.
        pub long_messages: LongMessages,
        pub kickoff: Kickoff,
        pub read: SlackRead,
        pub reactions: SlackReactions,
    }
}

impl Slack {
    pub(super) fn settle(&mut self, review: &mut Review) {
        review.variable("channels.slack.botTokenEnv", &self.bot_token_env);
        review.variable("channels.slack.appTokenEnv", &self.app_token_env);
        self.api_url
            .truncate(self.api_url.trim_end_matches('/').len());
        review.url("channels.slack.apiUrl", &self.api_url);
        if let Some(repo) = &self.kickoff.repo {
            review.repository("channels.slack.kickoff.repo", repo);
        }
        if self.read.mode == ReadMode::Gateway {
            review.unimplemented(
                "channels.slack.read.mode",
                "there is no gateway, so Slack is not read",
            );
        }
    }
}

section! {
    pub struct Kickoff {
        /// The repository of an issue that is opened from Slack and names none.
        pub repo: Option<String>,
        /// The labels of such an issue.
        pub labels: Vec<String>,
    }
}

choice! { pub enum ReadMode { Poll = "poll", Socket = "socket", Gateway = "gateway", Off = "off" } }

section! {
    pub struct SlackRead {
        /// How messages are read. `socket` runs the listener.
        pub mode: ReadMode,
        /// Time between reads in `poll` mode.
        #[schemars(range(min = 1))]
        pub interval_seconds: u64 = 30,
        /// Time between the listener's reads of history. 0: only when it connects.
        pub catch_up_seconds: u64 = 900,
        /// Heartbeats in each check for a second consumer. 0 turns the check off.
        #[schemars(range(max = 5))]
        pub split_check_beats: u32 = 2,
    }
}

section! {
    pub struct SlackReactions {
        /// React to messages to show what became of them.
        pub enabled: bool = true,
        /// When a message is picked up.
        pub received: String = "eyes".into(),
        /// When it has taken effect.
        pub completed: String = "white_check_mark".into(),
        /// When it has failed.
        pub error: String = "warning".into(),
    }
}

section! {
    pub struct Alerts {
        /// Gets a JSON POST when something breaks, and when it recovers.
        pub url: Option<String>,
        /// Is pinged after each good cycle, for an outside monitor.
        pub heartbeat_url: Option<String>,
    }
}

impl Alerts {
    pub(super) fn settle(&mut self, review: &mut Review) {
        for (key, url) in [
            ("alerts.url", &self.url),
            ("alerts.heartbeatUrl", &self.heartbeat_url),
        ] {
            if let Some(url) = url {
                review.url(key, url);
            }
        }
    }
}
