//! The NATS servers, and the cluster's streams on them.

use std::collections::BTreeSet;

use super::finding::{Check, Finding, Grade};
use super::fix::{EDITOR, edit, word};
use crate::adapters::nats::{Replicas, Server};
use crate::config::Config;
use crate::model::{ErrorKind, Service};
use crate::ops::cluster::{self, Examined};
use crate::sys::net;

const NATS: Check = Check("nats");
const STREAMS: Check = Check("streams");
/// These three are for the server's machine.
const STATUS: &str = "systemctl status nats-server";
const UPGRADE: &str = "sudo apt install --only-upgrade nats-server";
const SERVER_CONFIG: &str = "/etc/nats-server.conf";

pub(super) fn check(config: &Config) -> Vec<Finding> {
    // `access` names a missing secret.
    if config.fault(Service::Cluster).is_some() {
        return Vec::new();
    }
    let Examined { servers, streams } = match cluster::examine(config) {
        Ok(examined) => examined,
        Err(error) => return vec![NATS.problem(error, edit(&config.path))],
    };
    let mut found = Vec::new();
    for (address, answer) in &servers {
        match answer {
            Ok(server) => found.extend(about_server(address, server)),
            // The others carry on without it.
            Err(error) if matches!(streams, Some(Ok(_))) => found.push(NATS.warning(error, STATUS)),
            Err(error) => found.push(NATS.problem(error, edit(&config.path))),
        }
    }
    // A server tells its settings only to its system account.
    if servers.iter().any(|(_, answer)| answer.as_ref().is_ok_and(Server::can_sync_always)) {
        let detail = "a power cut loses acknowledged writes, unless each server has \
                      `jetstream { sync_interval: always }`, which a client cannot see";
        found.push(NATS.finds(Grade::Advice, detail, edit_server()));
    }
    let addresses = Vec::from_iter(config.cluster.servers.iter().map(|address| word(address)));
    match streams {
        Some(Ok(streams)) => found.extend(about_streams(config, &streams)),
        Some(Err(error)) if error.kind == ErrorKind::NotFound => found
            .push(STREAMS.problem(error, format!("the-loop cluster join {}", addresses.join(" ")))),
        Some(Err(error)) => found.push(STREAMS.problem(error, STATUS)),
        None => {}
    }
    found
}

fn edit_server() -> String {
    format!("sudo {EDITOR} {SERVER_CONFIG}")
}

fn about_server(address: &str, server: &Server) -> Vec<Finding> {
    let (version, mut found) = (&server.version, Vec::new());
    if !server.has_jetstream {
        let detail = format!("{address} has JetStream off; add `jetstream {{ store_dir: DIR }}`");
        found.push(NATS.problem(detail, edit_server()));
    }
    if !server.can_sync_always() {
        let detail = format!(
            "{address} runs {version}, which has no `sync_interval: always`, so a power cut loses \
             acknowledged writes; use 2.10 or later"
        );
        found.push(NATS.warning(detail, UPGRADE));
    }
    let is_remote = !url::Url::parse(address).is_ok_and(|url| net::is_loopback(&url));
    if is_remote && !server.is_encrypted {
        let detail =
            format!("{address} has no TLS, so tickets and credentials travel in the clear");
        found.push(NATS.warning(detail, edit_server()));
    }
    if is_remote && !server.asks_who {
        let detail =
            format!("{address} asks for no credentials, so whoever reaches it can instruct agents");
        found.push(NATS.warning(detail, edit_server()));
    }
    if found.is_empty() {
        found.push(NATS.ok(format!("{address} runs {version}")));
    }
    found
}

fn about_streams(config: &Config, streams: &[Replicas]) -> Vec<Finding> {
    let (name, mut found) = (&config.cluster.name, Vec::new());
    let few = Vec::from_iter(streams.iter().filter(|it| it.count < 3));
    let fewest = streams.iter().map(|it| it.count).min().unwrap_or_default();
    if !few.is_empty() {
        let detail = format!(
            "{name} has {fewest} replica(s), so it stops whenever a server does; run three servers"
        );
        let raise = few.iter().map(|it| format!("nats stream edit {} --replicas=3", it.stream));
        found.push(STREAMS.warning(detail, Vec::from_iter(raise).join(" && ")));
    } else if config.cluster.servers.len() < 3 {
        let detail = "cluster.servers lists fewer than three, and this member uses no others";
        found.push(STREAMS.warning(detail, edit(&config.path)));
    }
    let offline = BTreeSet::from_iter(streams.iter().flat_map(|it| &it.offline));
    let behind = BTreeSet::from_iter(streams.iter().flat_map(|it| &it.behind));
    for (state, servers) in [("offline", offline), ("behind", behind)] {
        let warning =
            |server| STREAMS.warning(format!("the replica on {server} is {state}"), STATUS);
        found.extend(servers.into_iter().map(warning));
    }
    if found.is_empty() {
        found.push(STREAMS.ok(format!("{name} has {fewest} replicas, all current")));
    }
    found
}
