//! Replies and button presses in a thread: into the inbox, and onto the ticket.

use serde_json::json;

use super::handler::{Handler, Outcome, Reason, UNAUTHORIZED};
use super::words::{self, without_hidden_lines};
use super::{lookups, receipts};
use crate::adapters::slack::render;
use crate::adapters::slack::wire::{Incoming, Press};
use crate::config::Grant;
use crate::model::keyword::{Command, Reading};
use crate::model::{Activity, Event, Kind, Origin, Outgoing, Result, Target, marker, text};

/// Well under GitHub's limit, even with every line quoted.
const LONGEST_MIRROR: usize = 20_000;

impl Handler<'_> {
    /// For someone who may talk to the target.
    pub(super) fn talk(&self, target: &Target, text: &str, is_addressed: bool) -> Result<Outcome> {
        if is_addressed && (text.is_empty() || text.eq_ignore_ascii_case("help")) {
            return self.help();
        }
        if text.is_empty() {
            return self.refuse(Reason::Empty, "I found no text in that, so nobody got it.");
        }
        // A standing session takes no command but the answer to a permission request.
        let mut keywords = self.keywords();
        keywords.retain(|(word, _)| {
            target.item().is_some() || self.slack.config.allows_by(word).is_some()
        });
        match words::in_thread(text, is_addressed, &keywords) {
            Reading::Command(command) => self.control(target, command),
            Reading::Conversation | Reading::Ambiguous(_) => self.say(target, text),
        }
    }

    pub(super) fn answer(&self, target: &Target, press: &Press) -> Result<Outcome> {
        if !self.may_talk_to(target)? {
            return Ok(UNAUTHORIZED);
        }
        let Some(target) = &self.addressee(target, press)? else {
            let why = "That question is no longer open, or another gate of this item comes first.";
            return self.refuse(Reason::StaleButton, why);
        };
        match (press.action.as_str(), press.action.strip_prefix(render::COMMAND)) {
            (_, Some(word)) if self.keywords().iter().any(|(known, _)| known == word) => {
                self.control(target, Command::new(word))
            }
            (render::APPROVE | render::CHANGES, _) => {
                self.act_as_authorized(target, Grant::Gate, message(&press.value, true))
            }
            // The agent wrote the default, so a press on it must not pass a gate.
            (render::DEFAULT, _) => self.submit(target, Grant::Reply, message(&press.value, false)),
            _ => self.refuse(Reason::StaleButton, "That button no longer works. Reply in words."),
        }
    }

    pub(super) fn control(&self, target: &Target, command: Command) -> Result<Outcome> {
        match self.slack.config.allows_by(&command.word) {
            Some(allows) => self.answer_permission(target, allows, command),
            None => self.act_as_authorized(target, Grant::Control, Kind::Command(command)),
        }
    }

    pub(super) fn say(&self, target: &Target, text: &str) -> Result<Outcome> {
        let answers_gate = self.is_authorized() && self.slack.settings().grants(Grant::Gate);
        let is_at_gate = answers_gate && lookups::open_gate(self.engine, target)?.is_some();
        let grant = if is_at_gate { Grant::Gate } else { Grant::Reply };
        if let Target::Standing(name) = target
            && !lookups::is_standing_running(self.engine, name)?
        {
            let why = format!("The standing session {name} is not running.");
            return self.refuse(Reason::NotRunning, &why);
        }
        self.submit(target, grant, message(text, answers_gate))
    }

    fn act_as_authorized(&self, target: &Target, grant: Grant, kind: Kind) -> Result<Outcome> {
        match self.is_authorized() {
            true => self.submit(target, grant, kind),
            false => self.refuse(
                Reason::UnauthorizedAct,
                "A collaborator may talk to the agent, and no more.",
            ),
        }
    }

    fn submit(&self, target: &Target, grant: Grant, kind: Kind) -> Result<Outcome> {
        if let Some(refusal) = self.lacks(grant)? {
            return Ok(refusal);
        }
        let mirror = self.mirror(grant, &kind);
        self.pass_on(target, grant, kind, Some(mirror))
    }

    /// `copy` is for the ticket.
    pub(super) fn pass_on(
        &self,
        target: &Target,
        grant: Grant,
        kind: Kind,
        copy: Option<String>,
    ) -> Result<Outcome> {
        let (engine, is_press) =
            (self.engine, matches!(self.received.incoming, Incoming::Press(_)));
        let key = match &self.received.incoming {
            Incoming::Press(press) => press_key(press),
            _ => self.received.key(),
        };
        let (at, is_first_try) = (self.received.at(), self.received.attempts == 1);
        let activity =
            Activity::at(at, key.clone(), target.clone(), Origin::Chat, kind).by(self.sender());
        let answered = || self.refuse(Reason::Duplicate, "That was already answered.");
        if let Some(lane) = target.item().filter(|_| self.is_relayed(target)) {
            // A message that is not new was relayed by the last reader, which still owed its receipt.
            if !engine.take_in(&[Activity { copy, ..activity }], &[])?[0]
                && is_first_try
                && is_press
            {
                return answered();
            }
            receipts::relayed(engine, self.received, lane, &key)?;
        } else {
            let row = match engine.accept(&[activity], &[])?[0] {
                Some(row) => Some(row),
                // A try that was cut short stored it, and it may be far from done.
                None if !is_first_try => lookups::row(engine, target, &key)?.map(|row| row.id),
                None if is_press => return answered(),
                None => return Ok(Outcome::Dropped(Reason::Duplicate)),
            };
            if let Some((item, body)) = target.item().cloned().zip(copy) {
                engine.post_once(&format!("mirror:{key}"), Outgoing::Comment { item, body })?;
            }
            receipts::accepted(engine, self.received, row)?;
        }
        let accepted = Event::info("channel.accepted").item(target);
        engine.emit(self.about(accepted.with("event_type", grant.name())));
        Ok(Outcome::Delivered)
    }

    /// The outbox signs this as the-loop's own, so GitHub's ingresses never deliver it again.
    fn mirror(&self, grant: Grant, kind: &Kind) -> String {
        let words = match kind {
            Kind::Command(Command { word, rest, .. }) => format!("{word} {rest}"),
            Kind::Message { text, .. } => text.clone(),
            _ => String::new(),
        };
        let verb = if grant == Grant::Control { "gave a command" } else { "wrote" };
        let quoted = text::quote(&text::shorten(words.trim(), LONGEST_MIRROR));
        let member = self.received.member();
        let person = self.slack.config.user(&self.sender());
        let actor = json!({ "github": person.and_then(|p| p.github.as_ref()), "slack": member });
        format!(
            "**{}** {verb} in Slack:\n\n{}\n\n{}",
            self.sender_name(),
            without_hidden_lines(&quoted),
            marker::envelope(grant.name(), "slack", &actor),
        )
    }

    pub(super) fn may_talk_to(&self, target: &Target) -> Result<bool> {
        match target.item() {
            _ if self.is_authorized() => Ok(true),
            Some(item) => lookups::is_collaborator(self.engine, item, &self.sender()),
            None => Ok(false),
        }
    }

    /// Whom a press answers: for a gate, its issue or pull request. `None` if that gate is not the
    /// one that the item waits at, so that an old button never answers a later gate.
    fn addressee(&self, owner: &Target, press: &Press) -> Result<Option<Target>> {
        let Some((opened, ticket)) = render::gate_of(&press.block_id) else {
            return Ok(Some(owner.clone()));
        };
        // A try that was cut short may have closed the gate itself, and still owes the mirror.
        if self.received.attempts > 1 && self.engine.db().has_seen(&press_key(press))? {
            return Ok(Some(ticket.into()));
        }
        let is_open = lookups::open_gate(self.engine, owner)?.is_some_and(|gate| {
            gate.pull_request.as_ref().or(owner.item()) == Some(&ticket)
                && gate.since.seconds() <= opened.seconds()
        });
        Ok(is_open.then(|| ticket.into()))
    }
}

/// Whoever presses and however often, one message's buttons answer once.
fn press_key(Press { message, .. }: &Press) -> String {
    format!("slack:{}:{}:pressed", message.channel, message.ts)
}

fn message(text: &str, answers_gate: bool) -> Kind {
    let text = text.to_owned();
    Kind::Message { text, answers_gate, is_copied: false }
}
