//! A lane under its lock: the only way to change an item.

use std::sync::Arc;
use std::time::Duration;

use super::handle::Engine;
use super::{fetch, immediate};
use crate::config::Config;
use crate::core::decide::{self, Decision, Effect, Facts, Input, Need, Task};
use crate::core::graph::Changed;
use crate::core::item::{Item, Loaded, Mark};
use crate::model::cluster::Addressed;
use crate::model::{
    Activity, Context, Error, Event, Kind, Origin, Outcome, Outgoing, Result, Row, RowState,
    Target, Time, Wait, crash_point, nonce,
};
use crate::store::db::{Commit, Destination};
use crate::store::lock::Lock;
use crate::store::{Job, reserve};

/// The lock is held for a decision, a launch or the end of an agent, and never for a clone.
const PATIENCE: Duration = Duration::from_secs(60);

/// What is staged here takes effect at [`Self::commit`], all of it or none.
pub struct OpenLane<'a> {
    pub config: Arc<Config>,
    pub target: Target,
    /// Whether the last commit left the item's loop at a code node.
    pub is_due: bool,
    engine: &'a Engine,
    /// `None` for a standing session.
    loaded: Option<Loaded>,
    staged: Commit,
    events: Vec<Event>,
    /// The staged tasks that end an agent.
    endings: Vec<Task>,
    /// Held from asking whether an agent's name is free until it is committed.
    naming: Option<Lock>,
    _lock: Lock,
}

impl<'a> OpenLane<'a> {
    pub fn open(engine: &'a Engine, target: &Target) -> Result<Self> {
        Self::try_open(engine, target, PATIENCE)?.ok_or_else(|| busy(target))
    }

    pub fn try_open(
        engine: &'a Engine,
        target: &Target,
        patience: Duration,
    ) -> Result<Option<Self>> {
        Self::try_open_if(engine, target, patience, || engine.may_act(target))
    }

    /// For a lane that is on its way to or from another member.
    pub fn open_moving(engine: &'a Engine, target: &Target) -> Result<Self> {
        Self::try_open_if(engine, target, PATIENCE, || Ok(()))?.ok_or_else(|| busy(target))
    }

    /// Takes in whatever its records say anew, and finishes what a dead process left undone.
    pub(super) fn try_open_if(
        engine: &'a Engine,
        target: &Target,
        patience: Duration,
        is_allowed: impl Fn() -> Result<()>,
    ) -> Result<Option<Self>> {
        let path = engine.layout().lane_lock("lane", target);
        let Some(_lock) = Lock::try_acquire(&path, patience)? else {
            return Ok(None);
        };
        is_allowed()?;
        let mut lane = Self {
            config: engine.config(),
            target: target.clone(),
            is_due: false,
            engine,
            loaded: target.item().map(|item| engine.items().load(item)).transpose()?,
            staged: Commit::default(),
            events: Vec::new(),
            endings: Vec::new(),
            naming: None,
            _lock,
        };
        if let (Some(loaded), Some(item)) = (&mut lane.loaded, target.item()) {
            let damaged = |error| Event::error("state.set_aside").item(item).because(error);
            lane.events.extend(loaded.damage.iter().map(damaged));
            lane.staged.taken_entries = std::mem::take(&mut loaded.taken_entries);
            for (key, effect) in std::mem::take(&mut loaded.pending) {
                lane.stage_keyed(effect.into(), key)?;
            }
            // A failure here fails again at the caller's commit, which knows what is at stake.
            if let Err(error) = lane.commit() {
                tracing::warn!("{item} could not be brought up to date: {error}");
            }
            immediate::run(engine, &lane.config, item)?;
        }
        Ok(Some(lane))
    }

    /// Opens the lane, and commits the input that `due` finds for it, if any. The lock is given up
    /// while a slow fact is fetched, and `due` then asked again.
    pub fn open_after(
        engine: &'a Engine,
        target: &Target,
        due: impl Fn(&Self) -> Result<Option<Input<'static>>>,
    ) -> Result<Self> {
        let mut facts = Facts::default();
        loop {
            let mut lane = Self::open(engine, target)?;
            let Some(input) = due(&lane)? else { return Ok(lane) };
            let need = match lane.decide(&input, &mut facts)? {
                Ok(Decision { item, effects, .. }) => {
                    lane.set_item(item);
                    lane.stage(effects)?;
                    return lane.commit().map(|()| lane);
                }
                Err(need) => need,
            };
            drop(lane);
            let fact = fetch::fetch(engine, &engine.config(), target, &need, &|| false);
            facts.learn(need, fact);
        }
    }

