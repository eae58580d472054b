//! GitLab as a [`Forge`]: merge requests, their reviews and their pipelines.

use std::time::Duration;

use reqwest::Method;
use serde::Deserialize;
use serde_json::json;

use super::client::GitLab;
use super::lists::Lists;
use super::pipelines;
use super::quick_actions::Inert;
use super::tracker::LONGEST_TEXT;
use super::wire::{Item, Note};
use crate::model::{CommentId, Error, ItemRef, Repo, Result, Review, Subject, Time};
use crate::ports::forge::{
    CheckState, Dequeued, Forge, Merge, MergeMethod, NewPull, Opinion, PullState, Thread, Tip,
};
use crate::ports::polling::Listed;
use crate::ports::tracker::Remark;

/// How often GitLab is asked whether its check before a merge has ended, and the pause between.
const CHECKING_LOOKS: usize = 20;
const CHECKING_STEP: Duration = Duration::from_millis(500);

impl GitLab {
    pub(super) fn merge_request(&self, pull: &ItemRef) -> Result<Item> {
        let found = if pull.is_numbered_apart { self.item(pull)? } else { None };
        found.ok_or_else(|| {
            let name = pull.short();
            Error::not_found(format!("{name} is not a merge request that the token can read"))
        })
    }

    /// The merge request once GitLab knows whether it can be merged.
    fn checked(&self, pull: &ItemRef) -> Result<Item> {
        for _ in 0..CHECKING_LOOKS {
            let found = self.merge_request(pull)?;
            if found.is_closed() || !found.proposal.is_being_checked() {
                return Ok(found);
            }
            std::thread::sleep(CHECKING_STEP);
        }
        Err(Error::unavailable("GitLab is still checking whether it can be merged; try again"))
    }

    /// Only squashing is ours to choose; the rest is a setting of the project.
    fn squashes(&self, repo: &Repo, method: MergeMethod) -> Result<bool> {
        if matches!(method, MergeMethod::Rebase)
            && self.project(repo)?.merge_method.as_deref() != Some("ff")
        {
            return Err(Error::refused(
                "this project makes merge commits, and GitLab can't rebase instead; leave out --method",
            ));
        }
        Ok(matches!(method, MergeMethod::Squash))
    }
}

impl Item {
    fn pull_state(self, repo: &Repo) -> PullState {
        let proposal = &self.proposal;
        // A fast-forward makes no commit.
        let commit = [&proposal.merge_commit_sha, &proposal.squash_commit_sha, &proposal.sha];
        let commit = commit.into_iter().flatten().next().cloned().unwrap_or_default();
        PullState {
            pull_request: repo.pull(self.iid),
            title: self.plain_title().to_owned(),
            is_from_fork: proposal.is_from_fork(),
            base: proposal.target_branch.clone(),
            head_sha: proposal.head().to_owned(),
            draft: proposal.draft,
            closed: self.is_closed(),
            merged_as: (self.state == "merged").then_some(commit),
            merged_at: proposal.merged_at,
            mergeable: proposal.is_mergeable(),
            mergeable_state: proposal.detailed_merge_status.clone(),
            url: self.web_url,
        }
    }
}

impl Forge for GitLab {
    fn longest_description(&self) -> usize {
        LONGEST_TEXT
    }

    fn default_branch(&self, repo: &Repo) -> Result<String> {
        let empty = || Error::refused(format!("{repo} has no branch; push a first commit"));
        self.project(repo)?.default_branch.ok_or_else(empty)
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
        let request = self.on_repo(Method::GET, repo, &["repository", "branches", branch])?;
        Ok(Tip::if_changed(request.json::<Branch>()?.commit.id, version))
    }

    fn pull_request(&self, pull: &ItemRef) -> Result<Subject> {
        Ok(self.merge_request(pull)?.subject(&pull.repo))
    }

    fn pull_state(&self, pull: &ItemRef) -> Result<PullState> {
        Ok(self.merge_request(pull)?.pull_state(&pull.repo))
    }

    fn pulls_for_branch(
        &self,
        repo: &Repo,
        head_owner: &str,
        branch: &str,
    ) -> Result<Vec<ItemRef>> {
        let request = self.on_repo(Method::GET, repo, &["merge_requests"])?;
        let mut found = Vec::new();
        for listed in request.query(&[("state", "opened"), ("source_branch", branch)]).all()? {
            let head = self.with_fork(repo, listed)?.subject(repo).head;
            let is_owners = |from: &Repo| from.owner().eq_ignore_ascii_case(head_owner);
            let own = head.filter(|it| it.repo.as_ref().is_some_and(is_owners));
            found.extend(own.map(|head| head.pull_request));
        }
        Ok(found)
    }

    fn closing_references(&self, pull: &ItemRef) -> Result<Vec<ItemRef>> {
        /// One in another tracker has no address.
        #[derive(Deserialize)]
        struct Closed {
            web_url: Option<String>,
        }
        let all: Vec<Closed> = self.on_item(Method::GET, pull, &["closes_issues"])?.all()?;
        let urls = all.into_iter().filter_map(|it| it.web_url);
        urls.map(|url| Self::issue_at(&url, &pull.repo)).collect()
    }

