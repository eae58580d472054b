//! Gitea as a [`Forge`]: pull requests, reviews and commit statuses.

use std::collections::BTreeMap;
use std::time::Duration;

use reqwest::{Method, StatusCode};
use serde::Deserialize;
use serde_json::{Value, json};

use super::client::Gitea;
use super::lists::Lists;
use super::reviews;
use super::tracker::LONGEST_TEXT;
use super::wire::{Issue, PullReview, Push, Status};
use crate::model::{
    CommentId, Context, Error, ItemRef, Repo, Result, Review, Subject, Time, closing, locked, shown,
};
use crate::ports::forge::{
    CheckState, Dequeued, Forge, Merge, MergeMethod, NewPull, Opinion, PullState, Thread, Tip,
};
use crate::ports::polling::Listed;
use crate::ports::tracker::{Remark, RemarkKind};

/// How long Gitea's check for conflicts is waited for, since its API shows no sign of one.
const CHECKING: Duration = Duration::from_secs(5);
const CHECKING_STEP: Duration = Duration::from_millis(500);

impl Gitea {
    pub(super) fn pull(&self, pull: &ItemRef) -> Result<Issue> {
        self.on_item(Method::GET, "pulls", pull, &[])?.optional()?.ok_or_else(|| {
            let name = pull.short();
            Error::not_found(format!(
                "Gitea 404: {name} is not a pull request that the token can read"
            ))
        })
    }

    /// The latest of each context.
    pub(super) fn statuses(&self, repo: &Repo, sha: &str) -> Result<Vec<Status>> {
        #[derive(Deserialize)]
        struct Page {
            statuses: Option<Vec<Status>>,
        }
        let request = self.on_repo(Method::GET, repo, &["commits", sha, "status"])?;
        Ok(request.pages(1, |page: Page| page.statuses)?.0)
    }

    /// The pull request once Gitea has had the time to check it.
    fn checked_pull(&self, item: &ItemRef) -> Result<Issue> {
        let mut waited = Duration::ZERO;
        loop {
            let pull = self.pull(item)?;
            let (head, base) = pull.ends();
            let commits = (head.to_owned(), base.to_owned());
            if pull.is_mergeable() != Some(false) {
                locked(&self.conflicts).remove(item);
                return Ok(pull);
            }
            if waited >= CHECKING || locked(&self.conflicts).get(item) == Some(&commits) {
                locked(&self.conflicts).insert(item.clone(), commits);
                return Ok(pull);
            }
            std::thread::sleep(CHECKING_STEP);
            waited += CHECKING_STEP;
        }
    }

    fn pushes(&self, pull: &ItemRef) -> Result<Vec<(Time, Push)>> {
        let timeline = self.timeline(pull, Time::default())?.into_iter();
        let pushes = timeline.filter(|entry| entry.kind == "pull_push").map(|entry| {
            let push = serde_json::from_str(&entry.body).context(|| "reading a push's entry")?;
            Ok((entry.created_at, push))
        });
        pushes.collect()
    }
}

impl Issue {
    /// The commits of its head and of its base.
    pub(super) fn ends(&self) -> (&str, &str) {
        let [head, base] = [&self.head, &self.base].map(|it| it.as_ref().map_or("", |it| &it.sha));
        (head, base)
    }

    /// A branch that holds all of its base can't conflict with it.
    pub(super) fn is_mergeable(&self) -> Option<bool> {
        match self.mergeable || self.merge_base == self.ends().1 {
            true => Some(true),
            false => (!self.draft && !self.is_closed()).then_some(false),
        }
    }

    fn state(self, repo: &Repo) -> PullState {
        let (head, mergeable) = (self.subject(repo).head, self.is_mergeable());
        PullState {
            is_from_fork: head.is_some_and(|head| head.repo.as_ref() != Some(repo)),
            pull_request: repo.item(self.number),
            head_sha: self.ends().0.to_owned(),
            closed: self.is_closed(),
            title: self.plain_title().to_owned(),
            merged_at: self.merged_at.filter(|_| self.merged),
            merged_as: self.merged.then(|| self.merge_commit_sha.unwrap_or_default()),
            url: self.html_url,
            base: self.base.unwrap_or_default().label,
            draft: self.draft,
            mergeable,
            mergeable_state: mergeable
                .map_or("unknown", |it| if it { "clean" } else { "dirty" })
                .into(),
        }
    }
}

