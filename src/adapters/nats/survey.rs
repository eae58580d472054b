//! What `doctor` wants to know of the servers and the streams.

use std::time::Duration;

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::adapter::Nats;
use super::api::code;
use super::dial::dial;
use crate::config::Config;
use crate::model::{Error, Result};

/// Busy replicas are always a few entries behind.
const USUAL_LAG: u64 = 100;
/// A replica answers its leader every second.
const SILENCE: Duration = Duration::from_secs(5);

pub struct Server {
    pub version: String,
    pub has_jetstream: bool,
    pub is_encrypted: bool,
    /// Whether it lets in only those with credentials.
    pub asks_who: bool,
}

impl Server {
    /// `sync_interval` came with 2.10.
    pub fn can_sync_always(&self) -> bool {
        let numbers = self.version.split('.').take(2).map(|part| part.parse().unwrap_or(0));
        numbers.ge([2_u32, 10])
    }
}

pub struct Replicas {
    pub stream: String,
    pub count: u64,
    /// The names of servers.
    pub offline: Vec<String>,
    pub behind: Vec<String>,
}

/// In the order of `cluster.servers`.
pub fn servers(nats: &Nats, config: &Config) -> Vec<Result<Server>> {
    let ask = async |address: &String| {
        let said = dial(config, address).await?.client.server_info();
        let cluster = &config.cluster;
        let insists =
            address.starts_with("tls:") || cluster.ca_file.is_some() || cluster.cert_file.is_some();
        Ok(Server {
            version: said.version,
            has_jetstream: said.jetstream,
            is_encrypted: said.tls_required || insists,
            asks_who: said.auth_required || cluster.cert_file.is_some(),
        })
    };
    nats.api.link.run(join_all(config.cluster.servers.iter().map(ask)))
}

/// A server that was killed is called offline only minutes later.
fn is_offline(peer: &Value) -> bool {
    peer["offline"] == true || peer["active"].as_u64().map(Duration::from_nanos) > Some(SILENCE)
}

/// A stream that is missing is `NotFound`.
pub fn replicas(nats: &Nats) -> Result<Vec<Replicas>> {
    let api = &nats.api;
    let ask = async |stream: String| {
        let info = api.manage("INFO", &stream, json!({})).await?;
        let info = info.map_err(|refusal| match refusal.code {
            code::NO_STREAM => Error::not_found(refusal.error(&stream).message),
            _ => refusal.error(&stream),
        })?;
        let peers = info["cluster"]["replicas"].as_array().map_or(&[][..], Vec::as_slice);
        let named = |is_meant: fn(&Value) -> bool| {
            let meant = peers.iter().filter(|peer| is_meant(peer));
            meant.filter_map(|peer| Some(peer["name"].as_str()?.to_owned())).collect()
        };
        Ok(Replicas {
            count: info["config"]["num_replicas"].as_u64().unwrap_or(1),
            offline: named(is_offline),
            behind: named(|peer| !is_offline(peer) && peer["lag"].as_u64() > Some(USUAL_LAG)),
            stream,
        })
    };
    api.link.run(join_all(api.names.all_streams().into_iter().map(ask))).into_iter().collect()
}
