//! An agent's permission requests: posting one, and giving an answer to the one that it fits.

use std::collections::BTreeMap;

use super::effect::{Effect, Task};
use super::facts::Facts;
use super::guards;
use super::input::{PermissionChange, Reply, Written};
use super::step::Step;
use crate::config::Config;
use crate::core::item::{PermissionRequest, Permissions, addressed};
use crate::core::prompt;
use crate::model::keyword::Command;
use crate::model::permission::{self, Answer, Misfit};
use crate::model::{
    Activity, Done, Event, Kind, Moment, Notice, Origin, Outcome, Outgoing, Refusal, Result,
    System, Target, Time, marker, text,
};

const LONGEST_REASON: usize = 4000;

/// The requests of one lane under one decision. A standing session has them too, and no item.
pub struct PermissionStep<'a> {
    pub lane: Target,
    /// Of those who are asked, for each system that the item has a ticket or a pull request on.
    pub mentions: BTreeMap<System, String>,
    pub permissions: &'a mut Permissions,
    pub config: &'a Config,
    pub facts: &'a Facts,
    pub now: Time,
    pub effects: &'a mut Vec<Effect>,
}

impl Step<'_> {
    pub fn on_permissions(&mut self) -> PermissionStep<'_> {
        PermissionStep {
            lane: self.id.into(),
            mentions: (self.item.pulls.keys().chain([self.id]))
                .map(|on| (on.system(), self.item.mentions(self.config, on)))
                .collect(),
            permissions: &mut self.item.permissions,
            config: self.config,
            facts: self.facts,
            now: self.now,
            effects: &mut self.effects,
        }
    }
}

/// An authorized person's `allow` or `deny` on a ticket or, in a cluster, in a chat.
pub fn hear(step: &mut Step, activity: &Activity, command: &Command) -> Result<Outcome> {
    let config = step.config;
    let reply = Reply {
        allows: config.allows_by(&command.word) == Some(true),
        words: command.rest.clone(),
        by: prompt::speaker(config, activity),
        written: match activity.origin {
            Origin::Chat => Written::InChannel(activity.at),
            _ => Written::OnTicket(Box::new(activity.clone())),
        },
    };
    Ok(match step.on_permissions().answer(&reply)? {
        Outcome::Refused(refusal) => step.refuse(activity, &command.word, refusal),
        done => {
            step.react(activity, &config.routing.reactions.completed);
            done
        }
    })
}

