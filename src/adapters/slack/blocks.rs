//! Builds a message within Block Kit's limits.

use serde_json::{Value, json};

use super::format;
use super::wire::Message;
use crate::model::{digest, text};

/// Of Slack's 50 blocks, the rest are for the heading, notes and buttons.
const MOST_SECTIONS: usize = 40;
/// Slack refuses a message at about 13,000 characters of blocks, a limit that it does not document.
pub const MOST_SECTION_CHARS: usize = 3 * format::SECTION_LIMIT;
const LONGEST_LABEL: usize = 75;
const MOST_OPTIONS: usize = 100;
pub const LONGEST_VALUE: usize = 2000;

#[derive(Clone, Debug, Default)]
pub struct Post {
    /// For notifications, and the whole message when there are no blocks.
    pub text: String,
    blocks: Vec<Value>,
}

pub struct Button(Value);

impl Button {
    pub fn new(action: &str, label: &str, value: &str) -> Self {
        Self(
            json!({ "type": "button", "action_id": action, "text": label_of(label), "value": value }),
        )
    }

    pub fn primary(mut self) -> Self {
        self.0["style"] = "primary".into();
        self
    }

    /// A menu whose options are their own values.
    pub fn menu(action: &str, prompt: &str, options: &[String]) -> Self {
        let option = |name: &String| json!({ "text": label_of(name), "value": name });
        let options: Vec<Value> = options.iter().take(MOST_OPTIONS).map(option).collect();
        Self(json!({
            "type": "static_select", "action_id": action, "placeholder": label_of(prompt), "options": options,
        }))
    }
}

impl Post {
    /// `heading` is `mrkdwn`, as is every note: outside text in it must be escaped.
    pub fn new(heading: &str) -> Self {
        Self { text: heading.to_owned(), blocks: vec![section(heading)] }
    }

    pub fn plain(text: &str) -> Self {
        Self { text: text.to_owned(), blocks: Vec::new() }
    }

    /// Adds outside text, which is escaped here.
    pub fn body(self, markdown: &str) -> Self {
        self.sections(&format::sections(markdown))
    }

    /// Adds some of what [`format::sections`] made.
    pub fn sections(mut self, sections: &[String]) -> Self {
        if let Some(first) = sections.first() {
            self.text = format!("{}\n{first}", self.text);
        }
        let fitting = sections.iter().take(MOST_SECTIONS);
        self.blocks.extend(fitting.map(|text| section(text)));
        self
    }

    /// Adds text that is shown exactly. Slack reads no markup in such a block, so none is escaped.
    pub fn code(mut self, text: &str) -> Self {
        let text = json!({ "type": "text", "text": text });
        let code = json!({ "type": "rich_text_preformatted", "elements": [text] });
        self.blocks.push(json!({ "type": "rich_text", "elements": [code] }));
        self
    }

    pub fn note(mut self, note: &str) -> Self {
        let block = json!({ "type": "context", "elements": [mrkdwn(note)] });
        self.blocks.push(block);
        self
    }

    /// A press reports `block_id` back.
    pub fn buttons(mut self, block_id: &str, buttons: Vec<Button>) -> Self {
        if !buttons.is_empty() {
            let elements: Vec<Value> = buttons.into_iter().map(|button| button.0).collect();
            let block = json!({ "type": "actions", "block_id": block_id, "elements": elements });
            self.blocks.push(block);
        }
        self
    }

    /// Marks it invisibly, so that a retry can find it with [`Message::has_receipt`].
    pub fn with_receipt(mut self, key: &str) -> Self {
        if let Some(first) = self.blocks.first_mut() {
            first["block_id"] = receipt(key).into();
        }
        self
    }

    /// `message` as it stands, less its buttons.
    pub fn answered(message: &Message) -> Self {
        let kept = message.blocks.iter().filter(|b| b["type"] != "actions");
        Self { text: message.text.clone(), blocks: kept.cloned().collect() }
    }

    pub(super) fn blocks_argument(&self) -> String {
        match self.blocks.is_empty() {
            true => String::new(),
            false => json!(self.blocks).to_string(),
        }
    }
}

impl Message {
    pub fn has_receipt(&self, key: &str) -> bool {
        let first = self.blocks.first();
        first.is_some_and(|block| block["block_id"] == receipt(key))
    }
}

fn receipt(key: &str) -> String {
    format!("the-loop:{}", digest(key))
}

fn section(text: &str) -> Value {
    json!({ "type": "section", "text": mrkdwn(text) })
}

/// Without `verbatim`, Slack turns a bare `@channel` into a mention.
fn mrkdwn(text: &str) -> Value {
    json!({ "type": "mrkdwn", "text": text, "verbatim": true })
}

fn label_of(label: &str) -> Value {
    json!({ "type": "plain_text", "text": text::one_line(label, LONGEST_LABEL) })
}
