//! The entries of `repositories`, and what each may set for itself.

use super::declare::{NameOr, section};
use super::sandbox::host_patterns;
use super::{ApiService, Routing};
use crate::config::checker::Checker;
use crate::model::{HostPattern, Repo};

section! {
    #[schemars(extend("required" = ["name"]))]
    pub struct Repository {
        /// `owner/repo` or `host/owner/repo`.
        name: String,
        /// A shell command for each new checkout, instead of `routing.workspace.setup`.
        pub setup: Option<String>,
        /// The shell command that runs its tests, instead of `routing.graph.testCommand`. Its agents are told it.
        pub test_command: Option<String>,
        /// Hosts that its agents may reach, besides `routing.sandbox.allowHosts`.
        allow_hosts: Vec<String>,
        #[serde(skip)]
        pub host_patterns: Vec<HostPattern>,
        /// Text for the first prompt of each of its agents.
        pub instructions: Option<String>,
        /// How many of its agents may work at once, within `routing.maxSessions`.
        #[schemars(range(min = 1))]
        pub max_sessions: Option<usize>,
    }
}

/// Each repository once, with the settings of those that are written as a map.
pub(super) fn resolve_repositories(
    entries: &[NameOr<Repository>],
    (routing, api): (&Routing, &ApiService),
    checker: &mut Checker,
) -> (Vec<Repo>, Vec<(Repo, Repository)>) {
    let (mut all, mut with_settings) = (Vec::new(), Vec::<(Repo, Repository)>::new());
    let mut seen = std::collections::HashSet::new();
    for (index, entry) in entries.iter().enumerate() {
        let key = format!("repositories[{index}]");
        let (repo, mut own) = match entry {
            NameOr::Name(name) => (checker.repository(&key, name), None),
            NameOr::Map(own) => {
                (checker.repository(&format!("{key}.name"), &own.name), Some(own.clone()))
            }
        };
        if let Some(own) = &mut own {
            own.resolve(&key, repo.as_ref(), (routing, api), checker);
        }
        let Some(repo) = repo else { continue };
        if seen.insert(repo.key()) {
            with_settings.extend(own.map(|own| (repo.clone(), own)));
            all.push(repo);
        } else if own.is_some() {
            let message = format!("{repo} is listed twice, so these settings would be lost");
            checker.error(&key, message, "keep one entry");
        } else {
            checker.warn(&key, format!("{repo} is listed twice"), "remove one");
        }
    }
    (all, with_settings)
}

impl Repository {
    fn resolve(
        &mut self,
        key: &str,
        repo: Option<&Repo>,
        (routing, api): (&Routing, &ApiService),
        checker: &mut Checker,
    ) {
        self.host_patterns = host_patterns(key, &self.allow_hosts, api, checker);
        if self.setup.is_some() {
            routing.workspace.check_setup(&format!("{key}.setup"), checker);
        }
        for (name, command) in [("setup", &self.setup), ("testCommand", &self.test_command)] {
            if command.as_ref().is_some_and(|command| command.contains('\u{a0}')) {
                let message = "holds a non-breaking space, which a shell takes for a letter";
                checker.warn(&format!("{key}.{name}"), message, "use a plain space");
            }
        }
        let listed = repo.and_then(|it| routing.graph.listed_test(it, &checker.hosts));
        if self.test_command.is_some() && listed.is_some() {
            let message = "routing.graph.testCommands has one too, which is not used";
            checker.warn(&format!("{key}.testCommand"), message, "remove that");
        }
    }
}