impl Forge for Gitea {
    fn longest_description(&self) -> usize {
        LONGEST_TEXT
    }

    fn default_branch(&self, repo: &Repo) -> Result<String> {
        Ok(self.repository(repo)?.default_branch)
    }

    fn tip(&self, repo: &Repo, branch: &str, version: Option<&str>) -> Result<Option<Tip>> {
        #[derive(Deserialize)]
        struct Branch {
            commit: Commit,
        }
        #[derive(Deserialize)]
        struct Commit {
            id: String,
        }
        let path = Vec::from_iter(["branches"].into_iter().chain(branch.split('/')));
        let commit = self.on_repo(Method::GET, repo, &path)?.json::<Branch>()?.commit.id;
        Ok(Tip::if_changed(commit, version))
    }

    fn pull_request(&self, pull: &ItemRef) -> Result<Subject> {
        Ok(self.pull(pull)?.subject(&pull.repo))
    }

    fn pull_state(&self, pull: &ItemRef) -> Result<PullState> {
        Ok(self.checked_pull(pull)?.state(&pull.repo))
    }

    fn pulls_for_branch(
        &self,
        repo: &Repo,
        head_owner: &str,
        branch: &str,
    ) -> Result<Vec<ItemRef>> {
        let request = self.on_repo(Method::GET, repo, &["pulls"])?.query(&[("state", "open")]);
        let heads = request.all::<Issue>()?.into_iter().filter_map(|it| it.subject(repo).head);
        let is_owners = |from: &Repo| from.owner().eq_ignore_ascii_case(head_owner);
        let own = heads.filter(|it| it.branch == branch && it.repo.as_ref().is_some_and(is_owners));
        Ok(own.map(|head| head.pull_request).collect())
    }

    /// Gitea links none by hand.
    fn closing_references(&self, pull: &ItemRef) -> Result<Vec<ItemRef>> {
        Ok(closing::items(&pull.repo, &shown::prose(&self.pull(pull)?.body)).collect())
    }

    fn create_pull(&self, repo: &Repo, pull: &NewPull) -> Result<PullState> {
        let NewPull { title, body, head, base, draft } = pull;
        let title = if *draft { Issue::draft_title(title) } else { title.to_string() };
        let fields = json!({ "title": title, "body": body, "head": head, "base": base });
        let created =
            self.on_repo(Method::POST, repo, &["pulls"])?.body(fields).optional::<Issue>()?;
        let created = created.ok_or_else(|| {
            Error::refused(format!(
                "Gitea finds no {head} or no {base}; push the branch {head} first"
            ))
        })?;
        let state = created.state(repo);
        // Its check for conflicts may not have ended.
        Ok(PullState { mergeable: state.mergeable.filter(|it| *it), ..state })
    }

    fn set_base(&self, pull: &ItemRef, branch: &str) -> Result<()> {
        self.on_item(Method::PATCH, "pulls", pull, &[])?.body(json!({ "base": branch })).done()
    }

    fn mark_ready(&self, item: &ItemRef) -> Result<bool> {
        let pull = self.pull(item)?;
        if pull.draft {
            let request = self.on_item(Method::PATCH, "pulls", item, &[])?;
            if request.body(json!({ "title": pull.plain_title() })).json::<Issue>()?.draft {
                return Err(Error::refused(
                    "its title still makes it a draft; a person can edit it",
                ));
            }
        }
        Ok(pull.draft)
    }

    fn merge(&self, pull: &ItemRef, method: Option<MergeMethod>, sha: &str) -> Result<Merge> {
        let style = match method {
            Some(method) => json!(method),
            None => Value::from(self.repository(&pull.repo)?.default_merge_style),
        };
        let request = self.on_item(Method::POST, "pulls", pull, &["merge"])?;
        let request = request.body(json!({ "Do": style, "head_commit_id": sha }));
        let (mut answer, mut waited) = (request.clone().send()?, Duration::ZERO);
        // That is how it refuses while it checks for conflicts, and also after finding one.
        while answer.status == StatusCode::METHOD_NOT_ALLOWED
            && answer.message().contains("try again later")
        {
            if waited >= CHECKING {
                return Err(Error::refused("Gitea finds a conflict, or is still checking for one"));
            }
            std::thread::sleep(CHECKING_STEP);
            (answer, waited) = (request.clone().send()?, waited + CHECKING_STEP);
        }
        answer.check()?;
        Ok(Merge::Done(self.pull(pull)?.merge_commit_sha.unwrap_or_default()))
    }

