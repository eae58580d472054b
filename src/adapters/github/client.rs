//! The client: its hosts, its token and what it knows of the rate limits.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};

use secrecy::SecretString;

use super::limits::Limits;
use crate::config::Config;
use crate::model::{Pulse, Result, System};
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
        let token = config.token(System::GitHub);
        Self::from(Shared {
            hosts: hosts
                .map(|host| (host.to_owned(), Endpoint::new(config.api_base(host))))
                .collect(),
            default_host,
            limits: Limits::new(Some(config.layout.github_limits()), token.as_ref()),
            token,
            token_variables: config.integrations.github.api.token_env.clone(),
            network: Network::of(config),
        })
    }

    /// A client for one host, for use before there is a config or a state root.
    pub fn with_token(host: &str, api_base: &str, token: SecretString) -> Self {
        Self::from(Shared {
            default_host: host.to_owned(),
            hosts: BTreeMap::from([(host.to_owned(), Endpoint::new(api_base))]),
            limits: Limits::new(None, Some(&token)),
            token: Some(token),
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

    /// Stores the latest quota readings where [`super::limits::quotas`] finds them.
    pub fn save_quotas(&self) -> Result<()> {
        self.shared.limits.save()
    }
}
