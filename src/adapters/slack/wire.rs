//! What Slack sends, reduced to the fields that are read.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::Time;

/// A message event, or a message from history.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Message {
    /// History leaves it out.
    pub channel: String,
    /// Its id within the channel. These have a fixed width, so they sort by time as text.
    pub ts: String,
    pub thread_ts: String,
    pub user: String,
    pub bot_id: Option<String>,
    pub subtype: Option<String>,
    pub text: String,
    /// On a thread's root in history: the `ts` of its last reply.
    pub latest_reply: String,
    /// Kept as Slack wrote them, to be sent back in an update.
    pub blocks: Vec<Value>,
    /// Forwarded messages, pasted tables and previews of links.
    pub attachments: Vec<Value>,
    pub files: Vec<Value>,
    /// On a reply: who posted the thread's root.
    pub parent_user_id: Option<String>,
}

impl Message {
    /// Whether a member said it, as opposed to a join or a change of topic. With a `bot_id`, an app
    /// posted it in that member's name.
    pub fn is_said(&self) -> bool {
        let typed = |subtype| matches!(subtype, "thread_broadcast" | "file_share" | "me_message");
        !self.user.is_empty() && self.subtype.as_deref().is_none_or(typed)
    }

    pub fn is_reply(&self) -> bool {
        !self.thread_ts.is_empty() && self.thread_ts != self.ts
    }

    /// The `ts` of its thread's root, which is its own at the top level.
    pub fn root(&self) -> &str {
        if self.is_reply() { &self.thread_ts } else { &self.ts }
    }

    /// That root, as far as its place goes.
    pub fn head(&self) -> Self {
        Self { channel: self.channel.clone(), ts: self.root().to_owned(), ..Self::default() }
    }
}

pub fn time_of(ts: &str) -> Option<Time> {
    let (seconds, fraction) = ts.split_once('.').unwrap_or((ts, ""));
    let millis: i64 = format!("{fraction:0<3.3}").parse().ok()?;
    let whole = seconds.parse::<i64>().ok()?.checked_mul(1000)?;
    Some(Time::from_millis(whole.checked_add(millis)?))
}

pub fn ts_of(time: Time) -> String {
    format!("{:010}.000000", time.seconds())
}

/// A press of a button, or a choice from a menu.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Press {
    pub user: String,
    pub action: String,
    pub value: String,
    pub block_id: String,
    /// When it was pressed. A redelivery keeps it.
    pub ts: String,
    /// The message that holds the button.
    pub message: Message,
}

/// A change of a message's words.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Edit {
    /// When it was made.
    pub ts: String,
    pub before: Message,
}

impl Edit {
    /// Slack also reports a link's preview and a root's new reply as changes.
    fn read(event: &Value) -> serde_json::Result<Option<Self>> {
        let (before, after) = (&event["previous_message"], &event["message"]);
        let ts = after["edited"]["ts"].as_str();
        let Some(ts) = ts.filter(|_| before.is_object() && before["text"] != after["text"]) else {
            return Ok(None);
        };
        let channel = String::deserialize(&event["channel"])?;
        let before = Message { channel, ..Message::deserialize(before)? };
        Ok(Some(Self { ts: ts.to_owned(), before }))
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Slash {
    pub command: String,
    pub text: String,
    pub user_id: String,
    pub channel_id: String,
    pub trigger_id: String,
    pub response_url: String,
}

/// What an envelope carries. These are stored until they are handled: a new field needs a default.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Incoming {
    Message(Message),
    Press(Press),
    Slash(Slash),
    Edit(Edit),
}

/// One text frame of Socket Mode.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Frame {
    #[serde(rename = "type")]
    pub kind: String,
    pub envelope_id: String,
    /// In `hello`: the app's open connections, this one included.
    pub num_connections: u32,
    /// In `disconnect`.
    pub reason: String,
    payload: Value,
}

impl Frame {
    /// `None` for a kind of payload that the-loop has no use for.
    pub fn incoming(&self) -> serde_json::Result<Option<Incoming>> {
        let payload = &self.payload;
        let event = &payload["event"];
        Ok(match self.kind.as_str() {
            "events_api" if event["subtype"] == "message_changed" => {
                Edit::read(event)?.map(Incoming::Edit)
            }
            "events_api" if event["type"] == "message" || event["type"] == "app_mention" => {
                Some(Incoming::Message(Message::deserialize(event)?))
            }
            "interactive" if payload["type"] == "block_actions" => {
                BlockActions::deserialize(payload)?.press()
            }
            "slash_commands" => Some(Incoming::Slash(Slash::deserialize(payload)?)),
            _ => None,
        })
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct BlockActions {
    user: Named,
    channel: Named,
    message: Message,
    actions: Vec<Action>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Named {
    id: String,
    value: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Action {
    action_id: String,
    block_id: String,
    action_ts: String,
    value: String,
    selected_option: Option<Named>,
}

impl BlockActions {
    fn press(self) -> Option<Incoming> {
        let action = self.actions.into_iter().next()?;
        Some(Incoming::Press(Press {
            user: self.user.id,
            action: action.action_id,
            value: action.selected_option.map_or(action.value, |o| o.value),
            block_id: action.block_id,
            ts: action.action_ts,
            message: Message { channel: self.channel.id, ..self.message },
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ts_is_read_to_the_millisecond() {
        assert_eq!(time_of("1798188850.927258"), Some(Time::from_millis(1_798_188_850_927)));
        assert_eq!(time_of("12.5"), Some(Time::from_millis(12_500)));
        for bad in ["", "x.1", "9223372036854775807.1"] {
            assert_eq!(time_of(bad), None, "{bad}");
        }
    }
}
