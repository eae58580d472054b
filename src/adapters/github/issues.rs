//! Calls about the user, repositories, issues, comments, labels and reactions.

use reqwest::{Method, StatusCode};
use serde::Deserialize;
use serde_json::json;

use super::{GitHub, Issue, IssueComment, Repository, Translator};
use crate::model::{
    Activity, Context, Error, ErrorKind, ItemRef, Origin, Reactable, Repo, Result, Subject, Time,
};

const LABEL_COLOR: &str = "5319e7";

/// A comment that is on GitHub.
#[derive(Clone, Debug, Deserialize)]
pub struct Posted {
    #[serde(rename = "html_url")]
    pub url: String,
}

impl GitHub {
    /// The login that the token belongs to on the default host.
    pub fn viewer(&self) -> Result<String> {
        #[derive(Deserialize)]
        struct User {
            login: String,
        }
        Ok(self.request(Method::GET, &self.shared.default_host, &["user"])?.json::<User>()?.login)
    }

    pub fn repository(&self, repo: &Repo) -> Result<Repository> {
        let answer = self.on_repo(Method::GET, repo, &[])?.send()?;
        if answer.status == StatusCode::NOT_FOUND {
            return Err(Error::not_found(format!(
                "GitHub 404: {repo} doesn't exist, or the token can't read it"
            )));
        }
        let mut repository: Repository = answer.json()?;
        repository.read_at = answer.server_time();
        Ok(repository)
    }

    /// `None` if there is no such item, or the token can't see it.
    pub fn issue(&self, item: &ItemRef) -> Result<Option<Issue>> {
        self.on_item(Method::GET, "issues", item, &[])?.optional()
    }

    /// Like [`Self::issue`], with the head branch if it is a pull request.
    pub fn subject(&self, item: &ItemRef) -> Result<Option<Subject>> {
        let issue = match self.issue(item)? {
            Some(issue) if issue.is_pull_request() => Some(self.pull(item)?),
            other => other,
        };
        Ok(issue.map(|issue| issue.subject(&item.repo)))
    }

    /// The open items that have all of `labels`.
    pub fn labelled(&self, repo: &Repo, labels: &[String], pulls_only: bool) -> Result<Vec<Issue>> {
        // The filter is a comma-separated list, so a name with a comma can't go in it.
        let filter: Vec<&str> =
            labels.iter().map(String::as_str).filter(|name| !name.contains(',')).collect();
        let request = match pulls_only {
            true => self.on_repo(Method::GET, repo, &["pulls"])?,
            false => self
                .on_repo(Method::GET, repo, &["issues"])?
                .query(&[("labels", &filter.join(","))]),
        };
        let mut issues: Vec<Issue> = request.query(&[("state", "open")]).all()?;
        issues.retain(|issue| issue.has_labels(labels));
        Ok(issues)
    }

    /// Returns the new issue.
    pub fn create_issue(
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

    /// The issue whose body holds `needle`, among those updated at or after `since`.
    pub fn find_issue(&self, repo: &Repo, needle: &str, since: Time) -> Result<Option<ItemRef>> {
        let query = [("state", "all"), ("since", &since.to_string())];
        let issues: Vec<Issue> =
            self.on_repo(Method::GET, repo, &["issues"])?.query(&query).all()?;
        Ok(issues
            .iter()
            .find(|issue| issue.body.contains(needle))
            .map(|issue| repo.item(issue.number)))
    }

    /// `reason` is `completed` or `not_planned`.
    pub fn close_issue(&self, item: &ItemRef, reason: &str) -> Result<()> {
        self.on_item(Method::PATCH, "issues", item, &[])?
            .body(json!({ "state": "closed", "state_reason": reason }))
            .done()
    }

    /// The item's comments, oldest first; with `since`, those written or edited at or after it.
    pub fn comments(&self, item: &ItemRef, since: Option<Time>) -> Result<Vec<IssueComment>> {
        let request = self.on_item(Method::GET, "issues", item, &["comments"])?;
        match since {
            Some(since) => request.query(&[("since", &since.to_string())]).all(),
            None => request.all(),
        }
    }

    /// The comments written at or after `since`, oldest first, under the keys that the ingresses
    /// give them. They carry no subject.
    pub fn comments_since(&self, item: &ItemRef, since: Time) -> Result<Vec<Activity>> {
        let translator = Translator::bare(item.clone(), Origin::Poll);
        let comments = self.comments(item, Some(since))?;
        let written =
            comments.iter().filter(|comment| comment.created_at.seconds() >= since.seconds());
        Ok(written.map(|comment| translator.comment(comment, None)).collect())
    }

    /// After `ErrorKind::Unavailable` the comment may exist all the same: see [`Self::find_comment`].
    pub fn post_comment(&self, item: &ItemRef, body: &str) -> Result<Posted> {
        self.on_item(Method::POST, "issues", item, &["comments"])?
            .body(json!({ "body": body }))
            .json()
    }

    /// The first comment since `since` that holds `needle`.
    pub fn find_comment(
        &self,
        item: &ItemRef,
        needle: &str,
        since: Time,
    ) -> Result<Option<Posted>> {
        let found = self
            .comments(item, Some(since))?
            .into_iter()
            .find(|comment| comment.body.contains(needle));
        Ok(found.map(|comment| Posted { url: comment.html_url }))
    }

    /// Reacting twice in the same way leaves one reaction.
    pub fn react(&self, item: &ItemRef, on: &Reactable, content: &str) -> Result<()> {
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

    /// GitHub creates those that don't exist yet. Returns all of the item's labels.
    pub fn add_labels(&self, item: &ItemRef, labels: &[String]) -> Result<Vec<String>> {
        let request = self.on_item(Method::POST, "issues", item, &["labels"])?;
        let now: Vec<super::wire::Label> = request.body(json!({ "labels": labels })).json()?;
        Ok(now.into_iter().map(|label| label.name).collect())
    }

    /// A label that the item doesn't have counts as removed.
    pub fn remove_label(&self, item: &ItemRef, label: &str) -> Result<()> {
        match self.on_item(Method::DELETE, "issues", item, &["labels", label])?.done() {
            Err(error) if error.kind == ErrorKind::NotFound => Ok(()),
            other => other,
        }
    }

    /// Creates the label unless it exists, and says whether it did.
    pub fn ensure_label(&self, repo: &Repo, name: &str) -> Result<bool> {
        let existing = self.on_repo(Method::GET, repo, &["labels", name])?.send()?;
        if existing.status != StatusCode::NOT_FOUND {
            return existing.check().map(|()| false);
        }
        let request = self.on_repo(Method::POST, repo, &["labels"])?;
        request
            .body(json!({ "name": name, "color": LABEL_COLOR }))
            .done()
            .context(|| format!("creating the label {name:?}"))?;
        Ok(true)
    }
}

impl Issue {
    /// GitHub compares label names without letter case.
    pub fn has_labels(&self, names: &[String]) -> bool {
        names
            .iter()
            .all(|name| self.labels.iter().any(|label| label.name.eq_ignore_ascii_case(name)))
    }
}
