//! What is known of the item.

use crate::core::situation::Situation;
use crate::core::views::SessionRow;
use crate::core::views::inbox::InboxRow;
use crate::model::ItemRef;
use crate::model::usage::Share;
use crate::store::records::ItemRecord;

pub struct Facts {
    pub item: ItemRef,
    pub record: ItemRecord,
    /// How it stands whenever its agent rests.
    pub at_rest: Situation,
    /// The limit of its own budget that it has reached.
    pub overrun: Option<Share>,
    pub session: Option<SessionRow>,
    pub unfinished: Vec<InboxRow>,
}

impl Facts {
    pub fn live_session(&self) -> Option<&SessionRow> {
        self.session.as_ref().filter(|row| row.own.session.is_live())
    }
}
