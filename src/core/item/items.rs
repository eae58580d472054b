//! Reading items, and preparing one to be stored.

use std::sync::{Arc, OnceLock};

use super::marks::{self, Mark};
use super::supervision::Watch;
use super::value::Item;
use super::{deferred, earlier, records};
use crate::config::Config;
use crate::core::graph::{self, Effect};
use crate::model::cluster::Spot;
use crate::model::{Context, Error, ItemRef, Result, Time};
use crate::store::Store;
use crate::store::db::{Elsewhere, ItemRow, QueueRow, SessionLink};
use crate::store::records::Survey;

/// Every answer includes what the JSON records hold and the database does not know yet.
pub struct Items<'a> {
    pub store: &'a Store,
    pub config: Arc<Config>,
    /// Given for one report, so that all its parts share one look at the records.
    pub survey: Option<&'a OnceLock<Result<Arc<Survey>>>>,
}

/// An item, with what whoever is about to change it must know.
pub struct Loaded {
    pub item: Item,
    /// What the database holds.
    pub stored: Item,
    /// Whether its records were behind its last commit.
    pub is_unwritten: bool,
    /// What is wrong with the records that could not be read.
    pub damage: Vec<Error>,
    /// What an earlier release left to be done, each with its key.
    pub pending: Vec<(String, Effect)>,
    pub taken_entries: Vec<(&'static str, String)>,
    on_disk: Vec<String>,
}

impl Items<'_> {
    /// A blank one, if nothing is known of it.
    pub fn get(&self, item: &ItemRef) -> Result<Item> {
        Ok(self.load(item)?.item)
    }

    /// Like [`Self::get`], and as its owner last saved it if it is another member's. For reading.
    pub fn anywhere(&self, item: &ItemRef) -> Result<Item> {
        match self.get(item)? {
            here if !here.is_blank() || !self.config.cluster.is_on() => Ok(here),
            blank => Ok(self.store.db().item_elsewhere(item)?.map_or(blank, |found| found.item)),
        }
    }

    /// The items of other members that have any of these marks.
    pub fn elsewhere(&self, wanted: &[Mark]) -> Result<Vec<Elsewhere<Item>>> {
        match self.config.cluster.is_on() {
            true => self.store.db().marked_elsewhere(Mark::any(wanted)),
            false => Ok(Vec::new()),
        }
    }

    /// [`Self::marked`], and then [`Self::elsewhere`].
    pub fn marked_anywhere(&self, wanted: &[Mark]) -> Result<Vec<Item>> {
        let elsewhere = self.elsewhere(wanted)?.into_iter().map(|found| found.item);
        Ok(self.marked(wanted)?.into_iter().chain(elsewhere).collect())
    }

    pub fn load(&self, id: &ItemRef) -> Result<Loaded> {
        let row = self.store.db().item::<Item>(id)?;
        let is_stored = row.is_some();
        let (stored, unwritten) =
            row.map_or_else(|| (Item::blank(id), None), |row| (row.value, row.unwritten));
        let mut item = stored.clone();
        let found = records::read_back(self.store, &mut item, unwritten.as_deref())?;
        let is_new = !is_stored && !item.is_blank();
        let taken_entries =
            if is_new { earlier::fold_in(self.store, &mut item)? } else { Vec::new() };
        let pending =
            if is_new { graph::pending_effects(&found.pending.into()) } else { Vec::new() };
        item.note_handover();
        deferred::adopt(self.store, &self.config, &mut item)?;
        self.adopt_state_file(&mut item)?;
        Ok(Loaded {
            item,
            stored,
            is_unwritten: unwritten.is_some(),
            damage: found.damage,
            pending,
            taken_entries,
            on_disk: found.digests,
        })
    }

    /// An agent that began without a loop here goes on from the state file in its checkout.
    fn adopt_state_file(&self, item: &mut Item) -> Result<()> {
        let may_have_one = self.config.routing.graph.enabled && item.loops.is_none();
        if let Some(agent) = item.agent().filter(|_| may_have_one && item.sessions.is_live()) {
            item.loops = graph::adopt(&self.config, item.id(), &agent.cwd, &item.open_pulls())?;
        }
        Ok(())
    }

    /// The items that have any of these marks, in order.
    pub fn marked(&self, wanted: &[Mark]) -> Result<Vec<Item>> {
        let (wanted, survey) = (Mark::any(wanted), self.survey()?);
        let mut items: Vec<Item> = self.store.db().marked_items(wanted)?;
        items.retain(|item| !survey.changed.contains(item.id()));
        items.iter_mut().try_for_each(|item| self.adopt_state_file(item))?;
        let changed = self.changed(&survey);
        items.extend(changed.filter(|item| marks::of(item, &self.config) & wanted != 0));
        items.sort_by(|one, other| one.id().cmp(other.id()));
        Ok(items)
    }

