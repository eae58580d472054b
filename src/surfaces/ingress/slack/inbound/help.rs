//! What the config lets people do from Slack.

use super::handler::{Handler, Outcome};
use crate::config::Grant;
use crate::model::Result;

const HELP: [(Grant, &str); 9] = [
    (Grant::Reply, "Reply in an item's thread to talk to its agent."),
    (Grant::Gate, "At a gate, reply `approved` or `changes requested: …`."),
    (Grant::Control, "In a thread, a control word on its own: `start`, `pause`, `resume`, `stop`."),
    (Grant::Control, "In a thread, `allow ID` or `deny ID REASON` answers a permission request."),
    (Grant::Control, "`WORD ITEM`, such as `start octo/app#7`"),
    (Grant::Create, "`new [repo:] TITLE`, or mention me in my channel with the issue's text"),
    (Grant::Instance, "`status`, `restart`"),
    (Grant::Standing, "`standing list`, `standing start|stop|restart NAME`"),
    (Grant::Standing, "`standing say NAME TEXT`"),
];

impl Handler<'_> {
    pub(super) fn help(&self) -> Result<Outcome> {
        let settings = self.slack.settings();
        let granted = HELP.iter().filter(|(grant, _)| settings.grants(*grant));
        let lines: String = granted.map(|(_, line)| format!("\n• {line}")).collect();
        self.tell(&format!("*What you can do here*\n• `help`{lines}"))
    }
}