    fn create_pull(&self, repo: &Repo, pull: &NewPull) -> Result<PullState> {
        let NewPull { title, body, head, base, draft } = pull;
        let (owner, branch) = head.split_once(':').unwrap_or((repo.owner(), head));
        if !owner.eq_ignore_ascii_case(repo.owner()) {
            return Err(Error::refused(format!(
                "no merge request is opened from a fork; push {branch} to {repo} itself"
            )));
        }
        // GitLab would open one for a branch that it lacks.
        self.tip(repo, branch, None).map_err(|it| it.during(format!("push {branch} first")))?;
        let fields = json!({
            "title": if *draft { format!("Draft: {title}") } else { title.to_string() },
            "description": Inert::new(body),
            "source_branch": branch,
            "target_branch": base,
        });
        let request = self.on_repo(Method::POST, repo, &["merge_requests"])?;
        Ok(request.body(fields).json::<Item>()?.pull_state(repo))
    }

    fn set_base(&self, pull: &ItemRef, branch: &str) -> Result<()> {
        self.on_item(Method::PUT, pull, &[])?.body(json!({ "target_branch": branch })).done()
    }

    fn mark_ready(&self, pull: &ItemRef) -> Result<bool> {
        let found = self.merge_request(pull)?;
        if found.proposal.draft {
            let fields = json!({ "title": found.plain_title() });
            if self.on_item(Method::PUT, pull, &[])?.body(fields).json::<Item>()?.proposal.draft {
                return Err(Error::refused("its title still makes it a draft; ask a person"));
            }
        }
        Ok(found.proposal.draft)
    }

    fn merge(&self, pull: &ItemRef, method: Option<MergeMethod>, sha: &str) -> Result<Merge> {
        let mut fields = json!({ "sha": sha });
        if let Some(method) = method {
            fields["squash"] = self.squashes(&pull.repo, method)?.into();
        }
        let status = self.checked(pull)?.proposal.detailed_merge_status;
        let answer = self.on_item(Method::PUT, pull, &["merge"])?.body(fields).send()?;
        let why = match answer.status.as_u16() {
            // The token has just been good enough to read it.
            401 => "the token's account may not merge into that branch; a person can".to_owned(),
            405 | 406 | 422 => format!("{} (its merge status is {status})", answer.message()),
            409 => "it has been pushed to since it was checked".to_owned(),
            _ => {
                let merged_as = answer.json::<Item>()?.pull_state(&pull.repo).merged_as;
                return Ok(merged_as.map_or(Merge::Queued, Merge::Done));
            }
        };
        Err(Error::refused(format!("GitLab does not merge {}: {why}", pull.short())))
    }

    /// An approval is tied to its commit by time, so none is carried over to another.
    fn rewritten_at(&self, _: &ItemRef) -> Result<Option<Time>> {
        Ok(None)
    }

    fn pushed_at(&self, pull: &ItemRef, sha: &str) -> Result<Option<Time>> {
        let newest_first = self.versions(pull)?.into_iter().rev();
        let at_it = newest_first.take_while(|it| it.head_commit_sha.as_deref() == Some(sha));
        Ok(at_it.last().map(|version| version.created_at))
    }

    /// No merge train is joined.
    fn dequeued(&self, _: &ItemRef) -> Result<Option<Dequeued>> {
        Ok(None)
    }

    fn opinions(&self, pull: &ItemRef) -> Result<Vec<Opinion>> {
        self.standing_opinions(pull)
    }

    fn review(&self, pull: &ItemRef, review: &CommentId) -> Result<Review> {
        let notes = self.notes(pull, Time::default())?;
        match notes.iter().find(|it| it.id.to_string() == review.id).cloned() {
            Some(note) if note.is_in_diff() => Ok(note.as_review(pull)),
            Some(note) => Ok(self.verdicts(pull, notes)?.review(&note)),
            None => Err(Error::not_found("that review has been deleted")),
        }
    }

    /// Every note in a thread, which [`crate::ports::tracker::Tracker::remarks`] leaves out.
    fn review_remarks(&self, pull: &ItemRef) -> Result<Vec<Remark>> {
        let notes = self.notes(pull, Time::default())?.into_iter();
        Ok(notes.filter(|it| !it.system && it.kind.is_some()).map(|it| it.remark(pull)).collect())
    }

    fn threads(&self, pull: &ItemRef) -> Result<Vec<Thread>> {
        self.discussions(pull)
    }

    fn resolve_thread(&self, pull: &ItemRef, thread: &str) -> Result<()> {
        let request = self.on_item(Method::PUT, pull, &["discussions", thread])?;
        request.body(json!({ "resolved": true })).done()
    }

    fn reply(&self, pull: &ItemRef, thread: &Thread, body: &str) -> Result<String> {
        let request = self.on_item(Method::POST, pull, &["discussions", &thread.id, "notes"])?;
        Ok(request.body(json!({ "body": Inert::new(body) })).json::<Note>()?.url(pull))
    }

    fn rerun_failed(&self, _: &Repo, run: &str) -> Result<()> {
        self.on_numbered(Method::POST, run, ["pipelines", "retry"])?.done()
    }

    fn checks(&self, repo: &Repo, sha: &str) -> Result<Vec<CheckState>> {
        Ok(self.checks_of(repo, sha)?.into_iter().map(|it| it.state).collect())
    }

    fn log_tail(&self, _: &Repo, log: &str, lines: usize) -> Result<String> {
        let answer = self.on_numbered(Method::GET, log, ["jobs", "trace"])?.send()?;
        answer.check().map(|()| pipelines::log_tail(&answer.body, lines))
    }
}