    pub fn item(&self) -> Option<&Item> {
        self.loaded.as_ref().map(|loaded| &loaded.item)
    }

    /// Decides, fetching the quick facts on the way. The inner error is a slow one that is needed.
    pub fn decide(&mut self, input: &Input, facts: &mut Facts) -> Result<Result<Decision, Need>> {
        facts.forget_quick();
        loop {
            let item = self.item().ok_or_else(|| Error::failed("a standing session is no item"))?;
            let decision = decide::decide(item, input, facts, &self.config, Time::now());
            let need = match facts.take_missing() {
                None => return decision.map(Ok),
                Some(need) if need.is_slow() => return Ok(Err(need)),
                Some(need) => need,
            };
            // These are read from the inbox, which must hold all that has been decided.
            if matches!(need, Need::Backlog {} | Need::History {} | Need::Delivered {})
                && !self.staged.rows.is_empty()
            {
                self.commit()?;
            }
            if matches!(need, Need::NameTaken { .. }) && self.naming.is_none() {
                let path = self.engine.layout().lock("session-names");
                self.naming = Some(Lock::acquire(&path, PATIENCE)?);
            }
            self.learn(need, facts);
        }
    }

    fn learn(&self, need: Need, facts: &mut Facts) {
        let fact = fetch::fetch(self.engine, &self.config, &self.target, &need, &|| false);
        facts.learn(need, fact);
    }

    /// Decides on a request or a report, and stages the result.
    pub fn apply(&mut self, input: &Input) -> Result<(Outcome, Option<Changed>)> {
        let mut facts = Facts::default();
        loop {
            match self.decide(input, &mut facts)? {
                Ok(Decision { item, outcome, effects, changed }) => {
                    self.set_item(item);
                    return self.stage(effects).map(|()| (outcome, changed));
                }
                Err(need) => self.learn(need, &mut facts),
            }
        }
    }

    pub fn set_item(&mut self, item: Item) {
        if let Some(loaded) = &mut self.loaded {
            loaded.item = item;
        }
    }

    pub fn save(&mut self, rows: &[Row]) {
        self.staged.rows.extend_from_slice(rows);
    }

    /// The commit ends the lane's arrival from another member, and leaves it with these notes.
    pub fn arrive(&mut self, notes: String) {
        self.staged.arrival_notes = Some(notes);
    }

    pub(super) fn finish_task(&mut self, id: i64) {
        self.staged.finished_task = Some(id);
    }

    /// Stages the effects of deciding `row`, and the row as they and the outcome leave it.
    pub(super) fn settle(
        &mut self,
        row: &mut Row,
        outcome: Outcome,
        effects: Vec<Effect>,
    ) -> Result<()> {
        match outcome {
            Outcome::Queued(wait @ Wait::LastPhase) => {
                row.wait(RowState::New, wait, Duration::from_secs(1));
            }
            Outcome::Queued(wait) => row.wait(RowState::New, wait, Duration::ZERO),
            finished => row.finish(finished),
        }
        for effect in effects {
            if let Effect::Deliver { session, text } = effect {
                (row.session, row.text, row.attempts) = (Some(session), Some(text), 0);
                row.wait(RowState::Queued, Wait::Turn, Duration::ZERO);
            } else {
                self.stage_keyed(effect, nonce())?;
            }
        }
        self.save(std::slice::from_ref(row));
        Ok(())
    }

    pub fn stage(&mut self, effects: impl IntoIterator<Item = Effect>) -> Result<()> {
        effects.into_iter().try_for_each(|effect| self.stage_keyed(effect, nonce()))
    }

    fn stage_keyed(&mut self, effect: Effect, key: String) -> Result<()> {
        let (staged, lane) = (&mut self.staged, &self.target);
        match effect {
            Effect::Log(event) => self.events.push(event),
            Effect::Post { outgoing: Outgoing::Notice(notice), .. }
                if !self.engine.channel().wants(&notice.event_type) => {}
            Effect::Post { key: own, outgoing } => {
                staged.posts.push((own.unwrap_or(key), outgoing))
            }
            Effect::Tell { to, text } => {
                let words = Kind::Instruction { text };
                let told = Activity::keyed(key.clone(), to, Origin::Internal, words);
                staged.activities.push((key, lane.clone(), told));
            }
            Effect::Accept(activities) => staged.activities.extend(
                activities.into_iter().map(|found| (found.key.clone(), lane.clone(), found)),
            ),
            Effect::Forward { to, activity } => {
                let key = format!("{} in {}", activity.key, to.key());
                match self.config.cluster.is_on() && lane.item() != Some(&to) {
                    true => staged.relayed.push(Addressed { lane: to, key, activity }),
                    false => staged.activities.push((key, to.into(), activity)),
                }
            }
            Effect::Update(row) => staged.rows.push(row),
            Effect::Reopen(id) => staged.reopened.push(id),
            Effect::Task(task) => {
                let stored = serde_json::to_string(&task).context(|| "encode a task")?;
                staged.tasks.extend(lane.item().map(|item| (item.clone(), key, stored)));
                self.endings.extend(matches!(task, Task::EndAgent { .. }).then_some(task));
            }
            Effect::Deliver { .. } => unreachable!("only the decision on a row delivers it"),
        }
        Ok(())
    }

