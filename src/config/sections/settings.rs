//! The file as a whole.

use super::declare::{NameOr, names_or_maps, section};
use super::repositories::resolve_repositories;
use super::{
    Alerts, ApiService, Channels, Cluster, Effort, Env, EventLogging, GraphFile, Harness, Instance,
    Integrations, Model, Polling, Repository, Routing, SelfDiagnosis, StandingSessions, State,
    Webhooks, resolve_graphs, resolve_harnesses,
};
use crate::config::checker::Checker;
use crate::model::{HostPattern, Repo, System};

/// The oldest config format that the Python release still read.
const OLDEST_FORMAT: [u64; 2] = [0, 12];

section! {
    /// The configuration of the-loop.
    #[schemars(title = "the-loop config", extend("patternProperties" = {"^x-": true}))]
    pub struct Settings {
        /// Format of this file. Anything below 0.12.0 is refused.
        pub version: Option<String>,
        pub state: State,
        pub env: Env,
        pub instance: Instance,
        pub cluster: Cluster,
        /// The repositories to work on, each `owner/repo`, `host/owner/repo` or a map.
        #[serde(rename = "repositories")]
        written_repositories: Vec<NameOr<Repository>>,
        #[serde(skip)]
        pub repositories: Vec<Repo>,
        #[serde(skip)]
        own_settings: Vec<(Repo, Repository)>,
        /// Each project, with the repository of its code.
        #[serde(skip)]
        pub projects: Vec<(Repo, Repo)>,
        pub integrations: Integrations,
        pub polling: Polling,
        pub webhooks: Webhooks,
        pub routing: Routing,
        /// The agent programs, and how each is started.
        pub harnesses: Vec<Harness>,
        /// Models that a work item may choose, each a name or a map.
        #[schemars(with = "Vec<NameOr<Model>>")]
        #[serde(deserialize_with = "names_or_maps")]
        pub models: Vec<Model>,
        /// Effort levels that a work item may choose.
        pub effort: Vec<Effort>,
        pub standing_sessions: StandingSessions,
        /// Process graphs of your own.
        pub graphs: Vec<GraphFile>,
        pub channels: Channels,
        pub alerts: Alerts,
        pub service: ApiService,
        pub event_log: EventLogging,
        pub self_diagnosis: SelfDiagnosis,
    }
}

impl Settings {
    /// What its entry of `repositories` sets, if that is a map.
    pub fn settings_of(&self, repo: &Repo) -> Option<&Repository> {
        let code = self.code_of(repo);
        self.own_settings.iter().find(|(own, _)| own == code).map(|(_, settings)| settings)
    }

    /// Where the code for the tickets of a project or a repository is.
    pub fn code_of<'a>(&'a self, repo: &'a Repo) -> &'a Repo {
        self.projects.iter().find(|(project, _)| project == repo).map_or(repo, |(_, code)| code)
    }

    /// The systems that have a repository here. With none, those of the projects' code, or GitHub.
    pub fn forges(&self) -> impl Iterator<Item = System> {
        System::FORGES.into_iter().filter(|system| match self.repositories.is_empty() {
            true if self.projects.is_empty() => *system == System::GitHub,
            true => self.projects.iter().any(|(_, code)| code.system() == *system),
            false => self.repositories_on(*system).next().is_some(),
        })
    }

    /// The forges, and then the systems that have a project here.
    pub fn trackers(&self) -> impl Iterator<Item = System> {
        let is_used = |system: &System| self.repositories_on(*system).next().is_some();
        self.forges().chain(System::PROJECTS.into_iter().filter(is_used))
    }

    /// All that has tickets.
    pub fn repositories_and_projects(&self) -> impl Iterator<Item = &Repo> {
        self.repositories.iter().chain(self.projects.iter().map(|(project, _)| project))
    }

    /// Its repositories, or its projects.
    pub fn repositories_on(&self, system: System) -> impl Iterator<Item = &Repo> {
        self.repositories_and_projects().filter(move |repo| repo.system() == system)
    }

    /// What `allowHosts` lists, for every agent or for those of one repository.
    pub fn all_host_patterns(&self) -> impl Iterator<Item = &HostPattern> {
        let own = self.own_settings.iter().flat_map(|(_, own)| &own.host_patterns);
        self.routing.sandbox.host_patterns.iter().chain(own)
    }

