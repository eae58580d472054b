//! The trusted record of an item's loops, under the state root. The state files in the checkout,
//! which the agent can write, are copies of it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::definition::{PULL_REQUEST_LOOP, WORK_ITEM_LOOP};
use super::effect::Pending;
use super::folder::{Checkout, Folder, SpecId};
use super::position::Rail;
use super::run::{Owner, Run};
use super::state::State;
use super::wording;
use crate::core::engine::Engine;
use crate::model::{Error, Event, ItemRef, Result, Time, crash_point};
use crate::store::file::{self, Stored};
use crate::store::lock::Lock;
use crate::sys::git::Git;

const VERSION: u32 = 1;
const PATIENCE: Duration = Duration::from_secs(15);
const ANSWERS_KEPT: usize = 50;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    version: u32,
    pub item: ItemRef,
    pub folder: Folder,
    pub state: State,
    pub pulls: Vec<PullLoop>,
    /// The keys of the activities that changed something, each with what its agent was told.
    heard: Vec<(String, Option<String>)>,
    pending: Vec<Pending>,
    /// Set from a step's commit until its copies are written and its effects carried out.
    pub unfinished_since: Option<Time>,
    #[serde(skip)]
    events: Vec<Event>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PullLoop {
    pub pull: ItemRef,
    /// In the checkout of the pull request's own agent.
    pub folder: Folder,
    pub state: State,
}

impl Record {
    pub fn new(item: &ItemRef, folder: Folder, state: State) -> Self {
        Self {
            version: VERSION,
            item: item.clone(),
            folder,
            state,
            pulls: Vec::new(),
            heard: Vec::new(),
            pending: Vec::new(),
            unfinished_since: None,
            events: Vec::new(),
        }
    }

    /// The item's record or, failing one, what its session's state file says. Writes nothing.
    /// While the graph is turned off, no item has one.
    pub fn read(engine: &Engine, item: &ItemRef) -> Result<Option<Self>> {
        if !is_on(engine) {
            return Ok(None);
        }
        match Self::at(&path(engine, item))? {
            None => Self::of_session(engine, item),
            stored => Ok(stored),
        }
    }

    /// A damaged record reads as absent. The next change sets it aside, where `status` names it.
    fn at(path: &Path) -> Result<Option<Self>> {
        match file::inspect_json(path)? {
            Stored::Sound(record) => known_format(Some(record), path),
            Stored::Absent | Stored::Damaged(_) => Ok(None),
        }
    }

    /// Takes over a loop that began before there was a record. No approval comes with it.
    fn of_session(engine: &Engine, item: &ItemRef) -> Result<Option<Self>> {
        let session = engine.sessions().get(item)?;
        let own = session
            .own()
            .filter(|own| own.is_live() && own.agent(item).is_some() && own.cwd.is_absolute());
        let Some(checkout) = own.map(|own| Checkout::resolve(&own.cwd)).transpose()?.flatten()
        else {
            return Ok(None);
        };
        let folder =
            checkout.specs(&engine.config().routing.graph.spec_dir)?.item(&SpecId::of(item));
        match folder.read_state() {
            Ok(Some(state))
                if Git::new(&engine.config(), &item.repo).is_clone(checkout.path())? =>
            {
                Self::adopt(engine, item, folder, state).map(Some)
            }
            // A file that can't be used gives no loop, and without one nothing can be merged.
            _ => Ok(None),
        }
    }

    /// A record of what the state files in `folder` say.
    pub fn adopt(
        engine: &Engine,
        item: &ItemRef,
        folder: Folder,
        mut state: State,
    ) -> Result<Self> {
        SpecId::of(item).as_str().clone_into(&mut state.work_item);
        // Whoever wrote the file must not be able to put words in a person's mouth.
        state.decisions.values_mut().for_each(|decision| decision.text.clear());
        let session = engine.sessions().get(item)?;
        let mut record = Self::new(item, folder, state);
        for (pull, endpoint) in session.pull_requests().filter(|(_, it)| it.cwd.is_absolute()) {
            let folder = record.pull_folder(pull);
            if let Some((state, own)) = folder.read_state()?.zip(Checkout::resolve(&endpoint.cwd)?)
            {
                let (pull, folder) = (pull.clone(), folder.within(&own));
                record.pulls.push(PullLoop { pull, folder, state });
            }
        }
        Ok(record)
    }

