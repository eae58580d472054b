//! The JSON records of work items, one file each, in the Python release's names and shapes.

mod folder;
mod index;
mod item;
mod session;
#[cfg(test)]
mod tests;

pub use folder::{Record, Records, Survey};
pub use item::{Collaborator, Control, Ended, ItemRecord};
pub use session::{Session, SessionRecord, SessionStatus};
