//! The agent programs, and how they are run.

use std::collections::BTreeMap;

use super::agent_clis::{AGENT_CLIS, AgentCli};
use super::declare::{choice, section};
use crate::config::checker::Checker;

/// Harnesses that every config has.
pub const BUILT_IN_HARNESSES: [&str; 2] = ["claude", "codex"];

section! {
    #[schemars(extend("required" = ["name"]))]
    pub struct Harness {
        /// `claude`, `codex`, `opencode`, `gemini`, `copilot`, `cursor`, or a name of your own with an
        /// `acp` or a `start` line.
        pub name: String,
        /// Use this harness unless an item chooses another.
        pub default: bool,
        /// The model to use unless an item chooses another.
        pub default_model: Option<String>,
        /// Arguments for every start.
        pub args: Vec<String>,
        /// The command line of an agent that speaks the Agent Client Protocol.
        pub acp: Option<String>,
        /// For such an agent: whether a person answers its permission requests. If not, each is
        /// allowed. Unset: only outside the sandbox.
        pub asks: Option<bool>,
        /// The command line that starts a conversation in a terminal.
        pub start: Option<String>,
        /// The command line that resumes one.
        pub resume: Option<String>,
        /// With `start`: a regular expression for the cursor's line when the agent takes input.
        pub ready: Option<String>,
    }
}

/// Leaves an entry for each built-in harness, `args` filled in and exactly one default.
pub(super) fn resolve_harnesses(
    harnesses: &mut Vec<Harness>,
    default_harness: &str,
    harness_args: &BTreeMap<String, Vec<String>>,
    checker: &mut Checker,
) {
    for (index, harness) in harnesses.iter_mut().enumerate() {
        harness.name.make_ascii_lowercase();
        harness.check(&format!("harnesses[{index}]"), checker);
    }
    checker.unique("harnesses", harnesses.iter().map(|harness| &harness.name));
    let mut defaults = harnesses.iter().enumerate().filter(|(_, harness)| harness.default);
    let marked = defaults.next().map(|(_, harness)| harness.name.clone());
    if let Some((index, _)) = defaults.next() {
        checker.error(
            &format!("harnesses[{index}].default"),
            "two harnesses are the default",
            "keep one",
        );
    }
    let default = marked.as_deref().unwrap_or(default_harness);
    for name in BUILT_IN_HARNESSES.into_iter().chain(AgentCli::named(default).map(|it| it.name)) {
        if !harnesses.iter().any(|harness| harness.name == name) {
            harnesses.push(Harness { name: name.into(), ..Harness::default() });
        }
    }
    check_harness_name("routing.defaultHarness", default, harnesses, checker);
    for (name, _) in harness_args.iter().filter(|(_, args)| !args.is_empty()) {
        if !harnesses.iter().any(|harness| name.eq_ignore_ascii_case(&harness.name)) {
            let message = format!("there is no harness `{name}`");
            checker.warn(&format!("routing.harnessArgs.{name}"), message, "use claude or codex");
        }
    }
    for harness in harnesses {
        harness.default = harness.name == default;
        if harness.start.is_none() && harness.acp.is_none() {
            harness.acp = AgentCli::named(&harness.name).and_then(|it| it.acp).map(str::to_owned);
        }
        if harness.args.is_empty() {
            let mut given = harness_args.iter();
            let given = given.find(|(name, _)| name.eq_ignore_ascii_case(&harness.name));
            harness.args = given.map(|(_, args)| args.clone()).unwrap_or_default();
        }
    }
}

pub(super) fn check_harness_name(
    key: &str,
    name: &str,
    harnesses: &[Harness],
    checker: &mut Checker,
) {
    if !harnesses.iter().any(|harness| harness.name == name) {
        let fix = match AgentCli::named(name) {
            Some(_) => format!("add `{{name: {name}}}` under `harnesses`"),
            None => format!(
                "use one of {}, or declare it under `harnesses` with an `acp` or a `start` line",
                AgentCli::names().join(", ")
            ),
        };
        checker.error(key, format!("there is no harness `{name}`"), fix);
    }
}

impl AgentCli {
    /// Those whose hosts and secrets count: the two that every config has, and those it adds.
    pub fn among(harnesses: &[Harness]) -> impl Iterator<Item = &'static Self> + Clone {
        let added = harnesses.iter().filter_map(Harness::known_cli).filter(|cli| cli.acp.is_some());
        AGENT_CLIS.iter().filter(|cli| cli.acp.is_none()).chain(added)
    }

    /// Whether this variable is only for the CLIs that it signs in.
    pub fn is_login(variable: &str, harnesses: &[Harness]) -> bool {
        Self::among(harnesses).any(|cli| cli.is_signed_in_by(variable))
    }
}

impl Harness {
    /// What its start runs; `None` if it can't be started.
    pub fn program(&self) -> Option<String> {
        match self.start.as_ref().or(self.acp.as_ref()) {
            Some(line) => shlex::split(line)?.into_iter().next(),
            None => BUILT_IN_HARNESSES.contains(&self.name.as_str()).then(|| self.name.clone()),
        }
    }

