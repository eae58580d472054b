//! GitHub as a [`Forge`]: pull requests, reviews and checks.

use std::collections::BTreeMap;

use reqwest::Method;
use serde::Deserialize;
use serde_json::json;

use super::client::GitHub;
use super::limits;
use super::wire::{PullRequest, PullReview, ReviewComment};
use crate::model::{CommentId, Error, ItemRef, Repo, Result, Review, Subject, Time};
use crate::ports::forge::{
    CheckState, Dequeued, Forge, Merge, MergeMethod, NewPull, Opinion, PullState, Thread, Tip,
};
use crate::ports::tracker::{Remark, RemarkKind};

impl Forge for GitHub {
    fn longest_description(&self) -> usize {
        limits::LONGEST_TEXT
    }

    fn default_branch(&self, repo: &Repo) -> Result<String> {
        Ok(self.repository(repo)?.default_branch)
    }

    fn tip(&self, repo: &Repo, branch: &str, version: Option<&str>) -> Result<Option<Tip>> {
        #[derive(Deserialize)]
        struct Reference {
            object: Object,
        }
        #[derive(Deserialize)]
        struct Object {
            sha: String,
        }
        let path = Vec::from_iter(["git", "ref", "heads"].into_iter().chain(branch.split('/')));
        let found =
            self.on_repo(Method::GET, repo, &path)?.unless(version).changed::<Reference>()?;
        Ok(found.map(|found| Tip { commit: found.value.object.sha, version: found.etag }))
    }

    fn pull_request(&self, pull: &ItemRef) -> Result<Subject> {
        Ok(self.pull(pull)?.subject(&pull.repo))
    }

    fn pull_state(&self, pull: &ItemRef) -> Result<PullState> {
        Ok(state_of(&pull.repo, self.pull(pull)?))
    }

    fn pulls_for_branch(
        &self,
        repo: &Repo,
        head_owner: &str,
        branch: &str,
    ) -> Result<Vec<ItemRef>> {
        let query = [("state", "open"), ("head", &format!("{head_owner}:{branch}"))];
        let pulls: Vec<PullRequest> =
            self.on_repo(Method::GET, repo, &["pulls"])?.query(&query).all()?;
        Ok(pulls.iter().map(|pull| repo.item(pull.number)).collect())
    }

    fn closing_references(&self, pull: &ItemRef) -> Result<Vec<ItemRef>> {
        self.closing_issues(pull)
    }

    fn create_pull(&self, repo: &Repo, pull: &NewPull) -> Result<PullState> {
        let NewPull { title, body, head, base, draft } = pull;
        let fields =
            json!({ "title": title, "body": body, "head": head, "base": base, "draft": draft });
        let answer = self.on_repo(Method::POST, repo, &["pulls"])?.body(fields).send()?;
        if answer.calls_invalid("head") {
            let refusal = answer.error();
            let advice = format!("{refusal}; push the branch {head} first");
            return Err(Error::new(refusal.kind, advice));
        }
        Ok(state_of(repo, answer.json()?))
    }

    fn set_base(&self, pull: &ItemRef, branch: &str) -> Result<()> {
        self.on_item(Method::PATCH, "pulls", pull, &[])?.body(json!({ "base": branch })).done()
    }

    fn mark_ready(&self, pull: &ItemRef) -> Result<bool> {
        let PullRequest { draft, node_id, .. } = self.pull(pull)?;
        if draft {
            self.leave_draft(&pull.repo, &node_id)?;
        }
        Ok(draft)
    }

    fn merge(&self, pull: &ItemRef, method: Option<MergeMethod>, sha: &str) -> Result<Merge> {
        self.merge_pull(pull, method, sha)
    }

    fn rewritten_at(&self, pull: &ItemRef) -> Result<Option<Time>> {
        self.last_force_push(pull)
    }

    fn pushed_at(&self, pull: &ItemRef, sha: &str) -> Result<Option<Time>> {
        self.last_push(pull, sha)
    }

    fn dequeued(&self, pull: &ItemRef) -> Result<Option<Dequeued>> {
        self.last_removal(pull)
    }

    fn opinions(&self, pull: &ItemRef) -> Result<Vec<Opinion>> {
        let mut last = BTreeMap::new();
        for review in self.reviews(pull)?.into_iter().filter(|review| review.state != "COMMENTED") {
            last.extend(review.author.clone().map(|login| (login, review)));
        }
        let standing = last.into_iter().filter(|(_, review)| review.state != "DISMISSED");
        let opinion = |(login, review): (String, PullReview)| Opinion {
            by: pull.person(&login),
            approves: review.state == "APPROVED",
            commit: review.commit_id.unwrap_or_default(),
            at: review.submitted_at.unwrap_or_default(),
            is_review: true,
        };
        Ok(standing.map(opinion).collect())
    }

