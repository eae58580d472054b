//! Issues that were deleted or transferred, of which no list tells.
//!
//! A tracked issue is known to exist while the first page of items shows it. Once that doesn't, it
//! is asked for at once, and then now and again, which is free for as long as it is unchanged.

use std::time::Duration;

use super::cursor::Presence;
use super::repository::RepoPoll;
use crate::adapters::github::activity::Translator;
use crate::adapters::github::issues::Whereabouts;
use crate::adapters::github::wire::Issue;
use crate::model::{Departure, ItemRef, Origin, Result, Time};

const ASK_AGAIN: Duration = Duration::from_secs(300);
/// So that a long queue costs a cycle little.
const MOST_ASKED: usize = 10;

impl RepoPoll<'_> {
    /// Only after the items were listed, which shows that the token can still read them.
    pub fn follow_departures(&mut self) {
        if !self.interest().monitors_issues() || self.cursor.issues_disabled {
            return;
        }
        let (tracked, cursor) = (self.interest().tracked_in(self.repo), &mut self.cursor);
        let mut before = std::mem::take(&mut cursor.unlisted);
        for (number, tracked) in tracked {
            let is_pull = tracked.linked_to.is_some() || cursor.pulls.contains_key(&number);
            // A higher number may only be too new for the list.
            if !is_pull && number <= cursor.highest_number && !cursor.listed.contains(&number) {
                cursor.unlisted.insert(number, before.remove(&number).unwrap_or_default());
            }
        }
        let mut due = Vec::from_iter(cursor.unlisted.clone());
        due.retain(|(_, presence)| Time::now() >= presence.asked_at + ASK_AGAIN);
        due.sort_by_key(|(_, presence)| presence.asked_at);
        for (number, presence) in due.into_iter().take(MOST_ASKED) {
            let item = self.repo.item(number);
            match self.ask_after(&item, presence) {
                Ok(presence) => drop(self.cursor.unlisted.insert(number, presence)),
                Err(error) => return self.failures.push(error.during(item.short())),
            }
        }
    }

    fn ask_after(&mut self, item: &ItemRef, before: Presence) -> Result<Presence> {
        let mut now = Presence { asked_at: Time::now(), ..Presence::default() };
        let departure = match self.github.whereabouts(item, before.etag.as_deref())? {
            Whereabouts::Unchanged => return Ok(Presence { etag: before.etag, ..now }),
            Whereabouts::Found(issue) => {
                now.etag = issue.etag;
                self.new_home(item, &issue.value)?.map(|to| Departure::Transferred { to: Some(to) })
            }
            Whereabouts::Deleted => Some(Departure::Deleted),
            Whereabouts::Missing if before.was_missing => Some(Departure::Transferred { to: None }),
            // One 404 may be a slip, so the next cycle asks again.
            Whereabouts::Missing => return Ok(Presence { was_missing: true, ..before }),
        };
        if let Some(departure) = departure {
            let translator = Translator::bare(item.clone(), Origin::Poll);
            self.found.push(translator.departed(departure, None, self.listed_at));
            now.etag = None;
        }
        Ok(now)
    }

    /// Where the issue answered from, unless that is this repository under its present name.
    fn new_home(&mut self, item: &ItemRef, issue: &Issue) -> Result<Option<ItemRef>> {
        let home = ItemRef::parse(&issue.html_url, item.repo.host())?;
        let is_here = |read: &Self| {
            let moved = read.cursor.moved.as_ref().map(|moved| moved.name.clone());
            home.repo.full_name().eq_ignore_ascii_case(&moved.unwrap_or(item.repo.full_name()))
        };
        if !is_here(self) {
            self.probe()?;
        }
        Ok((!is_here(self) || home.number != item.number).then_some(home))
    }
}
