//! Why a call to Slack failed, and what the operator can do about it.

use std::time::Duration;

use crate::model::{Error, ErrorKind, text};

/// Slack's words for a token that will never work again.
const DEAD_TOKEN: [&str; 8] = [
    "not_authed",
    "invalid_auth",
    "account_inactive",
    "token_revoked",
    "token_expired",
    "not_allowed_token_type",
    "user_removed_from_team",
    "team_disabled",
];
/// Slack's words for its own faults, after which a write may or may not have happened.
const SLACK_FAULT: [&str; 4] =
    ["internal_error", "fatal_error", "service_unavailable", "request_timeout"];
/// Slack's words for "not now": throttling, and a workspace that is being moved.
const NOT_NOW: [&str; 5] = [
    "ratelimited",
    "rate_limited",
    "message_limit_exceeded",
    "org_login_required",
    "team_added_to_org",
];
/// Slack's words for a channel that takes no post at all.
const CLOSED_CHANNEL: [&str; 9] = [
    "channel_not_found",
    "not_in_channel",
    "is_archived",
    "missing_scope",
    "restricted_action",
    "restricted_action_read_only_channel",
    "restricted_action_non_threadable_channel",
    "ekm_access_denied",
    "accesslimited",
];

#[derive(Clone, Debug)]
pub struct Failure {
    pub error: Error,
    /// Slack's `error` word; empty when it gave none.
    pub code: String,
    pub retry_after: Option<Duration>,
}

impl Failure {
    pub fn coded(code: &str) -> Self {
        let code = text::one_line(code, 80);
        let kind = match code.as_str() {
            code if DEAD_TOKEN.contains(&code) => ErrorKind::Config,
            code if SLACK_FAULT.contains(&code) || NOT_NOW.contains(&code) => {
                ErrorKind::Unavailable
            }
            _ => ErrorKind::Refused,
        };
        Self { error: Error::new(kind, format!("slack: {code}")), code, retry_after: None }
    }

    pub fn rate_limited(wait: Duration) -> Self {
        Self { retry_after: Some(wait), ..Self::coded("ratelimited") }
    }

    pub fn is(&self, codes: &[&str]) -> bool {
        codes.contains(&self.code.as_str())
    }

    pub fn is_passing(&self) -> bool {
        self.error.kind == ErrorKind::Unavailable
    }

    /// Whether any other post to the same channel would fail too.
    pub fn is_channel_wide(&self) -> bool {
        self.is_passing() || self.error.kind == ErrorKind::Config || self.is(&CLOSED_CHANNEL)
    }

    /// Whether the call may have taken effect all the same.
    pub fn is_ambiguous(&self) -> bool {
        self.code.is_empty() || self.is(&SLACK_FAULT)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, code: String::new(), retry_after: None }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        failure.error
    }
}

/// The fix for Slack's `error` word.
pub fn remedy(code: &str) -> &'static str {
    known_remedy(code).unwrap_or("run `the-loop doctor slack`")
}

pub fn known_remedy(code: &str) -> Option<&'static str> {
    Some(match code {
        code if DEAD_TOKEN.contains(&code) => "put a valid Slack token in the env file",
        "channel_not_found" | "not_in_channel" => {
            "check channels.slack.channel, and invite the app to that channel"
        }
        "is_archived" => "unarchive the channel, or set another in channels.slack.channel",
        "restricted_action_non_threadable_channel" => "use a channel that allows threads",
        "missing_scope" => "reinstall the app from `the-loop channels manifest`",
        "link_disabled" => "turn Socket Mode on in the app's settings",
        "too_many_websockets" => "stop the other processes that use this app-level token",
        "ratelimited" | "rate_limited" | "message_limit_exceeded" => {
            "wait: Slack is throttling this app"
        }
        "org_login_required" | "team_added_to_org" => "wait: Slack is moving this workspace",
        _ => return None,
    })
}
