//! Items, sessions and the inbox as people and programs read them. Nothing here writes.

mod attention;
pub mod cluster;
mod elsewhere;
pub mod inbox;
mod instance;
mod labelled;
mod lookup;
mod observations;
pub mod permissions;
mod pulls;
mod sessions;
mod supervised;
pub mod usage;

pub use attention::attention;
pub use instance::{InstanceReport, instance};
pub use labelled::labelled;
pub use lookup::{
    agent_of, agents, approved_subject, holder_of, known_items, withhold_edits, work_item,
    work_items,
};
pub use observations::observations;
pub use pulls::PullRow;
pub use sessions::{SessionRow, SessionState, agent_statuses, list, one};