    /// The same without their values, each with all of its marks.
    pub fn marked_refs(&self, wanted: &[Mark]) -> Result<Vec<(ItemRef, u32)>> {
        let (wanted, survey) = (Mark::any(wanted), self.survey()?);
        let mut found = self.store.db().marked_refs(wanted)?;
        found.retain(|(item, _)| !survey.changed.contains(item));
        let changed = self.changed(&survey);
        found.extend(changed.map(|item| (item.id().clone(), marks::of(&item, &self.config))));
        found.retain(|(_, marks)| marks & wanted != 0);
        found.sort();
        Ok(found)
    }

    /// The live work items that a pull request is linked to.
    pub fn owners_of(&self, pull: &ItemRef) -> Result<Vec<ItemRef>> {
        let (mut owners, survey) = (self.store.db().owners(pull)?, self.survey()?);
        owners.retain(|item| !survey.changed.contains(item));
        let links = |item: &Item| {
            item.id() != pull && item.sessions.is_live() && item.sessions.session(pull).is_some()
        };
        owners.extend(self.changed(&survey).filter(links).map(|item| item.id().clone()));
        owners.sort();
        Ok(owners)
    }

    /// The work item of an item's or a pull request's own agent.
    pub fn work_item_of(&self, agent: &ItemRef) -> Result<ItemRef> {
        if !self.get(agent)?.sessions.is_live() {
            for owner in self.owners_of(agent)? {
                if self.get(&owner)?.listener(Some(agent)) == *agent {
                    return Ok(owner);
                }
            }
        }
        Ok(agent.clone())
    }

    /// One that can't be read is among the survey's `unreadable`, and hides no other.
    fn changed(&self, survey: &Survey) -> impl Iterator<Item = Item> {
        survey.changed.iter().filter_map(|item| self.get(item).ok())
    }

    pub fn survey(&self) -> Result<Arc<Survey>> {
        match self.survey {
            Some(first) => first.get_or_init(|| self.survey_afresh()).clone(),
            None => self.survey_afresh(),
        }
    }

    fn survey_afresh(&self) -> Result<Arc<Survey>> {
        let (mut stamps, mut survey) = (self.store.db().stamps()?, Survey::default());
        self.store.portable().survey(&mut stamps, &mut survey)?;
        self.store.sessions().survey(&mut stamps, &mut survey)?;
        for (gone, _) in stamps.into_values() {
            survey.changed.insert(gone.parse()?);
        }
        Ok(Arc::new(survey))
    }
}

impl Item {
    pub fn to_row(&self, marks: u32) -> Result<ItemRow> {
        let live = self.sessions.is_live();
        let sessions = self.sessions.all.iter().map(|(of, session)| SessionLink {
            session: of.clone(),
            agent_name: session.agent_name.clone(),
            live,
        });
        Ok(ItemRow {
            item: self.id().clone(),
            value: serde_json::to_string(self).context(|| format!("encode {}", self.id()))?,
            marks,
            sessions: sessions.collect(),
            queue: self.queue.to_row(self.is_cut_short()),
            unwritten: None,
        })
    }

    /// Its place in a cluster's queue, if it has waited since then.
    pub fn spot(&self, since: Time) -> Spot {
        let QueueRow { labels, bumped_at, .. } = self.queue.to_row(self.is_cut_short());
        let priority = self.queue.priority.filter(|_| self.id().repo.is_project());
        Spot { bumped_at, labels, priority, since: since.millis() }
    }

    fn is_cut_short(&self) -> bool {
        self.supervision.values().any(Watch::is_cut_short)
    }
}

impl Loaded {
    /// Whether the database or a record is out of date.
    pub fn needs_storing(&self) -> bool {
        self.item != self.stored || self.is_unwritten || !self.damage.is_empty()
    }

    pub fn to_row(&self, config: &Config) -> Result<ItemRow> {
        let Self { item, on_disk, .. } = self;
        let unwritten = (*on_disk != records::digests(item)?).then(|| on_disk.clone());
        Ok(ItemRow { unwritten, ..item.to_row(marks::of(item, config))? })
    }

    /// Follows a commit. If the records are behind, or new to the database, this writes them and
    /// notes their stamps.
    pub fn write_records(&mut self, store: &Store, are_behind: bool) -> Result<()> {
        let is_news = self.stored.record != self.item.record
            || self.stored.sessions != self.item.sessions
            || self.item.is_blank();
        if are_behind || is_news {
            self.is_unwritten = true;
            records::write(store, &self.item, &mut self.on_disk)?;
            let id = self.item.id();
            let stamps = [store.portable().stamp(id)?, store.sessions().stamp(id)?];
            let stamps = Vec::from_iter(stamps.into_iter().flatten());
            store.db().records_written(id, &stamps, self.item.is_blank())?;
        }
        (self.stored, self.is_unwritten) = (self.item.clone(), false);
        self.damage.clear();
        Ok(())
    }
}
