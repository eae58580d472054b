//! The hosts that an item's sandbox refused, and that the config still does not allow.

use schemars::JsonSchema;
use serde::Serialize;

use crate::config::Config;
use crate::model::{Endpoint, Result, Target, Time};
use crate::store::refused_hosts::RefusedHosts;

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "RefusedHost")]
pub struct Refused {
    pub host: Endpoint,
    pub at: Time,
    pub reason: String,
    pub fix: String,
    /// The agent's CLI asks for it by itself, and works without.
    pub routine: bool,
}

pub fn of(config: &Config, owner: &Target) -> Result<Vec<Refused>> {
    let allowed = config.allowed_hosts_of(owner)?;
    let refused = RefusedHosts::of(&config.layout, owner).list()?.into_iter();
    let standing = refused.filter(|it| !allowed.has_lifted(&it.refusal, &it.host));
    let in_words = standing.map(|it| Refused {
        reason: it.refusal.to_string(),
        fix: it.refusal.fix_minding_api(&it.host, config.service.port),
        routine: it.is_routine(),
        host: it.host,
        at: it.at,
    });
    Ok(in_words.collect())
}