    /// One transaction; then the item's records, its events and its immediate tasks.
    pub fn commit(&mut self) -> Result<()> {
        let engine = self.engine;
        self.stage_status();
        self.staged.lane = self.target.item().cloned();
        let changed = self.loaded.as_ref().filter(|loaded| loaded.needs_storing());
        self.staged.item = changed.map(|loaded| loaded.to_row(&self.config)).transpose()?;
        let moves_loop = changed.is_some_and(|loaded| {
            loaded.stored.loops.is_some() && loaded.item.loops != loaded.stored.loops
        });
        let writes_records = self.staged.item.as_ref().is_some_and(|row| row.unwritten.is_some());
        let is_a_step = writes_records || !self.staged.tasks.is_empty();
        if is_a_step {
            crash_point("decided");
        }
        if !self.staged.is_empty() {
            self.make_room_if_ending(|| engine.db().commit(&self.staged))?;
        }
        let committed = std::mem::take(&mut self.staged);
        self.naming = None;
        if is_a_step {
            crash_point("stepped");
        }
        if moves_loop {
            crash_point("graph-committed");
        }
        if let Some(row) = &committed.item {
            self.is_due = Mark::Due.is_in(row.marks);
            self.write_records(writes_records);
        }
        if is_a_step {
            crash_point("published");
        }
        engine.emit_all(&std::mem::take(&mut self.events));
        self.wake_for(&committed);
        self.endings.clear();
        match self.target.item().filter(|_| !committed.tasks.is_empty()) {
            Some(item) => immediate::run(engine, &self.config, item),
            None => Ok(()),
        }
    }

    /// Any change of the item, or of a message on its way, may outdate its status comment.
    fn stage_status(&mut self) {
        let Some(Loaded { item, stored, .. }) = &self.loaded else { return };
        let is_message = |row: &Row| row.session.is_some() || row.attempts > 0;
        if self.config.routing.announce.enabled
            && (item.has_status || stored.has_status)
            && (item != stored || self.staged.rows.iter().any(is_message))
        {
            self.staged.posts.push((String::new(), Outgoing::Status { item: item.id().clone() }));
        }
    }

    /// The step stands if this fails: the records are written by whoever opens the lane next.
    fn write_records(&mut self, are_behind: bool) {
        let (engine, Some(mut loaded)) = (self.engine, self.loaded.take()) else {
            return;
        };
        let written = self.make_room_if_ending(|| loaded.write_records(engine, are_behind));
        engine.report(written, || Event::error("state.unwritten").item(&self.target));
        self.loaded = Some(loaded);
    }

    /// An agent that has filled the disk is ended all the same, and the reserve then given up so
    /// that its end can be recorded.
    fn make_room_if_ending(&self, mut write: impl FnMut() -> Result<()>) -> Result<()> {
        let first_try = write();
        let is_at_stake = first_try.is_err() && !self.endings.is_empty();
        let Some(item) = self.target.item().filter(|_| is_at_stake) else {
            return first_try;
        };
        for task in &self.endings {
            immediate::carry_out(self.engine, &self.config, item, "", task)?;
        }
        reserve::release(self.engine.layout())?;
        write()
    }

    fn wake_for(&self, committed: &Commit) {
        for (_, outgoing) in &committed.posts {
            self.engine.note_post(Destination::of(outgoing));
        }
        for (_, lane, _) in &committed.activities {
            self.engine.wake(Job::Decide(lane.clone()));
        }
        if !committed.tasks.is_empty() {
            self.engine.wake(Job::Work(self.target.clone()));
        }
    }

    /// Notes how the item's records stand, so that listings need not read them.
    pub(super) fn restamp(&mut self) -> Result<()> {
        self.commit()?;
        self.loaded.as_mut().map_or(Ok(()), |loaded| loaded.write_records(self.engine, true))
    }
}

fn busy(target: &Target) -> Error {
    Error::unavailable(format!("{target} is busy; try again"))
}
