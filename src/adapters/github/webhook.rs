//! A webhook's payload as activities.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::activity::Translator;
use super::merging;
use super::wire::{
    self, CheckRun, CommitStatus, Issue, IssueComment, Label, PullReview, ReviewComment,
};
use super::workflows::WorkflowRun;
use crate::model::{Activity, Departure, Error, ItemRef, Origin, Repo, Result, Time, nonce};

/// GitHub stores no text over 256 KiB, and JSON may spell a byte with six.
const LONGEST_TEXT_MIB: usize = 2;

/// A payload of which only what every event shares has been read.
pub struct Payload<'a> {
    json: &'a [u8],
    envelope: Envelope,
}

#[derive(Deserialize)]
struct Envelope {
    action: Option<String>,
    repository: Option<Place>,
    #[serde(default, deserialize_with = "wire::login")]
    sender: Option<String>,
}

#[derive(Deserialize)]
struct Place {
    id: Option<u64>,
    full_name: Option<String>,
    html_url: Option<String>,
}

/// What people wrote, as it stands in the JSON.
#[derive(Deserialize)]
struct Texts<'a> {
    #[serde(borrow)]
    issue: Option<Text<'a>>,
    blocked_issue: Option<Text<'a>>,
    pull_request: Option<Text<'a>>,
    comment: Option<Text<'a>>,
    review: Option<Text<'a>>,
}

#[derive(Deserialize)]
struct Text<'a> {
    #[serde(borrow)]
    title: Option<&'a RawValue>,
    body: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct ItemChanged {
    #[serde(alias = "pull_request")]
    issue: Issue,
    label: Option<Label>,
}

#[derive(Deserialize)]
struct Blocked {
    blocked_issue: Option<Issue>,
}

#[derive(Deserialize)]
struct Dequeued {
    pull_request: Issue,
    reason: Option<String>,
}

#[derive(Deserialize)]
struct Departed {
    issue: Issue,
    changes: Option<Transfer>,
}

#[derive(Deserialize)]
struct Transfer {
    new_issue: Option<Place>,
}

#[derive(Deserialize)]
struct Commented {
    issue: Issue,
    comment: IssueComment,
}

#[derive(Deserialize)]
struct Reviewed {
    pull_request: Issue,
    review: Option<PullReview>,
    comment: Option<ReviewComment>,
}

#[derive(Deserialize)]
struct Checked {
    check_run: CheckRun,
}

#[derive(Deserialize)]
struct Ran {
    workflow_run: WorkflowRun,
}

#[derive(Deserialize)]
struct StatusSet {
    sha: String,
    branches: Vec<StatusBranch>,
}

#[derive(Deserialize)]
struct StatusBranch {
    name: String,
    commit: Commit,
}

#[derive(Deserialize)]
struct Commit {
    sha: Option<String>,
}

/// Finds the open pull requests whose head is this commit.
pub type PullsAt<'a> = &'a dyn Fn(&str) -> Result<Vec<ItemRef>>;

impl<'a> Payload<'a> {
    pub fn parse(json: &'a [u8]) -> Result<Self> {
        // serde would also read a struct from an array.
        if json.trim_ascii_start().first() != Some(&b'{') {
            return Err(Error::invalid("the payload is not a JSON object"));
        }
        Ok(Self { json, envelope: read(json)? })
    }

    pub fn action(&self) -> Option<&str> {
        self.envelope.action.as_deref()
    }

    /// The repository, on the host of its own address.
    pub fn repo(&self, default_host: &str) -> Option<Repo> {
        let place = self.envelope.repository.as_ref()?;
        let by_url = place.html_url.as_deref().and_then(|url| Repo::parse(url, default_host).ok());
        Repo::parse(place.full_name.as_deref()?, by_url.as_ref().map_or(default_host, Repo::host))
            .ok()
    }

    /// It outlives a rename.
    pub fn repo_id(&self) -> Option<u64> {
        self.envelope.repository.as_ref()?.id
    }

