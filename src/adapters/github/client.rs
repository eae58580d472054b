//! The client: its hosts, its token and what it knows of the rate limits.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};

use secrecy::SecretString;

use super::app::App;
use super::limits::Limits;
use crate::config::Config;
use crate::model::{Pulse, System};
use crate::sys::net::Network;

/// Cheap to make and to clone. Nothing is connected or read before the first call.
#[derive(Clone)]
pub struct GitHub {
    pub(super) shared: Arc<Shared>,
    pub(super) watch: Option<Arc<Watch>>,
}

pub(super) struct Shared {
    pub default_host: String,
    /// The token goes to these hosts and no other.
    pub hosts: BTreeMap<String, Endpoint>,
    pub token: Option<SecretString>,
    pub token_variables: Vec<String>,
    /// It takes the token's place on the default host.
    pub app: Option<App>,
    pub limits: Limits,
    pub network: Network,
}

pub(super) struct Endpoint {
    pub base: String,
    pub client: OnceLock<reqwest::blocking::Client>,
}

/// Keeps a work loop's pulse while any of its calls is within its deadline.
pub(super) struct Watch {
    pub pulse: Pulse,
    pub calls: Mutex<usize>,
}

impl Endpoint {
    fn new(base: impl ToString) -> Self {
        Self { base: base.to_string().trim_end_matches('/').to_owned(), client: OnceLock::new() }
    }
}

impl GitHub {
    pub fn new(config: &Config) -> Self {
        let default_host = config.github_host().to_owned();
        let declared = config.repositories_on(System::GitHub).map(|repo| repo.host());
        let hosts = declared.chain([default_host.as_str()]);
        let apps = config.repositories.iter().filter(|repo| config.is_apps(repo));
        Self::from(Shared {
            hosts: hosts
                .map(|host| (host.to_owned(), Endpoint::new(config.api_base(host))))
                .collect(),
            default_host,
            limits: Limits::of(config),
            token: config.token(System::GitHub),
            app: config.app_key().map(|key| App::new(key, apps.cloned().collect())),
            token_variables: config.integrations.github.api.token_env.clone(),
            network: Network::of(config),
        })
    }

    /// A client for one host, for use before there is a config or a state root.
    pub fn with_token(host: &str, api_base: &str, token: SecretString) -> Self {
        Self::from(Shared {
            default_host: host.to_owned(),
            hosts: BTreeMap::from([(host.to_owned(), Endpoint::new(api_base))]),
            limits: Limits::default(),
            token: Some(token),
            app: None,
            token_variables: vec!["GH_TOKEN".to_owned()],
            network: Network::default(),
        })
    }

    fn from(shared: Shared) -> Self {
        Self { shared: Arc::new(shared), watch: None }
    }

    /// The same client, announcing each request's deadline to `pulse`.
    pub fn watched(&self, pulse: &Pulse) -> Self {
        let watch = Watch { pulse: pulse.clone(), calls: Mutex::new(0) };
        Self { shared: self.shared.clone(), watch: Some(Arc::new(watch)) }
    }

    pub(super) fn app_on(&self, host: &str) -> Option<&App> {
        self.shared.app.as_ref().filter(|_| host == self.shared.default_host)
    }

    /// Where a known host's pages are. Enterprise Server, like a gateway, has them beside its API.
    pub(super) fn web_origin(&self, host: &str) -> Option<String> {
        let mut url = url::Url::parse(&self.shared.hosts.get(host)?.base).ok()?;
        if url.authority() == format!("api.{host}") {
            url.set_host(host.split(':').next()).ok()?;
        }
        Some(url.origin().ascii_serialization())
    }
}
