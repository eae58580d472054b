//! How an item stands with its budget. What it has used is in the database's `turns`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::config::Config;
use crate::model::usage::{Amounts, Share};
use crate::model::{ItemRef, Time};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Allowance {
    /// What it had used when this allowance began.
    pub before: Amounts,
    /// Whether its ticket knows that most of it is used.
    pub was_warned: bool,
    /// The limit that holds the item.
    pub overrun: Option<Share>,
    /// The sessions whose turn was interrupted, and when. Their agents are ended next.
    pub interrupted: BTreeMap<ItemRef, Time>,
}

impl Allowance {
    /// How much of it is gone. `used` is all that the item has ever used.
    pub fn share(&self, config: &Config, used: Amounts) -> Option<Share> {
        config.routing.budget.of_item(used.since(self.before))
    }
}
