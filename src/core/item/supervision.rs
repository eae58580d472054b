//! What each of an item's agents was last seen doing, and what has been done about it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::model::{ItemRef, Time, UsageLimit};

/// By session: the item's own, or that of one of its pull requests.
pub type Supervision = BTreeMap<ItemRef, Watch>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Watch {
    pub doing: Doing,
    /// When it was first seen so. A message for an agent at rest clears this.
    pub since: Option<Time>,
    /// For how many seconds the machine had been suspended by then, since it booted.
    pub suspended: u64,
    /// It was ended to free its memory. `doing` still says what it waits for.
    pub is_asleep: bool,
    /// How many turns in a row have ended in a death or an API error.
    pub failures: u32,
    /// It has had a message, and so is expected to have something to show.
    pub has_had_message: bool,
    /// If it goes on resting, it is to be nudged or a person asked. Each step works this out anew.
    pub owes_result: bool,
    /// Since its last message, a person has been told that the next move is theirs.
    pub was_handed_back: bool,
    /// When it said on its ticket why its last turn ends.
    pub reported_at: Option<Time>,
    pub was_nudged: bool,
    /// When a person was last known to have typed to it, in milliseconds.
    pub typed_at: Option<i64>,
    /// Its conversation was registered by hand, so it is only looked at.
    pub is_left_alone: bool,
}

impl Watch {
    /// Whether only a person, or a time, would set it going.
    pub fn has_halted(&self) -> bool {
        matches!(self.doing, Doing::Retrying { .. } | Doing::GaveUp { .. } | Doing::Stalled)
    }

    /// Whether a turn of its own was cut short, which puts it ahead of new starts.
    pub fn is_cut_short(&self) -> bool {
        matches!(self.doing, Doing::Resuming | Doing::Limited(_))
    }

    /// It has been given something to do.
    pub fn expect_turn(&mut self) {
        if self.has_halted() {
            self.doing = Doing::Resuming;
        }
        if !matches!(self.doing, Doing::Working | Doing::Limited(_)) {
            self.since = None;
        }
    }

    /// The same by a person, after which nothing counts against it.
    pub fn start_afresh(&mut self) {
        self.expect_turn();
        (self.failures, self.was_nudged) = (0, false);
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub enum Doing {
    /// It has not been launched, or not been looked at.
    #[default]
    Unseen,
    Working,
    /// Its turn is over. While it owes a result, a nudge or a flag is to come.
    Idle,
    /// At a dialog or a permission request, or in a turn that hangs. `was_raised` once a person has been asked to look.
    AtDialog {
        what: String,
        was_raised: bool,
    },
    /// It ended between turns, or was told to. The next message resumes it.
    Dead {
        how: String,
    },
    /// Its turn was cut short, and a message that sets it going is on its way.
    Resuming,
    /// Its turn failed, and it is told to go on at this time.
    Retrying {
        at: Time,
        error: String,
    },
    /// Its turn met this limit. The message that sets it going is held until the reset.
    Limited(UsageLimit),
    /// Too many turns in a row have failed, the last one so. A person has been asked.
    GaveUp {
        error: String,
    },
    /// It has stopped with nothing to show. A person has been asked.
    Stalled,
}

impl Doing {
    /// Whether its turn is over, and only a new message would begin another.
    pub fn is_at_rest(&self) -> bool {
        matches!(self, Self::Idle | Self::Dead { .. } | Self::GaveUp { .. } | Self::Stalled)
    }
}
