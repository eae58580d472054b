//! Where each built-in CLI keeps its login and its settings, and which variables sign it in.

use std::path::{Path, PathBuf};

use crate::config::source::{home, resolved};

/// Paths are relative to the home folder.
pub struct AgentCli {
    pub name: &'static str,
    pub folder: &'static str,
    /// In `folder`.
    pub login_file: &'static str,
    /// They may hold hooks, or a key.
    pub settings: &'static [&'static str],
    /// Text for the model, which is safe to show to an agent.
    pub instructions: &'static [&'static str],
    /// Each signs it in. The first holds an API key.
    pub login_variables: &'static [&'static str],
    /// They say where those are sent. The first holds the address.
    pub gateway_variables: &'static [&'static str],
}

pub static AGENT_CLIS: [AgentCli; 2] = [
    AgentCli {
        name: "claude",
        folder: ".claude",
        login_file: ".credentials.json",
        settings: &[".claude/settings.json", ".claude.json"],
        instructions: &[".claude/CLAUDE.md", ".claude/rules", ".claude/skills"],
        login_variables: &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"],
        gateway_variables: &["ANTHROPIC_BASE_URL", "ANTHROPIC_CUSTOM_HEADERS"],
    },
    AgentCli {
        name: "codex",
        folder: ".codex",
        login_file: "auth.json",
        settings: &[".codex/config.toml", ".codex/hooks.json"],
        instructions: &[".codex/AGENTS.md", ".codex/skills", ".agents/skills"],
        login_variables: &["OPENAI_API_KEY"],
        gateway_variables: &["OPENAI_BASE_URL"],
    },
];

impl AgentCli {
    pub fn named(name: &str) -> Option<&'static Self> {
        AGENT_CLIS.iter().find(|cli| cli.name == name)
    }

    /// The CLI that this variable signs in.
    pub fn signed_in_by(variable: &str) -> Option<&'static Self> {
        // Custom headers are how some gateways take their key.
        let is_secret = |cli: &&Self| {
            cli.login_variables.contains(&variable)
                || cli.gateway_variables[1..].contains(&variable)
        };
        AGENT_CLIS.iter().find(is_secret)
    }

    pub fn key_variable(&self) -> &'static str {
        self.login_variables[0]
    }

    /// The operator's own login, were it in the usual place.
    pub fn operators_login(&self) -> Option<PathBuf> {
        Some(home()?.join(self.folder).join(self.login_file))
    }

    /// What is wrong with giving agents this path, if anything, and what to do instead.
    pub(super) fn risk_in(&self, path: &Path, is_writable: bool) -> Option<(String, String)> {
        let (home, name, named) = (home()?, self.name, resolved(path));
        let at = |name: &&str| resolved(&home.join(name));
        let holds = |held: &PathBuf| held.starts_with(&named);
        let run = self.settings.iter().chain(self.instructions).chain([&self.folder]);
        let message = if holds(&resolved(&self.operators_login()?)) {
            format!("agents get your own {name} login with it, and a refresh would sign you out")
        } else if is_writable && run.map(at).any(|it| holds(&it) || named.starts_with(&it)) {
            format!("what an agent writes there would run in your own {name}, unconfined")
        } else {
            return None;
        };
        let safe: Vec<_> = self.instructions.iter().map(|name| format!("~/{name}")).collect();
        let safe = safe.join(", ");
        Some((message, format!("name only {safe} under `read`, and run: the-loop login {name}")))
    }
}
