//! An item's JSON records. They are written from it after each commit, and one that the-loop did
//! not write is read back in.

use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::value::Item;
use crate::config::Layout;
use crate::core::graph::{self, Folder, Loops, PullLoop, State};
use crate::model::{Context, Error, ItemRef, Result, digest};
use crate::store::Store;
use crate::store::file::{self, Stored};
use crate::store::records::{ItemRecord, Record, SessionRecord};

const GRAPH_VERSION: u32 = 1;

/// `local/graph/<slug>.json`.
#[derive(Serialize, Deserialize)]
struct GraphRecord {
    version: u32,
    item: ItemRef,
    folder: Folder,
    state: State,
    pulls: Vec<PullLoop>,
    /// Always empty. They stay for the readers of this format.
    #[serde(skip_deserializing)]
    heard: Vec<Value>,
    #[serde(default)]
    pending: Vec<Value>,
}

/// `local/graph/approvals/<slug>.json`.
#[derive(Serialize, Deserialize)]
struct ApprovalsRecord {
    version: u32,
    approvals: Vec<graph::Approval>,
}

/// What the four files hold, or are to hold. `None` is no file.
struct Contents {
    portable: Option<ItemRecord>,
    sessions: Option<SessionRecord>,
    graph: Option<GraphRecord>,
    approvals: Option<ApprovalsRecord>,
}

impl Contents {
    fn of(item: &Item) -> Self {
        let loops = item.loops.as_ref();
        let approvals = loops.map(|loops| loops.approvals.clone()).filter(|all| !all.is_empty());
        Self {
            portable: Some(item.record.clone()).filter(|record| !record.is_empty()),
            sessions: Some(item.sessions.clone()).filter(|record| !record.is_empty()),
            graph: loops.map(|Loops { folder, state, pulls, .. }| GraphRecord {
                version: GRAPH_VERSION,
                item: item.id().clone(),
                folder: folder.clone(),
                state: state.clone(),
                pulls: pulls.clone(),
                heard: Vec::new(),
                pending: Vec::new(),
            }),
            approvals: approvals
                .map(|approvals| ApprovalsRecord { version: GRAPH_VERSION, approvals }),
        }
    }

    fn digests(&self) -> Result<Vec<String>> {
        fn one(contents: &Option<impl Serialize>) -> Result<String> {
            let text = contents.as_ref().map(serde_json::to_string).transpose();
            Ok(text.context(|| "encode a record")?.as_deref().map(digest).unwrap_or_default())
        }
        [one(&self.portable), one(&self.sessions), one(&self.graph), one(&self.approvals)]
            .into_iter()
            .collect()
    }
}

/// The item's files as they were found.
pub struct Found {
    pub digests: Vec<String>,
    pub damage: Vec<Error>,
    /// What a step of an earlier release left undone.
    pub pending: Vec<Value>,
}

/// Stands for a damaged file, which holds no value's records.
const DAMAGED: &str = "damaged";

/// The digests of the records that `item` is to have.
pub fn digests(item: &Item) -> Result<Vec<String>> {
    Contents::of(item).digests()
}

/// Puts into `item` each record that is neither its own nor, by `unwritten`, its last one.
pub fn read_back(store: &Store, item: &mut Item, unwritten: Option<&[String]>) -> Result<Found> {
    let (id, mut damage) = (item.id().clone(), [None, None, None, None]);
    let [graph_path, approvals_path] = graph_paths(store.layout(), &id);
    let mut found = Contents {
        portable: sound(store.portable().read(&id)?, &mut damage[0]),
        sessions: sound(store.sessions().read(&id)?, &mut damage[1]),
        graph: sound(read_versioned(&graph_path)?, &mut damage[2]),
        approvals: sound(read_versioned(&approvals_path)?, &mut damage[3]),
    };
    let (own, mut on_disk) = (digests(item)?, found.digests()?);
    let is_foreign = |part: usize| {
        damage[part].is_none()
            && on_disk[part] != own[part]
            && unwritten.is_none_or(|last| last.get(part) != Some(&on_disk[part]))
    };
    let pending = found.graph.as_mut().map(|graph| std::mem::take(&mut graph.pending));
    if is_foreign(0) {
        item.record = found.portable.unwrap_or_else(|| ItemRecord::blank(&id));
    }
    if is_foreign(1) {
        item.sessions = found.sessions.unwrap_or_else(|| SessionRecord::blank(&id));
    }
    if is_foreign(2) {
        let approvals = item.loops.take().map(|loops| loops.approvals).unwrap_or_default();
        item.loops = found.graph.map(|GraphRecord { folder, state, pulls, .. }| Loops {
            folder,
            state,
            pulls,
            approvals,
        });
    }
    if let Some(loops) = item.loops.as_mut().filter(|_| is_foreign(3)) {
        loops.approvals = found.approvals.map(|stored| stored.approvals).unwrap_or_default();
    }
    for (digest, _) in on_disk.iter_mut().zip(&damage).filter(|(_, damage)| damage.is_some()) {
        DAMAGED.clone_into(digest);
    }
    let damage = damage.into_iter().flatten().collect();
    Ok(Found { digests: on_disk, damage, pending: pending.unwrap_or_default() })
}

/// Writes each record that `on_disk` shows to be behind, and keeps that up to date.
pub fn write(store: &Store, item: &Item, on_disk: &mut [String]) -> Result<()> {
    let contents = Contents::of(item);
    let [graph_path, approvals_path] = graph_paths(store.layout(), item.id());
    let writes: [&dyn Fn() -> Result<()>; 4] = [
        &|| store.portable().write(&item.record),
        &|| store.sessions().write(&item.sessions),
        &|| replace(&graph_path, &contents.graph),
        &|| replace(&approvals_path, &contents.approvals),
    ];
    for ((held, wanted), write) in on_disk.iter_mut().zip(contents.digests()?).zip(writes) {
        if *held != wanted {
            write()?;
            *held = wanted;
        }
    }
    Ok(())
}

fn sound<T>(stored: Stored<T>, damage: &mut Option<Error>) -> Option<T> {
    match stored {
        Stored::Sound(record) => return Some(record),
        Stored::Damaged(error) => *damage = Some(error),
        Stored::Absent => {}
    }
    None
}

fn read_versioned<T: DeserializeOwned>(path: &Path) -> Result<Stored<T>> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    match file::inspect_json::<Versioned>(path)? {
        Stored::Sound(found) if found.version > GRAPH_VERSION => {
            Err(file::from_newer_release(path))
        }
        Stored::Absent => Ok(Stored::Absent),
        _ => file::inspect_json(path),
    }
}

fn replace<T: Serialize + DeserializeOwned>(path: &Path, contents: &Option<T>) -> Result<()> {
    file::read_json_or_set_aside::<T>(path)?;
    match contents {
        Some(contents) => file::write_json(path, contents),
        None => file::remove(path),
    }
}

fn graph_paths(layout: &Layout, item: &ItemRef) -> [PathBuf; 2] {
    let name = format!("{}.json", item.unique_slug());
    [layout.graph_dir().join(&name), layout.graph_dir().join("approvals").join(name)]
}
