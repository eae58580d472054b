//! A host and a port, in one spelling however they were written.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use url::{Host, Url};

use super::error::{Error, Result};
use super::serde_text::as_text;

const LONGEST_NAME: usize = 253;

/// Its text holds only letters, digits and `.-_:[]`, so it is safe in any message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoint {
    host: Host,
    pub port: u16,
}

impl Endpoint {
    /// `host` or `host:port`.
    pub fn parse(text: &str, usual_port: Option<u16>) -> Option<Self> {
        let (host, port) = host_and_port(text)?;
        Some(Self { host, port: port.or(usual_port)? })
    }

    pub fn of_url(url: &Url) -> Option<Self> {
        Self::parse(url.host_str()?, url.port_or_known_default())
    }

    pub fn host(&self) -> &Host {
        &self.host
    }

    /// The address, if the host is written as one.
    pub fn address(&self) -> Option<IpAddr> {
        match self.host {
            Host::Ipv4(address) => Some(address.into()),
            Host::Ipv6(address) => Some(address.into()),
            Host::Domain(_) => None,
        }
    }

    /// Whether the host is `localhost`, or one of the two addresses that it stands for.
    pub fn is_localhost(&self) -> bool {
        ["localhost", "127.0.0.1", "[::1]"].contains(&self.host.to_string().as_str())
    }

    pub fn has_web_port(&self) -> bool {
        matches!(self.port, 80 | 443)
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

impl FromStr for Endpoint {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text, None).ok_or_else(|| Error::invalid("this is not a host and a port"))
    }
}

as_text!(Endpoint);

/// An entry of a list of hosts. Without a port it stands for 443 and 80.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostPattern {
    host: Host,
    /// It stands for every name under `host`, and not for that one.
    is_wildcard: bool,
    port: Option<u16>,
}

impl HostPattern {
    pub fn parse(text: &str) -> Option<Self> {
        let parent = text.strip_prefix("*.");
        let (host, port) = host_and_port(parent.unwrap_or(text))?;
        let is_wildcard = parent.is_some();
        (!is_wildcard || matches!(host, Host::Domain(_))).then_some(Self {
            host,
            is_wildcard,
            port,
        })
    }

    pub fn covers(&self, endpoint: &Endpoint) -> bool {
        let has_host = match (&self.host, &endpoint.host) {
            (Host::Domain(parent), Host::Domain(name)) if self.is_wildcard => {
                name.strip_suffix(parent).is_some_and(|rest| rest.ends_with('.'))
            }
            (ours, theirs) => ours == theirs,
        };
        has_host && self.port.map_or(endpoint.has_web_port(), |port| port == endpoint.port)
    }

    /// The one endpoint that it stands for, if it has a port and no wildcard.
    pub fn exact(&self) -> Option<Endpoint> {
        let port = self.port.filter(|_| !self.is_wildcard)?;
        Some(Endpoint { host: self.host.clone(), port })
    }
}

/// A name loses its capitals and its last dot. Every notation of an address becomes that address.
fn host_and_port(text: &str) -> Option<(Host, Option<u16>)> {
    let (host, port) = match text.rsplit_once(':') {
        Some((host, port)) if !text.ends_with(']') => {
            let is_number = port.bytes().all(|byte| byte.is_ascii_digit());
            (host, Some(port.parse().ok().filter(|port| is_number && *port != 0)?))
        }
        _ => (text, None),
    };
    let host = match Host::parse(host.strip_suffix('.').unwrap_or(host)).ok()? {
        Host::Domain(name) if !is_name(&name) => return None,
        Host::Ipv6(address) => address.to_ipv4_mapped().map_or(Host::Ipv6(address), Host::Ipv4),
        host => host,
    };
    Some((host, port))
}

fn is_name(name: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
    let is_label = |label: &str| !label.is_empty() && label.bytes().all(is_plain);
    name.len() <= LONGEST_NAME && name.split('.').all(is_label)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_becomes_one() {
        for (written, meant) in [
            ("Example.COM.", "example.com:80"),
            ("bücher.example:8443", "xn--bcher-kva.example:8443"),
            ("0x7f.1:81", "127.0.0.1:81"),
            ("2130706433", "127.0.0.1:80"),
            ("[::ffff:10.0.0.1]:1", "10.0.0.1:1"),
            ("[0:0::1]", "[::1]:80"),
        ] {
            assert_eq!(Endpoint::parse(written, Some(80)).unwrap().to_string(), meant);
        }
    }

    #[test]
    fn a_host_holds_nothing_that_a_shell_a_terminal_or_yaml_would_act_on() {
        let long = "a.".repeat(130) + "example";
        let odd = ["a$(id).example", "a`b", "a\"b", "a,b", "a\u{1b}[2J", "a%0ab", "a b", "*.a"];
        let malformed = ["", ".", "a..b", "a:0", "a:+1", "a:65536", "a:", "::1", "me@a", "a/b"];
        for text in odd.into_iter().chain(malformed).chain([long.as_str()]) {
            assert_eq!(Endpoint::parse(text, Some(80)), None, "{text:?}");
        }
    }

    #[test]
    fn a_pattern_covers_its_hosts_and_ports_and_no_others() {
        for (pattern, endpoint, is_covered) in [
            ("example.com", "example.com:443", true),
            ("example.com", "example.com:80", true),
            ("example.com", "example.com:22", false),
            ("example.com", "www.example.com:443", false),
            ("example.com", "example.com.other.example:443", false),
            ("example.com:22", "example.com:22", true),
            ("example.com:22", "example.com:443", false),
            ("*.example.com", "a.b.example.com:443", true),
            ("*.example.com", "example.com:443", false),
            ("*.example.com", "badexample.com:443", false),
            ("*.example.com:8443", "a.example.com:8443", true),
            ("*.example.com:8443", "a.example.com:443", false),
        ] {
            let covers = HostPattern::parse(pattern).unwrap().covers(&endpoint.parse().unwrap());
            assert_eq!(covers, is_covered, "{pattern} and {endpoint}");
        }
    }
}
