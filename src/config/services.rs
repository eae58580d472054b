//! Which services a config asks for, and whether it gives them what they need.

use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};

use secrecy::{ExposeSecret, SecretString};

use super::secrets::mistyped_token;
use super::{Config, PollMode, Problem, ReadMode, Severity, SpawnPolicy};
use crate::model::{Error, Result, Service, System, is_loopback};

impl Config {
    /// A poller in `polling.mode: once` counts as enabled, although cron runs it.
    pub fn enabled(&self, service: Service) -> bool {
        let slack = &self.channels.slack;
        match service {
            Service::Api => self.service.enabled,
            Service::Webhook => self.webhooks.gh_webhook.enabled,
            Service::Poller => self.polling.enabled,
            Service::Slack => slack.enabled && slack.read.mode == ReadMode::Socket,
            Service::Cluster => self.cluster.is_on(),
        }
    }

    /// Whether `start` and the target start it: it is enabled, and not left to cron.
    pub fn runs_as_daemon(&self, service: Service) -> bool {
        self.enabled(service) && (service != Service::Poller || self.polling.mode != PollMode::Once)
    }

    pub fn is_cron_job(&self, service: Service) -> bool {
        self.enabled(service) && !self.runs_as_daemon(service)
    }

    /// Where the receiver listens, or for any other service the API.
    pub fn listen_address(&self, service: Service) -> Result<SocketAddr> {
        let webhook = &self.webhooks.gh_webhook;
        let (host, port) = match service {
            Service::Webhook => (webhook.host.as_str(), webhook.port),
            _ => (self.service.host.as_str(), self.service.port),
        };
        if host == "localhost" {
            return Ok((Ipv4Addr::LOCALHOST, port).into());
        }
        let found = (host, port).to_socket_addrs().ok().and_then(|mut all| all.next());
        found.ok_or_else(|| {
            Error::config(format!("the host {host} of {service} has no address; use an IP address"))
        })
    }

    /// Why the service cannot run on this config, with the fix. It need not be enabled.
    pub fn fault(&self, service: Service) -> Option<String> {
        let slack = &self.channels.slack;
        match service {
            Service::Api => self.exposure_fault(),
            Service::Poller => self.poller_fault(),
            Service::Webhook => self.receiver_fault(),
            Service::Slack => self
                .lacks_token("Slack bot token", &slack.bot_token_env)
                .or_else(|| self.lacks_token("Slack app token", &slack.app_token_env)),
            Service::Cluster => self.cluster_fault(),
        }
    }

    /// A token that this process lacks. Every daemon drains the shared inbox and outbox, so each needs all.
    pub fn missing_token(&self) -> Option<String> {
        let slack = &self.channels.slack;
        let forge = self.lacks_forge_token().filter(|_| !self.repositories.is_empty());
        forge.or_else(|| {
            self.lacks_token("Slack bot token", &slack.bot_token_env).filter(|_| slack.enabled)
        })
    }

    /// What keeps a valid config from turning a comment into a working agent.
    pub fn gaps(&self) -> Vec<Problem> {
        let gap = |key: &str, message: &str, fix: &str| {
            Problem::new(Severity::Warning, &self.path, message, fix).at_key(key)
        };
        let mut gaps = Vec::new();
        for service in Service::ALL.into_iter().filter(|service| self.enabled(*service)) {
            gaps.extend(
                self.fault(service).map(|fault| gap("", &format!("{service} cannot run"), &fault)),
            );
        }
        let has_ingress = Service::INGRESSES.into_iter().any(|ingress| self.enabled(ingress));
        if !has_ingress && !self.is_cluster_worker() {
            return gaps;
        }
        let routing = &self.routing;
        // In a cluster, other members may do the hearing or the work.
        if !routing.enabled && !self.cluster.is_on() {
            gaps.push(gap(
                "routing.enabled",
                "is off, so nothing that arrives is acted on",
                "set it to true",
            ));
        } else if routing.enabled && routing.spawn_on_unmatched == SpawnPolicy::Never {
            gaps.push(gap(
                "routing.spawnOnUnmatched",
                "is `never`, so no comment starts an agent",
                "set it to `labeled`",
            ));
        }
        if routing.authorized_users.is_empty() {
            gaps.push(gap(
                "routing.authorizedUsers",
                "is empty, so nobody is heard",
                "add your GitHub login",
            ));
        } else {
            let others = self.trackers().filter(|it| *it != System::GitHub);
            for system in others.filter(|it| self.logins_on(*it).is_empty()) {
                gaps.push(gap(
                    "routing.authorizedUsers",
                    &format!("names nobody on {}, as a bare login is GitHub's", system.title()),
                    &format!("add `{{{}: ID}}`", system.name()),
                ));
            }
        }
        let unread = self.projects.iter().flat_map(|(project, code)| [project, code]);
        let unread = unread.filter(|it| !self.polling.covers(it));
        for repo in unread.filter(|_| !self.enabled(Service::Webhook) && !self.cluster.is_on()) {
            let fix = format!("add `- provider: {}`", repo.system().name());
            gaps.push(gap("polling.sources", &format!("has none for {repo}"), &fix));
        }
        gaps
    }

