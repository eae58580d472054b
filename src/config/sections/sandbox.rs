//! What a confined agent may reach beyond its checkout.

use std::path::PathBuf;

use super::ApiService;
use super::agent_clis::AGENT_CLIS;
use super::declare::section;
use crate::config::checker::Checker;
use crate::model::{Endpoint, HostPattern, NonPublic};

section! {
    pub struct Sandbox {
        /// Confine every agent, and all that runs in its checkout. If that can't be done, none starts.
        pub enabled: bool,
        /// Whether the file says either way.
        #[serde(skip)]
        pub is_chosen: bool,
        /// Further files and folders that agents may read.
        pub read: Vec<PathBuf>,
        /// Further files and folders that agents may change. All agents share them.
        pub write: Vec<PathBuf>,
        /// Further hosts that agents may reach: `example.com`, `*.example.com` or `localhost:5432`.
        allow_hosts: Vec<String>,
        #[serde(skip)]
        pub host_patterns: Vec<HostPattern>,
        /// Let agents push changes to CI workflow files, which run with the repository's secrets.
        pub allow_workflow_changes: bool,
    }
}

impl Sandbox {
    /// That of the agent's socket, inside.
    pub const OWN_PORT: u16 = 18118;

    /// Nothing in a sandbox has the right to listen on a low port.
    pub fn can_forward(port: u16) -> bool {
        port >= 1024 && port != Self::OWN_PORT
    }

    pub(super) fn resolve_hosts(&mut self, api: &ApiService, checker: &mut Checker) {
        self.host_patterns = host_patterns("routing.sandbox", &self.allow_hosts, api, checker);
    }

    pub(super) fn resolve(&mut self, has_checkouts: bool, checker: &mut Checker) {
        self.is_chosen = checker.is_written("routing.sandbox.enabled");
        if !self.is_chosen && checker.is_written("routing.sandbox") {
            let lack = "is missing, so agents would not be confined";
            checker.error("routing.sandbox.enabled", lack, "set it to true or false");
        }
        for (key, paths) in [("read", &mut self.read), ("write", &mut self.write)] {
            for (index, path) in paths.iter_mut().enumerate() {
                let entry = format!("routing.sandbox.{key}[{index}]");
                checker.anchor(&entry, &mut *path);
                let mut risks = AGENT_CLIS.iter().flat_map(|it| it.risk_in(path, key == "write"));
                if let Some((risk, fix)) = risks.next() {
                    checker.warn(&entry, risk, fix);
                }
            }
        }
        if self.enabled && !has_checkouts {
            checker.error(
                "routing.sandbox.enabled",
                "a confined agent needs a checkout of its own",
                "set routing.workspace.root, such as ~/the-loop-work",
            );
        }
    }
}

/// Reads the `allowHosts` of the block at `block`.
pub(super) fn host_patterns(
    block: &str,
    entries: &[String],
    api: &ApiService,
    checker: &mut Checker,
) -> Vec<HostPattern> {
    let mut patterns = Vec::new();
    for (index, entry) in entries.iter().enumerate() {
        let (key, entry) = (format!("{block}.allowHosts[{index}]"), entry.trim());
        match HostPattern::parse(entry) {
            Some(pattern) => {
                warn_of_host(&key, entry, api, checker);
                patterns.push(pattern);
            }
            // It is not repeated: a URL may hold a password.
            None => checker.error(&key, "this is not a host", host_fix(entry)),
        }
    }
    patterns
}

fn host_fix(entry: &str) -> String {
    let of_url = |text: &str| {
        let url = url::Url::parse(text).ok()?;
        let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
        Some(format!("{}{port}", url.host_str()?))
    };
    let is_range = entry.split_once('/').is_some_and(|(start, length)| {
        start.parse::<std::net::IpAddr>().is_ok() && length.parse::<u8>().is_ok()
    });
    let meant = match entry {
        _ if is_range => return "name each address with its port; a range can't be allowed".into(),
        _ if entry.parse::<std::net::Ipv6Addr>().is_ok() => Some(format!("[{entry}]")),
        _ if entry.starts_with('.') => Some(format!("*{entry}")),
        _ if entry.contains("://") => of_url(entry),
        _ => of_url(&format!("https://{entry}")),
    };
    match meant.filter(|meant| HostPattern::parse(meant).is_some()) {
        Some(meant) => format!("write \"{meant}\""),
        None => {
            "write one in each entry, like example.com, \"*.example.com\" or localhost:5432".into()
        }
    }
}

fn warn_of_host(key: &str, entry: &str, api: &ApiService, checker: &mut Checker) {
    let Some(endpoint) = Endpoint::parse(entry, Some(443)) else { return };
    let host = endpoint.host().to_string();
    let place = match host.rsplit('.').next() {
        Some("localhost") => Some(NonPublic::ThisMachine),
        _ => endpoint.address().and_then(NonPublic::of),
    };
    let is_apis = |name: &String| Endpoint::parse(name, Some(api.port)).as_ref() == Some(&endpoint);
    let is_api = (place == Some(NonPublic::ThisMachine) && endpoint.port == api.port)
        || api.allowed_hosts.iter().chain([&api.host]).any(is_apis);
    if Endpoint::parse(entry, None).is_none() {
        if let Some(place) = place {
            let message = format!("{host} is {place}, which is allowed only with its port");
            checker.warn(key, message, format!("write \"{host}:PORT\""));
        }
    } else if is_api {
        let message = "this is the-loop's own API, through which an agent can steer all others";
        checker.warn(key, message, "remove it; an agent's verbs work without it");
    } else if endpoint.is_localhost() && !Sandbox::can_forward(endpoint.port) {
        let message = format!("port {} can't be opened in a sandbox", endpoint.port);
        checker.warn(key, message, "move that server to another port, above 1023");
    }
}
