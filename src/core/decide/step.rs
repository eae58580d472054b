//! One decision under way: the item as it is becoming, and what has been caused so far.

use std::time::Duration;

use super::effect::{Effect, Task};
use super::facts::Facts;
use super::guards;
use crate::config::Config;
use crate::core::graph::{self, Loops, Position};
use crate::core::item::Item;
use crate::model::{
    Activity, DropReason, Event, ItemRef, Kind, Level, Notice, Origin, Outcome, Outgoing,
    Reactable, Refusal, Result, Row, Target, Time,
};

/// The section of the portable record from which a loop is drawn without its checkout.
pub const PROGRESS: &str = "graph";

/// How long after its webhook a thing may still be missing from the tracker's API.
const API_LAG: Duration = Duration::from_secs(60);

pub struct Step<'a> {
    pub id: &'a ItemRef,
    pub item: Item,
    pub config: &'a Config,
    pub facts: &'a Facts,
    pub now: Time,
    pub effects: Vec<Effect>,
}

impl Step<'_> {
    pub fn log(&mut self, event: Event) {
        self.effects.push(Effect::Log(event));
    }

    pub fn log_about(&mut self, event: Event, activity: &Activity) {
        self.log(self.about(event, activity));
    }

    pub fn about(&self, event: Event, activity: &Activity) -> Event {
        about(event, &self.id.into(), activity)
    }

    /// Ties an event to the item's own session, or to that of one of its pull requests.
    pub fn in_session(&self, event: Event, of: &ItemRef) -> Event {
        event.item(self.id).with("pull_request", Some(of).filter(|of| *of != self.id))
    }

    pub fn log_in_session(&mut self, event: Event, of: &ItemRef) {
        self.log(self.in_session(event, of));
    }

    /// Whether the tracker's API may not know of it yet.
    pub fn is_fresh(&self, activity: &Activity) -> bool {
        self.now.since(activity.at) < API_LAG
    }

    pub fn task(&mut self, task: Task) {
        self.effects.push(Effect::Task(task));
    }

    pub fn tell(&mut self, to: &ItemRef, text: impl Into<String>) {
        self.effects.push(Effect::Tell { to: to.clone(), text: text.into() });
    }

    pub fn forward(&mut self, to: &ItemRef, activity: Activity) {
        self.effects.push(Effect::Forward { to: to.clone(), activity });
    }

    /// Has another row of the lane tried again at once.
    pub fn retry(&mut self, row: &Row) {
        let mut row = row.clone();
        row.retry_at(self.now);
        self.effects.push(Effect::Update(row));
    }

    pub fn finish(&mut self, row: &Row, outcome: Outcome) {
        let mut row = row.clone();
        row.finish(outcome);
        self.effects.push(Effect::Update(row));
    }

    pub fn post(&mut self, outgoing: Outgoing) {
        self.effects.push(Effect::Post { key: None, outgoing });
    }

    pub fn comment(&mut self, on: &ItemRef, body: String) {
        self.post(Outgoing::Comment { item: on.clone(), body });
    }

    /// For what several decisions may find, and the ticket needs to hear once.
    pub fn comment_once(&mut self, key: String, on: &ItemRef, body: String) {
        let outgoing = Outgoing::Comment { item: on.clone(), body };
        self.effects.push(Effect::Post { key: Some(key), outgoing });
    }

    /// A comment for what needs a person. It mentions them; `body` says how to answer.
    pub fn ask_person(&mut self, on: &ItemRef, body: String) {
        self.comment(on, self.item.addressed(self.config, on, &body));
    }

    /// The same, and tells the channels, since a tracker may not notify the token's owner.
    pub fn call_for_help(&mut self, on: &ItemRef, body: String) {
        self.notify(Notice::new("conflict-escalated", self.id, &body));
        self.ask_person(on, body);
    }

    pub fn ask_person_once(&mut self, key: String, on: &ItemRef, body: String) {
        self.comment_once(key, on, self.item.addressed(self.config, on, &body));
    }

    pub fn notify(&mut self, notice: Notice) {
        self.post(Outgoing::Notice(notice));
    }

    pub fn react(&mut self, activity: &Activity, content: &str) {
        self.effects.extend(reaction(self.config, activity, content));
    }

    /// Someone who had a right to be heard sees that their comment came to nothing.
    pub fn drop(&mut self, activity: &Activity, reason: DropReason) -> Outcome {
        use DropReason::{EditedByOutsider, SessionClosed, Superseded};
        if matches!(reason, EditedByOutsider | SessionClosed | Superseded)
            && guards::is_heard(self.config, &self.item, activity)
        {
            self.react(activity, &self.config.routing.reactions.error);
        }
        self.log(dropped(&self.id.into(), activity, reason));
        Outcome::Dropped(reason)
    }

    /// Says why where the command was given. The operator reads it from the outcome instead.
    pub fn refuse(&mut self, activity: &Activity, word: &str, refusal: Refusal) -> Outcome {
        let is_told = !refusal.is_silent() && activity.origin != Origin::Operator;
        if let Some(on) = activity.target.item().filter(|_| is_told) {
            let reply = format!("I did not run `{}`: {refusal}.", self.config.phrase(word));
            self.comment_once(format!("refused:{}", activity.key), on, reply);
            self.react(activity, &self.config.routing.reactions.error);
        }
        let rejected = Event::warning("control.rejected").with("command", word);
        self.log_about(rejected.with("reason", refusal.code()), activity);
        Outcome::Refused(refusal)
    }

    /// Where the item stands on its graph, if it is on one.
    pub fn position(&self) -> Option<Position<'_>> {
        self.item.position(self.config, self.facts)
    }

    /// Takes a step of the graph, and makes what that causes this decision's.
    pub fn on_graph<T>(
        &mut self,
        change: impl FnOnce(&mut graph::Step, &mut Option<Loops>) -> Result<T>,
    ) -> Result<T> {
        let before = self.item.loops.clone();
        let mut step = graph::Step::new(self.config, self.facts, self.id, self.now);
        let value = change(&mut step, &mut self.item.loops)?;
        let graph::Step { effects, events, .. } = step;
        if let Some(loops) = self.item.loops.clone().filter(|loops| Some(loops) != before.as_ref())
        {
            // A graph that does not load is an observation, and leaves the last picture.
            if let Ok(progress) = loops.read(self.config, self.facts, self.id).progress() {
                self.item.record.sections.insert(PROGRESS.to_owned(), progress);
            }
            self.task(Task::CopyLoops(Box::new(loops)));
        }
        self.effects.extend(events.into_iter().map(Effect::Log));
        for effect in effects {
            match effect {
                graph::Effect::Ask { on, body } => self.ask_person(&on, body),
                other => {
                    self.item.queue.has_changed_checkout |=
                        self.config.cluster.is_on() && matches!(other, graph::Effect::Checkout(_));
                    self.effects.push(other.into());
                }
            }
        }
        Ok(value)
    }

    /// Like [`Self::on_graph`], and does nothing for an item that is on no graph.
    pub fn on_loops<T>(
        &mut self,
        change: impl FnOnce(&mut graph::Step, &mut Loops) -> Result<T>,
    ) -> Result<Option<T>> {
        if !self.config.routing.graph.enabled {
            return Ok(None);
        }
        self.on_graph(|step, loops| loops.as_mut().map(|loops| change(step, loops)).transpose())
    }
}

