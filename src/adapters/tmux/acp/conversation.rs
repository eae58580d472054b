//! An open session: one turn at a time, and the prompts and requests that wait for theirs.

use std::collections::VecDeque;
use std::sync::mpsc::SyncSender;
use std::time::{Duration, Instant};

use agent_client_protocol_schema::v1::{
    self as acp, AGENT_METHOD_NAMES, CLIENT_METHOD_NAMES, CancelNotification, ErrorCode,
    PermissionOptionKind, PromptRequest, PromptResponse, RequestId, RequestPermissionRequest,
    SessionUpdate, StopReason, ToolCallUpdate,
};
use serde_json::Value;

use super::connection::{Connection, Message, describe};
use super::hooks::{Hooks, Report};
use super::keys::Key;
use super::opening::{Session, model_in};
use super::permission::{ALLOW, ALLOW_ONCE, CANCEL, REJECT, Request};
use super::progress::{self, Junk, Progress};
use super::terminal::{Terminal, Title};
use super::transcript::{Entry, Transcript};
use super::usage::Meter;
use crate::model::permission::Answer;
use crate::model::{Error, Result};

/// After this long without a message, what the agent has begun to say is shown.
const QUIET: Duration = Duration::from_secs(2);
const CANCEL_PATIENCE: Duration = Duration::from_secs(5);
const MOST_OPEN_REQUESTS: usize = 64;
const SAYS_LIMIT: [&str; 4] = ["usage limit", "rate limit", "rate_limit", "quota"];

pub enum Event {
    Agent(Message),
    Key(Key),
    /// What came of relaying the request with this key.
    Relayed(String, Result<Option<Answer>>),
}

struct Turn {
    request: RequestId,
    has_called_a_tool: bool,
    cancelled_at: Option<Instant>,
    /// Whether the interrupt found the agent at a tool, and so not at the model.
    was_cancelled_at_a_tool: bool,
    heard_at: Instant,
}

enum Ending {
    Done,
    Cancelled,
    Failed { error: String, is_limit: bool },
}

/// What a conversation is held with.
pub struct Means<'a> {
    pub agent: &'a mut Connection,
    pub terminal: &'a mut Terminal,
    pub transcript: Transcript,
    pub hooks: Hooks,
    pub meter: Meter,
    pub events: SyncSender<Event>,
    pub asks: bool,
}

pub struct Conversation<'a> {
    means: Means<'a>,
    /// In a turn, its `owed` are that turn's prompts.
    session: Session,
    turn: Option<Turn>,
    /// Agents differ in what a second prompt does to a turn, so it waits here.
    queued: Vec<String>,
    /// The first is at the dialog.
    requests: VecDeque<Request>,
    progress: Progress,
    junk: Junk,
}

impl<'a> Conversation<'a> {
    pub fn new(means: Means<'a>, session: Session) -> Self {
        let (turn, queued, requests, progress, junk) = Default::default();
        Self { means, session, turn, queued, requests, progress, junk }
    }

    pub fn is_in_turn(&self) -> bool {
        self.turn.is_some()
    }

    pub fn is_asking(&self) -> bool {
        !self.requests.is_empty()
    }

    pub fn draw(&mut self, draft: &str) -> Result<()> {
        let title = match &self.turn {
            _ if self.is_asking() => Title::Asking,
            Some(_) => Title::Working,
            None => Title::Ready,
        };
        self.means.terminal.draw(title, draft)
    }

    pub fn report(&mut self, report: Report) {
        // The driver falls back on the title and the transcript.
        if let Err(error) = self.means.hooks.report(report) {
            self.means.terminal.note(&error.message);
        }
    }

    pub fn enter(&mut self, entry: Entry) -> Result<()> {
        self.means.terminal.show(&entry);
        self.means.transcript.add(entry)
    }

    pub fn accept(&mut self, prompt: String) -> Result<()> {
        self.report(Report::Accepted(&prompt));
        if self.is_in_turn() {
            self.means.terminal.note("A prompt waits for the end of this turn.");
        }
        self.queued.push(prompt);
        self.begin_turn()
    }

    fn begin_turn(&mut self) -> Result<()> {
        if self.is_in_turn() || self.queued.is_empty() {
            return Ok(());
        }
        for text in std::mem::take(&mut self.queued) {
            self.enter(Entry::Prompt { text: text.clone() })?;
            self.session.owed.push(text);
        }
        let blocks = self.session.owed.iter().map(Into::into).collect();
        let prompt = PromptRequest::new(self.session.id.clone(), blocks);
        let request = self.means.agent.request(AGENT_METHOD_NAMES.session_prompt, prompt)?;
        self.turn = Some(Turn {
            request,
            has_called_a_tool: false,
            cancelled_at: None,
            was_cancelled_at_a_tool: false,
            heard_at: Instant::now(),
        });
        self.means.meter.begin_turn();
        Ok(())
    }

