//! The servers that a config names, by which a name without its system or its host is read.

use crate::model::{Hosts, Repo, System};

#[derive(Clone, Debug)]
pub struct KnownHosts {
    pub(super) github: String,
    pub(super) gitea: Option<String>,
    /// Where a repository is that is written without a host.
    pub(super) usual: System,
}

impl Default for KnownHosts {
    fn default() -> Self {
        Self { github: Repo::GITHUB_COM.into(), gitea: None, usual: System::GitHub }
    }
}

impl KnownHosts {
    /// The host that the system's token and logins are for.
    pub fn of(&self, system: System) -> Option<&str> {
        match system {
            System::GitHub => Some(&self.github),
            System::Gitea => self.gitea.as_deref(),
            System::Slack | System::Local => None,
        }
    }
}

impl Hosts for KnownHosts {
    fn default_host(&self) -> &str {
        self.of(self.usual).unwrap_or(&self.github)
    }

    fn system_of(&self, host: &str) -> System {
        let is_gitea = self.gitea.as_ref().is_some_and(|it| it.eq_ignore_ascii_case(host));
        if is_gitea { System::Gitea } else { System::GitHub }
    }
}