    fn review(&self, pull: &ItemRef, review: &CommentId) -> Result<Review> {
        let review: PullReview =
            self.on_item(Method::GET, "pulls", pull, &["reviews", &review.id])?.json()?;
        // The review's own list of comments leaves out their line numbers.
        Ok(review.with(Some(&review.own_comments(&self.inline_comments(pull)?))))
    }

    fn review_remarks(&self, pull: &ItemRef) -> Result<Vec<Remark>> {
        let reviews = self.reviews(pull)?.into_iter().filter(|review| !review.body.is_empty());
        let reviews = reviews.map(|review| Remark {
            id: review.node_id,
            kind: RemarkKind::Review,
            author: review.author.map(|login| pull.person(&login)),
            body: review.body,
            created_at: review.submitted_at.unwrap_or_default(),
            url: review.html_url,
        });
        let inline = self.inline_comments(pull)?.into_iter().map(|comment| Remark {
            id: comment.node_id,
            kind: RemarkKind::InlineComment,
            author: comment.author.map(|login| pull.person(&login)),
            body: comment.body,
            created_at: comment.created_at,
            url: comment.html_url,
        });
        Ok(reviews.chain(inline).collect())
    }

    fn threads(&self, pull: &ItemRef) -> Result<Vec<Thread>> {
        self.review_threads(pull)
    }

    fn resolve_thread(&self, pull: &ItemRef, thread: &str) -> Result<()> {
        self.resolve_review_thread(&pull.repo, thread)
    }

    fn reply(&self, pull: &ItemRef, thread: &Thread, body: &str) -> Result<String> {
        // Only a thread's first comment takes replies, and by another id than the thread gives.
        let is_first = |it: &ReviewComment| {
            thread.comments.first().is_some_and(|first| first.id == it.node_id)
        };
        let first = self.inline_comments(pull)?.into_iter().find(is_first);
        let first =
            first.ok_or_else(|| Error::not_found("that thread's comments have been deleted"))?;
        let path = ["comments", &first.id.to_string(), "replies"];
        let request = self.on_item(Method::POST, "pulls", pull, &path)?;
        Ok(request.body(json!({ "body": body })).json::<ReviewComment>()?.html_url)
    }

    fn rerun_failed(&self, repo: &Repo, run: &str) -> Result<()> {
        let path = ["actions", "runs", run, "rerun-failed-jobs"];
        self.on_repo(Method::POST, repo, &path)?.body(json!({})).done()
    }

    fn checks(&self, repo: &Repo, sha: &str) -> Result<Vec<CheckState>> {
        let runs = self.current_runs(repo, sha)?.into_iter();
        let runs = runs.map(|run| CheckState {
            check: run.check(),
            log: run.is_actions_job().then(|| run.id.to_string()),
            run: run.workflow_run.map(|id| id.to_string()),
            unfinished: Some(run.status).filter(|status| status != "completed"),
        });
        let statuses = self.statuses(repo, sha, None)?.into_iter().flat_map(|all| all.value);
        let statuses = statuses.map(|status| CheckState {
            check: status.check(sha),
            log: None,
            run: None,
            unfinished: Some(status.state).filter(|state| state == "pending"),
        });
        Ok(runs.chain(statuses).collect())
    }

    fn log_tail(&self, repo: &Repo, log: &str, lines: usize) -> Result<String> {
        self.job_log_tail(repo, log, lines)
    }
}

fn state_of(repo: &Repo, pull: PullRequest) -> PullState {
    let head = pull.subject(repo).head;
    PullState {
        is_from_fork: head.is_some_and(|head| head.repo.as_ref() != Some(repo)),
        pull_request: repo.item(pull.number),
        head_sha: pull.head_sha().to_owned(),
        closed: pull.is_closed(),
        merged_at: pull.merged_at(),
        merged_as: pull.is_merged().then(|| pull.merge_commit_sha.unwrap_or_default()),
        url: pull.html_url,
        title: pull.title,
        base: pull.base.map(|base| base.name).unwrap_or_default(),
        draft: pull.draft,
        mergeable: pull.mergeable,
        mergeable_state: pull.mergeable_state.unwrap_or_default(),
    }
}
