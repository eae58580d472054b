//! Changes to a started item's title or body, for which GitHub has no list.

use super::visit::Visit;
use crate::github::{Edit, Issue};
use crate::model::{ErrorKind, Result};
use crate::sessions::Approval;

impl Visit<'_> {
    /// Asks who edited an item only when it no longer reads as it was approved.
    pub fn note_edit(&mut self, listed: &Issue) -> Result<()> {
        let item = self.repo.item(listed.number);
        if listed.is_closed() || self.interest().tracked(&item).is_none() {
            return Ok(());
        }
        let has_changed = |approval: &Approval| approval.differs_from(&listed.subject(self.repo));
        let Some(approval) = Approval::load(self.scope.app, &item)?.filter(has_changed) else {
            return Ok(());
        };
        // The text is read again with its editors, since it may be newer than the list's.
        let now = match self.scope.github.wording(&item) {
            Err(error) if error.kind == ErrorKind::NotFound => return Ok(()),
            read => read.map_err(|error| error.during(item.short()))?,
        };
        let edits = [
            now.title_edit.filter(|_| now.title != approval.subject.title),
            now.body_edit.filter(|_| now.body != approval.subject.body),
        ];
        let edits = edits.iter().flatten();
        // If an outsider changed either part, the whole edit is theirs.
        let is_authorized =
            |edit: &&Edit| edit.by.as_deref().is_some_and(|by| self.scope.config.authorizes(by));
        let Some((answerable, last)) =
            edits.clone().min_by_key(is_authorized).zip(edits.map(|edit| edit.at).max())
        else {
            return Ok(());
        };
        // Dated as its webhook is, so that both ingresses give it one key.
        let mut edited = listed.clone();
        (edited.title, edited.body, edited.updated_at) = (now.title, now.body, last);
        self.found.push(self.translator(&edited).edited(&edited, answerable.by.as_deref()));
        Ok(())
    }
}
