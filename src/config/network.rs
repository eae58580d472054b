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
    /// Those that the programs we run are to have. The env file beats the environment, in
    /// which a unit may hold an older copy.
    pub fn network_variables(&self) -> BTreeMap<String, String> {
        let value = |name: &&str| {
            let saved = self.saved_secret(name).map(|value| value.expose_secret().to_owned());
            Some((name.to_string(), saved.or_else(|| std::env::var(name).ok())?))
        };
        NETWORK_VARIABLES.iter().filter_map(value).collect()
    }
}
