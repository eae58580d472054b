//! GitHub's things as activities. Both ingresses build theirs here, so the keys agree.

use super::wire::{CheckRun, CommitStatus, Issue, IssueComment, PullReview, ReviewComment};
use crate::model::{
    Activity, Check, CheckKind, Comment, Departure, InlineComment, ItemRef, Kind, Labelling, Lines,
    Origin, PullHead, Repo, Review, ReviewState, Subject, System, Time, nonce, text,
};

/// Makes the activities of one issue or pull request.
pub struct Translator {
    item: ItemRef,
    origin: Origin,
    subject: Option<Subject>,
}

impl Translator {
    pub fn new(repo: &Repo, issue: &Issue, origin: Origin) -> Self {
        Self { item: repo.item(issue.number), origin, subject: Some(issue.subject(repo)) }
    }

    /// For an item of which only the number is known.
    pub fn bare(item: ItemRef, origin: Origin) -> Self {
        Self { item, origin, subject: None }
    }

    fn activity(&self, key: String, actor: Option<&str>, at: Time, kind: Kind) -> Activity {
        Activity {
            delivery_id: format!("poll-{key}"),
            key,
            target: (&self.item).into(),
            origin: self.origin,
            actor: actor.map(|login| self.item.person(login)),
            at,
            subject: self.subject.clone(),
            kind,
            copy: None,
        }
    }

    /// An id is unique on its host, and outlives a rename or a transfer.
    fn key_by_id(&self, what: &str, id: impl std::fmt::Display) -> String {
        format!("{what}:{}:{id}", self.item.repo.host())
    }

    /// A webhook doesn't carry an issue event's id, so such a key is made of item and time.
    fn key_by_time(&self, what: &str, at: Time) -> String {
        format!("{what}:{}:{}", self.item.key(), at.seconds())
    }

    /// `ordinal` is the item's comment count at the moment it was written, where that is known.
    pub fn comment(&self, comment: &IssueComment, ordinal: Option<u64>) -> Activity {
        let kind = Kind::Comment(Comment {
            id: System::GitHub.comment(comment.id),
            body: comment.body.clone(),
            url: comment.html_url.clone(),
            ordinal,
            node_id: comment.node_id.clone(),
            // A webhook tells of the comment as it was created. A later `updated_at` is only a sign:
            // GitHub also gives one to comments that nobody has edited.
            edited: ordinal.is_none() && comment.updated_at > comment.created_at,
        });
        let key = self.key_by_id("comment", comment.id);
        let activity = self.activity(key, comment.author.as_deref(), comment.created_at, kind);
        Activity { delivery_id: format!("poll-comment-{}", comment.node_id), ..activity }
    }

    pub fn review(&self, review: &PullReview, comments: Option<&[ReviewComment]>) -> Activity {
        let (key, at) =
            (self.key_by_id("review", review.id), review.submitted_at.unwrap_or_else(Time::now));
        let activity =
            self.activity(key, review.author.as_deref(), at, Kind::Review(review.with(comments)));
        Activity { delivery_id: format!("poll-comment-{}", review.node_id), ..activity }
    }

    /// One inline comment stands for its whole review, which is read before it is delivered.
    pub(super) fn part_of_review(&self, comment: &ReviewComment) -> Option<Activity> {
        let id = comment.pull_request_review_id?;
        let kind = Kind::Review(Review {
            id: System::GitHub.comment(id),
            url: comment.html_url.clone(),
            ..Review::default()
        });
        Some(self.activity(
            self.key_by_id("review", id),
            comment.author.as_deref(),
            comment.updated_at,
            kind,
        ))
    }

    pub fn opened(&self, issue: &Issue) -> Activity {
        let key = self.key_by_time("opened", issue.created_at);
        self.activity(key, issue.author.as_deref(), issue.created_at, Kind::Opened)
    }

    pub fn labeled(&self, issue: &Issue, label: &str, actor: Option<&str>, at: Time) -> Activity {
        let key = format!("{}:{label}", self.key_by_time("labeled", at));
        let at_opening =
            actor == issue.author.as_deref() && at.since(issue.created_at) <= Labelling::OPENING;
        let labelling = Labelling { label: label.to_owned(), at_opening, may_be_renamed: false };
        self.activity(key, actor, at, Kind::Labeled(labelling))
    }

    pub fn unlabeled(&self, label: &str, actor: Option<&str>, at: Time) -> Activity {
        let key = format!("{}:{label}", self.key_by_time("unlabeled", at));
        self.activity(key, actor, at, Kind::Unlabeled)
    }

    /// It only makes someone look, so a repeat is harmless and each has a key of its own.
    pub fn dependencies(&self, id: impl std::fmt::Display, at: Time) -> Activity {
        self.activity(self.key_by_id("dependencies", id), None, at, Kind::LOOK_AT_BLOCKERS)
    }

    /// The same goes for this.
    pub fn pull_changed(&self) -> Activity {
        let key = self.key_by_id("pull-changed", nonce());
        self.activity(key, None, Time::now(), Kind::PullChanged)
    }

    /// An item that already had its labels when polling began. Its author answers for them.
    pub fn found_labeled(&self, issue: &Issue) -> Activity {
        let key = self.key_by_time("found", issue.created_at);
        self.activity(
            key,
            issue.author.as_deref(),
            issue.created_at,
            Kind::Labeled(Labelling::default()),
        )
    }

    pub fn edited(&self, issue: &Issue, actor: Option<&str>) -> Activity {
        let text = issue.subject(&self.item.repo).text_digest();
        self.activity(
            format!("{}:{text}", self.key_by_time("edited", issue.updated_at)),
            actor,
            issue.updated_at,
            Kind::Edited,
        )
    }

