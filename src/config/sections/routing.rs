//! What happens to activity once it has arrived.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::budget::{Budget, Price};
use super::declare::{NameOr, choice, names_or_maps, section, strings};
use super::review::SecondOpinion;
use super::{
    AuthorizedUser, Control, GraphSettings, Harness, HarnessTrust, Interaction, Limits, Polling,
    Sandbox, Sessions,
};
use crate::config::checker::Checker;
use crate::model::Repo;

choice! { pub enum SpawnPolicy { Never = "never", Labeled = "labeled", Always = "always" } }

section! {
    pub struct Routing {
        /// Act on what arrives. Off, no agent is started or spoken to.
        pub enabled: bool,
        /// Which items without a session may get one.
        pub spawn_on_unmatched: SpawnPolicy,
        /// The labels that arm an item. It needs all of them.
        #[schemars(length(min = 1))]
        pub auto_execute_labels: Vec<String> = strings(&["the-loop: auto-execute"]),
        /// Who may steer agents, each a GitHub login or a map. Empty admits nobody.
        #[schemars(with = "Vec<NameOr<AuthorizedUser>>")]
        #[serde(deserialize_with = "names_or_maps")]
        pub authorized_users: Vec<AuthorizedUser>,
        /// Logins, such as `name[bot]` on GitHub or `gitlab:name`, whose reviews reach the agent as untrusted text.
        pub reviewers: Vec<String>,
        pub control: Control,
        /// Let an agent merge its pull request once it is approved.
        pub merge_on_approval: bool = true,
        pub ci: Ci,
        pub review: SecondOpinion,
        pub reactions: Reactions,
        pub announce: Announce,
        pub delivery: Delivery,
        pub breaker: Breaker,
        /// How many agents may work at once; the rest wait in order. Unset: no cap.
        #[schemars(range(min = 1))]
        pub max_sessions: Option<usize>,
        pub queue: Queue,
        pub limits: Limits,
        pub budget: Budget,
        /// What each model costs, by the name that `the-loop usage --by model` shows.
        pub prices: BTreeMap<String, Price>,
        /// Where agents run when `workspace.root` is unset.
        pub spawn_workdir: PathBuf = ".".into(),
        pub workspace: Workspace,
        pub sandbox: Sandbox,
        /// The harness to use when no `harnesses` entry has `default: true`.
        pub default_harness: String = "claude".into(),
        /// The harnesses that take an item over when its own is at a usage limit, in this order.
        pub fallback: Vec<String>,
        /// Arguments by harness name, for a harness whose entry has no `args`.
        pub harness_args: BTreeMap<String, Vec<String>>,
        pub harness_trust: HarnessTrust,
        pub interaction: Interaction,
        #[serde(rename = "tmux")]
        pub sessions: Sessions,
        /// A file that replaces the built-in prompt for a delivery.
        pub prompt_template: Option<PathBuf>,
        /// A file that replaces the built-in prompt for a new session.
        pub spawn_prompt_template: Option<PathBuf>,
        pub graph: GraphSettings,
        /// The folder of session records, instead of `local` under the state root.
        pub registry_dir: Option<PathBuf>,
    }
}

impl Routing {
    /// Whether it is one of the labels that arm an item.
    pub fn arms(&self, label: &str) -> bool {
        self.auto_execute_labels.iter().any(|own| own.eq_ignore_ascii_case(label))
    }

    pub fn price_of(&self, model: &str) -> Option<&Price> {
        self.prices.iter().find(|(name, _)| name.eq_ignore_ascii_case(model)).map(|(_, it)| it)
    }

    /// A fallback that can't start would cost an item its agent, and give it none.
    pub(super) fn check_fallback(&self, harnesses: &[Harness], checker: &mut Checker) {
        for (index, name) in self.fallback.iter().enumerate() {
            if !harnesses.iter().any(|it| it.name == *name && it.program().is_some()) {
                checker.error(
                    &format!("routing.fallback[{index}]"),
                    format!("there is no harness `{name}` that can be started"),
                    "use claude or codex, or add it under `harnesses`",
                );
            }
        }
    }

    pub(super) fn resolve(&mut self, polling: &Polling, checker: &mut Checker) {
        checker.anchor("routing.spawnWorkdir", &mut self.spawn_workdir);
        checker.anchor("routing.registryDir", self.registry_dir.as_mut());
        resolve_template("routing.promptTemplate", &mut self.prompt_template, checker);
        resolve_template("routing.spawnPromptTemplate", &mut self.spawn_prompt_template, checker);
        self.default_harness.make_ascii_lowercase();
        self.fallback.iter_mut().for_each(|name| name.make_ascii_lowercase());
        for (index, person) in self.authorized_users.iter_mut().enumerate() {
            person.resolve(&format!("routing.authorizedUsers[{index}]"), checker);
        }
        for login in &mut self.reviewers {
            *login = login.trim().trim_start_matches('@').to_owned();
        }
        if let Some(attempts) = polling.max_retries
            && !checker.is_written("routing.delivery.maxAttempts")
        {
            self.delivery.max_attempts = attempts;
        }
        self.control.resolve(checker);
        self.workspace.resolve(checker);
        self.sandbox.resolve(self.workspace.root.is_some(), checker);
        self.limits.resolve(checker);
        self.graph.resolve(checker);
    }
}

