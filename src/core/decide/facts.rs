//! What a decision knows besides the item.
//!
//! A decision asks for what it needs. If that has not been fetched, the need is noted and the
//! decision is void: the engine fetches the fact and decides again. So only `decide` knows when a
//! fact is needed, and it still does no I/O.

use std::cell::RefCell;
use std::sync::Arc;

use crate::core::graph::{self, Folder, Graph, Invocation, State, Verdict};
use crate::core::item::Item;
use crate::model::usage::Amounts;
use crate::model::{
    Activity, Agent, AgentStatus, Changes, CommentId, Error, ItemRef, Person, PullHead, Repo,
    Result, Review, Row, Subject, Time,
};
use crate::ports::driver::Trace;
use crate::ports::forge::{CheckState, Dequeued, PullState, Thread};

/// Declares each need with its arguments and its answer, and the method that asks for it.
macro_rules! needs {
    ($($(#[$doc:meta])* $name:ident: $method:ident($($arg:ident: $type:ty),*) -> $answer:ty;)*) => {
        #[derive(Clone, Debug, PartialEq)]
        pub enum Need {
            $($(#[$doc])* $name { $($arg: $type),* },)*
        }

        #[expect(clippy::large_enum_variant, reason = "each lives only for one step")]
        pub enum Fact {
            $($name($answer),)*
        }

        impl Facts {
            $(pub fn $method(&self, $($arg: &$type),*) -> Result<&$answer> {
                match self.ask(Need::$name { $($arg: $arg.to_owned()),* })? {
                    Fact::$name(answer) => Ok(answer),
                    _ => unreachable!("each need is answered with the fact of its name"),
                }
            })*
        }
    };
}

needs! {
    /// The lane's unfinished rows.
    Backlog: backlog() -> Vec<Row>;
    /// Its latest finished ones.
    History: history() -> Vec<Row>;
    /// All of them that have reached an agent, and are still kept.
    Delivered: delivered() -> Vec<Row>;
    /// When this database was begun.
    Begun: begun() -> Time;
    AnyLive: any_live() -> bool;
    Other: other(item: ItemRef) -> Box<Item>;
    /// The work items that hear a pull request.
    Owners: owners(pull: ItemRef) -> Vec<ItemRef>;
    /// The work items that it is linked to, stopped ones too.
    LinkedTo: linked_to(pull: ItemRef) -> Vec<ItemRef>;
    /// The items that want the news of a ticket.
    Waiters: waiters(ticket: ItemRef) -> Vec<ItemRef>;
    /// Each item that it holds back, directly or through others, with its blocker on the way.
    HeldBackBy: held_back_by(ticket: ItemRef) -> Vec<(ItemRef, ItemRef)>;
    NameTaken: name_taken(name: String) -> bool;
    Statuses: statuses(agents: Vec<Agent>) -> Vec<AgentStatus>;
    /// The same, for a decision that must be made even while the driver does not answer.
    StatusesOrUnknown: statuses_or_unknown(agents: Vec<Agent>) -> Vec<AgentStatus>;
    Tokens: tokens(agent: Agent, created_at: Time) -> Option<u64>;
    /// All that is recorded for it.
    Used: used(item: ItemRef) -> Amounts;
    Trace: trace(agent: Agent, marker: String) -> Trace;
    Graph: own_graph(name: String) -> Arc<Graph>;
    File: artifact(folder: Folder, name: String) -> Option<String>;
    StateFile: stored_state(folder: Folder) -> Option<State>;
    MissingHarnesses: harnesses_not_found(folder: Folder) -> Vec<String>;
    /// The same, wherever an agent may come to work.
    HarnessesLacking: harnesses_lacking() -> Vec<String>;

    Subject: subject(item: ItemRef) -> Option<Subject>;
    BlockedBy: blocked_by(item: ItemRef) -> Vec<ItemRef>;
    PresetLabels: preset_labels(repo: Repo) -> Vec<String>;
    PullRequest: pull_request(pull: ItemRef) -> Subject;
    PullState: pull_state(pull: ItemRef) -> PullState;
    Dequeued: dequeued(pull: ItemRef) -> Option<Dequeued>;
    Checks: checks(repo: Repo, sha: String) -> Vec<CheckState>;
    Review: review(pull: ItemRef, id: CommentId) -> Review;
    ClosingReferences: closing_references(pull: ItemRef) -> Vec<ItemRef>;
    Threads: threads(pull: ItemRef) -> Vec<Thread>;
    Changes: changes(on: ItemRef, remarks: Vec<String>) -> Changes;
    Editors: editors(item: ItemRef, since: Time) -> Vec<Option<Person>>;
    Comments: comments(item: ItemRef, since: Time) -> Vec<Activity>;
    OwnAccount: own_account(repo: Repo) -> Option<Person>;
    Verdict: command_verdict(invocation: Invocation) -> Verdict;
    /// Makes the item's checkout. The answer is its folder of specs, if it has one.
    Checkout: checkout(item: ItemRef, head: Option<PullHead>) -> (std::path::PathBuf, Option<Folder>);
}

impl Need {
    /// Whether fetching it may take long, and so must not hold up the item's commands.
    pub fn is_slow(&self) -> bool {
        matches!(
            self,
            Self::Subject { .. }
                | Self::BlockedBy { .. }
                | Self::PresetLabels { .. }
                | Self::PullRequest { .. }
                | Self::PullState { .. }
                | Self::Dequeued { .. }
                | Self::Checks { .. }
                | Self::Review { .. }
                | Self::ClosingReferences { .. }
                | Self::Threads { .. }
                | Self::Changes { .. }
                | Self::Editors { .. }
                | Self::Comments { .. }
                | Self::OwnAccount { .. }
                | Self::Verdict { .. }
                | Self::Checkout { .. }
        )
    }
}

/// A fetch that failed is a fact too, which the decision may get by without.
#[derive(Default)]
pub struct Facts {
    known: Vec<(Need, Result<Fact>)>,
    missing: RefCell<Option<Need>>,
}

impl Facts {
    pub fn learn(&mut self, need: Need, fact: Result<Fact>) {
        self.known.push((need, fact));
    }

    /// The first need that the last decision found unmet.
    pub fn take_missing(&mut self) -> Option<Need> {
        self.missing.take()
    }

    /// The quick ones hold only for as long as the item's lock is held.
    pub fn forget_quick(&mut self) {
        self.known.retain(|(need, _)| need.is_slow());
    }

    fn ask(&self, need: Need) -> Result<&Fact> {
        if let Some((_, fact)) = self.known.iter().find(|(known, _)| *known == need) {
            return fact.as_ref().map_err(Error::clone);
        }
        self.missing.borrow_mut().get_or_insert(need);
        Err(Error::failed("a fact has not been fetched yet"))
    }
}

impl graph::Inputs for Facts {
    fn graph(&self, name: &str) -> Result<Arc<Graph>> {
        self.own_graph(&name.to_owned()).cloned()
    }

    fn file(&self, folder: &Folder, name: &str) -> Result<Option<String>> {
        self.artifact(folder, &name.to_owned()).cloned()
    }

    fn state_file(&self, folder: &Folder) -> Result<Option<State>> {
        self.stored_state(folder).cloned()
    }

    fn missing_harnesses(&self, folder: &Folder) -> Result<Vec<String>> {
        self.harnesses_not_found(folder).cloned()
    }

    fn verdict(&self, invocation: &Invocation) -> Result<Verdict> {
        self.command_verdict(invocation).cloned()
    }

    fn subject(&self, item: &ItemRef) -> Result<Option<Subject>> {
        Facts::subject(self, item).cloned()
    }

    fn own_comments(&self, item: &ItemRef, since: Time) -> Result<Vec<String>> {
        let (all, us) = (self.comments(item, &since)?, self.own_account(&item.repo)?);
        let own = all.iter().filter(|comment| us.is_some() && comment.actor == *us);
        Ok(own.filter_map(Activity::body).map(str::to_owned).collect())
    }
}