    pub fn cancel(&mut self) -> Result<()> {
        if let Some(turn) = self.turn.as_mut().filter(|turn| turn.cancelled_at.is_none()) {
            turn.cancelled_at = Some(Instant::now());
            turn.was_cancelled_at_a_tool =
                self.progress.has_open_call() || !self.requests.is_empty();
            let cancel = CancelNotification::new(self.session.id.clone());
            self.means.agent.notify(AGENT_METHOD_NAMES.session_cancel, cancel)?;
        }
        self.cancel_requests()
    }

    /// To be called about once a second during a turn.
    pub fn tick(&mut self) -> Result<()> {
        if self.turn.as_ref().is_none_or(|turn| turn.heard_at.elapsed() > QUIET) {
            self.progress.settle();
        }
        self.enter_news()?;
        let cancelled_at = self.turn.as_ref().and_then(|turn| turn.cancelled_at);
        if cancelled_at.is_some_and(|at| at.elapsed() > CANCEL_PATIENCE) {
            self.report(Report::Interrupted);
            return Err(Error::failed("The agent ignored an interrupt, and was ended"));
        }
        Ok(())
    }

    /// Before the host ends.
    pub fn close(&mut self) -> Result<()> {
        self.progress.end_turn();
        self.enter_news()
    }

    fn enter_progress(&mut self) -> Result<()> {
        self.progress.take_entries().into_iter().try_for_each(|entry| self.enter(entry))
    }

    fn enter_news(&mut self) -> Result<()> {
        self.enter_progress()?;
        match self.means.meter.news() {
            Ok(news) => news.into_iter().try_for_each(|usage| self.enter(Entry::Usage(usage)))?,
            // The next reading has what this one has missed.
            Err(error) => self.means.terminal.note(&error.message),
        }
        Ok(())
    }

    pub fn receive(&mut self, message: Message) -> Result<()> {
        match message {
            Message::Answer(id, answer) => {
                if let Some(turn) = self.turn.take_if(|turn| turn.request == id) {
                    self.end_turn(&turn, answer)?;
                }
            }
            Message::Request(id, method, params)
                if method == CLIENT_METHOD_NAMES.session_request_permission =>
            {
                self.ask(id, params)?
            }
            Message::Request(id, ..) => {
                self.means.agent.refuse(id, acp::Error::method_not_found())?
            }
            Message::Update(told) if told.session_id == self.session.id => self.follow(told.update),
            Message::Update(_) => {}
            Message::Junk(line) => {
                self.junk.note(&line).iter().for_each(|note| self.means.terminal.note(note));
            }
            Message::Gone(loss) => return Err(self.means.agent.explain(loss)),
        }
        self.enter_progress()
    }

    fn follow(&mut self, update: SessionUpdate) {
        self.turn.iter_mut().for_each(|turn| turn.heard_at = Instant::now());
        match update {
            SessionUpdate::AgentMessageChunk(chunk) => self.progress.hear(&chunk.content),
            SessionUpdate::ToolCall(call) => self.follow_call(call.into()),
            SessionUpdate::ToolCallUpdate(update) => self.follow_call(update),
            SessionUpdate::UsageUpdate(update) => {
                update.cost.iter().for_each(|cost| self.means.meter.hear_cost(cost));
            }
            SessionUpdate::ConfigOptionUpdate(update) => {
                let model = &mut self.means.meter.model;
                *model = model_in(&update.config_options).or(model.take());
            }
            _ => {}
        }
    }

    fn follow_call(&mut self, update: ToolCallUpdate) {
        let is_over = progress::is_over(&self.progress.follow(update));
        // Between turns the report would begin one that nothing ends.
        let Some(turn) = &mut self.turn else { return };
        turn.has_called_a_tool = true;
        if is_over && !self.is_asking() {
            self.report(Report::Progress);
        }
    }

