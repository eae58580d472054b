//! Which GitHub, and the two ways to hear from it.

use std::path::PathBuf;

use super::declare::{choice, section, strings};
use super::gitea::GiteaIntegration;
use crate::config::checker::Checker;
use crate::model::System;

pub const PUBLIC_HOST: &str = crate::model::Repo::GITHUB_COM;
pub const PUBLIC_API: &str = "https://api.github.com";

section! {
    pub struct Integrations {
        pub github: GitHubIntegration,
        pub gitea: GiteaIntegration,
    }
}

section! {
    pub struct GitHubIntegration {
        /// The host of repositories that name none. Unset: the host of `api.baseUrl`, then `$GH_HOST`, then github.com.
        pub host: Option<String>,
        pub api: GitHubApi,
    }
}

section! {
    pub struct GitHubApi {
        /// Variables that may hold the token. The first that is set wins.
        #[schemars(length(min = 1))]
        pub token_env: Vec<String> = strings(&["GH_TOKEN", "GITHUB_TOKEN"]),
        /// The REST address of the default host. Unset: `https://api.github.com`, or `https://HOST/api/v3`.
        pub base_url: Option<String>,
    }
}

impl GitHubIntegration {
    pub(super) fn resolve(&mut self, checker: &mut Checker) {
        for (index, name) in self.api.token_env.iter().enumerate() {
            checker.variable(&format!("integrations.github.api.tokenEnv[{index}]"), name);
        }
        let api_host = self.api.base_url.as_mut().and_then(|base| {
            base.truncate(base.trim_end_matches('/').len());
            web_host(&checker.url("integrations.github.api.baseUrl", base)?)
        });
        let host = self.host.clone().or(api_host).or_else(host_in_environment);
        checker
            .set_default_host("integrations.github.host", host.as_deref().unwrap_or(PUBLIC_HOST));
    }
}

pub fn host_in_environment() -> Option<String> {
    std::env::var("GH_HOST").ok().filter(|host| !host.is_empty())
}

/// The host that people see for an API address. A proxy on loopback says nothing about it.
pub fn web_host(api: &url::Url) -> Option<String> {
    let host = api.host_str()?;
    if super::is_loopback(host) {
        return None;
    }
    let at_root = api.path() == "/";
    let host = host.strip_prefix("api.").filter(|_| at_root).unwrap_or(host);
    Some(match api.port() {
        Some(port) => format!("{host}:{port}"),
        None => host.to_string(),
    })
}

choice! { pub enum PollMode { Daemon = "daemon", Once = "once" } }
choice! { pub enum Provider { Github = "github", Gitea = "gitea", Jira = "jira" } }

impl Provider {
    pub fn system(self) -> Option<System> {
        match self {
            Self::Github => Some(System::GitHub),
            Self::Gitea => Some(System::Gitea),
            Self::Jira => None,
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
        /// The system whose repositories it is for. A `jira` source is skipped, with a warning.
        pub provider: Provider,
        /// An item needs all of these labels. Empty: `routing.autoExecuteLabels`.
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

impl Polling {
    pub fn sources_of(&self, system: System) -> impl Iterator<Item = &PollSource> {
        self.sources.iter().filter(move |source| source.provider.system() == Some(system))
    }

    pub(super) fn resolve(&mut self, checker: &mut Checker) {
        for (index, source) in self.sources.iter().enumerate() {
            if source.provider == Provider::Jira {
                checker.unimplemented(
                    &format!("polling.sources[{index}].provider"),
                    "Jira is not polled",
                );
            }
        }
        self.sources.retain(|source| source.provider.system().is_some());
    }
}

section! {
    pub struct Webhooks {
        pub gh_webhook: GhWebhook,
    }
}

const WEBHOOK_EVENTS: &[&str] = &[
    "issues",
    "issue_comment",
    "issue_dependencies",
    "pull_request",
    "pull_request_review",
    "pull_request_review_comment",
    "workflow_run",
    "check_run",
    "check_suite",
    "status",
];

section! {
    pub struct GhWebhook {
        /// Run the webhook receiver.
        pub enabled: bool,
        /// The address to listen on.
        pub host: String = "127.0.0.1".into(),
        /// The port to listen on.
        #[schemars(range(min = 1))]
        pub port: u16 = 8787,
        /// The path that GitHub posts to.
        pub path: String = "/gh-webhook".into(),
        /// The variable that holds the webhook's secret.
        pub secret_env: String = "THE_LOOP_GH_WEBHOOK_SECRET".into(),
        /// The receiver's lock file, instead of `gh-webhook.pid` under the state root.
        pub pidfile: Option<PathBuf>,
        /// The event kinds to act on. Empty means the default. `workflow_run` and `check_suite` add
        /// nothing, as each of their jobs comes as a `check_run`.
        pub events: Vec<String> = strings(WEBHOOK_EVENTS),
    }
}

impl GhWebhook {
    pub(super) fn resolve(&mut self, checker: &mut Checker) {
        checker.anchor("webhooks.ghWebhook.pidfile", self.pidfile.as_mut());
        checker.variable("webhooks.ghWebhook.secretEnv", &self.secret_env);
        checker.listen_host("webhooks.ghWebhook.host", &mut self.host);
        if !self.path.starts_with('/') {
            self.path.insert(0, '/');
        }
        if self.events.is_empty() {
            self.events = strings(WEBHOOK_EVENTS);
        }
        for (index, event) in self.events.iter_mut().enumerate() {
            event.make_ascii_lowercase();
            if !WEBHOOK_EVENTS.contains(&event.as_str()) {
                checker.warn(
                    &format!("webhooks.ghWebhook.events[{index}]"),
                    format!("nothing acts on `{event}` events"),
                    format!("use some of {}", WEBHOOK_EVENTS.join(", ")),
                );
            }
        }
    }
}
