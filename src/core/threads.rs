//! Which chat thread belongs to which work item or standing session.

use std::time::Duration;

use serde_json::{Map, Value};

use super::decide::{PermissionChange, Report};
use super::engine::Engine;
use super::item::{Item, Mark};
use super::standing;
use crate::model::{
    Activity, Binding, Context, ErrorKind, ItemRef, Kind, Origin, Result, System, Target, Thread,
    Time,
};
use crate::ports::channel::Threads;
use crate::store::db::Entry;
use crate::store::records::ItemRecord;

/// The section of an item's record that holds its threads, by the name of their system.
const SECTION: &str = "channels";
const LIVE_AFTER_CLOSE: Duration = Duration::from_secs(86_400);

impl Engine {
    /// The member and the name of the standing session, on any member, that has this thread.
    pub fn standing_home(
        &self,
        system: System,
        channel: &str,
        root: &str,
    ) -> Result<Option<(String, String)>> {
        let mut all = self.db().scan::<Thread>(&shared_standing_space(system))?.into_iter();
        let found = all.find(|(_, thread)| thread.channel == channel && thread.root == root);
        Ok(found.and_then(|(key, _)| key.split_once('/').map(|(a, b)| (a.into(), b.into()))))
    }

    /// The running standing sessions of this machine that have a thread.
    pub fn standing_with_threads(&self, system: System) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for (name, _) in self.db().scan::<Thread>(&Thread::standing_space(system))? {
            if standing::agent(self, &name)?.is_some() && standing::has_thread(self, &name)? {
                names.push(name);
            }
        }
        Ok(names)
    }
}

/// By `MEMBER/NAME`.
fn shared_standing_space(system: System) -> String {
    format!("{}.standing-homes-1", system.name())
}

impl Threads for Engine {
    fn thread(&self, system: System, target: &Target) -> Result<Option<Thread>> {
        match target {
            Target::Item(item) => in_record(&self.items().anywhere(item)?.record, system),
            Target::Standing(name) => self.db().get(&Thread::standing_space(system), name),
            Target::Reviewer(_) => Ok(None),
        }
    }

    fn bind(&self, system: System, target: &Target, thread: &Thread) -> Result<()> {
        match target {
            Target::Item(item) => {
                let channel = system.name().to_owned();
                let key = format!("{channel}:{}:{}:opened", thread.channel, thread.root);
                let thread = serde_json::to_value(thread).context(|| "encode a thread")?;
                if self.is_ours(target)? {
                    return self.record(item, Report::ThreadOpened { channel, thread });
                }
                let opened = Kind::ThreadOpened { channel, thread };
                self.take_in(&[Activity::keyed(key, item, Origin::Chat, opened)], &[]).map(drop)
            }
            Target::Reviewer(_) => Err(target.only_reviews()),
            Target::Standing(name) => {
                self.db().put(&Thread::standing_space(system), name, thread)?;
                let config = self.config();
                if config.cluster.is_on() {
                    let key = format!("{}/{name}", config.instance.name);
                    let entry = Entry::new(&shared_standing_space(system), key, thread)?;
                    self.db().put_entry(&entry.shared())?;
                }
                match standing::bind_thread(self, name, &thread.channel, &thread.root) {
                    // It was deleted while its notice waited.
                    Err(error) if error.kind == ErrorKind::NotFound => Ok(()),
                    bound => bound,
                }
            }
        }
    }

    fn bindings(&self, system: System) -> Result<Vec<Binding>> {
        let mut bindings = Vec::new();
        for Item { record, .. } in self.items().marked_anywhere(&[Mark::Threaded])? {
            let ended = record.ended.as_ref();
            let is_live = ended.is_none_or(|ended| Time::now().since(ended.at) < LIVE_AFTER_CLOSE);
            match in_record(&record, system) {
                Ok(Some(thread)) => {
                    bindings.push(Binding { target: record.item.into(), thread, is_live });
                }
                Ok(None) => {}
                Err(error) => tracing::warn!("{error}"),
            }
        }
        for (name, thread) in self.db().scan(&Thread::standing_space(system))? {
            bindings.push(Binding { target: Target::Standing(name), thread, is_live: true });
        }
        Ok(bindings)
    }

    fn note_request_posted(&self, target: &Target, request: &str, at: Time) -> Result<()> {
        // The request ended with its agent when the item left.
        if !self.is_ours(target)? {
            return Ok(());
        }
        let posted = PermissionChange::InChannel { id: request.to_owned(), at };
        self.change_permissions(target, posted).map(drop)
    }

    fn title(&self, item: &ItemRef) -> Result<String> {
        Ok(self.items().anywhere(item)?.record.title)
    }
}

fn section(record: &ItemRecord) -> Result<Map<String, Value>> {
    Ok(record.section(SECTION)?.unwrap_or_default())
}

fn in_record(record: &ItemRecord, system: System) -> Result<Option<Thread>> {
    let stored = section(record)?.remove(system.name()).unwrap_or_default();
    let thread: Option<Thread> = serde_json::from_value(stored)
        .context(|| format!("read {SECTION} in the record of {}", record.item))?;
    Ok(thread.filter(|thread| !thread.root.is_empty()))
}
