//! Changes to a started item's title or body, for which GitHub has no list.

use super::repository::RepoPoll;
use crate::adapters::github::edits::Edit;
use crate::adapters::github::wire::Issue;
use crate::model::{ErrorKind, Result, Time};

impl RepoPoll<'_> {
    /// Marks an item that no longer reads as it was approved. It asks GitHub nothing.
    pub fn note_edit(&mut self, issue: &Issue) -> Result<()> {
        if self.outdated_approval(issue)?.is_some() {
            self.cursor.edited.insert(issue.number);
        }
        Ok(())
    }

    /// An item stays marked until GitHub has said who edited it.
    pub fn follow_edits(&mut self) {
        for number in self.cursor.edited.clone() {
            self.step(|read| {
                if let Some(issue) = read.issue(number)? {
                    read.take_edit(issue)?;
                }
                read.cursor.edited.remove(&number);
                Ok(())
            });
        }
    }

    /// When it was approved, if it no longer reads as it did then.
    fn outdated_approval(&self, issue: &Issue) -> Result<Option<Time>> {
        let item = self.repo.item(issue.number);
        if issue.is_closed() || self.interest().tracked(&item).is_none() {
            return Ok(None);
        }
        let approved = self.poll.items.approved_text(&item)?;
        Ok(approved
            .and_then(|(text, at)| text.differs_from(&issue.subject(self.repo)).then_some(at)))
    }

    fn take_edit(&mut self, mut issue: Issue) -> Result<()> {
        let Some(approved_at) = self.outdated_approval(&issue)? else {
            return Ok(());
        };
        // The text is read again with its editors, since it may be newer than the list's.
        let item = self.repo.item(issue.number);
        let now = match self.github.edit_history(&item) {
            Err(error) if error.kind == ErrorKind::NotFound => return Ok(()),
            read => read.map_err(|error| error.during(format!("edits of {}", item.short())))?,
        };
        // If an outsider made any of the edits, the whole change is theirs.
        let is_authorized = |edit: &&Edit| {
            edit.by.as_deref().is_some_and(|by| self.poll.config.authorizes(&item.person(by)))
        };
        let edits = || now.edits_since(approved_at);
        let (Some(answerable), Some(last)) =
            (edits().min_by_key(is_authorized), edits().map(|edit| edit.at).max())
        else {
            return Ok(());
        };
        // Dated as its webhook is, so that both ingresses give it one key.
        (issue.title, issue.body, issue.updated_at) = (now.title.clone(), now.body.clone(), last);
        self.found.push(self.translator(&issue).edited(&issue, answerable.by.as_deref()));
        Ok(())
    }
}
