//! A systemd scope for each agent, so that its limits and its death concern it alone.

use std::ffi::OsString;

use crate::config::Config;
use crate::model::{Agent, Observation, Result, Target, nonce, text};
use crate::sys::systemd::{self, Units};

/// A limit that the config sets.
struct Limit<'a> {
    key: &'static str,
    property: &'static str,
    controller: &'static str,
    value: &'a str,
}

fn limits(config: &Config) -> impl Iterator<Item = Limit<'_>> {
    let set = &config.routing.limits;
    let limits = [
        ("memoryMax", "MemoryMax", "memory", &set.memory_max),
        ("cpuQuota", "CPUQuota", "cpu", &set.cpu_quota),
    ];
    limits.into_iter().filter_map(|(key, property, controller, value)| {
        Some(Limit { key, property, controller, value: value.as_deref()? })
    })
}

impl Limit<'_> {
    /// systemd accepts a limit whose controller the user's manager lacks, and ignores it.
    fn is_enforced(&self) -> bool {
        let uid = rustix::process::getuid().as_raw();
        let manager = format!("/sys/fs/cgroup/user.slice/user-{uid}.slice/user@{uid}.service");
        let listed = std::fs::read_to_string(format!("{manager}/cgroup.controllers"));
        listed.is_ok_and(|listed| listed.split_whitespace().any(|name| name == self.controller))
    }
}

/// Never the name of an earlier run's scope, which may still be stopping.
pub fn fresh_name(prefix: &str, agent: &Agent) -> String {
    let name = agent.name.strip_prefix("loop-").unwrap_or(&agent.name);
    let name: String = name.chars().take(150).collect();
    format!("{prefix}-agent-{name}-{}.scope", &nonce()[..8])
}

/// What to put before a pane's command so that it runs in the scope, with the pane's own pid.
pub fn wrapper(config: &Config, scope: Option<&str>, owner: &Target) -> Vec<OsString> {
    let Some(scope) = scope else {
        return Vec::new();
    };
    let mut argv =
        Vec::from(["systemd-run", "--user", "--scope", "--quiet", "--collect"].map(String::from));
    argv.push(format!("--unit={scope}"));
    argv.push(format!(
        "--description=the-loop agent for {}",
        text::one_line(&owner.to_string(), 200)
    ));
    argv.push("--property=TimeoutStopSec=5".to_owned());
    argv.extend(
        limits(config).map(|limit| format!("--property={}={}", limit.property, limit.value)),
    );
    argv.push("--".to_owned());
    argv.into_iter().map(OsString::from).collect()
}

/// Ends what an agent left running, such as a development server.
pub fn stop(scope: Option<&str>) -> Result<()> {
    let Some(scope) = scope.filter(|_| systemd::reach_manager().is_ok()) else {
        return Ok(());
    };
    // As a pattern, because naming a scope that has ended is an error.
    systemd::systemctl(&["stop", "--no-block"], &[format!("{scope}*")])
}

/// Kills all that is in these scopes, with no grace.
pub fn kill(scopes: &[String]) -> Result<()> {
    if scopes.is_empty() || systemd::reach_manager().is_err() {
        return Ok(());
    }
    let patterns = Vec::from_iter(scopes.iter().map(|scope| format!("{scope}*")));
    systemd::systemctl(&["kill", "--signal=KILL"], &patterns)
}

pub fn observations(config: &Config) -> Result<Vec<Observation>> {
    let mut found = Vec::new();
    for limit in limits(config) {
        let (why, fix) = if Units::installed(config)?.is_none() {
            ("only systemd enforces it".to_owned(), "the-loop units install".to_owned())
        } else if !limit.is_enforced() {
            let controller = limit.controller;
            (
                format!("the user's systemd has no {controller} controller"),
                format!("as root, add `Delegate={controller}` to user@.service, on cgroup v2"),
            )
        } else {
            continue;
        };
        let detail = format!("agents run without {}={}: {why}", limit.property, limit.value);
        found.push(Observation::new(
            "limit-unenforced",
            format!("routing.limits.{}", limit.key),
            detail,
            fix,
        ));
    }
    Ok(found)
}
