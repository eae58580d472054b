//! The JSON records of work items, one file each, in the Python release's names and shapes.

mod changes;
mod folder;
mod index;
mod item;
mod session;
#[cfg(test)]
mod tests;

pub use changes::Changes;
pub use folder::{Record, Records, Survey};
pub use item::{Collaborator, Control, Ended, ItemRecord};
pub use session::{Session, SessionRecord, SessionStatus};
