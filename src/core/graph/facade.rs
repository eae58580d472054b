// FACADE

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::{
    Checkout, Choices, Disk, Effect, Folder, Gate, Graph, Inputs, Invocation, Loops, Position,
    State, Step, Verdict,
};
use crate::adapters::channels;
use crate::config::Config;
use crate::core::engine::Engine;
use crate::core::verbs::graph::drive;
pub use crate::core::verbs::graph::{merge_approved, observations};
use crate::model::{
    Activity, Context, Event, ItemRef, Kind, Origin, Outgoing, Result, Subject, System, Time,
    crash_point, nonce,
};
use crate::store::file::{self, Stored};
use crate::store::lock::Lock;

// Not temporary: this belongs beside `Config::authorizes`.
impl Config {
    /// Whether an authorized person has this id on any of their accounts.
    pub fn authorizes_id(&self, id: &str) -> bool {
        [System::GitHub, System::Slack].iter().any(|system| self.authorizes(&system.person(id)))
    }
}

struct Live<'a>(&'a Engine, Disk<'a>);

impl Inputs for Live<'_> {
    fn graph(&self, name: &str) -> Result<Arc<Graph>> {
        self.1.graph(name)
    }
    fn file(&self, folder: &Folder, name: &str) -> Result<Option<String>> {
        self.1.file(folder, name)
    }
    fn state_file(&self, folder: &Folder) -> Result<Option<State>> {
        self.1.state_file(folder)
    }
    fn verdict(&self, invocation: &Invocation) -> Result<Verdict> {
        self.1.verdict(invocation)
    }
    fn subject(&self, item: &ItemRef) -> Result<Option<Subject>> {
        self.0.github().subject(item)
    }
    fn own_comments(&self, item: &ItemRef, since: Time) -> Result<Vec<String>> {
        let (comments, us) =
            (self.0.github().comments(item, Some(since))?, self.0.github().viewer()?);
        let is_us = |author: &String| author.eq_ignore_ascii_case(&us);
        let ours = comments.into_iter().filter(|it| it.author.as_ref().is_some_and(is_us));
        Ok(ours.map(|it| it.body).collect())
    }
}

fn path(engine: &Engine, item: &ItemRef) -> PathBuf {
    engine.layout().graph_dir().join(format!("{}.json", item.unique_slug()))
}

fn record_at(path: &Path) -> Result<Option<Value>> {
    Ok(match file::inspect_json(path)? {
        Stored::Sound(record) => Some(record),
        _ => None,
    })
}

fn records(engine: &Engine) -> Result<Vec<(ItemRef, Value)>> {
    let dir = engine.layout().graph_dir();
    let mut found = Vec::new();
    for name in file::list(&dir)?.into_iter().filter(|name| name.ends_with(".json")) {
        if let Some(record) = record_at(&dir.join(name))? {
            found.push((record["item"].as_str().unwrap_or_default().parse()?, record));
        }
    }
    Ok(found)
}

fn loops_in(record: Value) -> Result<Loops> {
    serde_json::from_value(record).context(|| "read a graph record")
}

pub fn all(engine: &Engine) -> Result<Vec<(ItemRef, Loops)>> {
    records(engine)?.into_iter().map(|(item, record)| Ok((item, loops_in(record)?))).collect()
}

fn open_pulls(engine: &Engine, item: &ItemRef) -> Result<Vec<(ItemRef, PathBuf)>> {
    let session = engine.sessions().get(item)?;
    let open = session.pull_requests().filter(|(_, it)| it.is_live());
    Ok(open.map(|(pull, it)| (pull.clone(), it.cwd.clone())).collect())
}

pub fn read(engine: &Engine, item: &ItemRef) -> Result<Option<Loops>> {
    if let Some(record) = record_at(&path(engine, item))? {
        return loops_in(record).map(Some);
    }
    match engine.sessions().get(item)?.own().filter(|it| it.is_live() && it.agent(item).is_some()) {
        Some(own) => super::adopt(&engine.config(), item, &own.cwd, &open_pulls(engine, item)?),
        None => Ok(None),
    }
}

pub fn step<T>(
    engine: &Engine,
    item: &ItemRef,
    change: impl FnOnce(&mut Step, &mut Option<Loops>) -> Result<T>,
) -> Result<T> {
    let lock = engine.layout().lock(&format!("graph-{}", item.unique_slug()));
    let _lock = Lock::acquire(&lock, Duration::from_secs(15))?;
    let (config, path) = (engine.config(), path(engine, item));
    let record: Value = file::read_json_or_set_aside(&path)?.unwrap_or_default();
    let (before, live) = (read(engine, item)?, Live(engine, Disk(&config)));
    let (mut loops, mut step) = (before.clone(), Step::new(&config, &live, item, Time::now()));
    let value = change(&mut step, &mut loops)?;
    let mut pending = super::pending_effects(&record);
    pending.extend(step.effects.into_iter().map(|it| (format!("graph:{}", nonce()), it)));
    step.events.into_iter().for_each(|event| engine.emit(event));
    let is_changed = loops != before || !pending.is_empty() || record.is_null();
    let Some(loops) = loops.filter(|_| is_changed) else { return Ok(value) };
    let mut record = json!(loops);
    record["item"] = json!(item);
    record["pending"] = pending.iter().map(|(key, it)| json!({"key": key, "effect": it})).collect();
    file::write_json(&path, &record)?;
    crash_point("graph-committed");
    let degraded = || Event::warning("graph.hook_degraded").item(item);
    loops.write_copies(&config, item).iter().for_each(|it| engine.emit(degraded().because(it)));
    if let Ok(progress) = loops.read(&config, &live, item).progress() {
        engine.items().update(item, |portable| portable.set_section("graph", Some(progress)))?;
    }
    for (key, effect) in pending {
        match effect {
            Effect::Tell { to, text } => {
                let told = Activity::keyed(key, to, Origin::Internal, Kind::Instruction { text });
                engine.accept(&[told], &[])?;
            }
            Effect::Post(Outgoing::Notice(notice)) => channels::announce(engine, &key, notice)?,
            Effect::Post(outgoing) => engine.post_once(&key, outgoing)?,
            Effect::Checkout(effect) => {
                engine.report(effect.carry_out(&config, &key), degraded);
            }
        }
    }
    record["pending"] = json!([]);
    file::write_json(&path, &record).map(|()| value)
}

