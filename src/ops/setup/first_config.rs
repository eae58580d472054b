//! The text of a first config: short, and with the next things to change named in it.

use crate::config::edit::scalar;
use crate::model::{Repo, System};

/// What lets Claude Code report, commit and push without stopping to ask.
const ALLOWED_COMMANDS: [&str; 15] = [
    "the-loop ask",
    "the-loop comment",
    "the-loop ticket",
    "the-loop standing reply",
    "the-loop pr",
    "the-loop check",
    "the-loop graph assignment",
    "the-loop graph complete",
    "the-loop graph repos",
    "the-loop graph status",
    "git add",
    "git commit",
    "git switch",
    "git checkout",
    "git push",
];

const CODEX: &str = "  - name: codex
    default: true
    # An agent that stops to ask for permission shows as blocked in `the-loop status`.
    args:
      - --sandbox=workspace-write
      - --config=sandbox_workspace_write.network_access=true  # To push, and to report.
      - --add-dir={git}  # To commit.
      - --config=allow_login_shell=false  # A login shell may drop the-loop from the PATH.
";

pub enum Confinement {
    /// With the paths that agents may read.
    On(Vec<String>),
    Declined,
    /// Left unsaid, so that `doctor` comes back to it.
    Impossible,
}

pub struct FirstConfig<'a> {
    pub env_file: &'a str,
    pub repositories: &'a [Repo],
    pub api_url: Option<&'a str>,
    pub users: &'a [String],
    pub uses_codex: bool,
    pub confinement: &'a Confinement,
    pub graph: bool,
}

impl FirstConfig<'_> {
    pub fn text(&self) -> String {
        let list = |entries: Vec<String>| {
            entries.iter().map(|entry| scalar(entry)).collect::<Vec<_>>().join(", ")
        };
        let repositories = list(self.repositories.iter().map(Repo::to_string).collect());
        let system = self.repositories.first().map(Repo::system).unwrap_or_default();
        let user = |login: &String| match system {
            System::GitHub => scalar(login),
            other => format!("{{{}: {}}}", other.name(), scalar(login)),
        };
        let users = Vec::from_iter(self.users.iter().map(user)).join(", ");
        let (env_file, graph, provider) = (scalar(self.env_file), self.graph, system.name());
        let (integration, harness) = (self.integration(system), self.harness());
        let sandbox = match self.confinement {
            Confinement::On(read) => format!(
                "  sandbox:
    enabled: true  # An agent sees its checkout, and nothing else of yours.
    read: [{}]  # Except these, such as your instructions and skills.
    # allowHosts: [example.com]  # Beyond the model and the package registries.
",
                list(read.clone())
            ),
            Confinement::Declined => "  sandbox:\n    enabled: false\n".to_owned(),
            Confinement::Impossible => String::new(),
        };
        format!(
            "\
# Changes take effect as you save. `the-loop config check` finds mistakes, and
# `the-loop config show` prints every key.
version: \"0.12.0\"
env:
  file: {env_file}
repositories: [{repositories}]
{integration}polling:
  enabled: true
  intervalSeconds: 15  # A cycle that finds nothing costs no rate limit.
  sources:
    - provider: {provider}
routing:
  enabled: true
  spawnOnUnmatched: labeled
  authorizedUsers: [{users}]  # Only these people can steer an agent.
  control:
    startOnLabel: true  # false: they must also comment `the-loop start`.
  workspace:
    root: ~/the-loop-work
    # setup: npm ci  # Runs once in each new checkout.
  limits:
    sleepAfterSeconds: 1800  # An agent that waits this long is ended, and resumed when needed.
{sandbox}  graph:
    enabled: {graph}  # true: items go through phases and approvals.
harnesses:
{harness}"
        )
    }

    /// Names the host whenever it is not the usual one, so that no variable can change it later.
    fn integration(&self, system: System) -> String {
        let host = self.repositories.first().map_or(Repo::GITHUB_COM, Repo::host);
        let api = self.api_url.map(|url| format!("    api:\n      baseUrl: {}\n", scalar(url)));
        if host == Repo::GITHUB_COM && api.is_none() {
            return String::new();
        }
        let (system, host, api) = (system.name(), scalar(host), api.unwrap_or_default());
        format!("integrations:\n  {system}:\n    host: {host}\n{api}")
    }

    fn harness(&self) -> String {
        if let Confinement::On(_) = self.confinement {
            let (name, args) = match self.uses_codex {
                true => ("codex", "-a, never, -s, danger-full-access"),
                false => ("claude", "--dangerously-skip-permissions"),
            };
            return format!(
                "  - name: {name}
    default: true
    args: [{args}]  # No prompts. Change this if you turn the sandbox off.
"
            );
        }
        if self.uses_codex {
            return CODEX.into();
        }
        let allowed = ALLOWED_COMMANDS.map(|command| format!("Bash({command}:*)")).join(",");
        format!(
            "  - name: claude
    default: true
    # An agent that stops to ask for permission shows as blocked in `the-loop status`.
    # Add your build and test commands, such as Bash(npm test:*).
    args:
      - --allowedTools={allowed}
"
        )
    }
}
