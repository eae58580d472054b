//! Why a confined agent did not get through to a host, and what would let it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::address::NonPublic;
use super::endpoint::Endpoint;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum HostRefusal {
    NotListed,
    NotPublic(NonPublic),
    /// This variable names a proxy of a kind that we can't speak to, or none at all.
    UnusableProxy(String),
    /// The proxy in this variable answered with this status.
    ByProxy(String, u16),
}

impl HostRefusal {
    /// The entry of `allowHosts` that would allow `endpoint`, if one would.
    pub fn entry(&self, endpoint: &Endpoint) -> Option<String> {
        let may_be_public = !endpoint.is_localhost() && endpoint.address().is_none();
        match self {
            Self::NotListed if endpoint.has_web_port() && may_be_public => {
                Some(endpoint.host().to_string())
            }
            Self::NotListed | Self::NotPublic(_) => Some(endpoint.to_string()),
            Self::UnusableProxy(_) | Self::ByProxy(..) => None,
        }
    }

    /// What the operator would do.
    pub fn fix(&self, endpoint: &Endpoint) -> String {
        match self {
            Self::NotListed | Self::NotPublic(_) => {
                let entry = self.entry(endpoint).unwrap_or_default();
                format!("add \"{entry}\" to routing.sandbox.allowHosts")
            }
            Self::UnusableProxy(variable) => format!("set {variable} to http://HOST:PORT"),
            Self::ByProxy(variable, 407) => {
                format!("put the user and the password in {variable}, percent-encoded")
            }
            Self::ByProxy(..) => {
                format!("have that proxy allow it, or add {} to NO_PROXY", endpoint.host())
            }
        }
    }
}

impl fmt::Display for HostRefusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotListed => f.write_str("it is not an allowed host"),
            Self::NotPublic(place) => {
                write!(f, "it leads to {place}, and is not allowed by name and port")
            }
            Self::UnusableProxy(variable) => write!(
                f,
                "{variable} is not an http:// address, and SOCKS and https:// proxies are not \
                 supported"
            ),
            Self::ByProxy(variable, status) => {
                write!(f, "the proxy in {variable} answered {status}")
            }
        }
    }
}