    /// Whether it takes items from a cluster's queue.
    pub fn is_cluster_worker(&self) -> bool {
        self.cluster.is_on() && self.routing.enabled
    }

    /// Whether any agent may have to wait for a place.
    pub fn has_caps(&self) -> bool {
        self.routing.max_sessions.is_some()
            || self.own_settings.iter().any(|(_, own)| own.max_sessions.is_some())
    }

    /// The default harness, its fallbacks, the reviewer's, and those of the standing sessions that
    /// take its arguments.
    pub fn harnesses_in_use(&self) -> impl Iterator<Item = &Harness> {
        let standing = &self.standing_sessions;
        let sessions = || standing.sessions.iter().filter(|it| it.harness_args.is_none());
        let is_standing = move |name: &String| {
            standing.enabled && sessions().any(|it| it.harness.as_ref() == Some(name))
        };
        self.harnesses.iter().filter(move |harness| {
            harness.default
                || self.routing.fallback.contains(&harness.name)
                || is_standing(&harness.name)
                || self.reviewer() == Some(harness)
        })
    }

    /// The harness that gives a second opinion.
    pub fn reviewer(&self) -> Option<&Harness> {
        let name = self.routing.review.harness.as_ref()?;
        self.harnesses.iter().find(|harness| harness.name.eq_ignore_ascii_case(name))
    }

    /// Makes every path absolute, and checks what one key's type cannot.
    pub(in crate::config) fn resolve(&mut self, checker: &mut Checker) {
        self.check_version(checker);
        self.projects = self.integrations.resolve(checker);
        checker.hosts.projects = Vec::from_iter(self.projects.iter().map(|(it, _)| it.clone()));
        self.state.resolve(checker);
        self.env.resolve(checker);
        self.event_log.resolve(checker);
        self.self_diagnosis.resolve(checker);
        self.instance.resolve(checker);
        self.service.resolve(checker);
        self.polling.resolve(&self.projects, checker);
        self.webhooks.gh_webhook.resolve(checker);
        self.routing.resolve(&self.polling, checker);
        self.cluster.resolve(&self.instance, &self.routing, checker);
        self.routing.sandbox.resolve_hosts(&self.service, checker);
        let shared = (&self.routing, &self.service);
        (self.repositories, self.own_settings) =
            resolve_repositories(&self.written_repositories, shared, checker);
        self.declare_code_of_projects();
        let Routing { default_harness, harness_args, .. } = &self.routing;
        resolve_harnesses(&mut self.harnesses, default_harness, harness_args, checker);
        self.routing.check_fallback(&self.harnesses, checker);
        let has_root = self.routing.workspace.root.is_some();
        self.routing.review.resolve(&self.harnesses, has_root, checker);
        self.standing_sessions.resolve(&self.harnesses, checker);
        resolve_graphs(&mut self.graphs, checker);
        self.channels.resolve(checker);
        self.alerts.resolve(checker);
    }

    /// An empty list admits any repository, and so stays empty.
    fn declare_code_of_projects(&mut self) {
        for (_, code) in &mut self.projects {
            match self.repositories.iter().find(|declared| *declared == code) {
                Some(declared) => *code = declared.clone(),
                None if self.repositories.is_empty() => {}
                None => self.repositories.push(code.clone()),
            }
        }
    }

    fn check_version(&self, checker: &mut Checker) {
        let Some(version) = &self.version else { return };
        let parts: Result<Vec<u64>, _> = version.split('.').map(str::parse).collect();
        match parts {
            Ok(parts) if parts.as_slice() >= OLDEST_FORMAT.as_slice() => {}
            Ok(_) => checker.error(
                "version",
                format!("format {version} is older than 0.12.0"),
                "run the Python release's `the-loop migrate-config` before you uninstall it, as keys \
                 were renamed; if it is gone, `pipx run --spec the-loopy-one==20.10.2 the-loop migrate-config`",
            ),
            Err(_) => checker.error(
                "version",
                format!("`{version}` is not a version number"),
                "set it to \"0.12.0\", or remove it",
            ),
        }
    }
}
