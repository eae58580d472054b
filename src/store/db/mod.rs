//! `local/inbox.db`: the items, the inbox, the outbox, tasks, dedupe keys, small entries, and what
//! a member of a cluster keeps.

mod blockers;
mod carried;
mod commit;
mod connection;
mod entries;
mod held;
mod inbox;
mod items;
mod membership;
mod migrate;
mod mirror;
mod outbox;
mod prune;
mod queue;
mod relay;
mod sql;
mod tasks;
#[cfg(test)]
mod tests;
mod usage;

pub use carried::{Carried, Snapshot};
pub use commit::Commit;
pub use connection::Db;
pub use entries::Entry;
pub use held::{Held, Holding};
pub use inbox::{DueLane, LaneSummary};
pub use items::{ItemRow, QueueRow, SessionLink};
pub use membership::{CLUSTER, KnownMember};
pub use mirror::{Elsewhere, Load, Mail, Mirrored, Taken};
pub use outbox::{Destination, OutboxRow, Retry};
pub use queue::{Full, InLine};
pub use relay::Relayed;
pub use tasks::TaskRow;
pub use usage::{Booked, Booking, Meter, TurnRow, UsedByMember};
