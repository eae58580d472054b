//! Reads what is new in one of a repository's lists.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;

use super::window::{Mark, Window};
use crate::adapters::github::GitHub;
use crate::adapters::github::feeds::{Feed, Page};
use crate::adapters::github::transport::too_many_pages;
use crate::adapters::github::wire::{Issue, IssueComment, IssueEvent, ReviewComment};
use crate::model::{Repo, Result, Time};
use crate::sys::rest::Request;

pub trait Row: DeserializeOwned {
    fn mark(&self) -> Mark;
}

impl Row for Issue {
    fn mark(&self) -> Mark {
        (self.updated_at, self.number)
    }
}

impl Row for IssueComment {
    fn mark(&self) -> Mark {
        (self.created_at, self.id)
    }
}

impl Row for ReviewComment {
    fn mark(&self) -> Mark {
        (self.updated_at, self.id)
    }
}

impl Row for IssueEvent {
    fn mark(&self) -> Mark {
        (self.created_at, self.id)
    }
}

pub struct Batch<T> {
    /// Oldest first.
    pub new: Vec<T>,
    /// The other rows of the pages that were read.
    pub old: Vec<T>,
    /// `None` if it is unchanged.
    pub first_page: Option<Vec<Mark>>,
    /// Where the list stands once the new rows are stored.
    pub window: Window,
    pub moved: bool,
    pub server_time: Time,
}

pub struct FeedReader<'a> {
    pub github: &'a GitHub,
    pub repo: &'a Repo,
    pub id: Option<u64>,
}

impl FeedReader<'_> {
    pub fn read<T: Row>(&self, feed: Feed, window: &Window) -> Result<Batch<T>> {
        self.read_pages(feed, window)
            .map_err(|error| error.during(format!("{} of {}", feed.name(), self.repo)))
    }

    fn read_pages<T: Row>(&self, feed: Feed, window: &Window) -> Result<Batch<T>> {
        let page = |etag| self.github.feed::<T>(self.repo, self.id, feed, etag, None);
        let first = page(window.etag.as_deref())?;
        let (moved, server_time, mut after) = (first.moved, first.server_time, window.clone());
        if first.rows.is_some() {
            after.etag = first.etag.clone();
        }
        let first_page = first.rows.as_ref().map(|rows| rows.iter().map(Row::mark).collect());
        let mut rows = BTreeMap::new();
        // A deletion between two pages hides a row from both, so a longer read is made twice.
        if self.walk(feed, window, first, &mut rows)? > 1 {
            self.walk(feed, window, page(None)?, &mut rows)?;
        }
        let (new, old): (Vec<T>, _) = rows.into_values().partition(|row| window.is_new(row.mark()));
        after.advance(new.iter().map(Row::mark));
        Ok(Batch { new, old, first_page, window: after, moved, server_time })
    }

    /// Follows `page` until the rows are old, and returns how many pages that took.
    fn walk<T: Row>(
        &self,
        feed: Feed,
        window: &Window,
        mut page: Page<T>,
        rows: &mut BTreeMap<Mark, T>,
    ) -> Result<usize> {
        for pages in 1..=Request::MOST_PAGES {
            let listed = page.rows.unwrap_or_default();
            let goes_on = listed.last().is_some_and(|row| window.continues_below(row.mark()));
            rows.extend(listed.into_iter().map(|row| (row.mark(), row)));
            let Some(next) = page.next.filter(|_| goes_on) else {
                return Ok(pages);
            };
            page = self.github.feed(self.repo, self.id, feed, None, Some(&next))?;
        }
        Err(too_many_pages(&format!("of the news in {}", self.repo)))
    }
}
