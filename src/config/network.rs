//! The variables that say how this machine reaches others: its proxy, and whom it trusts.

use std::collections::BTreeMap;

use secrecy::ExposeSecret;

use super::Config;

/// As curl, git, OpenSSL, node, Python and Codex read them.
pub const NETWORK_VARIABLES: [&str; 16] = [
    "HTTPS_PROXY",
    "https_proxy",
    "HTTP_PROXY",
    "http_proxy",
    "ALL_PROXY",
    "all_proxy",
    "NO_PROXY",
    "no_proxy",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "GIT_SSL_CAINFO",
    "GIT_SSL_CAPATH",
    "CURL_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "CODEX_CA_CERTIFICATE",
];

impl Config {
    /// Those that the programs we run are to have. The env file beats the environment.
    pub fn network_variables(&self) -> BTreeMap<String, String> {
        let mut all = self.inherited_network_variables();
        all.extend(self.saved_network_variables());
        all
    }

    /// Those of the env file.
    pub fn saved_network_variables(&self) -> BTreeMap<String, String> {
        let saved = |name: &&str| {
            Some((name.to_string(), self.saved_secret(name)?.expose_secret().to_owned()))
        };
        NETWORK_VARIABLES.iter().filter_map(saved).collect()
    }

    /// Those of the environment that the env file does not set: a shell may have sourced it.
    pub fn inherited_network_variables(&self) -> BTreeMap<String, String> {
        let unsaved = NETWORK_VARIABLES.iter().filter(|name| self.saved_secret(name).is_none());
        unsaved.filter_map(|name| Some((name.to_string(), std::env::var(name).ok()?))).collect()
    }
}
