//! Where tickets are kept. Each call has a deadline and is made once: whether to try again is for
//! `core` to decide. Text goes in and comes out as Markdown, hidden lines included, whatever the
//! tracker stores.

use std::time::Instant;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{
    Activity, Changes, ItemRef, Person, Reactable, Repo, Result, Stage, Subject, Time,
};

pub trait Tracker: Send + Sync {
    /// How many characters fit in a comment, or in a ticket's body.
    fn longest_text(&self) -> usize;

    /// Sleeps for as long as the tracker's limit on new content asks.
    fn await_turn_to_post(&self);

    /// Whether the address is that of a file which was uploaded to the tracker.
    fn is_attachment(&self, url: &str) -> bool;

    /// The bytes of an attachment in a text of `repo` that may be an image. Refuses any other
    /// address, and a file of more than `limit` bytes.
    fn image(&self, repo: &Repo, url: &str, limit: u64, deadline: Instant) -> Result<Vec<u8>>;

    /// The account that the-loop posts as there; `None` if its token belongs to no user.
    fn own_account(&self, repo: &Repo) -> Result<Option<Person>>;

    /// With its head if it is a pull request. `None` if there is no such item, or we can't see it.
    fn subject(&self, item: &ItemRef) -> Result<Option<Subject>>;

    /// The open tickets that the tracker itself lists as blocking this one; none if it keeps no
    /// such list.
    fn blocked_by(&self, item: &ItemRef) -> Result<Vec<ItemRef>>;

    /// `None`, at no cost in quota, while the ticket is still at this version.
    fn openness(&self, item: &ItemRef, version: Option<&str>) -> Result<Option<Openness>>;

    /// The open tickets that have all of these labels, without pull requests.
    fn labelled_issues(&self, repo: &Repo, labels: &[String]) -> Result<Vec<(ItemRef, Subject)>>;

    /// The labels that the repository's templates put on a new ticket.
    fn preset_labels(&self, repo: &Repo) -> Result<Vec<String>>;

    /// Returns the new ticket.
    fn create_issue(
        &self,
        repo: &Repo,
        title: &str,
        body: &str,
        labels: &[String],
    ) -> Result<ItemRef>;

    /// The ticket whose body holds `needle`, among those updated at or after `since`.
    fn find_issue(&self, repo: &Repo, needle: &str, since: Time) -> Result<Option<ItemRef>>;

    fn close_issue(&self, item: &ItemRef, reason: CloseReason) -> Result<()>;

    /// Every comment as it reads now, oldest first.
    fn remarks(&self, item: &ItemRef) -> Result<Vec<Remark>>;

    /// The comments written at or after `since`, or all for a zero time, oldest first and under the
    /// keys that the ingresses give them. They carry no subject.
    fn comments_since(&self, item: &ItemRef, since: Time) -> Result<Vec<Activity>>;

    /// Which of these remarks, named by [`Remark::id`], are no longer as they were written.
    fn changes(&self, item: &ItemRef, remarks: &[String]) -> Result<Changes>;

    /// Whether it keeps who edited what. If not, [`Self::editors`] gives those who may have.
    fn names_editors(&self) -> bool;

    /// Who made each edit of the title or the body in or after the second of `since`; `None` for
    /// someone unknown.
    fn editors(&self, item: &ItemRef, since: Time) -> Result<Vec<Option<Person>>>;

    /// After `ErrorKind::Unavailable` the comment may exist all the same: see [`Self::find_comment`].
    fn post_comment(&self, item: &ItemRef, body: &str) -> Result<Posted>;

    /// The first comment since `since` that holds `needle`.
    fn find_comment(&self, item: &ItemRef, needle: &str, since: Time) -> Result<Option<Posted>>;

    /// `id` is that of a [`Posted`]. `ErrorKind::NotFound` if the comment has been deleted.
    fn edit_comment(&self, item: &ItemRef, id: &str, body: &str) -> Result<()>;

    /// Reacting twice in the same way leaves one reaction. A tracker that has none does nothing.
    fn react(&self, item: &ItemRef, on: &Reactable, content: &str) -> Result<()>;

    /// Creates those that don't exist yet, and returns all of the item's labels.
    fn add_labels(&self, item: &ItemRef, labels: &[String]) -> Result<Vec<String>>;

    /// A label that the item doesn't have counts as removed.
    fn remove_label(&self, item: &ItemRef, label: &str) -> Result<()>;

    /// Moves an open ticket to that stage, unless it is there or beyond, or the tracker has no such.
    fn advance(&self, _item: &ItemRef, _to: Stage) -> Result<()> {
        Ok(())
    }

    /// Shows the pull request on the ticket, once. A forge does that by itself.
    fn link_pull(&self, _item: &ItemRef, _pull: &ItemRef) -> Result<()> {
        Ok(())
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CloseReason {
    #[default]
    Completed,
    NotPlanned,
}

pub struct Posted {
    pub id: String,
    pub url: String,
}

pub struct Openness {
    /// False too for a ticket that is gone.
    pub is_open: bool,
    pub version: Option<String>,
}

impl Openness {
    /// For a tracker with no versions of its own. Stored ones have either spelling.
    pub fn if_changed(is_open: bool, version: Option<&str>) -> Option<Self> {
        let spellings = if is_open { ["open", "true"] } else { ["closed", "false"] };
        let is_known = version.is_some_and(|version| spellings.contains(&version));
        (!is_known).then(|| Self { is_open, version: Some(spellings[0].into()) })
    }
}

/// Any one text that somebody added to a ticket or a pull request.
#[derive(Debug)]
pub struct Remark {
    /// Unique among remarks of every kind.
    pub id: String,
    pub kind: RemarkKind,
    /// `None` for an account that is gone.
    pub author: Option<Person>,
    pub body: String,
    pub created_at: Time,
    pub url: String,
}

#[derive(Clone, Copy, Debug)]
pub enum RemarkKind {
    Comment,
    /// What a review says as a whole.
    Review,
    /// What a review says of one place in the diff.
    InlineComment,
}
