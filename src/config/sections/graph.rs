//! The process graph.

use std::collections::BTreeMap;
use std::path::{Component, PathBuf};

use super::declare::section;
use crate::config::checker::Checker;
use crate::model::{Hosts, Repo};

/// The longest that tests or a hook may be given.
pub const LONGEST_HOOK_SECONDS: u64 = 86_400;

section! {
    pub struct GraphSettings {
        /// Move work items through phases and gates. Off, a start comment spawns at once.
        pub enabled: bool = true,
        /// The folder in a checkout that holds each item's specs and state.
        pub spec_dir: String = "docs/specs".into(),
        /// Let git see each item's `work-item-state.json`, so that it is committed with the specs.
        pub commit_state: bool,
        /// A shell command that must succeed in the checkout before verification is complete.
        pub test_command: Option<String>,
        /// Test commands by repository, each instead of `testCommand`.
        pub test_commands: BTreeMap<String, String>,
        /// How long the tests may take.
        #[schemars(range(min = 1, max = LONGEST_HOOK_SECONDS))]
        pub test_timeout_seconds: u64 = 900,
        /// How long an agent may be idle without claiming its node before `status` says so.
        pub stalled_after_seconds: u64 = 300,
    }
}

impl GraphSettings {
    /// Its entry in `testCommands`.
    pub(in crate::config) fn listed_test(
        &self,
        repo: &Repo,
        hosts: &impl Hosts,
    ) -> Option<&String> {
        let names = |name: &str| Repo::parse(name, hosts).is_ok_and(|it| it == *repo);
        self.test_commands.iter().find(|(name, _)| names(name)).map(|(_, command)| command)
    }

    pub(super) fn resolve(&mut self, checker: &mut Checker) {
        for name in self.test_commands.keys() {
            checker.repository("routing.graph.testCommands", name);
        }
        let stays_inside = |part| matches!(part, Component::Normal(_) | Component::CurDir);
        if !PathBuf::from(&self.spec_dir).components().all(stays_inside) {
            checker.error(
                "routing.graph.specDir",
                format!("`{}` leads out of the checkout", self.spec_dir),
                "use a relative path without `..`",
            );
        }
    }
}

section! {
    #[schemars(extend("required" = ["name", "path"]))]
    pub struct GraphFile {
        /// The graph's name. Names that start with `pdlc-` are reserved.
        pub name: String,
        /// Its YAML file, relative to the config file.
        pub path: PathBuf,
        /// Keep its spec folder out of the repository's commits.
        pub guest: bool,
    }
}

pub(super) fn resolve_graphs(graphs: &mut [GraphFile], checker: &mut Checker) {
    for (index, graph) in graphs.iter_mut().enumerate() {
        let key = format!("graphs[{index}].name");
        checker.name(&key, &graph.name);
        if graph.name.starts_with("pdlc-") {
            checker.error(&key, "names that start with `pdlc-` are reserved", "choose another");
        }
        checker.anchor_beside_config(&format!("graphs[{index}].path"), &mut graph.path);
    }
    checker.unique("graphs", graphs.iter().map(|graph| &graph.name));
}

section! {
    #[schemars(extend("required" = ["graph"]))]
    pub struct GraphCommand {
        /// The graph that the word starts.
        pub graph: String,
        /// What to type. Unset: `the-loop WORD`.
        pub keyword: Option<String>,
    }
}
