//! Who owns an item, and whether anything can happen to it there.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::Serialize;

use crate::core::engine::Engine;
use crate::model::cluster::{Claim, Member};
use crate::model::{ItemRef, Result};
use crate::store::db::Taken;

/// Empty without a cluster.
#[derive(Clone, Default, Serialize, JsonSchema)]
pub struct Ownership {
    /// The member of the cluster that owns it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    /// Why no member works on it now, such as that its owner is lost.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stranded: Option<String>,
}

/// A busy item.
#[derive(Clone, Serialize, JsonSchema)]
#[schemars(rename = "ClusterItem")]
pub struct Owned {
    #[serde(rename = "ref")]
    pub item: ItemRef,
    pub state: ItemState,
    #[serde(flatten)]
    pub ownership: Ownership,
}

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "ClusterItemState")]
pub enum ItemState {
    /// An agent works for it, or is about to.
    Active,
    /// It waits for its first place.
    Queued,
    /// It waits for a person, a check or a blocker.
    Resting,
    Stranded,
}

impl ItemState {
    pub fn name(self) -> &'static str {
        match self {
            Self::Active => "active",
            Self::Queued => "queued",
            Self::Resting => "resting",
            Self::Stranded => "stranded",
        }
    }
}

pub struct Owners<'a> {
    engine: &'a Engine,
    /// This member's name. `None` without a cluster.
    own: Option<String>,
    has_lease: bool,
    members: HashMap<String, Member>,
}

impl<'a> Owners<'a> {
    pub fn read(engine: &'a Engine) -> Result<Self> {
        let config = engine.config();
        let own = config.cluster.is_on().then(|| config.instance.name.clone());
        let known = if own.is_some() { engine.db().members()? } else { Vec::new() };
        let members = known.into_iter().map(|it| (it.member.name.clone(), it.member)).collect();
        Ok(Self { engine, own, has_lease: engine.has_lease()?, members })
    }

    pub fn of(&self, item: &ItemRef) -> Result<Ownership> {
        let Some(own) = &self.own else { return Ok(Ownership::default()) };
        Ok(match self.engine.db().claim_of(item)? {
            Some(taken) => self.by(&taken.claim),
            // It is from before the cluster, and has no record yet.
            None => Ownership { owner: Some(own.clone()), stranded: None },
        })
    }

    /// Every busy item, in order.
    pub fn busy(&self) -> Result<Vec<Owned>> {
        let db = self.engine.db();
        let mut owners = Vec::from_iter(db.loads()?.into_iter().map(|load| load.owner));
        owners.sort();
        owners.dedup();
        let mut all = Vec::new();
        for owner in owners {
            all.extend(db.busy_claims(owner.as_deref())?.into_iter().map(|it| self.owned(it)));
        }
        all.sort_by(|one, other| one.item.cmp(&other.item));
        Ok(all)
    }

    fn owned(&self, Taken { lane, claim, .. }: Taken) -> Owned {
        let ownership = self.by(&claim);
        let state = match claim {
            _ if ownership.stranded.is_some() => ItemState::Stranded,
            Claim { spot: Some(_), .. } => ItemState::Queued,
            Claim { is_active: true, .. } => ItemState::Active,
            _ => ItemState::Resting,
        };
        Owned { item: lane, state, ownership }
    }

    fn by(&self, claim: &Claim) -> Ownership {
        let is_lost = |owner| self.members.get(owner).is_none_or(|member| member.is_revoked);
        let stranded = match &claim.owner {
            _ if !claim.is_busy => None,
            None => Some("it has been handed over, and waits for a worker".to_owned()),
            Some(owner) if claim.owner == self.own && !self.has_lease => {
                Some(format!("its owner {owner} has no lease, and waits for the cluster"))
            }
            Some(owner) if is_lost(owner) => {
                Some(format!("its owner {owner} is lost, so it waits for another worker"))
            }
            Some(_) => None,
        };
        Ownership { owner: claim.owner.clone(), stranded }
    }
}