    /// The stored records of items with this number, in any repository.
    pub fn numbered(engine: &Engine, number: u64) -> Result<Vec<Self>> {
        let (dir, ending) = (engine.layout().graph_dir(), format!("-{number}.json"));
        let names = file::list(&dir)?.into_iter().filter(|name| name.ends_with(&ending));
        names.filter_map(|name| Self::at(&dir.join(name)).transpose()).collect()
    }

    /// The records with a step to finish or a loop that is stuck, found without reading the rest.
    pub fn flagged(engine: &Engine) -> Result<Vec<Self>> {
        let names = file::list(&flags_dir(engine))?.into_iter();
        let paths = names.map(|name| engine.layout().graph_dir().join(format!("{name}.json")));
        paths.filter_map(|path| Self::at(&path).transpose()).collect()
    }

    pub fn is_in(&self, checkout: &Checkout) -> bool {
        let mut folders = self.pulls.iter().map(|it| &it.folder).chain([&self.folder]);
        folders.any(|folder| folder.checkout() == checkout.path())
    }

    /// Whether this is a linked pull request that was merged or closed.
    pub fn has_closed(&self, pull: &ItemRef) -> bool {
        let mut linked = self.state.pull_requests.iter();
        linked.any(|linked| linked.pull == *pull && !linked.is_open())
    }

    /// A pull request's folder in the item's checkout.
    pub fn pull_folder(&self, pull: &ItemRef) -> Folder {
        let foreign = Some(&pull.repo).filter(|repo| **repo != self.item.repo);
        self.folder.pull(pull.number, foreign)
    }

    pub fn own_run(&self, engine: &Engine) -> Result<Run> {
        let mut run =
            Run::open(engine.config(), self.state.clone(), WORK_ITEM_LOOP, self.folder.clone())?;
        run.owner = Some(Owner::item(&self.item));
        for pull in &self.pulls {
            if !self.open_pull(engine, pull)?.is_finished() {
                run.unfinished_pulls.push(pull.pull.short());
            }
        }
        Ok(run)
    }

    pub fn pull_run(&self, engine: &Engine, pull: &ItemRef) -> Result<Option<Run>> {
        let found = self.pulls.iter().find(|it| it.pull == *pull);
        found.map(|found| self.open_pull(engine, found)).transpose()
    }

    /// The item's own loop, then its pull requests'.
    pub fn runs(&self, engine: &Engine) -> Result<Vec<Run>> {
        let pulls = self.pulls.iter().map(|pull| self.open_pull(engine, pull));
        [self.own_run(engine)].into_iter().chain(pulls).collect()
    }

    fn open_pull(&self, engine: &Engine, it: &PullLoop) -> Result<Run> {
        let mut run =
            Run::open(engine.config(), it.state.clone(), PULL_REQUEST_LOOP, it.folder.clone())?;
        run.owner = Some(Owner { item: self.item.clone(), pull: Some(it.pull.clone()) });
        run.state_path = self.pull_folder(&it.pull).state_path();
        Ok(run)
    }

    /// Takes back a run with all that it caused. The item's agent is told when the last pull
    /// request that it waits for is through.
    pub fn keep(&mut self, engine: &Engine, run: Run) -> Result<()> {
        let pull = run.owner.as_ref().and_then(|owner| owner.pull.as_ref());
        let inner = self.pulls.iter_mut().find(|it| Some(&it.pull) == pull);
        let is_finished_pull = inner.is_some() && run.is_finished();
        let state = inner.map_or(&mut self.state, |inner| &mut inner.state);
        let is_changed = *state != run.state || !run.effects.is_empty();
        *state = run.state;
        self.pending.extend(run.effects.into_iter().map(Pending::from));
        self.events.extend(run.events);
        if is_changed {
            self.touch();
        }
        if is_finished_pull && is_changed {
            self.release_waiting_agent(engine)?;
        }
        Ok(())
    }

    /// Tells an agent whose claim waited for pull requests to make it again.
    pub fn release_waiting_agent(&mut self, engine: &Engine) -> Result<()> {
        let mut run = self.own_run(engine)?;
        if run.awaits_pulls() && run.unfinished_pulls.is_empty() {
            run.state.parked = None;
            let claim = wording::verb(&run, "complete");
            let node = &run.state.current_node;
            run.tell(format!(
                "No pull request's loop is open any more. Run: {claim} --node {node}"
            ));
        }
        self.keep(engine, run)
    }

    /// Marks the record as changed.
    pub fn touch(&mut self) {
        self.unfinished_since.get_or_insert_with(Time::now);
    }

