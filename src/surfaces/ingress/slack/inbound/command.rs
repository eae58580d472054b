//! `/the-loop …`, and the same words after a mention at the top level.

use std::time::Duration;

use super::handler::{Handler, Outcome, Reason, is_final};
use super::kickoff::undeclared;
use super::receipts;
use super::words::{self, Request};
use crate::adapters::slack::format::escape;
use crate::adapters::slack::queue;
use crate::config::Grant;
use crate::core::standing::{self, Verb};
use crate::core::views;
use crate::model::{Caller, Error, ItemRef, Result, Target, text};
use crate::ops::{health, lifecycle};

/// What a call to tmux or systemd may take.
const STEP_DEADLINE: Duration = Duration::from_secs(120);
const LONGEST_ANSWER: usize = 3000;

impl Request<'_> {
    fn grant(&self) -> Option<Grant> {
        match self {
            Self::Help => None,
            Self::Status | Self::Restart | Self::Upgrade => Some(Grant::Instance),
            Self::New(_) => Some(Grant::Create),
            Self::StandingList | Self::Standing(..) | Self::StandingSay(..) => {
                Some(Grant::Standing)
            }
            Self::Control(..) => Some(Grant::Control),
        }
    }
}

impl Handler<'_> {
    /// For an authorized member. After a mention, whatever is no command is a new issue.
    pub(super) fn command(&self, text: &str, is_mention: bool) -> Result<Outcome> {
        let request = match words::request(text, &self.keywords(), |item| self.item(item)) {
            // "new users can't log in" keeps its first word.
            Some(Request::New(_)) | None if is_mention => Request::New(text),
            Some(request) => request,
            None => return Err(Error::invalid("I don't know that command. Try `help`.")),
        };
        if let Some(grant) = request.grant()
            && let Some(refusal) = self.lacks(grant)?
        {
            return Ok(refusal);
        }
        match request {
            Request::Help => self.help(),
            Request::Status => self.status(),
            Request::Restart => self.restart(),
            Request::Upgrade => Err(Error::refused(
                "the-loop does not upgrade itself. Install the new release, then say `restart`.",
            )),
            Request::New(text) => self.kickoff(text),
            Request::StandingList => self.list_standing(),
            Request::Standing(verb, name) => self.control_standing(verb, name),
            Request::StandingSay(name, text) => {
                let session = standing::one(self.engine, name)?;
                let outcome = self.say(&session.target, text)?;
                if matches!(outcome, Outcome::Delivered)
                    && !standing::has_thread(self.engine, name)?
                {
                    let note = format!("{name} has no thread, so its answer stays in its pane.");
                    receipts::note(self.engine, self.received, &note)?;
                }
                Ok(outcome)
            }
            Request::Control(item, _) if !self.slack.config.declares(&item.repo) => {
                Err(undeclared(&item.repo.to_string()))
            }
            Request::Control(item, command) => self.control(&Target::Item(item), command),
        }
    }

    fn item(&self, text: &str) -> Option<ItemRef> {
        let whole = match text.starts_with('#') {
            true => format!("{}{text}", self.default_repository()?),
            false => text.to_owned(),
        };
        self.engine.parse_item(&whole).ok()
    }

    fn status(&self) -> Result<Outcome> {
        let engine = self.engine;
        self.slack.pulse.expect(STEP_DEADLINE);
        let services = health::services(engine).into_iter().filter(|row| row.enabled);
        let services = services.map(|row| match row.is_fine() {
            true => format!("{}: ok", row.service),
            false => format!("{}: down ({})", row.service, row.detail),
        });
        let agents = format!("{} agent session(s)", views::agents(&engine.items())?.len());
        let found = health::observations(engine).into_iter();
        let found = found.map(|o| format!("{} {}: {}", o.kind, o.subject, o.detail));
        let lines: Vec<String> = services.chain([agents]).chain(found).collect();
        self.tell(&escape(&text::shorten(&lines.join("\n"), LONGEST_ANSWER)))
    }

    /// Marked as handled first: the restart may end this process, and must not be asked for again.
    fn restart(&self) -> Result<Outcome> {
        queue::mark_handled(self.slack, self.received)?;
        self.slack.pulse.expect(STEP_DEADLINE);
        match lifecycle::schedule_restart(self.engine, &Caller::Person(self.sender())) {
            Ok(_) => self.tell("Restarting. Agents go on running."),
            Err(error) => self.refuse(Reason::Failed, &error.message),
        }
    }

    fn list_standing(&self) -> Result<Outcome> {
        let sessions = standing::list(self.engine)?;
        let line = |row: &standing::Standing| format!("• {}: {}", row.name, row.agent_state.name());
        match sessions.iter().map(line).collect::<Vec<_>>().join("\n") {
            none if none.is_empty() => self.tell("There are no standing sessions."),
            lines => self.tell(&lines),
        }
    }

    /// Marked as handled first, so that a crash does not restart the session twice.
    fn control_standing(&self, verb: Verb, name: &str) -> Result<Outcome> {
        queue::mark_handled(self.slack, self.received)?;
        self.slack.pulse.expect(STEP_DEADLINE);
        let report = match standing::control(
            self.engine,
            &Caller::Person(self.sender()),
            verb,
            Some(name),
        ) {
            Ok(report) => report,
            Err(error) if is_final(&error) => return Err(error),
            // It will not be tried again, so the sender must hear of it.
            Err(error) => return self.refuse(Reason::Failed, &error.message),
        };
        let line = |change: &standing::Change| {
            format!("{name}: {} {}", change.outcome.name(), change.detail)
        };
        let said: String = report.sessions.iter().map(line).collect();
        match report.ok {
            true => self.tell(&escape(said.trim_end())),
            false => self.refuse(Reason::Failed, &said),
        }
    }
}
