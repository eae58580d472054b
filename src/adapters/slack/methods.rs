//! The Web API methods that the-loop uses.

use std::time::Duration;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::Url;

use super::blocks::Post;
use super::client::{Client, bad_status, decode};
use super::failure::Failure;
use super::wire::{Message, ts_of};
use crate::model::{Error, Time};

const PAGE_SIZE: &str = "200";
/// Further than this machine's clock may be behind Slack's.
const FUTURE: Duration = Duration::from_secs(86_400);

/// Who the bot token belongs to.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Identity {
    pub user_id: String,
    pub user: String,
    pub team: String,
    /// The workspace's address.
    pub url: String,
    /// `None` when Slack does not list them.
    pub scopes: Option<Vec<String>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Conversation {
    pub id: String,
    pub name: String,
    pub is_member: bool,
    pub is_archived: bool,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Page {
    pub messages: Vec<Message>,
    channels: Vec<Conversation>,
    response_metadata: Continuation,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Continuation {
    next_cursor: String,
}

impl Page {
    /// Empty on the last page.
    pub fn next_cursor(&self) -> &str {
        &self.response_metadata.next_cursor
    }
}

/// Names are lower case, so `C0123ABCD` can only be an id.
pub fn is_conversation_id(text: &str) -> bool {
    let allowed = |c: char| c.is_ascii_uppercase() || c.is_ascii_digit();
    text.len() > 1 && text.starts_with(['C', 'G', 'D']) && text.chars().all(allowed)
}

impl Client {
    pub fn identity(&self) -> Result<Identity, Failure> {
        let response = self.request(&self.config.channels.slack.bot_token_env, "auth.test", &[])?;
        let header = response.headers().get("x-oauth-scopes");
        let listed = header.and_then(|value| value.to_str().ok());
        let scopes = listed.map(|list| list.split(',').map(|s| s.trim().to_owned()).collect());
        Ok(Identity { scopes, ..decode("auth.test", response)? })
    }

    /// A fresh address for one WebSocket. It holds a ticket, so it is never shown.
    pub fn socket_address(&self) -> Result<Url, Failure> {
        #[derive(Deserialize)]
        struct Opened {
            url: String,
        }
        let variable = &self.config.channels.slack.app_token_env;
        let opened: Opened = self.call_as(variable, "apps.connections.open", &[])?;
        Url::parse(&opened.url)
            .map_err(|_| Error::unavailable("slack: the socket's address is malformed").into())
    }

    /// Posts under `thread`, or at the top level if that is empty. When the thread's root is gone,
    /// Slack posts at the top level too, and the answer has no `thread_ts`. A member's id as
    /// `channel` makes it a direct message.
    pub fn post(&self, channel: &str, thread: &str, post: &Post) -> Result<Message, Failure> {
        #[derive(Deserialize)]
        struct Posted {
            ts: String,
            message: Option<Message>,
        }
        let posted: Posted = self.call(
            "chat.postMessage",
            &[
                ("channel", channel),
                ("thread_ts", thread),
                ("text", &post.text),
                ("blocks", &post.blocks_argument()),
                ("unfurl_links", "false"),
                ("unfurl_media", "false"),
            ],
        )?;
        let as_asked = || Message { thread_ts: thread.to_owned(), ..Message::default() };
        let Message { thread_ts, blocks, .. } = posted.message.unwrap_or_else(as_asked);
        Ok(Message { ts: posted.ts, thread_ts, blocks, ..Message::default() })
    }

    /// A message that only `user` sees.
    pub fn post_ephemeral(
        &self,
        channel: &str,
        thread: &str,
        user: &str,
        text: &str,
    ) -> Result<(), Failure> {
        let place = [("channel", channel), ("thread_ts", thread)];
        self.command("chat.postEphemeral", &[place, [("user", user), ("text", text)]].concat())
    }

    pub fn update(&self, channel: &str, ts: &str, post: &Post) -> Result<(), Failure> {
        let blocks = post.blocks_argument();
        let content = [("text", post.text.as_str()), ("blocks", &blocks)];
        self.command("chat.update", &[[("channel", channel), ("ts", ts)], content].concat())
    }

    pub fn delete(&self, channel: &str, ts: &str) -> Result<(), Failure> {
        self.command("chat.delete", &[("channel", channel), ("ts", ts)])
    }

    pub fn react(&self, channel: &str, ts: &str, name: &str) -> Result<(), Failure> {
        let arguments = [("channel", channel), ("timestamp", ts), ("name", name)];
        match self.command("reactions.add", &arguments) {
            Err(failure) if failure.is(&["already_reacted"]) => Ok(()),
            outcome => outcome,
        }
    }

    /// Top-level messages from `oldest` on, newest first. Without `latest`, Slack would begin
    /// with the oldest page.
    pub fn history(&self, channel: &str, oldest: &str, cursor: &str) -> Result<Page, Failure> {
        self.call(
            "conversations.history",
            &[
                ("channel", channel),
                ("oldest", oldest),
                ("latest", &ts_of(Time::now() + FUTURE)),
                ("inclusive", "true"),
                ("limit", PAGE_SIZE),
                ("cursor", cursor),
            ],
        )
    }

    /// A thread's replies after `oldest`, oldest first.
    pub fn replies(
        &self,
        channel: &str,
        thread: &str,
        oldest: &str,
    ) -> Result<Vec<Message>, Failure> {
        let settings = &self.config.channels.slack;
        let read = |variable| self.replies_as(variable, channel, thread, oldest);
        match (read(&settings.bot_token_env), &settings.user_token_env) {
            (Err(failure), Some(user))
                if failure.is(&["not_allowed_token_type", "missing_scope"]) =>
            {
                read(user)
            }
            (outcome, _) => outcome,
        }
    }

    fn replies_as(
        &self,
        variable: &str,
        channel: &str,
        thread: &str,
        oldest: &str,
    ) -> Result<Vec<Message>, Failure> {
        let (mut replies, mut cursor) = (Vec::new(), String::new());
        loop {
            let arguments = [
                ("channel", channel),
                ("ts", thread),
                ("oldest", oldest),
                ("limit", PAGE_SIZE),
                ("cursor", &cursor),
            ];
            let page: Page = self.call_as(variable, "conversations.replies", &arguments)?;
            cursor = page.next_cursor().to_owned();
            // Every page starts with the root, however old.
            replies.extend(page.messages.into_iter().filter(|reply| reply.ts != thread));
            if cursor.is_empty() {
                replies.sort_by(|a, b| a.ts.cmp(&b.ts));
                return Ok(replies);
            }
        }
    }

    pub fn conversation(&self, channel: &str) -> Result<Conversation, Failure> {
        #[derive(Deserialize)]
        struct Info {
            channel: Conversation,
        }
        let info: Info = self.call("conversations.info", &[("channel", channel)])?;
        Ok(info.channel)
    }

    /// The id of the channel with this name.
    pub fn find_channel(&self, name: &str) -> Result<String, Failure> {
        let mut cursor = String::new();
        loop {
            let arguments = [
                ("types", "public_channel,private_channel"),
                ("exclude_archived", "true"),
                ("limit", "999"),
                ("cursor", &cursor),
            ];
            let page: Page = self.call("conversations.list", &arguments)?;
            let mut channels = page.channels.iter();
            if let Some(found) = channels.find(|found| found.name.eq_ignore_ascii_case(name)) {
                return Ok(found.id.clone());
            }
            cursor = page.next_cursor().to_owned();
            if cursor.is_empty() {
                return Err(Failure::coded("channel_not_found"));
            }
        }
    }

    /// Answers a slash command, for its author's eyes only. The address came in a payload, so it
    /// is called only if it is Slack's.
    pub fn respond(&self, response_url: &str, text: &str) -> Result<(), Failure> {
        let api = self.base()?.origin();
        let is_slack = |url: &Url| {
            url.origin() == api || url.origin().ascii_serialization() == "https://hooks.slack.com"
        };
        let address = Url::parse(response_url).ok().filter(is_slack);
        let address =
            address.ok_or_else(|| Error::refused("the command's response_url is not Slack's"))?;
        let body = json!({ "response_type": "ephemeral", "text": text });
        match self.send(self.http()?.post(address).json(&body))?.status() {
            status if status.is_success() => Ok(()),
            // It is good for five answers within half an hour.
            status if status.is_client_error() => Err(Failure::coded("expired_url")),
            status => Err(bad_status(status)),
        }
    }

    fn command(&self, method: &str, arguments: &[(&str, &str)]) -> Result<(), Failure> {
        self.call::<IgnoredAny>(method, arguments).map(drop)
    }
}