fn amend<T: Default>(
    engine: &Engine,
    item: &ItemRef,
    change: impl FnOnce(&mut Step, &mut Loops) -> Result<T>,
) -> Result<T> {
    if !engine.config().routing.graph.enabled {
        return Ok(T::default());
    }
    step(engine, item, |step, loops| loops.as_mut().map_or(Ok(T::default()), |it| change(step, it)))
}

fn ask<T: Default>(
    engine: &Engine,
    item: &ItemRef,
    question: impl FnOnce(&Position) -> Result<T>,
) -> Result<T> {
    let config = engine.config();
    match read(engine, item)? {
        Some(loops) => question(&loops.read(&config, &Disk(&config), item)),
        None => Ok(T::default()),
    }
}

fn drive_if_due(engine: &Engine, item: &ItemRef) -> Result<()> {
    if ask(engine, item, |it| it.is_due())? { drive(engine, item) } else { Ok(()) }
}

pub fn check_word(engine: &Engine, item: &ItemRef, word: &str) -> Result<()> {
    let config = engine.config();
    Step::new(&config, &Disk(&config), item, Time::now()).check_word(word)
}

pub fn arm(
    engine: &Engine,
    item: &ItemRef,
    checkout: &Path,
    word: &str,
    cause: &Activity,
) -> Result<()> {
    let Some(folder) = super::place(&engine.config(), item, checkout)? else {
        let (path, repo) = (checkout.display(), &item.repo);
        let why = format!("{path} is not a checkout of {repo}; set routing.workspace.root");
        engine.emit(Event::warning("graph.skipped").item(item).with("reason", why));
        return Ok(());
    };
    let cleaned = super::was_cleaned_up(engine.items().get(item)?.sections.get("graph"));
    let pulls = open_pulls(engine, item)?;
    step(engine, item, |step, loops| step.arm(loops, folder, word, cause, &pulls, cleaned))?;
    drive_if_due(engine, item)
}

pub fn hear(engine: &Engine, item: &ItemRef, activity: &Activity) -> Result<Option<String>> {
    let line = amend(engine, item, |step, loops| step.hear(loops, activity))?;
    drive_if_due(engine, item).map(|()| line)
}

pub fn pr_linked(
    engine: &Engine,
    item: &ItemRef,
    pull: &ItemRef,
    own: Option<&Path>,
) -> Result<()> {
    let own = own.map(Checkout::resolve).transpose()?.flatten();
    let session = engine.sessions().get(item)?;
    let has_agent = session.endpoint(pull).is_some_and(|it| !it.tmux_target.is_empty());
    amend(engine, item, |step, loops| {
        step.pull_linked(loops, pull, has_agent, own.as_ref().map(Checkout::path))
    })
}

pub fn pr_closed(engine: &Engine, item: &ItemRef, pull: &ItemRef, merged: bool) -> Result<()> {
    amend(engine, item, |step, loops| step.pull_closed(loops, pull, merged))
}

pub fn cleanup(engine: &Engine, item: &ItemRef) -> Result<()> {
    amend(engine, item, |step, loops| step.cleanup(loops))?;
    file::remove(&path(engine, item))
}

pub fn resume(engine: &Engine) -> Result<()> {
    for (item, record) in records(engine)? {
        if !super::pending_effects(&record).is_empty() {
            let done =
                amend(engine, &item, |_, _| Ok(())).and_then(|()| drive_if_due(engine, &item));
            engine.report(done, || Event::error("graph.resume_failed").item(&item));
        }
    }
    Ok(())
}

pub fn waiting(engine: &Engine, item: &ItemRef) -> Result<Option<Gate>> {
    ask(engine, item, |it| it.gate())
}

pub fn holds_spawn(engine: &Engine, item: &ItemRef) -> Result<bool> {
    ask(engine, item, |it| it.holds_spawn())
}

pub fn on_last_node(engine: &Engine, item: &ItemRef) -> Result<bool> {
    ask(engine, item, |it| it.on_last_node())
}

pub fn is_complete(engine: &Engine, item: &ItemRef) -> Result<bool> {
    ask(engine, item, |it| it.is_complete())
}

pub fn choices(engine: &Engine, item: &ItemRef) -> Result<Choices> {
    ask(engine, item, |it| Ok(it.choices()))
}

pub fn context(engine: &Engine, item: &ItemRef, session: &ItemRef) -> Result<Option<String>> {
    ask(engine, item, |it| it.context(session))
}