/// Configs written by the Python release name its packaged prompts, which stand for "the default".
fn resolve_template(key: &str, template: &mut Option<PathBuf>, checker: &mut Checker) {
    let packaged =
        template.as_ref().is_some_and(|path| path.starts_with("skills/the-loop/templates"));
    checker.anchor(key, template.as_mut());
    template.take_if(|path| packaged && !path.exists());
}

section! {
    pub struct Queue {
        /// The labels that go first under `routing.maxSessions`, the most urgent one first.
        pub priority_labels: Vec<String>,
    }
}

section! {
    pub struct Ci {
        /// Tell the agent about a failing check.
        pub autofix: bool = true,
        /// How many commits may fail one check before a person is asked.
        #[schemars(range(min = 1, max = 20))]
        pub max_attempts: u32 = 3,
    }
}

const REACTIONS: [&str; 9] =
    ["+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes", ""];

section! {
    pub struct Reactions {
        /// React to comments to show what became of them.
        pub enabled: bool = true,
        /// When a comment is picked up.
        #[schemars(extend("enum" = REACTIONS))]
        pub started: String = "eyes".into(),
        /// When it has been delivered.
        #[schemars(extend("enum" = REACTIONS))]
        pub completed: String = "hooray".into(),
        /// When it has failed.
        #[schemars(extend("enum" = REACTIONS))]
        pub error: String = "confused".into(),
    }
}

section! {
    pub struct Announce {
        /// Keep one comment on each started item that says how it stands.
        pub enabled: bool = true,
    }
}

section! {
    pub struct Delivery {
        /// Failures after which a delivery is parked.
        #[schemars(range(min = 1))]
        pub max_attempts: u32 = 5,
        /// The wait before the first retry. Later waits grow.
        pub retry_seconds: u64 = 5,
        /// How long an agent has to confirm a prompt.
        #[schemars(range(min = 1))]
        pub confirm_seconds: u64 = 30,
    }
}

section! {
    pub struct Breaker {
        /// Deliveries to one item within the window that count as a reply loop.
        #[schemars(range(min = 1))]
        pub max_deliveries: u32 = 30,
        /// The length of that window.
        #[schemars(range(min = 1))]
        pub window_seconds: u64 = 3600,
    }
}

choice! { pub enum Strategy { Worktree = "worktree", Clone = "clone" } }
choice! { pub enum CloneProtocol { Https = "https", Ssh = "ssh" } }

section! {
    pub struct Workspace {
        /// The folder in which each item gets a checkout. Unset: agents share `routing.spawnWorkdir`.
        pub root: Option<PathBuf>,
        /// A worktree of one shared clone, or a clone for each item.
        pub strategy: Strategy,
        /// How to reach the repository.
        pub clone_protocol: CloneProtocol,
        /// A shell command to run once in each new checkout, such as `npm ci`.
        pub setup: Option<String>,
        /// How long a clone, a fetch or the setup command may take.
        #[schemars(range(min = 1))]
        pub timeout_seconds: u64 = 900,
        /// Keep a checkout when its item is closed.
        pub keep_checkout_on_close: bool,
        /// The git program.
        pub git_binary: PathBuf = "git".into(),
    }
}

impl Workspace {
    /// Where git reaches a repository.
    pub fn url_of(&self, repo: &Repo) -> String {
        match self.clone_protocol {
            CloneProtocol::Https => format!("{}.git", repo.url()),
            CloneProtocol::Ssh => format!("{}:{}.git", repo.ssh_login(), repo.full_name()),
        }
    }

    fn resolve(&mut self, checker: &mut Checker) {
        checker.anchor("routing.workspace.root", self.root.as_mut());
        // A bare name is looked up on PATH.
        if self.git_binary.components().count() > 1 {
            checker.anchor("routing.workspace.gitBinary", &mut self.git_binary);
        }
        if self.setup.is_some() {
            self.check_setup("routing.workspace.setup", checker);
        }
    }

    pub(super) fn check_setup(&self, key: &str, checker: &mut Checker) {
        if self.root.is_none() {
            let fix = "set routing.workspace.root";
            checker.warn(key, "never runs, because no checkouts are made", fix);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clone_urls_follow_the_host_and_the_protocol() {
        let url = |repo: &str, clone_protocol| {
            Workspace { clone_protocol, ..Workspace::default() }.url_of(&repo.parse().unwrap())
        };
        assert_eq!(url("octo/app", CloneProtocol::Https), "https://github.com/octo/app.git");
        assert_eq!(url("octo/app", CloneProtocol::Ssh), "git@github.com:octo/app.git");
        let enterprise = "ghe.example:8443/octo/app";
        assert_eq!(url(enterprise, CloneProtocol::Https), "https://ghe.example:8443/octo/app.git");
        assert_eq!(url(enterprise, CloneProtocol::Ssh), "git@ghe.example:octo/app.git");
        let resident = url("acme.ghe.com/octo/app", CloneProtocol::Ssh);
        assert_eq!(resident, "acme@acme.ghe.com:octo/app.git");
    }
}