    /// Refuses a text that GitHub can't have sent, before it is copied on its way to the inbox.
    pub fn check_texts(&self) -> Result<()> {
        let is_too_long = |json: &[u8]| json.len() > LONGEST_TEXT_MIB << 20;
        if !is_too_long(self.json) {
            return Ok(());
        }
        let Texts { issue, blocked_issue, pull_request, comment, review } = read(self.json)?;
        let all = [issue, blocked_issue, pull_request, comment, review].into_iter().flatten();
        match all
            .flat_map(|it| [it.title, it.body])
            .flatten()
            .any(|it| is_too_long(it.get().as_bytes()))
        {
            true => Err(Error::invalid(format!(
                "a title or body in the payload is over {LONGEST_TEXT_MIB} MiB, which is more than \
                 GitHub stores; check who else signs with the webhook's secret"
            ))),
            false => Ok(()),
        }
    }

    /// The pull request, if `event` gives it a new head or ends it.
    pub fn moved_pull(&self, event: &str) -> Result<Option<Issue>> {
        let moves = event == "pull_request"
            && matches!(self.action(), Some("opened" | "reopened" | "synchronize" | "closed"));
        moves.then(|| Ok(read::<ItemChanged>(self.json)?.issue)).transpose()
    }

    /// What `event` means for `repo`. Editing or deleting a comment or a review means nothing.
    pub fn activities(&self, event: &str, repo: &Repo, pulls_at: PullsAt) -> Result<Vec<Activity>> {
        let about = |issue: &Issue| Translator::new(repo, issue, Origin::Webhook);
        Ok(match (event, self.action().unwrap_or_default()) {
            ("issue_comment", "created") => {
                let Commented { issue, comment } = read(self.json)?;
                vec![about(&issue).comment(&comment, issue.comments)]
            }
            ("pull_request_review", "submitted") | ("pull_request_review_comment", "created") => {
                let Reviewed { pull_request, review, comment } = read(self.json)?;
                let translator = Translator::new(repo, &pull_request, Origin::Webhook);
                let whole = review.map(|review| translator.review(&review, None));
                whole.or_else(|| translator.part_of_review(&comment?)).into_iter().collect()
            }
            (
                "issues" | "pull_request",
                action @ ("opened" | "labeled" | "unlabeled" | "edited" | "closed" | "reopened"),
            ) => {
                vec![self.item_change(repo, action)?]
            }
            ("issues", action @ ("deleted" | "transferred")) => vec![self.departure(repo, action)?],
            ("issue_dependencies", "blocked_by_added" | "blocked_by_removed") => {
                let blocked = read::<Blocked>(self.json)?.blocked_issue;
                Vec::from_iter(blocked.map(|it| about(&it).dependencies(nonce(), Time::now())))
            }
            ("pull_request", "ready_for_review") => {
                let pull = read::<ItemChanged>(self.json)?.issue;
                vec![about(&pull).dependencies(nonce(), Time::now()), about(&pull).pull_changed()]
            }
            ("pull_request", "synchronize" | "converted_to_draft")
            | ("pull_request_review", "dismissed") => {
                vec![about(&read::<ItemChanged>(self.json)?.issue).pull_changed()]
            }
            ("pull_request", "dequeued") => {
                let Dequeued { pull_request, reason } = read(self.json)?;
                let translator = Translator::new(repo, &pull_request, Origin::Webhook);
                let is_merge = reason.is_some_and(|reason| merging::is_merge(&reason));
                Vec::from_iter((!is_merge).then(|| translator.dequeued(Time::now())))
            }
            ("check_run", "completed") => {
                self.check_run(repo, &read::<Checked>(self.json)?.check_run, pulls_at)?
            }
            ("workflow_run", "completed") => {
                let run = read::<Ran>(self.json)?.workflow_run.if_never_started();
                run.map_or(Ok(Vec::new()), |run| self.check_run(repo, &run, pulls_at))?
            }
            ("status", _) => self.status(repo, pulls_at)?,
            _ => Vec::new(),
        })
    }

