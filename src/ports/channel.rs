//! How notices reach people in a chat. Which notices there are is for `core` to decide.

use crate::model::{Binding, ItemRef, Notice, Result, System, Target, Thread, Time};

pub trait Channel: Send + Sync {
    fn system(&self) -> System;

    /// Whether a notice of this type would go anywhere.
    fn wants(&self, event_type: &str) -> bool;

    /// Posts the notice once for each key, in its target's thread, or drops it if it is not
    /// wanted. A refusal is no error: the channel's backlog then has the notice.
    fn post(&self, notice: &Notice, attempt: Attempt, threads: &dyn Threads) -> Result<()>;
}

/// Identifies a post across its tries.
#[derive(Clone, Copy)]
pub struct Attempt<'a> {
    pub key: &'a str,
    /// When the post was asked for. No try came before that.
    pub at: Time,
    /// An earlier try may have posted it, so this one looks first.
    pub may_be_posted: bool,
}

/// What a channel needs to know of work items and standing sessions. Each has at most one
/// thread on each system.
pub trait Threads {
    fn thread(&self, system: System, target: &Target) -> Result<Option<Thread>>;

    /// Replaces the thread that the target had there.
    fn bind(&self, system: System, target: &Target, thread: &Thread) -> Result<()>;

    /// Those of work items in their order, then those of standing sessions.
    fn bindings(&self, system: System) -> Result<Vec<Binding>>;

    /// Notes when the target's thread got a permission request, by the channel's own clock.
    fn note_request_posted(&self, target: &Target, request: &str, at: Time) -> Result<()>;

    /// Empty if it is not known.
    fn title(&self, item: &ItemRef) -> Result<String>;
}
