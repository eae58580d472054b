//! GitHub as a [`Tracker`]: issues, comments, labels and reactions.

use std::time::Instant;

use reqwest::Method;
use serde_json::json;

use super::activity::Translator;
use super::client::GitHub;
use super::issues::Whereabouts;
use super::limits;
use super::wire::{Issue, IssueComment, Label};
use crate::model::{
    Activity, Changes, ErrorKind, ItemRef, Origin, Person, Reactable, Repo, Result, Subject,
    System, Time,
};
use crate::ports::tracker::{CloseReason, Openness, Posted, Remark, RemarkKind, Tracker};

impl Tracker for GitHub {
    fn longest_text(&self) -> usize {
        limits::LONGEST_TEXT
    }

    fn await_turn_to_post(&self) {
        limits::POSTS.await_turn();
    }

    fn is_attachment(&self, url: &str) -> bool {
        self.attachment(url).is_some()
    }

    fn image(&self, repo: &Repo, url: &str, limit: u64, deadline: Instant) -> Result<Vec<u8>> {
        self.download_image(repo, url, limit, deadline)
    }

    fn own_account(&self, repo: &Repo) -> Result<Option<Person>> {
        match self.viewer_at(repo) {
            // An app's token may not ask whose it is.
            Err(error) if error.kind == ErrorKind::Refused => Ok(None),
            login => Ok(Some(System::GitHub.person(login?))),
        }
    }

    fn subject(&self, item: &ItemRef) -> Result<Option<Subject>> {
        let issue = match self.issue(item)? {
            Some(issue) if issue.is_pull_request() => Some(self.pull(item)?),
            other => other,
        };
        Ok(issue.map(|issue| issue.subject(&item.repo)))
    }

    fn blocked_by(&self, item: &ItemRef) -> Result<Vec<ItemRef>> {
        let request = self.on_item(Method::GET, "issues", item, &["dependencies", "blocked_by"])?;
        let listed: Vec<Issue> = match request.all() {
            // An older Enterprise Server has no such route.
            Err(error) if matches!(error.kind, ErrorKind::NotFound | ErrorKind::Refused) => {
                Vec::new()
            }
            listed => listed?,
        };
        let open = listed.iter().filter(|issue| !issue.is_closed());
        open.map(|issue| ItemRef::parse(&issue.html_url, item.repo.host())).collect()
    }

    fn openness(&self, item: &ItemRef, version: Option<&str>) -> Result<Option<Openness>> {
        Ok(match self.whereabouts(item, version)? {
            Whereabouts::Unchanged => None,
            Whereabouts::Found(issue) => {
                Some(Openness { is_open: !issue.value.is_closed(), version: issue.etag })
            }
            Whereabouts::Deleted | Whereabouts::Missing => {
                Some(Openness { is_open: false, version: None })
            }
        })
    }

    fn labelled_issues(&self, repo: &Repo, labels: &[String]) -> Result<Vec<(ItemRef, Subject)>> {
        let issues = self.labelled(repo, labels, false)?.into_iter();
        let issues = issues.filter(|issue| !issue.is_pull_request());
        Ok(issues.map(|issue| (repo.item(issue.number), issue.subject(repo))).collect())
    }

    fn preset_labels(&self, repo: &Repo) -> Result<Vec<String>> {
        self.template_labels(repo)
    }

    fn create_issue(
        &self,
        repo: &Repo,
        title: &str,
        body: &str,
        labels: &[String],
    ) -> Result<ItemRef> {
        let fields = json!({ "title": title, "body": body, "labels": labels });
        let issue: Issue = self.on_repo(Method::POST, repo, &["issues"])?.body(fields).json()?;
        Ok(repo.item(issue.number))
    }

