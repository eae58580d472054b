//! One item's news, from its notes and its events.

use std::time::Duration;

use reqwest::Method;

use super::arming::ArmingLabels;
use super::arrivals::Arrivals;
use crate::adapters::gitlab::GitLab;
use crate::adapters::gitlab::activity::Translator;
use crate::adapters::gitlab::lists::Lists;
use crate::adapters::gitlab::wire::{Event, Item, Note};
use crate::model::{Activity, ErrorKind, ItemRef, Kind, Labelling, Result, Time};
use crate::ports::polling::{Listed, Poll};

/// How long after an edit its record may still be missing.
const RECORDING: Duration = Duration::from_secs(5);

const ARRIVALS: [&str; 2] = ["moved from ", "cloned from "];
/// The records after which somebody may wait for another, or no longer.
const OF_BLOCKERS: [&str; 4] =
    ["as blocked by", "removed the relation with", "as **ready**", "as **draft**"];
const OF_OPINIONS: [&str; 3] =
    ["unapproved this merge request", "reset approvals", "removed review request for"];

#[derive(Clone, Copy)]
pub struct ItemReader<'a> {
    pub gitlab: &'a GitLab,
    pub poll: &'a Poll<'a>,
    /// By GitLab's clock, and before anything here is read.
    pub now: Time,
    pub arming: &'a ArmingLabels,
    pub arrivals: &'a Arrivals,
}

impl ItemReader<'_> {
    pub fn news(&self, name: &ItemRef, since: Time) -> Result<Vec<Activity>> {
        match self.read(name, since) {
            // It was deleted after it was listed.
            Err(error)
                if error.kind == ErrorKind::NotFound && self.gitlab.item(name)?.is_none() =>
            {
                Ok(Vec::new())
            }
            read => read.map_err(|error| error.during(name.short())),
        }
    }

    fn read(&self, name: &ItemRef, since: Time) -> Result<Vec<Activity>> {
        // Each is read after what it must be at least as fresh as: a comment comes with the label
        // before it, and both with the item that has that label.
        let notes = self.gitlab.notes(name, since)?;
        let labellings = self.events(name, "resource_label_events", since)?;
        let transitions = self.events(name, "resource_state_events", since)?;
        let Some(item) = self.gitlab.item(name)? else { return Ok(Vec::new()) };
        let (of, transition) =
            (Translator::new(&name.repo, &item), last_transition(&item, &transitions));
        if !self.poll.interest(&name.repo).wants(&name.repo, &item) {
            // It is not ours to work on, and may block one that is.
            let is_awaited = item.is_closed() && self.poll.items.is_awaited(name)?;
            let end = transition
                .filter(|_| is_awaited)
                .map(|(it, _)| of.event(it, Kind::LOOK_AT_BLOCKERS));
            return Ok(Vec::from_iter(end));
        }
        let mut found = self.words(&of, &notes)?;
        found.extend(transition.map(|(event, kind)| of.event(event, kind)));
        if !item.is_closed() {
            if item.created_at.seconds() >= since.seconds() {
                found.push(of.once("opened", &item, Kind::Opened));
            }
            let labelled = |it| labelling(&of, &item, self.arming, it, &labellings);
            found.extend(labellings.iter().filter_map(labelled));
            found.extend(notes.iter().filter_map(|note| Some(of.note(note, recorded(note)?))));
            found.extend(self.edit(&of, &item)?);
        }
        // Anyone can copy an issue with its past, in which a start was of other words or another project.
        let is_arrival = |it: &&Note| ARRIVALS.iter().any(|words| it.record().starts_with(words));
        let arrivals = notes.iter().filter(is_arrival).map(|note| note.created_at);
        let arrived_at = arrivals.chain(self.arrivals.of(name)).fold(item.created_at, Time::max);
        found.retain(|activity| activity.at >= arrived_at);
        Ok(found)
    }

    /// Oldest first.
    fn events(&self, name: &ItemRef, list: &str, since: Time) -> Result<Vec<Event>> {
        let mut events: Vec<Event> = self.gitlab.on_item(Method::GET, name, &[list])?.all()?;
        events.retain(|event| event.created_at.seconds() >= since.seconds());
        events.sort_by_key(|event| event.id);
        Ok(events)
    }

    fn words(&self, of: &Translator, notes: &[Note]) -> Result<Vec<Activity>> {
        let review = |note: &Note| of.note(note, Kind::Review(note.as_review(&of.item)));
        let comments = notes.iter().filter(|it| it.is_comment()).map(|it| of.comment(it));
        let in_diff = notes.iter().filter(|it| it.is_in_diff()).map(review);
        let mut found = Vec::from_iter(comments.chain(in_diff));
        let given = Vec::from_iter(notes.iter().filter(|it| it.verdict().is_some()));
        if !given.is_empty() {
            let verdicts = self.gitlab.verdicts(&of.item, notes.to_vec())?;
            found.extend(given.iter().map(|it| of.note(it, Kind::Review(verdicts.review(it)))));
        }
        Ok(found)
    }

    /// If an outsider made any of the edits since the approval, the whole change is theirs.
    fn edit(&self, of: &Translator, item: &Item) -> Result<Option<Activity>> {
        let (name, now) = (&of.item, item.subject(&of.item.repo));
        if self.poll.interest(&name.repo).tracked(name).is_none() {
            return Ok(None);
        }
        let approved = self.poll.items.approved_text(name)?;
        let Some((_, approved_at)) = approved.filter(|(text, _)| text.differs_from(&now)) else {
            return Ok(None);
        };
        // Read after the text, so that no editor of that is missed.
        let edits = self.gitlab.edits(name, approved_at)?;
        let last = edits.iter().map(|edit| edit.created_at).max();
        if last < Some(item.updated_at) && self.now.since(item.updated_at) < RECORDING {
            return Ok(None);
        }
        let editors = edits.iter().map(|edit| edit.by.person());
        let editor =
            editors.min_by_key(|by| by.as_ref().is_some_and(|it| self.poll.config.authorizes(it)));
        let id = format!("{}:{}", approved_at.millis(), now.text_digest());
        let at = last.map_or(item.updated_at, |it| it.min(item.updated_at));
        Ok(Some(of.activity(("edit", id), editor.flatten(), at, Kind::Edited)))
    }
}