    /// One secret is enough, as a system may be polled instead.
    fn receiver_fault(&self) -> Option<String> {
        let has_own = self.trackers().any(|it| self.secret(self.hook_secret_name(it)).is_some());
        self.lacks("webhook secret", &self.webhooks.gh_webhook.secret_env).filter(|_| !has_own)
    }

    fn cluster_fault(&self) -> Option<String> {
        let secrets = self.cluster.variables();
        let lack = secrets.into_iter().find_map(|(_, what, name)| self.lacks(what, name));
        lack.or_else(|| {
            self.cluster.files().into_iter().find_map(|(key, path)| {
                let why = match super::text::read(path) {
                    Ok(Some(_)) => return None,
                    Ok(None) => "does not exist".to_owned(),
                    Err(error) => format!("cannot be read: {error}"),
                };
                Some(format!("{} {why}; put the file there, or correct {key}", path.display()))
            })
        })
    }

    fn poller_fault(&self) -> Option<String> {
        let is_unpolled = |system: &System| self.polling.sources_of(*system).next().is_none();
        // As in the Python release, a project may be polled without its code.
        let polls_projects = self.projects.iter().any(|(it, _)| self.polling.covers(it));
        if let Some(system) = self.forges().find(is_unpolled).filter(|_| !polls_projects) {
            let lack = if self.polling.sources.is_empty() { "is empty" } else { "lacks a system" };
            Some(format!("polling.sources {lack}; add `- provider: {}`", system.name()))
        } else if self.repositories.is_empty() && !polls_projects {
            Some("repositories is empty; add the owner/repo to poll".into())
        } else {
            self.lacks_forge_token()
        }
    }

    fn lacks_forge_token(&self) -> Option<String> {
        if let Some(Err(error)) = self.app_key().map(|key| key.read()) {
            return Some(error.message);
        }
        // A project without its token fails by itself, and stops no other system.
        self.forges().filter(|system| !self.needs_no_token(*system)).find_map(|system| {
            let (what, names) = (format!("{} token", system.title()), self.token_names(system));
            self.token_fault(&what, &names.join(" or "), self.token(system))
        })
    }

    fn exposure_fault(&self) -> Option<String> {
        let api = &self.service;
        if !api.exposed && !is_loopback(&api.host) {
            let host = &api.host;
            return Some(format!(
                "service.host {host} is not loopback; set service.exposed and \
                 service.tokenEnv, or use 127.0.0.1"
            ));
        }
        match &api.token_env {
            _ if !api.exposed => None,
            Some(name) => self.lacks_token("API token", name),
            None => {
                Some("service.exposed needs a token; name its variable in service.tokenEnv".into())
            }
        }
    }

    fn lacks(&self, what: &str, name: &str) -> Option<String> {
        self.secret(name).is_none().then(|| self.how_to_set(what, name))
    }

    fn lacks_token(&self, what: &str, name: &str) -> Option<String> {
        self.token_fault(what, name, self.secret(name))
    }

    fn token_fault(&self, what: &str, names: &str, token: Option<SecretString>) -> Option<String> {
        match token {
            Some(token) => (!token.expose_secret().is_ascii()).then(|| mistyped_token(names)),
            None => Some(self.how_to_set(what, names)),
        }
    }

    fn how_to_set(&self, what: &str, names: &str) -> String {
        match &self.env.file {
            Some(file) => format!("no {what}; set {names} in {}", file.display()),
            None => {
                format!("no {what}; set {names} in the environment, or in a file named by env.file")
            }
        }
    }
}
