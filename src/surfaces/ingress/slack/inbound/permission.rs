//! An answer to a permission request. It is decided on the spot, while its time is known to the
//! millisecond. In a cluster, an item's goes to its owner as a command.

use super::handler::{Handler, Outcome, Reason};
use super::receipts;
use crate::config::Grant;
use crate::core::decide::{Reply, Written};
use crate::core::verbs::permissions;
use crate::model::keyword::Command;
use crate::model::{Caller, Kind, Result, Target};

impl Handler<'_> {
    pub(super) fn answer_permission(
        &self,
        target: &Target,
        allows: bool,
        command: Command,
    ) -> Result<Outcome> {
        if !self.is_authorized() {
            return self.refuse(Reason::UnauthorizedAct, "A collaborator may not answer that.");
        }
        if let Some(refusal) = self.lacks(Grant::Control)? {
            return Ok(refusal);
        }
        self.slack.await_post_under_way()?;
        if self.is_relayed(target) {
            // The decision puts the answer on the ticket, so it needs no copy.
            return self.pass_on(target, Grant::Control, Kind::Command(command), None);
        }
        let written = Written::InChannel(self.received.at());
        let reply = Reply { allows, words: command.rest, by: self.sender_name(), written };
        permissions::answer(self.engine, &Caller::Person(self.sender()), target, reply)?;
        receipts::accepted(self.engine, self.received, None)?;
        Ok(Outcome::Answered)
    }
}
