//! Who this instance is, and which work items it answers for.

use schemars::JsonSchema;
use serde::{Serialize, Serializer};

use crate::config::{Role, ScopeMode};
use crate::core::engine::Engine;
use crate::model::{ItemRef, Result};
use crate::store::records::Mark;

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct InstanceReport {
    pub name: String,
    pub role: Role,
    pub scope: ScopeReport,
    pub managed: Vec<Managed>,
    pub session_count: usize,
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ScopeReport {
    pub mode: ScopeMode,
    pub work_items: Vec<ItemRef>,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Managed {
    #[serde(rename = "ref")]
    pub item: ItemRef,
    /// Any of `declared`, `session` and `control`.
    pub sources: Vec<&'static str>,
    #[serde(serialize_with = "as_url")]
    #[schemars(with = "String")]
    url: ItemRef,
}

/// Most readers only count the rows, so the address is written no sooner than this.
fn as_url<S: Serializer>(item: &ItemRef, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(&item.url())
}

pub fn instance(engine: &Engine) -> Result<InstanceReport> {
    let (config, claims) = (engine.config(), Claims::read(engine)?);
    let row = |claims: &[Claim]| Managed {
        item: claims[0].0.clone(),
        sources: claims.iter().map(|(_, source)| *source).collect(),
        url: claims[0].0.clone(),
    };
    Ok(InstanceReport {
        name: config.instance.name.clone(),
        role: config.instance.role,
        scope: ScopeReport {
            mode: config.instance.scope.mode,
            work_items: config.instance.scope.work_items.clone(),
        },
        managed: claims.by_item().map(row).collect(),
        session_count: claims.session_count,
    })
}

/// How many items the instance manages, and how many of them have a session.
pub fn counts(engine: &Engine) -> Result<(usize, usize)> {
    let claims = Claims::read(engine)?;
    Ok((claims.by_item().count(), claims.session_count))
}

/// An item, and one reason why it is managed.
type Claim = (ItemRef, &'static str);

struct Claims {
    in_order: Vec<Claim>,
    session_count: usize,
}

impl Claims {
    fn read(engine: &Engine) -> Result<Self> {
        // The items first, so that the agents' reader surveys the sessions meanwhile.
        let (items, config) = (engine.items().survey()?, engine.config());
        let live =
            Vec::from_iter(super::live_records(engine)?.map(|record| (record.item, "session")));
        let session_count = live.len();
        let declared = config.instance.scope.work_items.iter();
        let commanded = items.items(Mark::Commanded);
        let mut in_order = Vec::from_iter(declared.map(|item| (item.clone(), "declared")));
        in_order.extend(live);
        in_order.extend(commanded.map(|item| (item.clone(), "control")));
        in_order.sort_by(|one, other| one.0.cmp(&other.0));
        Ok(Self { in_order, session_count })
    }

    fn by_item(&self) -> impl Iterator<Item = &[Claim]> {
        self.in_order.chunk_by(|one, other| one.0 == other.0)
    }
}
