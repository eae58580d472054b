//! The channels: Slack, and the daily report.

use super::declare::{choice, section, strings};
use crate::config::checker::Checker;

choice! { pub enum Ledger { Github = "github" } }

section! {
    pub struct Channels {
        /// Where the record of a work item is kept.
        pub ledger: Ledger,
        /// When to post the last day's report, by this machine's clock, such as `"08:00"`.
        pub report_at: Option<String>,
        pub slack: Slack,
    }
}

impl Channels {
    pub(super) fn resolve(&mut self, checker: &mut Checker) {
        self.slack.resolve(checker);
        let Some(written) = &self.report_at else { return };
        let key = "channels.reportAt";
        if self.report_time().is_none() {
            let fix = "write it like \"08:00\" or \"17:30\"";
            checker.error(key, format!("`{written}` is not a time of day"), fix);
        } else if !self.slack.enabled {
            checker.warn(key, "no channel is on to post it in", "set channels.slack.enabled");
        }
    }

    pub fn report_time(&self) -> Option<jiff::civil::Time> {
        jiff::civil::Time::strptime("%H:%M", self.report_at.as_ref()?.trim()).ok()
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
        /// The variable that holds a user token, used only if Slack refuses to show the bot a thread.
        pub user_token_env: Option<String>,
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
        /// Time between posts to one channel, after a burst of three.
        #[schemars(range(max = 5000))]
        pub post_interval_millis: u64 = 1000,
        /// Time between tries to post the events that Slack refused.
        #[schemars(range(min = 1, max = 86400))]
        pub retry_seconds: u64 = 60,
        pub kickoff: Kickoff,
        pub read: SlackRead,
        pub reactions: SlackReactions,
    }
}

impl Slack {
    fn resolve(&mut self, checker: &mut Checker) {
        checker.variable("channels.slack.botTokenEnv", &self.bot_token_env);
        checker.variable("channels.slack.appTokenEnv", &self.app_token_env);
        if let Some(name) = &self.user_token_env {
            checker.variable("channels.slack.userTokenEnv", name);
        }
        self.check_names(checker);
        self.api_url.truncate(self.api_url.trim_end_matches('/').len());
        checker.url("channels.slack.apiUrl", &self.api_url);
        if let Some(repo) = &self.kickoff.repo {
            checker.repository("channels.slack.kickoff.repo", repo);
        }
        if self.read.mode == ReadMode::Gateway {
            checker.unimplemented(
                "channels.slack.read.mode",
                "there is no gateway, so Slack is not read",
            );
        }
    }

    fn check_names(&self, checker: &mut Checker) {
        if self.enabled && self.channel.trim().is_empty() {
            checker.warn(
                "channels.slack.channel",
                "no channel is named, so nothing can be posted",
                "set it to a channel's id, such as C0123ABCD",
            );
        }
        let grants = Grant::ALL.map(Grant::name);
        for (index, name) in self.publish.iter().enumerate() {
            let key = format!("channels.slack.publish[{index}]");
            if ["context.added", "decision.recorded"].contains(&name.as_str()) {
                checker.unimplemented(&key, "a reply in the thread is recorded on the ticket");
            } else if !grants.contains(&name.as_str()) {
                let fix = format!("use one of {}", grants.join(", "));
                checker.warn(&key, format!("`{name}` is not a grant"), fix);
            }
        }
        for (index, name) in self.subscribe.iter().enumerate() {
            if !SUBSCRIBABLE.contains(&name.as_str()) {
                checker.warn(
                    &format!("channels.slack.subscribe[{index}]"),
                    format!("`{name}` is not a built-in event"),
                    "see `the-loop channels status` for the list",
                );
            }
        }
    }

    pub fn grants(&self, grant: Grant) -> bool {
        self.publish.iter().any(|name| name == grant.name())
    }

    pub fn subscribes(&self, event_type: &str) -> bool {
        self.subscribe.iter().any(|name| name == event_type)
    }
}

/// The events that the-loop itself puts on the bus. A graph may add its own.
pub const SUBSCRIBABLE: [&str; 18] = [
    "session.awaiting_input",
    "session.permission_requested",
    "session.started",
    "pr.opened",
    "pr.green",
    "decision-pending",
    "phase-approval-pending",
    "pr-review-pending",
    "security-sign-off-pending",
    "conflict-escalated",
    "work-item-complete",
    "phase.started",
    "phase.completed",
    "phase.progress",
    "work-item.closed",
    "comment.agent",
    "comment.human",
    "standing.started",
];

/// What `publish` can allow a Slack message to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grant {
    Reply,
    Gate,
    Control,
    Create,
    Instance,
    Standing,
}

impl Grant {
    pub const ALL: [Self; 6] =
        [Self::Reply, Self::Gate, Self::Control, Self::Create, Self::Instance, Self::Standing];

    pub fn name(self) -> &'static str {
        match self {
            Self::Reply => "work-item.reply",
            Self::Gate => "gate.feedback",
            Self::Control => "control.command",
            Self::Create => "work-item.create",
            Self::Instance => "instance.command",
            Self::Standing => "standing.command",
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
        #[schemars(range(min = 1, max = 86400))]
        pub interval_seconds: u64 = 30,
        /// Time between the listener's reads of history. 0: only when it connects.
        #[schemars(range(max = 604800))]
        pub catch_up_seconds: u64 = 900,
        /// Heartbeats in each check for a second consumer. 0 turns the check off.
        #[schemars(range(max = 5))]
        pub split_check_beats: u32 = 2,
        /// How long the heartbeats have to come back.
        #[schemars(range(min = 1, max = 60))]
        pub split_window_seconds: u64 = 5,
        /// Time between pings. A socket is replaced when a ping has had no pong for twice this.
        #[schemars(range(min = 1, max = 600))]
        pub ping_seconds: u64 = 10,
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