    fn end_turn(&mut self, turn: &Turn, answer: Result<Value, acp::Error>) -> Result<()> {
        let ending = self.ending_of(answer, turn.cancelled_at.is_some());
        self.cancel_requests()?;
        self.close()?;
        let is_unanswered = match ending {
            Ending::Done => false,
            Ending::Cancelled => !turn.was_cancelled_at_a_tool,
            Ending::Failed { .. } => !turn.has_called_a_tool,
        };
        let is_forgotten = is_unanswered && self.session.dialect.forgets_unanswered_prompts();
        self.session.owed.retain(|_| is_forgotten);
        let note = |text: String| Entry::Note { text };
        let (entry, report) = match &ending {
            Ending::Done => (Entry::Answered, Report::TurnEnded),
            Ending::Cancelled => (note("The turn was interrupted.".into()), Report::Interrupted),
            Ending::Failed { error, is_limit } => (
                note(format!("The turn failed: {error}")),
                Report::Failed { error, is_limit: *is_limit },
            ),
        };
        self.enter(entry)?;
        self.report(if self.queued.is_empty() { report } else { Report::Progress });
        self.begin_turn()
    }

    fn ending_of(&mut self, answer: Result<Value, acp::Error>, was_cancelled: bool) -> Ending {
        let failed = |error: String, is_429: bool| {
            let is_limit = is_429 || SAYS_LIMIT.iter().any(|it| error.to_lowercase().contains(it));
            Ending::Failed { error, is_limit }
        };
        let answer = match answer.map(serde_json::from_value::<PromptResponse>) {
            Ok(Ok(answer)) => answer,
            _ if was_cancelled => return Ending::Cancelled,
            Ok(Err(error)) => return failed(format!("its answer is not valid: {error}"), false),
            Err(error) => return failed(describe(&error), error.code == ErrorCode::Other(429)),
        };
        self.means.meter.hear_answer(&answer);
        match (answer.stop_reason, self.session.dialect.failure_in(self.progress.words())) {
            (StopReason::Cancelled, _) => Ending::Cancelled,
            (StopReason::EndTurn, Some(error)) => failed(error.into(), error.starts_with("429")),
            (StopReason::Refusal, _) => failed("the model refused to go on".into(), false),
            _ => Ending::Done,
        }
    }

    fn ask(&mut self, id: RequestId, params: Value) -> Result<()> {
        let Ok(asked) = serde_json::from_value::<RequestPermissionRequest>(params) else {
            return self.means.agent.refuse(id, acp::Error::invalid_params());
        };
        let call = progress::as_request(&self.progress.follow(asked.tool_call));
        let request = Request::new(id, call, asked.options);
        self.progress.settle();
        self.enter_progress()?;
        if let Some(turn) = self.turn.as_mut().filter(|turn| turn.cancelled_at.is_some()) {
            // The request and the interrupt have crossed.
            turn.was_cancelled_at_a_tool = true;
            return self.respond(&request, CANCEL);
        }
        if self.requests.len() == MOST_OPEN_REQUESTS {
            return self.respond(&request, CANCEL);
        }
        if !self.means.asks {
            return self.respond(&request, ALLOW);
        }
        self.requests.push_back(request);
        if self.requests.len() == 1 {
            self.open_dialog();
        }
        Ok(())
    }

    fn open_dialog(&mut self) {
        let Some(request) = self.requests.front() else { return };
        self.means.terminal.say(&request.dialog());
        let (events, key) = (self.means.events.clone(), request.key.clone());
        request.relay(&self.means.hooks, move |it| drop(events.send(Event::Relayed(key, it))));
    }

    pub fn take_relayed(&mut self, key: &str, answer: Result<Option<Answer>>) -> Result<()> {
        match answer {
            _ if self.requests.front().is_none_or(|request| request.key != key) => {}
            Ok(Some(Answer::Allow)) => self.decide(true)?,
            Ok(Some(Answer::Deny(told))) => {
                self.decide(false)?;
                // The protocol has no place for a reason, and some agents stop at a refusal.
                if self.is_in_turn() {
                    self.queued.push(format!("About your request for permission: {told}"));
                }
            }
            Ok(None) => {}
            Err(error) => self.means.terminal.note(&error.message),
        }
        Ok(())
    }

    /// Answers the request that is at the dialog.
    pub fn decide(&mut self, allows: bool) -> Result<()> {
        let Some(request) = self.requests.pop_front() else { return Ok(()) };
        self.respond(&request, if allows { ALLOW_ONCE } else { REJECT })?;
        self.means.terminal.note(if allows { "Allowed." } else { "Denied." });
        self.open_dialog();
        Ok(())
    }

    fn cancel_requests(&mut self) -> Result<()> {
        std::mem::take(&mut self.requests).iter().try_for_each(|it| self.respond(it, CANCEL))
    }

    fn respond(&self, request: &Request, kinds: &[PermissionOptionKind]) -> Result<()> {
        self.means.agent.answer(request.id.clone(), request.response(kinds))
    }
}
