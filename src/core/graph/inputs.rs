//! What the graph reads from outside.

use std::path::Path;
use std::sync::Arc;

use super::command::Invocation;
use super::definition::{self, Graph};
use super::folder::Folder;
use super::state::State;
use super::verdict::Verdict;
use crate::config::{Config, ConfinedFolders};
use crate::model::{Error, ItemRef, Result, Subject, Time};
use crate::sys::process;

/// A step asks only for what it needs, and asks the same again when given the same answers. So
/// whoever lacks an answer may fail the call, drop the step's result, fetch it and step again.
pub trait Inputs {
    /// One of the operator's own graphs.
    fn graph(&self, name: &str) -> Result<Arc<Graph>>;
    fn file(&self, folder: &Folder, name: &str) -> Result<Option<String>>;
    /// One that an item's loop may go on from.
    fn state_file(&self, folder: &Folder) -> Result<Option<State>>;
    /// The harnesses whose program an agent in this folder's checkout would not find.
    fn missing_harnesses(&self, folder: &Folder) -> Result<Vec<String>>;
    /// Runs a command.
    fn verdict(&self, invocation: &Invocation) -> Result<Verdict>;
    fn subject(&self, item: &ItemRef) -> Result<Option<Subject>>;
    /// The bodies that the-loop's own account has posted, oldest first.
    fn own_comments(&self, item: &ItemRef, since: Time) -> Result<Vec<String>>;
}

/// All that a loop is judged and moved by, besides its own state.
#[derive(Clone, Copy)]
pub struct Env<'a> {
    pub config: &'a Config,
    pub inputs: &'a dyn Inputs,
    pub now: Time,
}

impl Env<'_> {
    /// While the graph is turned off, no item has a loop.
    pub fn is_on(&self) -> bool {
        self.config.routing.graph.enabled
    }

    /// A graph that does not load is an error of the kind `Config`.
    pub fn graph(&self, name: &str) -> Result<Arc<Graph>> {
        definition::shipped(name).map_or_else(|| self.inputs.graph(name), Ok)
    }
}

/// Answers from this machine, as it is now. It reaches no tracker.
pub struct Disk<'a>(pub &'a Config);

impl Disk<'_> {
    pub fn env(&self) -> Env<'_> {
        Env { config: self.0, inputs: self, now: Time::now() }
    }

    /// Those that can't be started here. One that a checkout brings along is taken to be there.
    pub fn harnesses_lacking(&self) -> Result<Vec<String>> {
        let is_in_checkout = |name: &String| {
            let program = self.0.harness(name).and_then(|harness| harness.program());
            program.is_some_and(|it| it.contains('/') && Path::new(&it).is_relative())
        };
        let missing = self.harnesses_not_in(Path::new("/"))?;
        Ok(missing.into_iter().filter(|name| !is_in_checkout(name)).collect())
    }

    fn harnesses_not_in(&self, cwd: &Path) -> Result<Vec<String>> {
        let passed = self.0.session_passthrough()?.remove("PATH");
        let path = passed.or_else(|| std::env::var("PATH").ok()).unwrap_or_default();
        let find = |program: String| process::which(&program, &path, cwd);
        let missing = self.0.harnesses.iter().filter(|it| it.program().and_then(find).is_none());
        Ok(missing.map(|harness| harness.name.clone()).collect())
    }
}

impl Inputs for Disk<'_> {
    fn graph(&self, name: &str) -> Result<Arc<Graph>> {
        definition::named(self.0, name)
    }

    fn file(&self, folder: &Folder, name: &str) -> Result<Option<String>> {
        folder.read(name)
    }

    fn state_file(&self, folder: &Folder) -> Result<Option<State>> {
        // A confined agent's word on where its loop stands would take it past the gates.
        if ConfinedFolders::is_agents(folder.checkout()) { Ok(None) } else { folder.read_state() }
    }

    fn missing_harnesses(&self, folder: &Folder) -> Result<Vec<String>> {
        self.harnesses_not_in(folder.checkout())
    }

    fn verdict(&self, invocation: &Invocation) -> Result<Verdict> {
        Ok(invocation.verdict(self.0))
    }

    fn subject(&self, item: &ItemRef) -> Result<Option<Subject>> {
        Err(Error::failed(format!("only its tracker can describe {item}")))
    }

    fn own_comments(&self, item: &ItemRef, _since: Time) -> Result<Vec<String>> {
        Err(Error::failed(format!("only its tracker has the comments on {item}")))
    }
}
