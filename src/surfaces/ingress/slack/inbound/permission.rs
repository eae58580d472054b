//! An answer to a permission request. It is decided on the spot, while its time is known to the
//! millisecond.

use super::handler::{Handler, Outcome, Reason};
use super::receipts;
use crate::config::Grant;
use crate::core::decide::{Reply, Written};
use crate::core::verbs::permissions;
use crate::model::{Caller, Result, Target};

impl Handler<'_> {
    pub(super) fn answer_permission(
        &self,
        target: &Target,
        allows: bool,
        words: String,
    ) -> Result<Outcome> {
        if !self.is_authorized() {
            return self.refuse(Reason::UnauthorizedAct, "A collaborator may not answer that.");
        }
        if let Some(refusal) = self.lacks(Grant::Control)? {
            return Ok(refusal);
        }
        self.slack.await_post_under_way()?;
        let written = Written::InChannel(self.received.at());
        let reply = Reply { allows, words, by: self.sender_name(), written };
        permissions::answer(self.engine, &Caller::Person(self.sender()), target, reply)?;
        receipts::accepted(self.engine, self.received, None)?;
        Ok(Outcome::Answered)
    }
}
