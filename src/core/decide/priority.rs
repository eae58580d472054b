//! Which rows may overtake one that is held up.

use super::guards;
use crate::config::Config;
use crate::core::item::Item;
use crate::model::{Activity, Kind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    /// Words, checks and edits, which keep their order.
    Talk,
    Command,
    /// It makes the commands that it overtakes void.
    Halt,
}

impl Priority {
    /// Whether such a row may be decided while one of the priority `ahead` is held up.
    pub fn overtakes(self, ahead: Self) -> bool {
        self > ahead || self == Self::Halt
    }
}

pub fn priority(config: &Config, item: &Item, activity: &Activity) -> Priority {
    let is_own = activity.target.item() == Some(item.id());
    match guards::authorized_word(config, activity).as_deref() {
        Some("stop" | "cleanup") => Priority::Halt,
        // Without a session it waits for the start, and then pauses that.
        Some("pause") if item.is_live() => Priority::Halt,
        // It answers a gate, and so is talk.
        Some("execute") => Priority::Talk,
        Some(_) => Priority::Command,
        None if is_own && matches!(activity.kind, Kind::Closed { .. } | Kind::Departed(_)) => {
            Priority::Halt
        }
        None if guards::asks_to_start(config, item, activity) => Priority::Command,
        None => Priority::Talk,
    }
}
