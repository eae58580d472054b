//! GitLab as a [`Tracker`]: issues, notes, labels and emoji. Every text goes out as [`Inert`].

use std::time::{Duration, Instant};

use reqwest::Method;
use serde::Deserialize;
use serde_json::json;

use super::activity::Translator;
use super::client::{GitLab, ItemKind};
use super::labels;
use super::lists::Lists;
use super::quick_actions::Inert;
use super::wire::{Item, Note, Project};
use crate::model::{
    Activity, Changes, Error, ItemRef, Person, Reactable, Repo, Result, Subject, System, Time,
};
use crate::ports::polling::Listed;
use crate::ports::setup::Setup;
use crate::ports::tracker::{CloseReason, Openness, Posted, Remark, Tracker};
use crate::sys::rest::Pace;

/// A description holds a mebibyte, which this fits in whatever its characters and escapes.
pub(super) const LONGEST_TEXT: usize = 250_000;

impl GitLab {
    pub(super) fn item(&self, item: &ItemRef) -> Result<Option<Item>> {
        let found = self.on_item(Method::GET, item, &[])?.optional()?;
        found.map(|found| self.with_fork(&item.repo, found)).transpose()
    }

    pub(super) fn with_fork(&self, repo: &Repo, mut item: Item) -> Result<Item> {
        if let Some(id) = item.proposal.source_project_id.filter(|_| item.proposal.is_from_fork()) {
            let fork: Option<Project> =
                self.on_project(Method::GET, &id.to_string(), &[])?.optional()?;
            item.proposal.fork = fork.and_then(|it| {
                let (owner, name) = it.path_with_namespace.rsplit_once('/')?;
                repo.beside(owner, name).ok()
            });
        }
        Ok(item)
    }

    /// The open ones that have all of these labels.
    pub(super) fn labelled(
        &self,
        repo: &Repo,
        kind: ItemKind,
        labels: &[String],
    ) -> Result<Vec<Item>> {
        let open = self.on_repo(Method::GET, repo, &[kind.path()])?.query(&[("state", "opened")]);
        let Some(first) = labels.first() else { return open.all() };
        let mut found: Vec<Item> = Vec::new();
        for spelling in self.spellings(repo, first)? {
            found.extend(open.clone().query(&[("labels", &spelling)]).all()?);
        }
        found.retain(|item| item.has_labels(labels));
        found.sort_by_key(|item| item.iid);
        found.dedup_by_key(|item| item.iid);
        Ok(found)
    }

    /// The issue with this address on the server of `repo`, whatever name that gives itself.
    pub(super) fn issue_at(url: &str, repo: &Repo) -> Result<ItemRef> {
        let read = || {
            let (project, rest) = url.splitn(4, '/').nth(3)?.split_once("/-/")?;
            let ((owner, name), (_, number)) = (project.rsplit_once('/')?, rest.rsplit_once('/')?);
            Some(repo.beside(owner, name).ok()?.item(number.parse().ok()?))
        };
        read().ok_or_else(|| Error::failed(format!("GitLab names an issue by {url:?}")))
    }
}

impl Tracker for GitLab {
    fn longest_text(&self) -> usize {
        LONGEST_TEXT
    }

    /// GitLab.com takes 60 notes a minute.
    fn await_turn_to_post(&self) {
        static PACE: Pace = Pace::new(20, Duration::from_millis(1500));
        PACE.await_turn();
    }

    fn is_attachment(&self, url: &str) -> bool {
        self.upload(url).is_some()
    }

    fn image(&self, repo: &Repo, url: &str, limit: u64, deadline: Instant) -> Result<Vec<u8>> {
        self.download((repo, url), limit, deadline)
    }

    fn own_account(&self, _: &Repo) -> Result<Option<Person>> {
        Ok(Some(System::GitLab.person(self.login()?)))
    }

    fn subject(&self, item: &ItemRef) -> Result<Option<Subject>> {
        Ok(self.item(item)?.map(|found| found.subject(&item.repo)))
    }

    /// Only the paid tiers have such links.
    fn blocked_by(&self, item: &ItemRef) -> Result<Vec<ItemRef>> {
        #[derive(Deserialize)]
        struct Link {
            link_type: Option<String>,
            state: String,
            web_url: String,
        }
        if ItemKind::of(item) == ItemKind::MergeRequest {
            return Ok(Vec::new());
        }
        let mut links: Vec<Link> = self.on_item(Method::GET, item, &["links"])?.all()?;
        links.retain(|it| it.link_type.as_deref() == Some("is_blocked_by") && it.state != "closed");
        links.iter().map(|link| Self::issue_at(&link.web_url, &item.repo)).collect()
    }

    fn openness(&self, item: &ItemRef, version: Option<&str>) -> Result<Option<Openness>> {
        let is_open = self.item(item)?.is_some_and(|found| !found.is_closed());
        Ok(Openness::if_changed(is_open, version))
    }

