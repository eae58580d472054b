//! The client: its one server, its token, and what it remembers between calls.

use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock};

use secrecy::SecretString;

use crate::config::Config;
use crate::model::{ItemRef, Pulse, System, Time};
use crate::sys::net::Network;

/// Cheap to make. Nothing is connected before the first call.
pub struct Gitea {
    /// The token goes to this host and no other.
    pub(super) host: Option<String>,
    pub(super) token: Option<SecretString>,
    pub(super) token_names: String,
    pub(super) network: Network,
    pub(super) pulse: Pulse,
    pub(super) http: OnceLock<reqwest::blocking::Client>,
    pub(super) login: OnceLock<String>,
    /// Until when the server has asked to be left alone.
    pub(super) paused_until: Mutex<Time>,
    /// The head and the base at which each pull request was found to conflict.
    pub(super) conflicts: Mutex<BTreeMap<ItemRef, (String, String)>>,
}

impl Gitea {
    pub fn new(config: &Config) -> Self {
        Self {
            token_names: config.token_names(System::Gitea).join(" or "),
            network: Network::of(config),
            ..Self::at(config.hosts().of(System::Gitea), config.token(System::Gitea))
        }
    }

    /// For use before there is a config.
    pub fn at(host: Option<&str>, token: Option<SecretString>) -> Self {
        Self {
            host: host.map(str::to_owned),
            token,
            token_names: "GITEA_TOKEN".into(),
            network: Network::default(),
            pulse: Pulse::default(),
            http: OnceLock::new(),
            login: OnceLock::new(),
            paused_until: Mutex::default(),
            conflicts: Mutex::default(),
        }
    }

    /// The same client, announcing each request's deadline to `pulse`.
    pub fn watched(self, pulse: &Pulse) -> Self {
        Self { pulse: pulse.clone(), ..self }
    }
}
