//! Words that may answer a gate, because of who wrote them and where.

use crate::config::Config;
use crate::core::graph::definition::GateKind;
use crate::core::graph::run::Run;
use crate::core::graph::{answer, wording};
use crate::model::keyword::{self, Reading};
use crate::model::{Activity, ItemRef, Kind, Origin, ReviewState, marker};

/// What an authorized person said.
pub struct Statement<'a> {
    pub activity: &'a Activity,
    pub by: String,
    pub body: &'a str,
}

impl<'a> Statement<'a> {
    /// `None` for anyone else. An agent can use the CLI and the API, so those are heard only
    /// through the operation that has made sure that none could.
    pub fn of(config: &Config, item: &ItemRef, activity: &'a Activity) -> Option<Self> {
        let actor = activity.actor.as_ref()?;
        let account = match (activity.origin, &activity.kind) {
            (Origin::Poll | Origin::Webhook | Origin::Chat, _) => {
                config.user(actor)?.account(item.system())
            }
            (Origin::Operator, Kind::Message { answers_gate: true, .. }) => None,
            (Origin::Operator | Origin::Internal, _) => return None,
        };
        let body = match &activity.kind {
            Kind::Message { answers_gate: false, .. } => None,
            Kind::Command(command) => Some(command.rest.as_str()),
            _ => activity.body(),
        };
        Some(Self {
            activity,
            by: account.map_or_else(|| actor.id.clone(), |account| account.id),
            body: body.filter(|body| !marker::is_own(body))?,
        })
    }

    fn review(&self) -> Option<ReviewState> {
        match &self.activity.kind {
            Kind::Review(review) => Some(review.state),
            _ => None,
        }
    }

    pub fn outcome_at(&self, gate: GateKind) -> Option<&'static str> {
        let is_command = matches!(self.activity.kind, Kind::Command(_));
        answer::read(gate, self.body, self.review()).filter(|_| !(is_command && gate.judges_work()))
    }

    /// All that follows the `execute` keyword, if that is what this is.
    pub fn execute(&self, config: &Config) -> Option<String> {
        if let Kind::Command(command) = &self.activity.kind {
            return (command.word == "execute").then(|| command.rest.clone());
        }
        let keyword = [("execute".to_owned(), wording::execute_keyword(config).to_owned())];
        match keyword::read(self.body, &keyword) {
            Reading::Command(command) => Some(command.rest),
            _ => None,
        }
    }

    /// Whether it was written before the open gate was, and so is about something else.
    pub fn is_early(&self, run: &Run) -> bool {
        let opened = run.state.visit(&run.state.current_node).entered_at.0;
        run.gate().is_some_and(GateKind::judges_work) && Some(self.activity.at) < opened
    }
}
