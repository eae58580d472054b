//! All of it in one answer.

use schemars::JsonSchema;
use serde::Serialize;

use super::link::Link;
use super::members::{MemberRow, members};
use super::owners::{Owned, Owners};
use crate::core::cluster;
use crate::core::engine::Engine;
use crate::model::{Error, ItemRef, Result, Time};

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Cluster")]
pub struct ClusterView {
    pub name: String,
    /// The one that answers.
    pub member: String,
    pub ok: bool,
    /// Why it is not ok.
    pub detail: String,
    /// If false, what is said of the others is from `heardAt`.
    pub current: bool,
    /// When this member last heard from the cluster. Null if it never has.
    pub heard_at: Option<Time>,
    /// For how long this member may act without another renewal. Null before its first lease.
    pub may_act_seconds: Option<u64>,
    pub relay: Relay,
    pub members: Vec<MemberRow>,
    /// Those that are live, or have something unfinished.
    pub items: Vec<Owned>,
    /// Those with activity or work that no live worker can take.
    pub unclaimed: Vec<ItemRef>,
}

/// What this member has accepted, and not published to the cluster yet.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "ClusterRelay")]
pub struct Relay {
    pub pending: u32,
    pub oldest_at: Option<Time>,
}

/// `None` without a cluster.
pub fn view(engine: &Engine) -> Result<Option<ClusterView>> {
    let Some(link) = Link::read(engine)? else { return Ok(None) };
    let (config, fault) = (engine.config(), link.fault());
    let (pending, oldest_at) = engine.db().relay_backlog()?;
    Ok(Some(ClusterView {
        name: config.cluster.name.clone(),
        member: config.instance.name.clone(),
        ok: fault.is_none(),
        detail: fault.unwrap_or_default(),
        current: link.is_current,
        heard_at: link.heard_at,
        may_act_seconds: link.lease_left.map(|left| left.as_millis().div_ceil(1000) as u64),
        relay: Relay { pending, oldest_at },
        members: members(engine, &link)?,
        items: Owners::read(engine)?.busy()?,
        unclaimed: cluster::unclaimed(engine)?,
    }))
}

pub fn required(engine: &Engine) -> Result<ClusterView> {
    let none = || Error::not_found("this instance is in no cluster; see `the-loop cluster join`");
    view(engine)?.ok_or_else(none)
}

impl ClusterView {
    /// `None` until this member has joined.
    pub fn own(&self) -> Option<&MemberRow> {
        self.members.iter().find(|row| row.name == self.member)
    }
}