    fn find_issue(&self, repo: &Repo, needle: &str, since: Time) -> Result<Option<ItemRef>> {
        let query = [("state", "all"), ("since", &since.to_string())];
        let issues: Vec<Issue> =
            self.on_repo(Method::GET, repo, &["issues"])?.query(&query).all()?;
        let found = issues.iter().find(|issue| issue.body.contains(needle));
        Ok(found.map(|issue| repo.item(issue.number)))
    }

    fn close_issue(&self, item: &ItemRef, reason: CloseReason) -> Result<()> {
        let reason = match reason {
            CloseReason::Completed => "completed",
            CloseReason::NotPlanned => "not_planned",
        };
        self.on_item(Method::PATCH, "issues", item, &[])?
            .body(json!({ "state": "closed", "state_reason": reason }))
            .done()
    }

    fn remarks(&self, item: &ItemRef) -> Result<Vec<Remark>> {
        let remarks = self.comments(item, None)?.into_iter().map(|comment| Remark {
            id: comment.node_id,
            kind: RemarkKind::Comment,
            author: comment.author.map(|login| item.person(&login)),
            body: comment.body,
            created_at: comment.created_at,
            url: comment.html_url,
        });
        Ok(remarks.collect())
    }

    fn comments_since(&self, item: &ItemRef, since: Time) -> Result<Vec<Activity>> {
        let translator = Translator::bare(item.clone(), Origin::Poll);
        let comments = self.comments(item, (since != Time::default()).then_some(since))?;
        let written =
            comments.iter().filter(|comment| comment.created_at.seconds() >= since.seconds());
        Ok(written.map(|comment| translator.comment(comment, None)).collect())
    }

    fn changes(&self, item: &ItemRef, remarks: &[String]) -> Result<Changes> {
        self.last_edits(item, remarks)
    }

    fn names_editors(&self) -> bool {
        true
    }

    fn editors(&self, item: &ItemRef, since: Time) -> Result<Vec<Option<Person>>> {
        let history = self.edit_history(item)?;
        let logins = history.edits_since(since).map(|edit| edit.by.as_ref());
        Ok(logins.map(|login| login.map(|login| item.person(login))).collect())
    }

    fn post_comment(&self, item: &ItemRef, body: &str) -> Result<Posted> {
        let request = self.on_item(Method::POST, "issues", item, &["comments"])?;
        request.body(json!({ "body": body })).json().map(posted)
    }

    fn find_comment(&self, item: &ItemRef, needle: &str, since: Time) -> Result<Option<Posted>> {
        let mut comments = self.comments(item, Some(since))?.into_iter();
        Ok(comments.find(|comment| comment.body.contains(needle)).map(posted))
    }

    fn edit_comment(&self, item: &ItemRef, id: &str, body: &str) -> Result<()> {
        let request = self.on_repo(Method::PATCH, &item.repo, &["issues", "comments", id])?;
        request.body(json!({ "body": body })).done()
    }

    fn react(&self, item: &ItemRef, on: &Reactable, content: &str) -> Result<()> {
        let request = match on {
            Reactable::Item => self.on_item(Method::POST, "issues", item, &["reactions"]),
            Reactable::Comment(comment) => self.on_repo(
                Method::POST,
                &item.repo,
                &["issues", "comments", &comment.id, "reactions"],
            ),
        };
        request?.body(json!({ "content": content })).done()
    }

    fn add_labels(&self, item: &ItemRef, labels: &[String]) -> Result<Vec<String>> {
        let request = self.on_item(Method::POST, "issues", item, &["labels"])?;
        let now: Vec<Label> = request.body(json!({ "labels": labels })).json()?;
        Ok(now.into_iter().map(|label| label.name).collect())
    }

    fn remove_label(&self, item: &ItemRef, label: &str) -> Result<()> {
        match self.on_item(Method::DELETE, "issues", item, &["labels", label])?.done() {
            Err(error) if error.kind == ErrorKind::NotFound => Ok(()),
            other => other,
        }
    }
}

fn posted(comment: IssueComment) -> Posted {
    Posted { id: comment.id.to_string(), url: comment.html_url }
}
