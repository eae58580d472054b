//! The CLIs that are known by name: where each keeps its login and its settings, and what signs it in.

use std::path::{Path, PathBuf};

use crate::config::source::{home, resolved};

/// Paths are relative to the home folder.
pub struct AgentCli {
    pub name: &'static str,
    /// The command line of one that is driven by the Agent Client Protocol.
    pub acp: Option<&'static str>,
    pub folder: &'static str,
    /// In `folder`.
    pub login_file: &'static str,
    /// The arguments of its own sign-in. Without any, it takes only a key.
    pub sign_in: &'static [&'static str],
    /// They may hold hooks, or a key.
    pub settings: &'static [&'static str],
    /// They hold or name settings, which may sign it in.
    pub settings_variables: &'static [&'static str],
    /// Text for the model, which is safe to show to an agent.
    pub instructions: &'static [&'static str],
    /// Each signs it in. The first holds an API key.
    pub login_variables: &'static [&'static str],
    /// They say where those are sent. The first holds the address.
    pub gateway_variables: &'static [&'static str],
    /// What it needs beyond the default hosts. Agents may reach them once the config names it.
    pub hosts: &'static [&'static str],
}

pub static AGENT_CLIS: [AgentCli; 6] = [
    AgentCli {
        name: "claude",
        acp: None,
        folder: ".claude",
        login_file: ".credentials.json",
        sign_in: &["auth", "login"],
        settings: &[".claude/settings.json", ".claude.json"],
        settings_variables: &[],
        instructions: &[".claude/CLAUDE.md", ".claude/rules", ".claude/skills"],
        login_variables: &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"],
        gateway_variables: &["ANTHROPIC_BASE_URL", "ANTHROPIC_CUSTOM_HEADERS"],
        hosts: &[],
    },
    AgentCli {
        name: "codex",
        acp: None,
        folder: ".codex",
        login_file: "auth.json",
        sign_in: &["login"],
        settings: &[".codex/config.toml", ".codex/hooks.json"],
        settings_variables: &[],
        instructions: &[".codex/AGENTS.md", ".codex/skills", ".agents/skills"],
        login_variables: &["OPENAI_API_KEY"],
        gateway_variables: &["OPENAI_BASE_URL"],
        hosts: &[],
    },
    AgentCli {
        name: "opencode",
        acp: Some("opencode acp"),
        folder: ".local/share/opencode",
        login_file: "auth.json",
        sign_in: &["auth", "login"],
        settings: &[".config/opencode/opencode.json", ".config/opencode"],
        settings_variables: &["OPENCODE_CONFIG", "OPENCODE_CONFIG_CONTENT"],
        instructions: &[".config/opencode/AGENTS.md", ".config/opencode/skills", ".agents/skills"],
        login_variables: &[
            "OPENCODE_API_KEY",
            "ANTHROPIC_API_KEY",
            "OPENAI_API_KEY",
            "GEMINI_API_KEY",
            "OPENROUTER_API_KEY",
        ],
        gateway_variables: &["ANTHROPIC_BASE_URL"],
        hosts: &[
            "opencode.ai",
            "models.opencode.ai",
            "generativelanguage.googleapis.com",
            "openrouter.ai",
        ],
    },
    AgentCli {
        name: "gemini",
        acp: Some("gemini --acp --model={model}"),
        folder: ".gemini",
        login_file: "oauth_creds.json",
        sign_in: &[],
        settings: &[".gemini/settings.json"],
        settings_variables: &["GOOGLE_GENAI_USE_VERTEXAI"],
        instructions: &[".gemini/GEMINI.md", ".gemini/skills", ".agents/skills"],
        login_variables: &["GEMINI_API_KEY"],
        gateway_variables: &["GOOGLE_GEMINI_BASE_URL"],
        hosts: &["generativelanguage.googleapis.com"],
    },
    AgentCli {
        name: "copilot",
        acp: Some("copilot --acp --model={model}"),
        folder: ".copilot",
        login_file: "config.json",
        sign_in: &[],
        settings: &[".copilot/settings.json"],
        settings_variables: &["COPILOT_PROVIDER_BASE_URL"],
        instructions: &[".copilot/copilot-instructions.md", ".copilot/skills"],
        login_variables: &["COPILOT_GITHUB_TOKEN", "COPILOT_PROVIDER_API_KEY"],
        gateway_variables: &["COPILOT_PROVIDER_BASE_URL"],
        // It looks its account up at the last.
        hosts: &["*.githubcopilot.com", "api.github.com"],
    },
    AgentCli {
        name: "cursor",
        acp: Some("cursor-agent --model={model} {args} acp"),
        folder: ".config/cursor",
        login_file: "auth.json",
        sign_in: &[],
        settings: &[".cursor/cli-config.json"],
        settings_variables: &[],
        instructions: &[".cursor/skills"],
        login_variables: &["CURSOR_API_KEY"],
        gateway_variables: &[],
        hosts: &["*.cursor.sh"],
    },
];

impl AgentCli {
    pub fn named(name: &str) -> Option<&'static Self> {
        AGENT_CLIS.iter().find(|cli| cli.name == name)
    }

    pub fn names() -> [&'static str; 6] {
        AGENT_CLIS.each_ref().map(|cli| cli.name)
    }

    pub fn is_signed_in_by(&self, variable: &str) -> bool {
        // Custom headers are how some gateways take their key.
        let mut secrets = self.login_variables.iter().chain(self.gateway_variables.iter().skip(1));
        secrets.any(|name| *name == variable)
    }

    pub fn key_variable(&self) -> &'static str {
        self.login_variables[0]
    }

    /// The operator's own login, were it in the usual place.
    fn operators_login(&self) -> Option<PathBuf> {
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
