//! Jira as a [`Tracker`].

use std::time::Instant;

use reqwest::Method;
use serde_json::json;

use super::client::{Jira, SignedIn};
use super::history::Entry;
use super::issues::WHOLE;
use super::text::LONGEST_MARKDOWN;
use super::wire::{Issue, item_with_key};
use crate::model::{
    Activity, Change, Changes, Error, ItemRef, Person, Reactable, Repo, Result, Stage, Subject,
    System, Time,
};
use crate::ports::polling::Listed;
use crate::ports::setup::Setup;
use crate::ports::tracker::{CloseReason, Openness, Posted, Remark, Tracker};

impl Tracker for Jira {
    fn longest_text(&self) -> usize {
        LONGEST_MARKDOWN
    }

    /// Jira limits the writes to each issue, and one that it refuses is tried again.
    fn await_turn_to_post(&self) {}

    fn is_attachment(&self, url: &str) -> bool {
        self.attachment(url).is_some()
    }

    fn image(&self, repo: &Repo, url: &str, limit: u64, deadline: Instant) -> Result<Vec<u8>> {
        self.download(repo, url, limit, deadline)
    }

    fn own_account(&self, _: &Repo) -> Result<Option<Person>> {
        Ok(Some(System::Jira.person(self.login()?)))
    }

    fn subject(&self, item: &ItemRef) -> Result<Option<Subject>> {
        self.issue(item, WHOLE)?.map(|issue| self.subject_of(&item.repo, &issue)).transpose()
    }

    fn blocked_by(&self, item: &ItemRef) -> Result<Vec<ItemRef>> {
        let named = |blocker: &Issue| {
            let unread =
                || Error::failed(format!("a blocker of {item} has a key of an unknown form"));
            item_with_key(&item.repo, &blocker.key).ok_or_else(unread)
        };
        self.issue(item, "issuelinks")?.iter().flat_map(Issue::open_blockers).map(named).collect()
    }

    /// One that was moved counts as gone, so that what waits for it looks up its new key.
    fn openness(&self, item: &ItemRef, version: Option<&str>) -> Result<Option<Openness>> {
        let is_open = self.issue(item, "status")?.is_some_and(|issue| !issue.is_closed());
        Ok(Openness::if_changed(is_open, version))
    }

    fn labelled_issues(&self, repo: &Repo, labels: &[String]) -> Result<Vec<(ItemRef, Subject)>> {
        let described = |it: &Issue| Ok((repo.item(it.number()), self.subject_of(repo, it)?));
        self.labelled(repo, labels, WHOLE)?.iter().map(described).collect()
    }

    /// Jira has no templates.
    fn preset_labels(&self, _: &Repo) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn create_issue(
        &self,
        repo: &Repo,
        title: &str,
        body: &str,
        labels: &[String],
    ) -> Result<ItemRef> {
        self.open(repo, title, body, labels)
    }

    fn find_issue(&self, repo: &Repo, needle: &str, since: Time) -> Result<Option<ItemRef>> {
        self.holding_text(repo, needle, since)
    }

    fn close_issue(&self, item: &ItemRef, reason: CloseReason) -> Result<()> {
        self.close(item, reason)
    }

    fn remarks(&self, item: &ItemRef) -> Result<Vec<Remark>> {
        Ok(self.comments(item, Time::default())?.iter().map(|it| it.remark(item)).collect())
    }

    fn comments_since(&self, item: &ItemRef, since: Time) -> Result<Vec<Activity>> {
        Ok(self.comments(item, since)?.iter().map(|it| it.activity(item)).collect())
    }

    fn changes(&self, item: &ItemRef, remarks: &[String]) -> Result<Changes> {
        let all =
            if remarks.is_empty() { Vec::new() } else { self.all_comments(item, Time::default())? };
        let change = |id: &String| match all.iter().find(|it| it.id == *id) {
            Some(comment) => Some((id.clone(), comment.change()?)),
            None => Some((id.clone(), Change::Deleted)),
        };
        Ok(remarks.iter().filter_map(change).collect())
    }

    fn names_editors(&self) -> bool {
        true
    }

    fn editors(&self, item: &ItemRef, since: Time) -> Result<Vec<Option<Person>>> {
        Ok(self.history(item)?.iter().filter(|it| it.is_edit_since(since)).map(Entry::by).collect())
    }

    fn post_comment(&self, item: &ItemRef, body: &str) -> Result<Posted> {
        self.write_comment(item, None, body)
    }

    fn find_comment(&self, item: &ItemRef, needle: &str, since: Time) -> Result<Option<Posted>> {
        let all = self.all_comments(item, since)?;
        Ok(all.iter().find(|it| it.markdown(item).contains(needle)).map(|it| it.posted(item)))
    }

    fn edit_comment(&self, item: &ItemRef, id: &str, body: &str) -> Result<()> {
        self.write_comment(item, Some(id), body).map(drop)
    }

    /// Jira's API has no reactions.
    fn react(&self, _: &ItemRef, _: &Reactable, _: &str) -> Result<()> {
        Ok(())
    }

    fn add_labels(&self, item: &ItemRef, labels: &[String]) -> Result<Vec<String>> {
        self.relabel(item, labels, None)
    }

    fn remove_label(&self, item: &ItemRef, label: &str) -> Result<()> {
        self.relabel(item, &[], Some(label)).map(drop)
    }

    fn advance(&self, item: &ItemRef, to: Stage) -> Result<()> {
        self.move_on(item, to)
    }

    /// Jira keeps one link for each `globalId`.
    fn link_pull(&self, item: &ItemRef, pull: &ItemRef) -> Result<()> {
        self.existing(item, "updated")?;
        let url = pull.pull_url();
        let object = json!({ "url": url, "title": pull.short() });
        let link = json!({ "globalId": url, "relationship": "pull request", "object": object });
        self.on_issue(Method::POST, item, &["remotelink"])?.body(link).answer().map(drop)
    }
}