    fn item_change(&self, repo: &Repo, action: &str) -> Result<Activity> {
        let ItemChanged { issue, label } = read(self.json)?;
        let label = label.as_ref().map_or("", |label| &label.name);
        let (translator, sender) =
            (Translator::new(repo, &issue, Origin::Webhook), self.envelope.sender.as_deref());
        Ok(match action {
            "opened" => translator.opened(&issue),
            "labeled" => translator.labeled(&issue, label, sender, issue.updated_at),
            "unlabeled" => translator.unlabeled(label, sender, issue.updated_at),
            "closed" => translator.closed(&issue, sender),
            "reopened" => translator.reopened(sender, issue.updated_at),
            _ => translator.edited(&issue, sender),
        })
    }

    fn departure(&self, repo: &Repo, action: &str) -> Result<Activity> {
        let Departed { issue, changes } = read(self.json)?;
        let url = changes.and_then(|changes| changes.new_issue?.html_url);
        let to = url.and_then(|url| ItemRef::parse(&url, repo.host()).ok());
        let how =
            if action == "deleted" { Departure::Deleted } else { Departure::Transferred { to } };
        let (translator, sender) =
            (Translator::new(repo, &issue, Origin::Webhook), self.envelope.sender.as_deref());
        // The payload doesn't say when. The issue's last change still gives a redelivery its key.
        Ok(Activity { at: Time::now(), ..translator.departed(how, sender, issue.updated_at) })
    }

    fn check_run(&self, repo: &Repo, run: &CheckRun, pulls_at: PullsAt) -> Result<Vec<Activity>> {
        let own_id = self.repo_id();
        // The list also holds pull requests that propose this commit to other repositories.
        let here = run.pull_requests.iter().filter(|pull| {
            let base_id = pull.base.as_ref().and_then(|base| base.repo.as_ref()?.id);
            base_id.is_none() || base_id == own_id
        });
        let mut items: Vec<ItemRef> = here.map(|pull| repo.item(pull.number)).collect();
        if items.is_empty() {
            items = pulls_at(&run.head_sha)?;
        }
        if items.is_empty() {
            let branch = run.check_suite.as_ref().and_then(|suite| suite.head_branch.as_deref());
            items.extend(branch.and_then(|branch| repo.item_named_by(branch)));
        }
        Ok(for_each(items, |translator| translator.check_run(run)))
    }

    fn status(&self, repo: &Repo, pulls_at: PullsAt) -> Result<Vec<Activity>> {
        let (status, StatusSet { sha, branches }): (CommitStatus, _) =
            (read(self.json)?, read(self.json)?);
        let mut items = pulls_at(&sha)?;
        if items.is_empty() {
            // The list holds every branch that contains the commit, not only those that end in it.
            let mut ending =
                branches.iter().filter(|branch| branch.commit.sha.as_ref() == Some(&sha));
            items.extend(ending.find_map(|branch| repo.item_named_by(&branch.name)));
        }
        Ok(for_each(items, |translator| translator.status(&status, &sha)))
    }
}

/// One commit can head several pull requests, and each is owed its result.
fn for_each(items: Vec<ItemRef>, result: impl Fn(Translator) -> Option<Activity>) -> Vec<Activity> {
    let translators = items.into_iter().map(|item| Translator::bare(item, Origin::Webhook));
    let mut activities: Vec<Activity> = translators.filter_map(result).collect();
    for activity in activities.iter_mut().skip(1) {
        activity.key = format!("{}:{}", activity.key, activity.target.key());
    }
    activities
}

fn read<'a, T: Deserialize<'a>>(json: &'a [u8]) -> Result<T> {
    serde_json::from_slice(json)
        .map_err(|error| Error::invalid(format!("the payload is not as GitHub sends it: {error}")))
}
