//! Gitea's things as activities and subjects.

use std::fmt::Display;

use super::wire::{Entry, Issue, Status};
use crate::model::{
    Activity, Check, CheckKind, Comment, ItemRef, Kind, Labelling, Origin, Person, PullHead, Repo,
    Subject, System, Time, text,
};
use crate::ports::polling::Listed;

/// Makes the activities of one issue or pull request.
pub struct Translator {
    pub item: ItemRef,
    pub subject: Option<Subject>,
}

impl Translator {
    pub fn new(repo: &Repo, issue: &Issue) -> Self {
        Self { item: repo.item(issue.number), subject: Some(issue.subject(repo)) }
    }

    /// `id` must be unique on the server among things of that sort.
    pub fn activity(
        &self,
        (sort, id): (&str, impl Display),
        actor: Option<Person>,
        at: Time,
        kind: Kind,
    ) -> Activity {
        let key = format!("gitea-{sort}:{}:{id}", self.item.repo.host());
        let activity = Activity::at(at, key, &self.item, Origin::Poll, kind);
        Activity { actor, subject: self.subject.clone(), ..activity }
    }

    pub fn entry(&self, entry: &Entry, kind: Kind) -> Activity {
        self.activity(("entry", entry.id), entry.by.person(), entry.created_at, kind)
    }

    pub fn comment(&self, comment: &Entry) -> Activity {
        let kind = Kind::Comment(Comment {
            id: System::Gitea.comment(comment.id),
            body: comment.body.clone(),
            url: comment.html_url.clone(),
            ordinal: None,
            node_id: comment.id.to_string(),
            edited: comment.updated_at > comment.created_at,
        });
        self.entry(comment, kind)
    }

    pub fn labeled(&self, issue: &Issue, entry: &Entry, label: &str) -> Activity {
        let at_opening = entry.by.person() == issue.by.person()
            && entry.created_at.since(issue.created_at) <= Labelling::OPENING;
        let labelling = Labelling { label: label.to_owned(), at_opening, ..Labelling::default() };
        self.entry(entry, Kind::Labeled(labelling))
    }

    /// Something that happens to an item once, and that its author answers for.
    pub fn once(&self, sort: &str, issue: &Issue, kind: Kind) -> Activity {
        let id = format!("{}:{}", self.item.key(), issue.created_at.seconds());
        self.activity((sort, id), issue.by.person(), issue.created_at, kind)
    }
}

impl Issue {
    pub fn subject(&self, repo: &Repo) -> Subject {
        let head = self.head.as_ref().zip(self.base.as_ref()).map(|(head, base)| PullHead {
            pull_request: repo.item(self.number),
            branch: head.label.clone(),
            sha: head.sha.clone(),
            repo: match head.repo_id == base.repo_id {
                true => Some(repo.clone()),
                false => head.repo.as_ref().and_then(|it| Repo::parse(&it.full_name, repo).ok()),
            },
        });
        Subject {
            title: self.plain_title().to_owned(),
            body: self.body.clone(),
            author: self.by.person(),
            labels: self.labels.iter().map(|label| label.name.clone()).collect(),
            url: self.html_url.clone(),
            closed: self.is_closed(),
            is_pull_request: self.is_pull_request(),
            head,
            comment_count: Some(self.comments),
            open_blockers: None,
            priority: None,
        }
    }
}

impl Status {
    pub fn is_pending(&self) -> bool {
        self.status == "pending"
    }

    pub fn check(&self, repo: &Repo, sha: &str) -> Check {
        let is_relative = self.target_url.starts_with('/');
        Check {
            kind: CheckKind::Status,
            name: self.context.clone(),
            sha: sha.to_owned(),
            // Gitea does not merge over a warning either.
            conclusion: self.status.replace("warning", "failure"),
            url: if is_relative {
                repo.origin() + &self.target_url
            } else {
                self.target_url.clone()
            },
            summary: text::shorten(&self.description, Check::LONGEST_SUMMARY),
        }
    }
}