impl PermissionStep<'_> {
    pub fn change(&mut self, change: &PermissionChange) -> Result<Outcome> {
        match change {
            PermissionChange::Asked { request, channel } => self.open(request, channel),
            PermissionChange::InChannel { id, at } => {
                let posted = self.permissions.requests.iter_mut().filter(|it| it.id == *id);
                posted.for_each(|request| request.in_channel_at = Some(at.millis()));
                Ok(Outcome::Done(Done::Recorded))
            }
            PermissionChange::AgentSpoke => {
                self.permissions.requests.iter_mut().for_each(|request| request.is_followed = true);
                Ok(Outcome::Done(Done::Recorded))
            }
            PermissionChange::Answered(reply) => self.answer(reply),
        }
    }

    /// Only the driver knows of an answer in the terminal, a death or a restart.
    fn drop_abandoned(&mut self) -> Result<()> {
        let agents = Vec::from_iter(self.permissions.requests.iter().map(|it| it.agent.clone()));
        if !agents.is_empty() {
            let statuses = self.facts.statuses(&agents)?;
            let is_awaited = |id| statuses.iter().any(|status| status.asks.contains(&id));
            self.permissions.retain(self.now.into(), |request| is_awaited(request.id.clone()));
        }
        Ok(())
    }

    fn open(&mut self, request: &PermissionRequest, channel: &str) -> Result<Outcome> {
        self.drop_abandoned()?;
        if !self.permissions.open(request.clone()) {
            self.log(Event::warning("permission.unposted"), request);
            return Ok(Outcome::Done(Done::Unchanged));
        }
        let (asks, how) = (self.what_is_asked(request), self.how_to_answer(request));
        let kind = match &request.agent.owner {
            Target::Item(ticket) => {
                let body = format!("{asks}\n\n{}\n\n{how}", permission::fenced(&request.input));
                let body =
                    addressed(self.mentions.get(&ticket.system()).map_or("", |it| it), &body);
                let outgoing = Outgoing::Comment { item: ticket.clone(), body };
                self.effects.push(Effect::Post { key: Some(request.comment_key()), outgoing });
                Notice::PERMISSION
            }
            Target::Standing(_) | Target::Reviewer(_) => Notice::STANDING_PERMISSION,
        };
        let mut notice = Notice::new(kind, self.lane.clone(), &request.input);
        notice.summary = asks;
        let details = [("request", request.id.as_str()), ("how", &how), ("channel", channel)];
        notice.detail.extend(details.map(|(name, value)| (name.to_owned(), value.into())));
        let outgoing = Outgoing::Notice(notice);
        self.effects.push(Effect::Post { key: Some(request.notice_key()), outgoing });
        self.log(Event::info("permission.requested").with("tool", &request.tool), request);
        Ok(Outcome::Done(Done::Recorded))
    }

    fn what_is_asked(&self, request: &PermissionRequest) -> String {
        let pull = request.agent.owner.item().filter(|_| request.agent.owner != self.lane);
        format!(
            "The agent{} asks for permission to use {} (request `{}`):",
            pull.map(|pull| format!(" of {}", pull.short())).unwrap_or_default(),
            text::code_span(&request.tool, usize::MAX),
            request.id
        )
    }

    fn how_to_answer(&self, request: &PermissionRequest) -> String {
        let say = |allows, word, more| match self.config.answer_phrase(allows) {
            Some(phrase) => format!("reply `{phrase} {}{more}`", request.id),
            None => format!("run `the-loop {word} {}` on the operator's machine", request.id),
        };
        let (allow, deny) = (say(true, "allow", ""), say(false, "deny", " REASON"));
        match request.is_whole {
            true => format!("To allow it this once, {allow}. To refuse, {deny}."),
            false => format!(
                "It is too long to show whole, so it can be allowed only in the agent's terminal. \
                 To refuse, {deny}."
            ),
        }
    }

    fn answer(&mut self, reply: &Reply) -> Result<Outcome> {
        self.drop_abandoned()?;
        let words = reply.words.split(' ').filter(|word| !guards::is_address(word));
        let words = Vec::from_iter(words).join(" ");
        let (id, reason) = permission::split_id(&words);
        let written = match &reply.written {
            Written::OnTicket(activity) => activity.moment(),
            Written::InChannel(at) => Moment::from(*at),
            Written::Here => self.now.into(),
        };
        let request = match self.permissions.meant(id.as_deref(), written) {
            _ if reply.allows && !reason.is_empty() => Err(Misfit::MoreWords),
            Ok(request) => {
                self.misfit(request, reply, id.is_some())?.map_or(Ok(request.clone()), Err)
            }
            Err(misfit) => Err(misfit),
        };
        Ok(match request {
            Ok(request) => {
                self.permissions.close_answered(&request.id, written);
                self.give(request, reply, reason)?
            }
            Err(misfit) => Outcome::Refused(Refusal::Misfit(misfit)),
        })
    }

    /// An answer without an id must come after the request where it was written, by the clock of
    /// that place. An id is random, so whoever names one has seen its request. An `allow` must also
    /// be for what we showed: not for an edit of it, or for an agent's imitation.
    fn misfit(
        &self,
        request: &PermissionRequest,
        reply: &Reply,
        is_named: bool,
    ) -> Result<Option<Misfit>> {
        let (id, is_bare_allow) = (request.id.clone(), reply.allows && !is_named);
        let was_posted = match &reply.written {
            _ if reply.allows && !request.is_whole => return Ok(Some(Misfit::TooLong(id))),
            Written::OnTicket(answer) if !matches!(answer.kind, Kind::Comment(_)) => {
                return Ok(Some(Misfit::InReview));
            }
            _ if is_named && !reply.allows => true,
            Written::OnTicket(answer) => {
                let (ours, later) = match self.comments_from(request)? {
                    [ours, later @ ..] => (ours, later),
                    [] if is_named => return Ok(Some(Misfit::Missing(id))),
                    [] => return Ok(Some(Misfit::Unseen(id))),
                };
                if reply.allows && self.is_altered(ours)? {
                    return Ok(Some(Misfit::Altered(id)));
                }
                let came_between = |it: &Activity| {
                    it.body().is_some_and(marker::is_agents)
                        && !answer.moment().precedes(it.moment())
                };
                if is_bare_allow && later.iter().any(came_between) {
                    return Ok(Some(Misfit::Followed(id)));
                }
                answer.target == request.agent.owner && ours.moment().precedes(answer.moment())
            }
            Written::InChannel(_) if is_bare_allow && request.is_followed => {
                return Ok(Some(Misfit::Followed(id)));
            }
            Written::InChannel(at) => request.in_channel_at.is_some_and(|it| it < at.millis()),
            Written::Here => false,
        };
        Ok((!is_named && !was_posted).then_some(Misfit::Unseen(id)))
    }

    /// Our comment that shows the request, and those after it. Anyone can copy its receipt.
    fn comments_from(&self, request: &PermissionRequest) -> Result<&[Activity]> {
        let Some(ticket) = request.agent.owner.item() else {
            return Ok(&[]);
        };
        let comments = self.facts.comments(ticket, &(request.at - marker::CLOCK_SKEW))?;
        let us = self.facts.own_account(&ticket.repo)?;
        let receipt = marker::receipt(&request.comment_key());
        let shows_it =
            |body: &str| body.lines().any(|line| line == receipt) && !marker::is_agents(body);
        let is_ours =
            |it: &Activity| (us.is_none() || it.actor == *us) && it.body().is_some_and(shows_it);
        Ok(&comments[comments.iter().position(is_ours).unwrap_or(comments.len())..])
    }

    /// Anyone with write access can make our comment show a milder command.
    fn is_altered(&self, ours: &Activity) -> Result<bool> {
        match (&ours.kind, ours.target.item()) {
            (Kind::Comment(comment), Some(on)) if comment.edited => {
                Ok(!self.facts.changes(on, &vec![comment.node_id.clone()])?.is_empty())
            }
            _ => Ok(false),
        }
    }

    fn give(&mut self, request: PermissionRequest, reply: &Reply, reason: &str) -> Result<Outcome> {
        let by = text::one_line(&reply.by, 60);
        let reason = text::shorten(text::clean(reason).trim(), LONGEST_REASON);
        let (done, answer) = match (reply.allows, reason.is_empty()) {
            (true, _) => (Done::Allowed, Answer::Allow),
            (false, true) => (Done::Denied, Answer::Deny(format!("{by} denied this request."))),
            (false, false) => {
                let told = format!("{by} denied this request:\n{}", text::quote(&reason));
                (Done::Denied, Answer::Deny(told))
            }
        };
        let place = match reply.written {
            Written::OnTicket(_) => None,
            Written::InChannel(_) => Some("in the chat thread"),
            Written::Here => Some("on the operator's machine"),
        };
        if let Some((place, ticket)) = place.zip(request.agent.owner.item()) {
            let (who, id) = (text::code_span(&by, 60), &request.id);
            let mut body = format!("{who} {} the request `{id}` {place}.", done.name());
            if !reason.is_empty() {
                body = format!("{body} The reason: {}", text::code_span(&reason, 500));
            }
            let outgoing = Outgoing::Comment { item: ticket.clone(), body };
            self.effects.push(Effect::Post { key: None, outgoing });
        }
        let answered = Event::info("permission.answered").with("answer", done.name());
        self.log(answered.with("actor", by), &request);
        self.wake_if_idle(&request, &answer)?;
        let PermissionRequest { agent, id, .. } = request;
        self.effects.push(Effect::Task(Task::AnswerPermission { agent, id, answer }));
        Ok(Outcome::Done(done))
    }

    /// A model that has ended its turn meanwhile would never look at the answer.
    fn wake_if_idle(&mut self, request: &PermissionRequest, answer: &Answer) -> Result<()> {
        if self.facts.statuses(&vec![request.agent.clone()])?[0].in_turn {
            return Ok(());
        }
        let said = match answer {
            Answer::Allow => "It was allowed, and that call has gone ahead: see how it went.",
            Answer::Deny(told) => told,
        };
        let asked = text::code_span(&permission::opening(&request.input, 200), usize::MAX);
        let text = format!("Your request for permission has been answered ({asked}).\n\n{said}");
        let (key, to) =
            (format!("{}:answered", request.comment_key()), request.agent.owner.clone());
        let told = Activity::at(self.now, key, to, Origin::Internal, Kind::Instruction { text });
        self.effects.push(Effect::Accept(vec![told]));
        Ok(())
    }

    fn log(&mut self, event: Event, request: &PermissionRequest) {
        let pull = Some(&request.agent.owner).filter(|owner| **owner != self.lane);
        let event = event.item(&self.lane).with("request", &request.id).with("pull_request", pull);
        self.effects.push(Effect::Log(event));
    }
}