    /// `None` if it only has that CLI's name, and is driven in another way.
    pub fn known_cli(&self) -> Option<&'static AgentCli> {
        let cli = AgentCli::named(&self.name)?;
        (self.start.is_none() && self.acp.is_some() == cli.acp.is_some()).then_some(cli)
    }

    fn check(&self, key: &str, checker: &mut Checker) {
        if self.start.is_none() && self.acp.is_none() && AgentCli::named(&self.name).is_none() {
            checker.warn(
                &format!("{key}.name"),
                format!("`{}` is not built in, so it cannot host a session", self.name),
                "give it an `acp` or a `start` command line",
            );
        }
        if self.acp.is_some() && self.start.is_some() {
            checker.error(&format!("{key}.acp"), "`start` is set as well", "keep one of the two");
        }
        let is_known_as_acp = AgentCli::named(&self.name).is_some_and(|cli| cli.acp.is_some());
        if self.asks.is_some() && self.acp.is_none() && (self.start.is_some() || !is_known_as_acp) {
            let fix = "remove it, and choose the permissions with `args`";
            checker.warn(&format!("{key}.asks"), "this is only for an ACP agent", fix);
        }
        if let Some(Err(error)) = self.ready.as_deref().map(regex_lite::Regex::new) {
            checker.error(
                &format!("{key}.ready"),
                error.to_string(),
                "write a regular expression such as '^> $'",
            );
        }
        for (field, line) in [("acp", &self.acp), ("start", &self.start), ("resume", &self.resume)]
        {
            if line.as_deref().is_some_and(|line| shlex::split(line).is_none()) {
                checker.error(
                    &format!("{key}.{field}"),
                    "a quote in the command line is not closed",
                    "close it",
                );
            }
        }
    }
}

section! {
    #[schemars(extend("required" = ["name"]))]
    pub struct Model {
        /// The name that the harness gets as `--model`.
        pub name: String,
        /// The harnesses that offer it. Empty: all.
        pub harnesses: Vec<String>,
        /// A few words for whoever chooses.
        pub about: String,
    }
}

impl From<String> for Model {
    fn from(name: String) -> Self {
        Self { name, ..Self::default() }
    }
}

choice! {
    pub enum Effort { Low = "low", Medium = "medium", High = "high", Xhigh = "xhigh", Max = "max", Ultra = "ultra" }
}

section! {
    pub struct Limits {
        /// systemd's `MemoryMax` for each agent, such as `4G`.
        pub memory_max: Option<String>,
        /// systemd's `CPUQuota` for each agent, such as `200%`.
        pub cpu_quota: Option<String>,
        /// How long a working agent may show no progress before `status` names it.
        #[schemars(range(min = 1))]
        pub silence_seconds: u64 = 1800,
        /// How long after an API error its turn is tried again. The second wait is four times that.
        #[schemars(range(min = 1))]
        pub retry_after_seconds: u64 = 30,
        /// How long an agent may rest with nothing to show before it is nudged, and then flagged.
        #[schemars(range(min = 1))]
        pub nudge_after_seconds: u64 = 120,
        /// How long an agent may wait before it is ended to free its memory. Unset: never.
        #[schemars(range(min = 1))]
        pub sleep_after_seconds: Option<u64>,
    }
}

impl Limits {
    pub(super) fn resolve(&mut self, checker: &mut Checker) {
        let is_amount =
            |number: &str| number.parse::<f64>().is_ok_and(|n| n.is_finite() && n > 0.0);
        if let Some(memory) = &mut self.memory_max {
            memory.make_ascii_uppercase();
            if !is_amount(memory.strip_suffix(['K', 'M', 'G', 'T', '%']).unwrap_or(memory)) {
                checker.error(
                    "routing.limits.memoryMax",
                    format!("`{memory}` is not a size"),
                    "write it like 512M, 4G or 25%",
                );
            }
        }
        if let Some(quota) = &self.cpu_quota
            && !quota.strip_suffix('%').is_some_and(is_amount)
        {
            checker.error(
                "routing.limits.cpuQuota",
                format!("`{quota}` is not a percentage"),
                "write it like 200%, which is two cores",
            );
        }
    }
}

choice! { pub enum InteractionMode { WorkItem = "work-item", Cli = "cli" } }

section! {
    pub struct Interaction {
        /// Where an agent asks its questions: on the ticket, or in its own terminal.
        pub mode: InteractionMode,
    }
}

choice! { pub enum TrustScope { WorkspaceRoot = "workspace-root", Directory = "directory" } }
choice! { pub enum AcceptBypass { Auto = "auto", Always = "always", Never = "never" } }

section! {
    pub struct HarnessTrust {
        /// Answer the harness's "trust this folder" dialog in advance.
        pub enabled: bool = true,
        /// Trust the whole workspace root, or each checkout alone.
        pub scope: TrustScope,
        /// Accept Claude Code's bypass-permissions warning. `auto`: when `args` ask for that mode.
        pub accept_bypass_permissions: AcceptBypass,
    }
}

choice! { pub enum SessionPerPr { CrossRepository = "cross-repository", Never = "never", Always = "always" } }

section! {
    pub struct Sessions {
        /// Keep the tmux session after a stop or a close, so that it can be read. An authorized
        /// person's close is a cleanup, and removes it.
        pub keep_session_on_close: bool = true,
        /// Keep a pane whose agent has exited.
        pub remain_on_exit: bool = true,
        /// Bring a dead agent back in the same conversation.
        pub resume_on_respawn: bool = true,
        /// End the agent when its item closes.
        pub kill_harness_on_close: bool = true,
        /// Time between SIGTERM and SIGKILL.
        #[schemars(range(min = 0))]
        pub harness_kill_grace_seconds: f64 = 5.0,
        /// Time that an agent on its last graph node gets after its item closes.
        #[schemars(range(min = 0))]
        pub finish_grace_seconds: f64 = 300.0,
        /// A resumed agent that exits without a word within this time, three times running, gets a
        /// new conversation.
        #[schemars(range(min = 0))]
        pub resume_probe_seconds: f64 = 2.0,
        /// Which pull requests get a session of their own.
        #[schemars(extend("x-when-true" = "cross-repository", "x-when-false" = "never"))]
        pub session_per_pr: SessionPerPr,
    }
}
