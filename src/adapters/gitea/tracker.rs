//! Gitea as a [`Tracker`]: issues, comments, labels and reactions.

use std::time::Instant;

use reqwest::Method;
use serde::Deserialize;
use serde_json::json;

use super::activity::Translator;
use super::client::Gitea;
use super::edits;
use super::lists::Lists;
use super::wire::{Entry, Issue, Label};
use crate::model::{
    Activity, Changes, Error, ErrorKind, ItemRef, Person, Reactable, Repo, Result, Subject, System,
    Time,
};
use crate::ports::polling::Listed;
use crate::ports::setup::Setup;
use crate::ports::tracker::{CloseReason, Openness, Posted, Remark, RemarkKind, Tracker};

/// Gitea names no limit, and this much renders quickly.
pub(super) const LONGEST_TEXT: usize = 65_536;

impl Gitea {
    /// With its head if it is a pull request.
    pub(super) fn issue(&self, item: &ItemRef) -> Result<Option<Issue>> {
        match self.on_item(Method::GET, "issues", item, &[])?.optional::<Issue>()? {
            Some(issue) if issue.is_pull_request() => self.pull(item).map(Some),
            other => Ok(other),
        }
    }

    /// The open ones. Gitea lists every item for a label that it lacks, so they are checked here.
    pub(super) fn labelled(&self, repo: &Repo, labels: &[String]) -> Result<Vec<Issue>> {
        let mut request = self.on_repo(Method::GET, repo, &["issues"])?;
        if let Some(first) = labels.first() {
            let Some(label) = self.label(repo, first)? else { return Ok(Vec::new()) };
            request = request.query(&[("labels", &label.name)]);
        }
        let listed: Vec<Issue> = request.query(&[("state", "open")]).all()?;
        Ok(listed.into_iter().filter(|issue| issue.has_labels(labels)).collect())
    }

    /// Those written in or after the second of `since`, oldest first.
    pub(super) fn comments(&self, item: &ItemRef, since: Time) -> Result<Vec<Entry>> {
        let request = self.on_item(Method::GET, "issues", item, &["comments"])?;
        Ok(written_since(request.since(since).list()?, since))
    }

    /// Likewise. Gitea hides some entries after it has cut its pages, so an empty one ends nothing.
    pub(super) fn timeline(&self, item: &ItemRef, since: Time) -> Result<Vec<Entry>> {
        let request = self.on_item(Method::GET, "issues", item, &["timeline"])?;
        Ok(written_since(request.since(since).pages(2, |page| page)?.0, since))
    }

    fn attachment(&self, address: &str) -> Option<url::Url> {
        let origin = self.rest.base().ok()?.join("/").ok()?;
        let url = origin.join(address).ok().filter(|url| url.origin() == origin.origin())?;
        let path = Vec::from_iter(url.path_segments()?);
        let is_upload = matches!(path[..], ["attachments", _] | [_, _, "attachments", _]);
        is_upload.then_some(url)
    }
}

fn written_since(mut entries: Vec<Entry>, since: Time) -> Vec<Entry> {
    entries.retain(|entry| entry.created_at.seconds() >= since.seconds());
    entries.sort_by_key(|entry| entry.id);
    entries
}

impl Tracker for Gitea {
    fn longest_text(&self) -> usize {
        LONGEST_TEXT
    }

    /// Gitea has no such limit.
    fn await_turn_to_post(&self) {}

    fn is_attachment(&self, url: &str) -> bool {
        self.attachment(url).is_some()
    }

    fn image(&self, _: &Repo, url: &str, limit: u64, deadline: Instant) -> Result<Vec<u8>> {
        let url = self.attachment(url);
        let url = url.ok_or_else(|| Error::refused("it was not uploaded to Gitea"))?;
        self.rest.download(url, limit, deadline)?.bytes()
    }

    fn own_account(&self, _: &Repo) -> Result<Option<Person>> {
        Ok(Some(System::Gitea.person(self.login()?)))
    }

    fn subject(&self, item: &ItemRef) -> Result<Option<Subject>> {
        Ok(self.issue(item)?.map(|issue| issue.subject(&item.repo)))
    }

    fn blocked_by(&self, item: &ItemRef) -> Result<Vec<ItemRef>> {
        let request = self.on_item(Method::GET, "issues", item, &["dependencies"])?;
        let listed: Vec<Issue> = match request.all() {
            // The repository has dependencies turned off.
            Err(error) if error.kind == ErrorKind::NotFound => Vec::new(),
            listed => listed?,
        };
        let blocker = |issue: &Issue| {
            let name = issue.repository.as_ref().map_or("", |it| &it.full_name);
            let hidden = |_| Error::refused(format!("the token can't read a blocker of {item}"));
            Ok(Repo::parse(name, &item.repo).map_err(hidden)?.item(issue.number))
        };
        listed.iter().filter(|issue| !issue.is_closed()).map(blocker).collect()
    }

    fn openness(&self, item: &ItemRef, version: Option<&str>) -> Result<Option<Openness>> {
        let issue: Option<Issue> = self.on_item(Method::GET, "issues", item, &[])?.optional()?;
        let is_open = issue.is_some_and(|issue| !issue.is_closed());
        Ok(Openness::if_changed(is_open, version))
    }

