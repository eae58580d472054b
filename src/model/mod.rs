//! Plain values that every layer shares. Nothing here touches a file, a process or the network.

mod activity;
mod address;
mod agent;
mod caller;
mod check;
pub mod closing;
pub mod cluster;
mod crash;
mod digest;
mod endpoint;
mod error;
mod event;
mod host_refusal;
mod identity;
mod invisible;
mod item;
pub mod keyword;
pub mod markdown;
pub mod markdown_tree;
pub mod marker;
pub mod mention;
mod null;
mod observation;
mod outcome;
mod outgoing;
pub mod permission;
mod poll_memory;
mod refusal;
mod repo;
mod row;
mod serde_text;
mod service;
pub mod shown;
mod signal;
mod subject;
pub mod text;
mod thread;
mod time;
pub mod usage;
mod usage_limit;

pub use activity::{
    Activity, Change, Changes, Comment, Departure, InlineComment, Kind, Labelling, Lines, Moment,
    Origin, Review, ReviewState,
};
pub use address::{NonPublic, is_loopback};
pub use agent::{Agent, AgentState, AgentStatus, Failure, FailureKind, Prompt};
pub use caller::Caller;
pub use check::{Check, CheckKind};
pub use crash::crash_point;
pub use digest::{digest, nonce};
pub use endpoint::{Endpoint, HostPattern};
pub use error::{Context, Error, ErrorKind, Result, optional};
pub use event::{Event, Level};
pub use host_refusal::HostRefusal;
pub use identity::{CommentId, Person, System};
pub use item::{ItemRef, Target};
pub use null::null_as_default;
pub use observation::Observation;
pub use outcome::{Done, DropReason, Kept, Outcome, Wait};
pub use outgoing::{Notice, Outgoing, Reactable, Stage};
pub use poll_memory::{PollMemory, SeenCheck};
pub use refusal::{OutOfScope, Refusal};
pub use repo::{Hosts, Repo};
pub use row::{Row, RowState};
pub(crate) use serde_text::as_text;
pub use service::Service;
pub use signal::{Pulse, Stop, locked};
pub use subject::{PullHead, Subject};
pub use thread::{Binding, Thread};
pub use time::{Time, short_age};
pub use usage_limit::UsageLimit;

/// The version of this release.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Property tests run the same cases every time, so a failure repeats.
#[cfg(test)]
pub fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(4114),
        failure_persistence: None,
        ..Default::default()
    }
}
