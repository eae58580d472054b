//! Who this instance is, and which work items it answers for.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use crate::app::App;
use crate::config::{Role, ScopeMode};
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
    pub url: String,
}

pub fn instance(app: &App) -> Result<InstanceReport> {
    let config = app.config();
    let declared = config.instance.scope.work_items.clone();
    // The items first, so that the agents' reader surveys the sessions meanwhile.
    let commanded = Vec::from_iter(app.items().survey()?.items(Mark::Commanded).cloned());
    let live: Vec<ItemRef> = super::live_records(app)?
        .map(|record| record.item)
        .collect();
    let session_count = live.len();

    let mut managed: BTreeMap<(String, u64), Managed> = BTreeMap::new();
    let sources = [
        ("declared", declared.clone()),
        ("session", live),
        ("control", commanded),
    ];
    for (source, items) in sources {
        for item in items {
            let row = managed.entry((item.repo.key(), item.number));
            row.or_insert_with(|| Managed {
                url: item.url(),
                item,
                sources: Vec::new(),
            })
            .sources
            .push(source);
        }
    }
    Ok(InstanceReport {
        name: config.instance.name.clone(),
        role: config.instance.role,
        scope: ScopeReport {
            mode: config.instance.scope.mode,
            work_items: declared,
        },
        managed: managed.into_values().collect(),
        session_count,
    })
}