    fn labelled_issues(&self, repo: &Repo, labels: &[String]) -> Result<Vec<(ItemRef, Subject)>> {
        let issues = self.labelled(repo, ItemKind::Issue, labels)?;
        Ok(issues.iter().map(|issue| (issue.name(repo), issue.subject(repo))).collect())
    }

    fn preset_labels(&self, repo: &Repo) -> Result<Vec<String>> {
        self.templates_labels(repo)
    }

    fn create_issue(
        &self,
        repo: &Repo,
        title: &str,
        body: &str,
        labels: &[String],
    ) -> Result<ItemRef> {
        let labels = labels::list(labels)?;
        let fields = json!({ "title": title, "description": Inert::new(body), "labels": labels });
        Ok(self.on_repo(Method::POST, repo, &["issues"])?.body(fields).json::<Item>()?.name(repo))
    }

    fn find_issue(&self, repo: &Repo, needle: &str, since: Time) -> Result<Option<ItemRef>> {
        let request = self.on_repo(Method::GET, repo, &["issues"])?;
        let holds = |issue: &Item| issue.description.as_ref().is_some_and(|it| it.contains(needle));
        let issues = request.query(&[("updated_after", &since.to_string())]).until(holds)?.0;
        Ok(issues.into_iter().find(holds).map(|issue| issue.name(repo)))
    }

    /// GitLab keeps no reason.
    fn close_issue(&self, item: &ItemRef, _: CloseReason) -> Result<()> {
        self.on_item(Method::PUT, item, &[])?.body(json!({ "state_event": "close" })).done()
    }

    /// A merge request's threads are its reviews.
    fn remarks(&self, item: &ItemRef) -> Result<Vec<Remark>> {
        let mut notes = self.notes(item, Time::default())?;
        notes.retain(|it| {
            !it.system && (it.kind.is_none() || ItemKind::of(item) == ItemKind::Issue)
        });
        Ok(notes.iter().map(|note| note.remark(item)).collect())
    }

    fn comments_since(&self, item: &ItemRef, since: Time) -> Result<Vec<Activity>> {
        let translator = Translator { item: item.clone(), subject: None };
        let comments = self.notes(item, since)?.into_iter().filter(Note::is_comment);
        Ok(comments.map(|note| translator.comment(&note)).collect())
    }

    fn changes(&self, item: &ItemRef, remarks: &[String]) -> Result<Changes> {
        self.changed_notes(item, remarks)
    }

    fn names_editors(&self) -> bool {
        true
    }

    fn editors(&self, item: &ItemRef, since: Time) -> Result<Vec<Option<Person>>> {
        Ok(self.edits(item, since)?.iter().map(|edit| edit.by.person()).collect())
    }

    fn post_comment(&self, item: &ItemRef, body: &str) -> Result<Posted> {
        let request = self.on_item(Method::POST, item, &["notes"])?;
        Ok(request.body(json!({ "body": Inert::new(body) })).json::<Note>()?.posted(item))
    }

    fn find_comment(&self, item: &ItemRef, needle: &str, since: Time) -> Result<Option<Posted>> {
        let mut comments = self.notes(item, since)?.into_iter().filter(Note::is_comment);
        Ok(comments.find(|note| note.body.contains(needle)).map(|note| note.posted(item)))
    }

    fn edit_comment(&self, item: &ItemRef, id: &str, body: &str) -> Result<()> {
        let request = self.on_item(Method::PUT, item, &["notes", id])?;
        request.body(json!({ "body": Inert::new(body) })).done()
    }

    fn react(&self, item: &ItemRef, on: &Reactable, content: &str) -> Result<()> {
        let name = match content {
            "+1" => "thumbsup",
            "-1" => "thumbsdown",
            "laugh" => "laughing",
            "hooray" => "tada",
            same => same,
        };
        let path = match on {
            Reactable::Item => vec!["award_emoji"],
            Reactable::Comment(note) => vec!["notes", &note.id, "award_emoji"],
        };
        let answer =
            self.on_item(Method::POST, item, &path)?.body(json!({ "name": name })).send()?;
        if answer.message().contains("already been taken") { Ok(()) } else { answer.check() }
    }

    fn add_labels(&self, item: &ItemRef, labels: &[String]) -> Result<Vec<String>> {
        let fields = json!({ "add_labels": labels::list(labels)? });
        let now: Item = self.on_item(Method::PUT, item, &[])?.body(fields).json()?;
        // Of two scoped labels it keeps one, so only the lack of all shows a refusal.
        if !labels.is_empty() && !labels.chunks(1).any(|label| now.has_labels(label)) {
            return Err(Error::refused(
                "GitLab ignored the labels; the account needs a higher role",
            ));
        }
        Ok(now.labels)
    }

    fn remove_label(&self, item: &ItemRef, label: &str) -> Result<()> {
        let mut own = self.on_item(Method::GET, item, &[])?.json::<Item>()?.labels;
        own.retain(|it| it.eq_ignore_ascii_case(label));
        if own.is_empty() {
            return Ok(());
        }
        self.on_item(Method::PUT, item, &[])?.body(json!({ "remove_labels": own.join(",") })).done()
    }
}
