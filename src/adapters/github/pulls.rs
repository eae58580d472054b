//! Calls about pull requests, their reviews and their review threads.

use reqwest::Method;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};

use super::checks::is_barred;
use super::client::GitHub;
use super::transport::{Tagged, too_many_pages};
use super::wire::{self, PullRequest, PullReview, ReviewComment};
use crate::model::{Error, ItemRef, Repo, Result, Time};
use crate::ports::forge::{Thread, ThreadComment};
use crate::sys::rest::Request;

const THREADS: &str = "query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    reviewThreads(first: 100, after: $after) {
      pageInfo { hasNextPage endCursor }
      nodes { id isResolved isOutdated path startLine line
        comments(first: 100) { nodes { id author { __typename login } body createdAt url } } } } } } }";
const CLOSING: &str = "query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    closingIssuesReferences(first: 50) { nodes { url } } } url } }";
const FORCE_PUSH: &str = "query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    timelineItems(itemTypes: [HEAD_REF_FORCE_PUSHED_EVENT], last: 1) {
      nodes { ... on HeadRefForcePushedEvent { createdAt } } } } } }";
const RESOLVE: &str =
    "mutation($id: ID!) { resolveReviewThread(input: {threadId: $id}) { thread { isResolved } } }";
const READY: &str = "mutation($id: ID!) { markPullRequestReadyForReview(input: {pullRequestId: $id}) { pullRequest { isDraft } } }";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Connection<T> {
    nodes: Vec<T>,
    page_info: Option<PageInfo>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PageInfo {
    has_next_page: bool,
    end_cursor: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ThreadNode {
    id: String,
    is_resolved: bool,
    is_outdated: bool,
    path: String,
    start_line: Option<u64>,
    line: Option<u64>,
    comments: Connection<CommentNode>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CommentNode {
    id: String,
    #[serde(default, deserialize_with = "wire::login")]
    author: Option<String>,
    body: String,
    created_at: Time,
    url: String,
}

impl From<ThreadNode> for Thread {
    fn from(node: ThreadNode) -> Self {
        let ThreadNode { id, is_resolved, is_outdated, path, start_line, line, comments } = node;
        let comment = |CommentNode { id, author, body, created_at, url }| ThreadComment {
            id,
            author,
            body,
            created_at,
            url,
        };
        Self {
            id,
            is_resolved,
            is_outdated,
            path,
            start_line,
            line,
            comments: comments.nodes.into_iter().map(comment).collect(),
        }
    }
}

impl GitHub {
    pub fn pull(&self, item: &ItemRef) -> Result<PullRequest> {
        self.on_item(Method::GET, "pulls", item, &[])?.optional()?.ok_or_else(|| {
            Error::not_found(format!(
                "GitHub 404: {} is not a pull request that the token can read",
                item.short()
            ))
        })
    }

    /// `None` if it still has that ETag.
    pub fn pull_if_changed(
        &self,
        item: &ItemRef,
        etag: Option<&str>,
    ) -> Result<Option<Tagged<PullRequest>>> {
        self.on_item(Method::GET, "pulls", item, &[])?.unless(etag).changed()
    }

    /// The submitted reviews, oldest first; `None` if the list still has that ETag.
    pub fn reviews_if_changed(
        &self,
        item: &ItemRef,
        etag: Option<&str>,
    ) -> Result<Option<Tagged<Vec<PullReview>>>> {
        let request = self.on_item(Method::GET, "pulls", item, &["reviews"])?.unless(etag);
        let mut reviews = request.all_changed(|page: Vec<PullReview>| page)?;
        if let Some(reviews) = &mut reviews {
            reviews.value.retain(|review| review.submitted_at.is_some());
        }
        Ok(reviews)
    }

    pub fn reviews(&self, item: &ItemRef) -> Result<Vec<PullReview>> {
        Ok(self.reviews_if_changed(item, None)?.map(|reviews| reviews.value).unwrap_or_default())
    }

    /// The inline comments of every review.
    pub fn inline_comments(&self, item: &ItemRef) -> Result<Vec<ReviewComment>> {
        self.on_item(Method::GET, "pulls", item, &["comments"])?.all()
    }

    /// The issues that merging would close, those linked by hand included.
    pub(super) fn closing_issues(&self, item: &ItemRef) -> Result<Vec<ItemRef>> {
        #[derive(Deserialize)]
        struct Node {
            url: String,
        }
        let repository = self.about_pull(item, CLOSING, None)?;
        let page: Connection<Node> = connection_in(&repository, item, "closingIssuesReferences")?;
        // After a rename, GitHub's name for the repository is not the declared one.
        let as_declared = |node: &Node| {
            let issue = ItemRef::parse(&node.url, item.repo.host())?;
            Ok(if repository["url"] == issue.repo.url() {
                item.repo.item(issue.number)
            } else {
                issue
            })
        };
        page.nodes.iter().map(as_declared).collect()
    }

    pub(super) fn last_force_push(&self, item: &ItemRef) -> Result<Option<Time>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Node {
            created_at: Time,
        }
        let page: Connection<Node> =
            connection_in(&self.about_pull(item, FORCE_PUSH, None)?, item, "timelineItems")?;
        Ok(page.nodes.last().map(|node| node.created_at))
    }

    /// A commit's own dates are whatever its author says, so the branch's history is asked.
    pub(super) fn last_push(&self, item: &ItemRef, sha: &str) -> Result<Option<Time>> {
        #[derive(Deserialize)]
        struct Push {
            after: String,
            timestamp: Time,
        }
        let head = self.pull(item)?.subject(&item.repo).head;
        let Some((repo, branch)) = head.and_then(|head| Some((head.repo?, head.branch))) else {
            return Ok(None);
        };
        let query = [("ref", &*format!("refs/heads/{branch}")), ("per_page", "1")];
        let newest: Vec<Push> =
            match self.on_repo(Method::GET, &repo, &["activity"])?.query(&query).json() {
                Err(error) if is_barred(&error) => return Ok(None),
                listed => listed?,
            };
        Ok(newest.first().filter(|push| push.after == sha).map(|push| push.timestamp))
    }

    pub(super) fn review_threads(&self, item: &ItemRef) -> Result<Vec<Thread>> {
        let (mut threads, mut after) = (Vec::new(), None);
        for _ in 0..Request::MOST_PAGES {
            let page: Connection<ThreadNode> =
                connection_in(&self.about_pull(item, THREADS, after)?, item, "reviewThreads")?;
            threads.extend(page.nodes.into_iter().map(Thread::from));
            after =
                page.page_info.filter(|info| info.has_next_page).and_then(|info| info.end_cursor);
            if after.is_none() {
                return Ok(threads);
            }
        }
        Err(too_many_pages(&format!("of the threads of {item}")))
    }

    pub(super) fn resolve_review_thread(&self, repo: &Repo, thread: &str) -> Result<()> {
        self.graphql::<IgnoredAny>(repo, RESOLVE, json!({ "id": thread })).map(drop)
    }

    pub(super) fn leave_draft(&self, repo: &Repo, node_id: &str) -> Result<()> {
        self.graphql::<IgnoredAny>(repo, READY, json!({ "id": node_id })).map(drop)
    }

    /// The `repository` in the answer to a query about one pull request.
    pub(super) fn about_pull(
        &self,
        item: &ItemRef,
        query: &str,
        after: Option<String>,
    ) -> Result<Value> {
        let variables = json!({ "owner": item.repo.owner(), "name": item.repo.name(), "number": item.number, "after": after });
        Ok(self.graphql::<Value>(&item.repo, query, variables)?["repository"].take())
    }
}

fn connection_in<T: DeserializeOwned>(
    repository: &Value,
    item: &ItemRef,
    field: &str,
) -> Result<Connection<T>> {
    Connection::deserialize(&repository["pullRequest"][field]).map_err(|error| {
        Error::failed(format!("reading GitHub's {field} of {}: {error}", item.short()))
    })
}
