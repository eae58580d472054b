//! The client: its one site, its credential, and what it remembers between calls.

use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::Method;
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::labels::Labels;
use super::text::Format;
use crate::config::{Config, JiraDeployment};
use crate::model::{Error, ItemRef, Person, Pulse, Repo, Result, System, Time, optional};
use crate::sys::net::Network;
use crate::sys::rest::{Answer, Dialect, Request, Rest};

const GATEWAY: &str = "https://api.atlassian.com";

const DIALECT: Dialect =
    Dialect { system: System::Jira, address_key: "integrations.jira.site", message, pause };

pub struct Jira {
    /// The token goes to this site, or its gateway, and no other.
    pub(super) site: Option<String>,
    pub(super) is_cloud: bool,
    pub(super) rest: Rest,
    pub(super) labels: Labels,
    pub(super) close_transition: Option<String>,
    /// The only people whom a comment of ours can notify.
    pub(super) authorized: Vec<Person>,
    pub(super) account: OnceLock<String>,
    /// The ids of the priorities, the most urgent one first.
    pub(super) priorities: Mutex<Vec<String>>,
    /// Whether the status with that id is a done one.
    pub(super) done_statuses: Mutex<BTreeMap<String, bool>>,
}

impl Jira {
    pub fn new(config: &Config) -> Self {
        Self::holding(config, config.token(System::Jira))
    }

    pub fn with_token(config: &Config, token: SecretString) -> Self {
        Self::holding(config, Some(token))
    }

    fn holding(config: &Config, token: Option<SecretString>) -> Self {
        let (own, site) = (&config.integrations.jira, config.hosts().of(System::Jira));
        let is_cloud = own.deployment != JiraDeployment::DataCenter;
        let base = site.map(|site| api_address(site, own.deployment, own.cloud_id.as_deref()));
        let credential = |token: &str| {
            if !is_cloud {
                return Ok(format!("Bearer {token}"));
            }
            let email = own.api.email_env.iter().find_map(|name| config.secret(name));
            let email = email.ok_or_else(|| {
                Error::config(format!(
                    "Jira Cloud needs the email address of the token's account; set {} in the \
                     environment or the env file",
                    own.api.email_env.join(" or ")
                ))
            })?;
            let pair = format!("{}:{token}", email.expose_secret());
            Ok(format!("Basic {}", BASE64_STANDARD.encode(pair)))
        };
        let rest = Rest::new(DIALECT, base, Network::of(config));
        let users = config.routing.authorized_users.iter();
        Self {
            site: site.map(str::to_owned),
            is_cloud,
            rest: rest.with_token((config, token), "authorization", credential),
            labels: Labels::of(config),
            close_transition: own.close_transition.clone(),
            authorized: users.filter_map(|user| user.account(System::Jira)).collect(),
            account: OnceLock::new(),
            priorities: Mutex::default(),
            done_statuses: Mutex::default(),
        }
    }

    /// The same client, announcing each request's deadline to `pulse`.
    pub fn watched(self, pulse: &Pulse) -> Self {
        Self { rest: self.rest.watched(pulse), ..self }
    }

    pub(super) fn format(&self) -> Format {
        if self.is_cloud { Format::Adf } else { Format::Wiki }
    }

    pub(super) fn get(&self, path: &[&str]) -> Result<Request<'_>> {
        self.rest.request(Method::GET, path)
    }

    /// Its key, which on another site would name another project.
    pub(super) fn key_of<'a>(&self, project: &'a Repo) -> Result<&'a str> {
        match self.site.as_deref() == Some(project.host()) {
            true => Ok(project.name()),
            false => {
                Err(Error::refused(format!("{} is not integrations.jira.site", project.host())))
            }
        }
    }

    /// A request under `issue/KEY-N`.
    pub(super) fn on_issue(
        &self,
        method: Method,
        item: &ItemRef,
        rest: &[&str],
    ) -> Result<Request<'_>> {
        let key = format!("{}-{}", self.key_of(&item.repo)?, item.number);
        self.rest.request(method, &[&["issue", &key], rest].concat())
    }
}

/// A token with scopes works only through Atlassian's gateway. A site on loopback is its own.
fn api_address(site: &str, deployment: JiraDeployment, cloud_id: Option<&str>) -> String {
    let origin = System::Jira.origin(site);
    match deployment {
        JiraDeployment::Cloud => format!("{origin}/rest/api/3"),
        JiraDeployment::DataCenter => format!("{origin}/rest/api/2"),
        JiraDeployment::CloudScoped => {
            let gateway = if origin.starts_with("https:") { GATEWAY } else { &origin };
            format!("{gateway}/ex/jira/{}/rest/api/3", cloud_id.unwrap_or_default())
        }
    }
}

fn message(body: &Value) -> Option<String> {
    let general = body["errorMessages"].as_array().into_iter().flatten().chain([&body["message"]]);
    let by_field = body["errors"].as_object().into_iter().flatten();
    let by_field = by_field.filter_map(|(field, it)| Some(format!("{field}: {}", it.as_str()?)));
    let all = general.filter_map(Value::as_str).map(str::to_owned).chain(by_field);
    Some(Vec::from_iter(all).join(" "))
}

/// Too many writes to one issue hold up no other.
fn pause(answer: &Answer) -> Option<Duration> {
    if answer.header("ratelimit-reason") == Some("jira-per-issue-on-write") {
        return None;
    }
    let usual = answer.retry_after()?;
    let reset = answer.header("x-ratelimit-reset").and_then(|it| it.parse::<Time>().ok());
    let reset = reset.filter(|_| answer.header("retry-after").is_none());
    Some(reset.map_or(usual, |at| at.since(answer.server_time())))
}

/// Jira takes a wrong or expired token for a visitor's, and finds nothing where it would refuse.
pub(super) trait SignedIn: Sized {
    fn answer(self) -> Result<Answer>;

    fn read<T: DeserializeOwned>(self) -> Result<T> {
        self.answer()?.json()
    }

    /// `None` if the thing doesn't exist.
    fn find<T: DeserializeOwned>(self) -> Result<Option<T>> {
        optional(self.read())
    }
}

impl SignedIn for Request<'_> {
    fn answer(self) -> Result<Answer> {
        let answer = self.send()?;
        let login = answer.header("x-seraph-loginreason").unwrap_or_default();
        if login.contains("AUTHENTICAT") || answer.header("x-ausername") == Some("anonymous") {
            return Err(Error::config(
                "Jira did not accept the token; replace it if it has expired, and check the email \
                 address and integrations.jira.deployment",
            ));
        }
        answer.check().map(|()| answer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_with_scopes_goes_to_the_gateway() {
        assert_eq!(
            api_address("acme.atlassian.net", JiraDeployment::CloudScoped, Some("c-1")),
            "https://api.atlassian.com/ex/jira/c-1/rest/api/3"
        );
    }
}