fn recorded(note: &Note) -> Option<Kind> {
    let says = |phrases: &[&str]| phrases.iter().any(|it| note.record().contains(it));
    says(&OF_BLOCKERS)
        .then_some(Kind::LOOK_AT_BLOCKERS)
        .or(says(&OF_OPINIONS).then_some(Kind::PullChanged))
}

/// Of an item's closes and reopenings only the last counts, and only if it still holds.
fn last_transition<'a>(item: &Item, transitions: &'a [Event]) -> Option<(&'a Event, Kind)> {
    let last = transitions.last()?;
    match (last.state.as_deref()?, item.state.as_str()) {
        ("opened" | "reopened", "opened") => Some((last, Kind::Reopened)),
        (state @ ("closed" | "merged"), now) if state == now => {
            Some((last, Kind::Closed { merged: now == "merged" }))
        }
        _ => None,
    }
}

fn labelling(
    of: &Translator,
    item: &Item,
    arming: &ArmingLabels,
    event: &Event,
    all: &[Event],
) -> Option<Activity> {
    let own = event.label.as_ref()?;
    let (label, may_be_renamed) = (own.name.clone(), arming.doubts(own, event.created_at));
    if event.action.as_deref() != Some("add") {
        return Some(of.event(event, Kind::Unlabeled));
    }
    // If it was taken off and the item has it now, that is someone else's doing.
    let is_about_it = |it: &Event| it.label.as_ref().is_some_and(|it| it.name == label);
    if all.iter().any(|it| it.id > event.id && is_about_it(it)) {
        return None;
    }
    let at_opening = event.by.person() == item.by()
        && event.created_at.since(item.created_at) <= Labelling::OPENING;
    Some(of.event(event, Kind::Labeled(Labelling { label, at_opening, may_be_renamed })))
}