    fn labelled_issues(&self, repo: &Repo, labels: &[String]) -> Result<Vec<(ItemRef, Subject)>> {
        let issues = self.labelled(repo, labels)?.into_iter().filter(|it| !it.is_pull_request());
        Ok(issues.map(|issue| (repo.item(issue.number), issue.subject(repo))).collect())
    }

    fn preset_labels(&self, repo: &Repo) -> Result<Vec<String>> {
        #[derive(Deserialize)]
        struct Template {
            labels: Option<Vec<String>>,
        }
        let all: Vec<Template> = self.on_repo(Method::GET, repo, &["issue_templates"])?.list()?;
        Ok(all.into_iter().filter_map(|template| template.labels).flatten().collect())
    }

    fn create_issue(
        &self,
        repo: &Repo,
        title: &str,
        body: &str,
        labels: &[String],
    ) -> Result<ItemRef> {
        let fields =
            json!({ "title": title, "body": body, "labels": self.label_ids(repo, labels)? });
        let issue: Issue = self.on_repo(Method::POST, repo, &["issues"])?.body(fields).json()?;
        Ok(repo.item(issue.number))
    }

    fn find_issue(&self, repo: &Repo, needle: &str, since: Time) -> Result<Option<ItemRef>> {
        let request = self.on_repo(Method::GET, repo, &["issues"])?.query(&[("state", "all")]);
        let issues: Vec<Issue> = request.since(since).all()?;
        let found = issues.iter().find(|issue| issue.body.contains(needle));
        Ok(found.map(|issue| repo.item(issue.number)))
    }

    /// Gitea keeps no reason.
    fn close_issue(&self, item: &ItemRef, _: CloseReason) -> Result<()> {
        self.on_item(Method::PATCH, "issues", item, &[])?.body(json!({ "state": "closed" })).done()
    }

    fn remarks(&self, item: &ItemRef) -> Result<Vec<Remark>> {
        let comments = self.comments(item, Time::default())?.into_iter();
        Ok(comments.map(|comment| comment.remark(RemarkKind::Comment)).collect())
    }

    fn comments_since(&self, item: &ItemRef, since: Time) -> Result<Vec<Activity>> {
        let translator = Translator { item: item.clone(), subject: None };
        Ok(self.comments(item, since)?.iter().map(|it| translator.comment(it)).collect())
    }

    fn changes(&self, item: &ItemRef, remarks: &[String]) -> Result<Changes> {
        self.changed_remarks(item, remarks)
    }

    fn names_editors(&self) -> bool {
        false
    }

    fn editors(&self, item: &ItemRef, since: Time) -> Result<Vec<Option<Person>>> {
        // In this order, an entry that comes in between can't look like an edit.
        let issue: Issue = self.on_item(Method::GET, "issues", item, &[])?.json()?;
        let (timeline, us) = (self.timeline(item, since)?, System::Gitea.person(self.login()?));
        Ok(edits::possible_editors(&issue, &timeline, since, &us))
    }

    fn post_comment(&self, item: &ItemRef, body: &str) -> Result<Posted> {
        let request = self.on_item(Method::POST, "issues", item, &["comments"])?;
        request.body(json!({ "body": body })).json().map(posted)
    }

    fn find_comment(&self, item: &ItemRef, needle: &str, since: Time) -> Result<Option<Posted>> {
        Ok(self.comments(item, since)?.into_iter().find(|it| it.body.contains(needle)).map(posted))
    }

    fn edit_comment(&self, item: &ItemRef, id: &str, body: &str) -> Result<()> {
        let request = self.on_repo(Method::PATCH, &item.repo, &["issues", "comments", id])?;
        request.body(json!({ "body": body })).done()
    }

    fn react(&self, item: &ItemRef, on: &Reactable, content: &str) -> Result<()> {
        let number = item.number.to_string();
        let path = match on {
            Reactable::Item => vec!["issues", &number, "reactions"],
            Reactable::Comment(comment) => vec!["issues", "comments", &comment.id, "reactions"],
        };
        self.on_repo(Method::POST, &item.repo, &path)?.body(json!({ "content": content })).done()
    }

    fn add_labels(&self, item: &ItemRef, labels: &[String]) -> Result<Vec<String>> {
        let fields = json!({ "labels": self.label_ids(&item.repo, labels)? });
        let request = self.on_item(Method::POST, "issues", item, &["labels"])?;
        Ok(request.body(fields).list::<Label>()?.into_iter().map(|label| label.name).collect())
    }

    fn remove_label(&self, item: &ItemRef, label: &str) -> Result<()> {
        let own: Vec<Label> = self.on_item(Method::GET, "issues", item, &["labels"])?.list()?;
        own.iter().filter(|it| it.name.eq_ignore_ascii_case(label)).try_for_each(|label| {
            self.on_item(Method::DELETE, "issues", item, &["labels", &label.id.to_string()])?.done()
        })
    }
}

fn posted(comment: Entry) -> Posted {
    Posted { id: comment.id.to_string(), url: comment.html_url }
}

impl Entry {
    pub(super) fn remark(self, kind: RemarkKind) -> Remark {
        Remark {
            id: self.id.to_string(),
            kind,
            author: self.by.person(),
            body: self.body,
            created_at: self.created_at,
            url: self.html_url,
        }
    }
}
