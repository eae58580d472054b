//! Who this instance is, and which work items it answers for.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use crate::config::{Role, ScopeMode};
use crate::core::item::{Items, Mark};
use crate::model::{ItemRef, Result};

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
    url: String,
    #[serde(skip)]
    has_session: bool,
}

pub fn instance(items: &Items) -> Result<InstanceReport> {
    let (config, managed) = (&items.config, managed(items)?);
    Ok(InstanceReport {
        name: config.instance.name.clone(),
        role: config.instance.role,
        scope: ScopeReport {
            mode: config.instance.scope.mode,
            work_items: config.instance.scope.work_items.clone(),
        },
        session_count: managed.iter().filter(|row| row.has_session).count(),
        managed,
    })
}

fn managed(items: &Items) -> Result<Vec<Managed>> {
    let declared = &items.config.instance.scope.work_items;
    let mut marked = BTreeMap::from_iter(items.marked_refs(&[Mark::LiveSession, Mark::Commanded])?);
    for item in declared {
        marked.entry(item.clone()).or_default();
    }
    let row = |(item, marks): (ItemRef, u32)| {
        let has_session = Mark::LiveSession.is_in(marks);
        let sources = [
            ("declared", declared.contains(&item)),
            ("session", has_session),
            ("control", Mark::Commanded.is_in(marks)),
        ];
        let sources = sources.into_iter().filter_map(|(name, holds)| holds.then_some(name));
        Managed { sources: sources.collect(), url: item.url(), item, has_session }
    };
    Ok(marked.into_iter().map(row).collect())
}