    /// What the agent was told of an activity that has had its effect already.
    pub fn heard(&self, key: &str) -> Option<Option<String>> {
        let found = self.heard.iter().find(|(known, _)| known == key);
        found.map(|(_, line)| line.clone())
    }

    pub fn remember(&mut self, key: &str, line: Option<String>) {
        self.heard.push((key.to_owned(), line));
        self.heard.drain(..self.heard.len().saturating_sub(ANSWERS_KEPT));
        self.touch();
    }

    /// Changes the record under its lock. The step is committed with its effects before any is
    /// carried out, so that whoever comes next finishes it after a crash.
    pub fn change<T>(
        engine: &Engine,
        item: &ItemRef,
        change: impl FnOnce(&mut Option<Self>) -> Result<T>,
    ) -> Result<T> {
        let _lock = lock(engine, item)?;
        let path = path(engine, item);
        let mut record = match known_format(file::read_json_or_set_aside(&path)?, &path)? {
            None => Self::of_session(engine, item)?.map(|mut adopted| {
                adopted.touch();
                adopted
            }),
            stored => stored,
        };
        let value = change(&mut record)?;
        if let Some(record) = &mut record {
            record.commit(engine, &path)?;
        }
        Ok(value)
    }

    fn commit(&mut self, engine: &Engine, path: &Path) -> Result<()> {
        let flag = flags_dir(engine).join(self.item.unique_slug());
        if self.unfinished_since.is_some() {
            file::write(&flag, b"")?;
            file::write_json(path, self)?;
        }
        self.events.drain(..).for_each(|event| engine.emit(event));
        if self.unfinished_since.is_some() {
            crash_point("graph-committed");
            self.write_copies(engine)?;
            for pending in std::mem::take(&mut self.pending) {
                pending.carry_out(engine, &self.item.to_string())?;
            }
            crash_point("graph-announced");
            self.unfinished_since = None;
            file::write_json(path, self)?;
        }
        let needs_someone = |run: &Run| run.is_due() || run.state.escalation().is_some();
        match self.runs(engine)?.iter().any(needs_someone) {
            true => Ok(()),
            false => file::remove(&flag),
        }
    }

    fn write_copies(&self, engine: &Engine) -> Result<()> {
        let run = self.own_run(engine)?;
        let copy = |folder: &Folder, state: &State| match folder.lock_state()? {
            Some(file) => file.write(state),
            None => Ok(()),
        };
        let mut copies = vec![copy(&self.folder, &self.state)];
        copies.extend(self.pulls.iter().map(|it| copy(&self.pull_folder(&it.pull), &it.state)));
        copies.extend(run.graph.guest.then(|| self.folder.keep_out_of_commits()));
        for copied in copies {
            engine.report(copied, || Event::warning("graph.hook_degraded").item(&self.item));
        }
        let rail = Rail::of(&run);
        engine
            .items()
            .update(&self.item, |portable| portable.set_section(Rail::SECTION, Some(rail)))
    }

    /// Like [`Self::change`], and does nothing for an item that has no loop.
    pub fn amend(
        engine: &Engine,
        item: &ItemRef,
        change: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        if !is_on(engine) {
            return Ok(());
        }
        Self::change(engine, item, |record| record.as_mut().map_or(Ok(()), change))
    }

    pub fn remove(engine: &Engine, item: &ItemRef) -> Result<()> {
        if !path(engine, item).exists() {
            return Ok(());
        }
        let _lock = lock(engine, item)?;
        file::remove(&flags_dir(engine).join(item.unique_slug()))?;
        file::remove(&path(engine, item))
    }
}

pub fn is_on(engine: &Engine) -> bool {
    engine.config().routing.graph.enabled
}

fn known_format(record: Option<Record>, path: &Path) -> Result<Option<Record>> {
    match record {
        Some(record) if record.version > VERSION => Err(Error::failed(format!(
            "{} is from a newer the-loop; upgrade this one",
            path.display()
        ))),
        record => Ok(record),
    }
}

fn lock(engine: &Engine, item: &ItemRef) -> Result<Lock> {
    Lock::acquire(&engine.layout().lock(&format!("graph-{}", item.unique_slug())), PATIENCE)
}

fn path(engine: &Engine, item: &ItemRef) -> PathBuf {
    engine.layout().graph_dir().join(format!("{}.json", item.unique_slug()))
}

fn flags_dir(engine: &Engine) -> PathBuf {
    engine.layout().graph_dir().join("attention")
}