    pub fn closed(&self, issue: &Issue, actor: Option<&str>) -> Activity {
        let at = issue.closed_at.unwrap_or(issue.updated_at);
        self.activity(
            self.key_by_time("closed", at),
            actor,
            at,
            Kind::Closed { merged: issue.is_merged() },
        )
    }

    pub fn reopened(&self, actor: Option<&str>, at: Time) -> Activity {
        self.activity(self.key_by_time("reopened", at), actor, at, Kind::Reopened)
    }

    /// The two ingresses date it differently, so it is the decision that tells a repeat.
    pub fn dequeued(&self, at: Time) -> Activity {
        let key = format!("dequeued:{}:{}", self.item.key(), at.millis());
        self.activity(key, None, at, Kind::Dequeued)
    }

    pub fn departed(&self, how: Departure, actor: Option<&str>, at: Time) -> Activity {
        self.activity(self.key_by_time(how.name(), at), actor, at, Kind::Departed(how))
    }

    /// `None` until the run has finished.
    pub fn check_run(&self, run: &CheckRun) -> Option<Activity> {
        let check = Some(run.check()).filter(|check| !check.conclusion.is_empty())?;
        // Some apps keep a run's id when it is run again.
        let finished = run.completed_at.unwrap_or_default();
        let key = self.key_by_id(
            "check-run",
            format!("{}:{}:{}", run.id, check.conclusion, finished.seconds()),
        );
        Some(self.activity(
            key,
            None,
            run.completed_at.unwrap_or_else(Time::now),
            Kind::Check(check),
        ))
    }

    /// `None` while the status is pending.
    pub fn status(&self, status: &CommitStatus, sha: &str) -> Option<Activity> {
        let key = self.key_by_id("status", status.id);
        (status.state != "pending")
            .then(|| self.activity(key, None, status.updated_at, Kind::Check(status.check(sha))))
    }
}

impl Issue {
    pub fn subject(&self, repo: &Repo) -> Subject {
        let head = self.head.as_ref().map(|head| {
            let name = |branch: &super::wire::Branch| branch.repo.as_ref()?.full_name.clone();
            // After a rename, GitHub's name for the repository is not the declared one.
            let is_own = name(head).is_some() && name(head) == self.base.as_ref().and_then(name);
            let fork = || Repo::parse(&name(head)?, repo.host()).ok();
            PullHead {
                pull_request: repo.item(self.number),
                branch: head.name.clone(),
                sha: head.sha.clone(),
                repo: if is_own { Some(repo.clone()) } else { fork() },
            }
        });
        Subject {
            title: self.title.clone(),
            body: self.body.clone(),
            author: self.author.as_ref().map(|login| System::GitHub.person(login)),
            labels: self.label_names(),
            url: self.html_url.clone(),
            closed: self.is_closed(),
            is_pull_request: self.is_pull_request(),
            head,
            comment_count: self.comments,
            open_blockers: self.issue_dependencies_summary.as_ref().and_then(|it| it.blocked_by),
            priority: None,
        }
    }
}

impl PullReview {
    pub(super) fn with(&self, comments: Option<&[ReviewComment]>) -> Review {
        Review {
            id: System::GitHub.comment(self.id),
            node_id: self.node_id.clone(),
            state: match self.state.to_ascii_lowercase().as_str() {
                "approved" => ReviewState::Approved,
                "changes_requested" => ReviewState::ChangesRequested,
                _ => ReviewState::Commented,
            },
            body: self.body.clone(),
            url: self.html_url.clone(),
            commit: self.commit_id.clone(),
            comments: comments.map(|comments| comments.iter().map(ReviewComment::inline).collect()),
        }
    }
}

impl ReviewComment {
    fn inline(&self) -> InlineComment {
        let (start, line, commit) = match self.line {
            Some(_) => (self.start_line, self.line, &self.commit_id),
            None => (self.original_start_line, self.original_line, &self.original_commit_id),
        };
        let is_base = |side: Option<&String>| side.is_some_and(|side| side == "LEFT");
        InlineComment {
            id: System::GitHub.comment(self.id),
            node_id: self.node_id.clone(),
            path: self.path.clone(),
            line: line.filter(|_| self.subject_type.as_deref() != Some("file")),
            lines: Lines {
                start,
                starts_in_base: is_base(self.start_side.as_ref().or(self.side.as_ref())),
                ends_in_base: is_base(self.side.as_ref()),
                commit: commit.clone(),
            },
            thread: None,
            body: self.body.clone(),
            url: self.html_url.clone(),
        }
    }
}

impl CheckRun {
    /// Its conclusion is empty until it has finished.
    pub fn check(&self) -> Check {
        let summary = [&self.output.summary, &self.output.title]
            .into_iter()
            .flatten()
            .find(|text| !text.is_empty());
        Check {
            kind: CheckKind::CheckRun,
            name: self.name.clone(),
            sha: self.head_sha.clone(),
            conclusion: self.conclusion.clone().unwrap_or_default(),
            url: self.html_url.clone(),
            summary: text::shorten(summary.map_or("", String::as_str), Check::LONGEST_SUMMARY),
        }
    }
}

impl CommitStatus {
    pub fn check(&self, sha: &str) -> Check {
        Check {
            kind: CheckKind::Status,
            name: self.context.clone(),
            sha: sha.to_owned(),
            conclusion: self.state.clone(),
            url: self.target_url.clone(),
            summary: text::shorten(&self.description, Check::LONGEST_SUMMARY),
        }
    }
}
