//! Which Slack thread belongs to which work item or standing session.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::bridge::Bridge;
use super::history;
use crate::core::engine::Engine;
use crate::core::standing;
use crate::model::{ErrorKind, Event, Result, Target, Time};
use crate::store::records::ItemRecord;

const SECTION: &str = "channels";
const STANDING: &str = "slack.standing-threads";
/// How long a closed item's thread is still read from history.
const AFTERLIFE: Duration = Duration::from_secs(86_400);

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Thread {
    pub channel: String,
    /// The `ts` of its root message.
    pub thread: String,
    pub opened: String,
    /// What opened it: `start`, `event` or `kickoff`.
    pub origin: String,
    pub permalink: String,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Binding {
    pub work_item: Target,
    #[serde(flatten)]
    pub thread: Thread,
    /// Always `all`: a reply needs no mention.
    pub listen: &'static str,
    /// False once the item has been closed for a day.
    #[serde(skip)]
    pub is_live: bool,
}

/// The `channels` section of an item's record.
#[derive(Default, Serialize, Deserialize)]
struct Section {
    slack: Option<Thread>,
    #[serde(flatten)]
    others: Map<String, Value>,
}

fn in_record(record: &ItemRecord) -> Result<Option<Thread>> {
    let thread = record.section::<Section>(SECTION)?.and_then(|s| s.slack);
    Ok(thread.filter(|thread| !thread.thread.is_empty()))
}

pub fn of(engine: &Engine, target: &Target) -> Result<Option<Thread>> {
    match target {
        Target::Item(item) => in_record(&engine.items().get(item)?),
        Target::Standing(name) => engine.db().get(STANDING, name),
    }
}

pub fn list(engine: &Engine) -> Result<Vec<Binding>> {
    let binding =
        |work_item, thread, is_live| Binding { work_item, thread, listen: "all", is_live };
    let mut bindings = Vec::new();
    for record in engine.items().list()? {
        let ended = record.ended.as_ref();
        let is_live = ended.is_none_or(|ended| Time::now().since(ended.at) < AFTERLIFE);
        match in_record(&record) {
            Ok(thread) => bindings.extend(thread.map(|t| binding(record.item.into(), t, is_live))),
            Err(error) => tracing::warn!("{error}"),
        }
    }
    let standing = engine.db().scan(STANDING)?.into_iter();
    bindings.extend(standing.map(|(name, thread)| binding(Target::Standing(name), thread, true)));
    Ok(bindings)
}

/// Whose thread has this root.
pub(super) fn owner(engine: &Engine, channel: &str, root: &str) -> Result<Option<Target>> {
    let is_it = |found: &Binding| found.thread.channel == channel && found.thread.thread == root;
    Ok(list(engine)?.into_iter().find(is_it).map(|b| b.work_item))
}

/// Makes the message `root` the head of the target's thread.
pub(super) fn bind(
    bridge: &Bridge,
    target: &Target,
    (channel, root): (&str, &str),
    origin: &str,
) -> Result<Thread> {
    // A link is a convenience, so a thread is bound without one if Slack won't say where it lives.
    let workspace = bridge.identity().ok().filter(|known| !known.url.is_empty());
    let permalink = workspace.map(|known| {
        let (site, id) = (known.url.trim_end_matches('/'), root.replace('.', ""));
        format!("{site}/archives/{channel}/p{id}")
    });
    let thread = Thread {
        channel: channel.to_owned(),
        thread: root.to_owned(),
        opened: Time::now().to_string(),
        origin: origin.to_owned(),
        permalink: permalink.unwrap_or_default(),
    };
    let engine = bridge.engine;
    history::read_from_root(engine, &thread)?;
    match target {
        Target::Standing(name) => {
            engine.db().put(STANDING, name, &thread)?;
            match standing::bind_thread(engine, name, channel, root) {
                // It was deleted while its notice waited.
                Err(error) if error.kind == ErrorKind::NotFound => {}
                bound => bound?,
            }
        }
        Target::Item(item) => engine.items().update(item, |record| {
            let mut section: Section = record.section(SECTION)?.unwrap_or_default();
            section.slack = Some(thread.clone());
            record.set_section(SECTION, Some(section))
        })?,
    }
    let opened = Event::info("channel.thread_opened").item(target);
    engine.emit(opened.with("channel", channel).with("thread", root));
    Ok(thread)
}