    fn rewritten_at(&self, pull: &ItemRef) -> Result<Option<Time>> {
        Ok(self.pushes(pull)?.iter().rfind(|(_, push)| push.is_force_push).map(|(at, _)| *at))
    }

    fn pushed_at(&self, pull: &ItemRef, sha: &str) -> Result<Option<Time>> {
        let last = self.pushes(pull)?.pop();
        Ok(last.filter(|(_, push)| push.commit_ids.iter().any(|it| it == sha)).map(|(at, _)| at))
    }

    /// Gitea has no merge queue.
    fn dequeued(&self, _: &ItemRef) -> Result<Option<Dequeued>> {
        Ok(None)
    }

    fn opinions(&self, pull: &ItemRef) -> Result<Vec<Opinion>> {
        let verdicts = self.reviews(pull)?.into_iter().filter(|it| it.state != "COMMENT");
        let last = BTreeMap::from_iter(verdicts.filter_map(|it| Some((it.by.person()?.id, it))));
        let timeline = self.timeline(pull, Time::default())?;
        let submitted = |review: &PullReview| {
            let entry = timeline.iter().find(|it| Some(it.id) == review.entry_id());
            entry.map_or(review.submitted_at, |entry| entry.created_at)
        };
        let opinion = |(login, review): (String, PullReview)| Opinion {
            at: submitted(&review),
            by: pull.person(&login),
            approves: review.state == "APPROVED",
            commit: review.commit_id,
            is_review: true,
        };
        Ok(last.into_iter().filter(|(_, review)| !review.dismissed).map(opinion).collect())
    }

    fn review(&self, pull: &ItemRef, review: &CommentId) -> Result<Review> {
        let review: PullReview =
            self.on_item(Method::GET, "pulls", pull, &["reviews", &review.id])?.json()?;
        Ok(review.with(&self.inline_comments(pull, &review)?))
    }

    fn review_remarks(&self, pull: &ItemRef) -> Result<Vec<Remark>> {
        let timeline = self.timeline(pull, Time::default())?.into_iter();
        let reviews = timeline.filter(|entry| entry.kind == "review" && !entry.body.is_empty());
        let inline = self.all_inline_comments(pull)?.into_iter();
        let inline = inline.map(|comment| comment.remark(RemarkKind::InlineComment));
        Ok(reviews.map(|entry| entry.remark(RemarkKind::Review)).chain(inline).collect())
    }

    fn threads(&self, pull: &ItemRef) -> Result<Vec<Thread>> {
        Ok(reviews::threads(&self.all_inline_comments(pull)?))
    }

    fn resolve_thread(&self, _: &ItemRef, _: &str) -> Result<()> {
        Err(Error::refused("Gitea's API can't resolve a thread; reply, and leave that to a person"))
    }

    /// The API has no replies, and Gitea shows a new comment on the same line in the same thread.
    fn reply(&self, pull: &ItemRef, thread: &Thread, body: &str) -> Result<String> {
        let mut all = self.all_inline_comments(pull)?.into_iter();
        let first = all.find(|comment| comment.id.to_string() == thread.id);
        let place = first.ok_or_else(|| Error::not_found("that thread has been deleted"))?.place;
        let comment = json!({
            "path": place.path,
            "new_position": place.position,
            "old_position": place.original_position,
            "body": body,
        });
        let request = self.on_item(Method::POST, "pulls", pull, &["reviews"])?;
        let request = request.body(json!({ "event": "COMMENT", "comments": [comment] }));
        Ok(request.json::<PullReview>()?.html_url)
    }

    fn rerun_failed(&self, _: &Repo, _: &str) -> Result<()> {
        Err(Error::refused("Gitea's API can't run a check again; push a commit, or ask a person"))
    }

    fn checks(&self, repo: &Repo, sha: &str) -> Result<Vec<CheckState>> {
        let state = |status: &Status| CheckState {
            check: status.check(repo, sha),
            unfinished: status.is_pending().then(|| status.status.clone()),
            log: None,
            run: None,
        };
        Ok(self.statuses(repo, sha)?.iter().map(state).collect())
    }

    fn log_tail(&self, _: &Repo, _: &str, _: usize) -> Result<String> {
        Err(Error::refused("a commit status on Gitea has no log"))
    }
}
