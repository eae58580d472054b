//! Linear's things as activities and subjects.

use std::fmt::Display;

use super::wire::{self, Ticket};
use super::{hidden, own_id};
use crate::model::{
    Activity, Comment, ItemRef, Kind, Origin, Person, Subject, System, Time, marker,
};
use crate::ports::polling::Listed;

/// Makes the activities of one issue.
pub struct Translator {
    pub item: ItemRef,
    pub subject: Option<Subject>,
}

impl Translator {
    /// `id` begins with a UUID, which stays as it is when the issue changes team.
    pub fn activity(
        &self,
        (sort, id): (&str, impl Display),
        actor: Option<Person>,
        at: Time,
        kind: Kind,
    ) -> Activity {
        let key = format!("linear-{sort}:{id}");
        let activity = Activity::at(at, key, &self.item, Origin::Poll, kind);
        Activity { actor, subject: self.subject.clone(), ..activity }
    }

    pub fn comment(&self, comment: &wire::Comment) -> Activity {
        let kind = Kind::Comment(Comment {
            id: System::Linear.comment(&comment.id),
            body: comment.text(),
            url: comment.url.clone(),
            ordinal: None,
            node_id: comment.id.clone(),
            edited: comment.edited_at.is_some(),
        });
        self.activity(("comment", &comment.id), comment.by.person(), comment.created_at, kind)
    }
}

impl wire::Comment {
    /// One of ours stays ours when it is synced with another service.
    pub fn author(&self, us: &Person) -> Option<Person> {
        if own_id::is_own(&self.id) && self.by.is(us) { Some(us.clone()) } else { self.by.person() }
    }

    pub fn text(&self) -> String {
        text_of(&self.id, &self.body)
    }
}

/// One of ours is signed, even if Linear has spoiled its link.
fn text_of(id: &str, stored: &str) -> String {
    match own_id::is_own(id) {
        true => hidden::unpacked(stored).unwrap_or_else(|| marker::sign(stored)),
        false => stored.to_owned(),
    }
}

impl Ticket {
    pub fn subject(&self) -> Subject {
        Subject {
            title: self.title.clone(),
            body: text_of(&self.id, self.description.as_deref().unwrap_or_default()),
            author: self.by.person(),
            labels: self.labels.nodes.iter().map(|label| label.name.clone()).collect(),
            url: self.url.clone(),
            closed: self.is_closed(),
            // Linear's 0 is none, and its 1 the most urgent.
            priority: (self.priority as u8).checked_sub(1),
            ..Subject::default()
        }
    }
}