impl From<graph::Effect> for Effect {
    fn from(effect: graph::Effect) -> Self {
        match effect {
            graph::Effect::Tell { to, text } => Self::Tell { to, text },
            graph::Effect::Post(outgoing) => Self::Post { key: None, outgoing },
            graph::Effect::Ask { on, body } => {
                Self::Post { key: None, outgoing: Outgoing::Comment { item: on, body } }
            }
            graph::Effect::Checkout(effect) => Self::Task(Task::InCheckout(effect)),
        }
    }
}

/// Adds the fields that tie an event to an activity in a lane.
pub fn about(event: Event, lane: &Target, activity: &Activity) -> Event {
    let (name, action) = activity.event_name();
    event
        .item(lane)
        .with("gh_event", name)
        .with("action", Some(action).filter(|action| !action.is_empty()))
        .with("delivery_id", &activity.delivery_id)
        .with("actor", activity.actor_id())
        .with("pull_request", Some(&activity.target).filter(|target| *target != lane))
}

pub fn dropped(lane: &Target, activity: &Activity, reason: DropReason) -> Event {
    let event = match reason {
        DropReason::SelfAuthored => Event::debug("routing.dropped"),
        DropReason::RoutingDisabled
        | DropReason::UndeclaredRepository
        | DropReason::UnauthorizedActor
        | DropReason::EditedByOutsider => Event::warning("routing.dropped"),
        _ => {
            let level = if activity.body().is_some() { Level::Info } else { Level::Debug };
            Event::new(level, "dispatch.dropped")
        }
    };
    about(event, lane, activity).with("reason", reason)
}

/// A reaction to the activity, if it is a comment.
pub fn reaction(config: &Config, activity: &Activity, content: &str) -> Option<Effect> {
    let (Kind::Comment(comment), Target::Item(item)) = (&activity.kind, &activity.target) else {
        return None;
    };
    let (item, on) = (item.clone(), Reactable::Comment(comment.id.clone()));
    let outgoing = Outgoing::Reaction { item, on, content: content.to_owned() };
    let is_wanted = config.routing.reactions.enabled && !content.is_empty();
    is_wanted.then_some(Effect::Post { key: None, outgoing })
}
