//! What is polled, and how often.

use super::declare::{choice, section};
use crate::config::checker::Checker;
use crate::model::{Repo, System};

choice! { pub enum PollMode { Daemon = "daemon", Once = "once" } }
choice! {
    pub enum Provider { Github = "github", Gitea = "gitea", Gitlab = "gitlab", Jira = "jira", Linear = "linear" }
}

impl Provider {
    pub fn system(self) -> System {
        match self {
            Self::Github => System::GitHub,
            Self::Gitea => System::Gitea,
            Self::Gitlab => System::GitLab,
            Self::Jira => System::Jira,
            Self::Linear => System::Linear,
        }
    }
}

section! {
    pub struct Polling {
        /// Run the poller.
        pub enabled: bool,
        /// `once` means that cron runs `the-loop-poller --once`, and no daemon is started.
        pub mode: PollMode,
        /// Time between cycles. With `mode: once`, the crontab's interval.
        #[schemars(range(min = 1))]
        pub interval_seconds: u64 = 60,
        /// Another name for `routing.delivery.maxAttempts`, which wins if both are set.
        #[schemars(range(min = 1))]
        pub max_retries: Option<u32>,
        pub ci: CiPolling,
        /// What to poll. The poller needs an entry for each system that has a repository.
        pub sources: Vec<PollSource>,
    }
}

section! {
    pub struct CiPolling {
        /// Poll the checks of pull requests that have a session.
        pub enabled: bool = true,
        /// The longest time between polls of one pull request. Most are polled in each cycle.
        #[schemars(range(min = 1))]
        pub interval_seconds: u64 = 300,
    }
}

section! {
    pub struct PollSource {
        /// The system whose repositories or projects it is for.
        pub provider: Provider,
        /// The keys of the Jira projects or Linear teams that it is for. Empty: all of them.
        pub projects: Vec<String>,
        /// Only the items with all of these labels are heard, and those that are started. Empty: every item.
        pub labels: Vec<String>,
        pub monitor: Monitor,
    }
}

section! {
    pub struct Monitor {
        /// Poll issues.
        pub issues: bool = true,
        /// Poll pull requests.
        pub pull_requests: bool = true,
    }
}

impl PollSource {
    pub fn covers(&self, repo: &Repo) -> bool {
        let is_listed = || self.projects.iter().any(|key| key.eq_ignore_ascii_case(repo.name()));
        self.provider.system() == repo.system()
            && (!repo.is_project() || self.projects.is_empty() || is_listed())
    }
}

impl Polling {
    pub fn sources_of(&self, system: System) -> impl Iterator<Item = &PollSource> {
        self.sources.iter().filter(move |source| source.provider.system() == system)
    }

    pub fn covers(&self, repo: &Repo) -> bool {
        self.sources.iter().any(|source| source.covers(repo))
    }

    pub(super) fn resolve(&self, projects: &[(Repo, Repo)], checker: &mut Checker) {
        for (index, source) in self.sources.iter().enumerate() {
            let system = source.provider.system();
            let known = projects.iter().map(|(it, _)| it).filter(|it| it.system() == system);
            for key in &source.projects {
                if !known.clone().any(|it| it.name().eq_ignore_ascii_case(key)) {
                    checker.warn(
                        &format!("polling.sources[{index}].projects"),
                        format!("{key} has no repository, so it is not polled"),
                        format!("give it one under integrations.{}", system.name()),
                    );
                }
            }
        }
    }
}
