//! What a pane's own options say about the prompts typed into it.

use super::commands::Commands;
use crate::model::digest;

/// The last step taken: `pasted-<token>` or `sent-<token>`.
pub(super) const STEP: &str = "@loop-step";
/// The tokens of the latest prompts sent to the pane's process, joined by dots.
pub(super) const SENT: &str = "@loop-sent";

#[derive(Clone, Debug)]
pub struct Marks {
    pub(super) step: String,
    pub(super) sent: Vec<String>,
}

impl Marks {
    pub(super) fn new(step: &str, sent: &str) -> Self {
        let sent = sent.split_terminator('.').map(str::to_owned).collect();
        let step = step.to_owned();
        Self { step, sent }
    }

    /// Replaces the marks of the pane's last process with those of a new one.
    pub(super) fn begin(commands: Commands, target: &str, marker: &str) -> Commands {
        let token = token(marker);
        commands.then(["set-option", "-p", "-t", target, STEP, &format!("sent-{token}")]).then([
            "set-option",
            "-p",
            "-t",
            target,
            SENT,
            &token,
        ])
    }

    /// Whether we started this pane or ever typed into it.
    pub fn any(&self) -> bool {
        !self.step.is_empty()
    }

    /// Whether some paste still awaits its Enter.
    pub fn is_half_done(&self) -> bool {
        self.step.starts_with("pasted-")
    }

    pub fn is_pasted(&self, marker: &str) -> bool {
        self.step.strip_prefix("pasted-") == Some(&token(marker))
    }

    pub fn is_sent(&self, marker: &str) -> bool {
        self.sent.contains(&token(marker))
    }
}

/// Stands for a marker in tmux's command language, whatever characters the marker has.
pub(super) fn token(marker: &str) -> String {
    digest(marker)[..16].to_owned()
}
