//! From a new process to a session that takes prompts.

use std::path::Path;
use std::time::{Duration, Instant};

use agent_client_protocol_schema::ProtocolVersion;
use agent_client_protocol_schema::v1::{
    self as acp, AGENT_METHOD_NAMES as METHODS, ErrorCode, Implementation, InitializeRequest,
    InitializeResponse, LoadSessionRequest, LoadSessionResponse, NewSessionRequest,
    NewSessionResponse, SessionConfigKind, SessionConfigOption, SessionConfigOptionCategory,
    SessionConfigSelect, SessionConfigSelectOptions, SessionId, SessionUpdate,
    SetSessionConfigOptionRequest, SetSessionConfigOptionResponse,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::connection::{Connection, Message, describe};
use super::dialect::Dialect;
use super::progress::{Junk, text_of};
use super::settings::Settings;
use super::terminal::Terminal;
use super::transcript::History;
use crate::model::{Context, Error, Result, text};

/// The host's last words, by which the driver knows that no later resume can work.
pub const CONVERSATION_LOST: &str = "No saved session found";
/// The same, if that may be for a passing reason.
pub const CONVERSATION_REFUSED: &str = "The agent did not load its conversation";
/// How much of a prompt tells it from others. Our marker is within it.
const TELLING_BYTES: usize = 200;
/// For a whole call, however much the agent sends meanwhile.
const LONGEST_CALL: Duration = Duration::from_secs(600);

pub struct Session {
    pub id: SessionId,
    pub dialect: Dialect,
    pub model: Option<String>,
    /// Prompts that the transcript has and the agent lacks.
    pub owed: Vec<String>,
}

pub struct Opening<'a> {
    pub agent: &'a mut Connection,
    pub terminal: &'a mut Terminal,
    pub settings: &'a Settings,
    /// The agent's next message, if it comes in time.
    pub next: &'a dyn Fn(Duration) -> Option<Message>,
}

impl Opening<'_> {
    pub fn open(&mut self, cwd: &Path, history: &History) -> Result<Session> {
        let agent = self.initialize()?;
        let mut owed = history.unanswered.clone();
        let loaded = match &history.session {
            Some(id) => self.load(&agent, id, cwd, history.has_begun, &mut owed)?,
            None => None,
        };
        let (id, mut options) = match loaded {
            Some(loaded) => loaded,
            None => {
                owed.clone_from(&history.unanswered);
                let new: NewSessionResponse =
                    self.require(METHODS.session_new, NewSessionRequest::new(cwd))?;
                (new.session_id, new.config_options.unwrap_or_default())
            }
        };
        self.choose_model(&id, &mut options)?;
        if let Some(effort) = &self.settings.effort
            && !self.choose(&id, &mut options, SessionConfigOptionCategory::ThoughtLevel, effort)?
        {
            self.terminal.note(&format!("The agent has no effort `{effort}`, and keeps its own."));
        }
        let dialect = Dialect::of(agent.agent_info.as_ref());
        let model = model_in(&options).or(self.settings.model.clone());
        Ok(Session { id, dialect, model, owed })
    }

    fn initialize(&mut self) -> Result<InitializeResponse> {
        let request = InitializeRequest::new(ProtocolVersion::V1)
            .client_info(Implementation::new("the-loop", env!("CARGO_PKG_VERSION")));
        let agent: InitializeResponse = self.require(METHODS.initialize, request)?;
        match agent.protocol_version.as_u16() {
            1 => Ok(agent),
            other => Err(Error::failed(format!(
                "The agent speaks version {other} of the protocol, and the-loop speaks version 1"
            ))),
        }
    }

    /// Takes out of `owed` what the agent replays. `None` if a new session is as good.
    fn load(
        &mut self,
        agent: &InitializeResponse,
        id: &str,
        cwd: &Path,
        has_begun: bool,
        owed: &mut Vec<String>,
    ) -> Result<Option<(SessionId, Vec<SessionConfigOption>)>> {
        let (id, mut replayed) = (SessionId::new(id), String::new());
        let mut on_update = |update: SessionUpdate| {
            let SessionUpdate::UserMessageChunk(chunk) = update else { return };
            replayed.drain(..replayed.floor_char_boundary(replayed.len().saturating_sub(1000)));
            replayed += text_of(&chunk.content);
            owed.retain(|it| !replayed.contains(&it[..it.floor_char_boundary(TELLING_BYTES)]));
        };
        let request = LoadSessionRequest::new(id.clone(), cwd);
        let loaded = match agent.agent_capabilities.load_session {
            true => {
                self.call::<LoadSessionResponse>(METHODS.session_load, request, &mut on_update)?
            }
            false => Err(acp::Error::method_not_found()),
        };
        let error = match loaded {
            Ok(loaded) => return Ok(Some((id, loaded.config_options.unwrap_or_default()))),
            // Most agents save no session until something has happened in it.
            Err(_) if !has_begun => return Ok(None),
            Err(error) => error,
        };
        Err(match error.code {
            ErrorCode::AuthRequired => refusal(METHODS.session_load, &error),
            ErrorCode::MethodNotFound => {
                Error::failed(format!("{CONVERSATION_LOST}: the agent can't load one"))
            }
            ErrorCode::ResourceNotFound => {
                Error::failed(format!("{CONVERSATION_LOST}: {}", describe(&error)))
            }
            _ => Error::failed(format!("{CONVERSATION_REFUSED}: {}", describe(&error))),
        })
    }

    fn choose_model(
        &mut self,
        session: &SessionId,
        options: &mut Vec<SessionConfigOption>,
    ) -> Result<()> {
        let Some(model) = self.settings.model.as_ref().filter(|_| self.settings.chooses_model)
        else {
            return Ok(());
        };
        if self.choose(session, options, SessionConfigOptionCategory::Model, model)? {
            return Ok(());
        }
        let Some((_, choice)) = choice_of(options, &SessionConfigOptionCategory::Model) else {
            return Err(Error::failed(
                "The agent offers no choice of model; put --model={model} or the like in its `acp` line",
            ));
        };
        self.terminal.note(&format!("Its models: {}", values(choice).join(", ")));
        Err(Error::failed(format!("The agent has no model `{model}`; its pane lists those it has")))
    }

    /// `false` if that is not on offer. A model may be named without its provider.
    fn choose(
        &mut self,
        session: &SessionId,
        options: &mut Vec<SessionConfigOption>,
        category: SessionConfigOptionCategory,
        wanted: &str,
    ) -> Result<bool> {
        let Some((option, choice)) = choice_of(options, &category) else { return Ok(false) };
        let (offered, ending) = (values(choice), format!("/{wanted}"));
        let value = match Vec::from_iter(offered.iter().filter(|it| it.ends_with(&ending)))[..] {
            _ if offered.contains(&wanted) => wanted,
            [only] => only,
            _ => return Ok(false),
        };
        let request = SetSessionConfigOptionRequest::new(session.clone(), option.id.clone(), value);
        let set: SetSessionConfigOptionResponse =
            self.require(METHODS.session_set_config_option, request)?;
        *options = set.config_options;
        Ok(true)
    }

    fn require<T: DeserializeOwned>(&mut self, method: &str, params: impl Serialize) -> Result<T> {
        self.call(method, params, &mut drop)?.map_err(|error| refusal(method, &error))
    }

    fn call<T: DeserializeOwned>(
        &mut self,
        method: &str,
        params: impl Serialize,
        on_update: &mut dyn FnMut(SessionUpdate),
    ) -> Result<Result<T, acp::Error>> {
        let asked = self.agent.request(method, params)?;
        let patience = Duration::from_secs(self.settings.patience_seconds);
        let (began, mut junk) = (Instant::now(), Junk::default());
        let mut heard_at = began;
        while let Some(left) = patience.checked_sub(heard_at.elapsed())
            && began.elapsed() < LONGEST_CALL
            && let Some(message) = (self.next)(left)
        {
            match message {
                Message::Answer(id, Err(error)) if id == asked => return Ok(Err(error)),
                Message::Answer(id, Ok(result)) if id == asked => {
                    // Earlier revisions answer a load with null.
                    let result = if result.is_null() { json!({}) } else { result };
                    let read = serde_json::from_value(result).map(Ok);
                    return read.context(|| format!("The agent's answer to {method} is not valid"));
                }
                Message::Answer(..) => {}
                Message::Request(id, ..) => {
                    self.agent.refuse(id, acp::Error::method_not_found())?
                }
                Message::Update(told) => {
                    heard_at = Instant::now();
                    on_update(told.update);
                }
                Message::Junk(line) => {
                    junk.note(&line).iter().for_each(|it| self.terminal.note(it))
                }
                Message::Gone(loss) => return Err(self.agent.explain(loss)),
            }
            self.terminal.draw_without_input()?;
        }
        Err(Error::failed(format!(
            "The agent did not answer {method} in {} s; check that its `acp` line starts it in ACP mode",
            began.elapsed().as_secs()
        )))
    }
}

pub fn model_in(options: &[SessionConfigOption]) -> Option<String> {
    let (_, choice) = choice_of(options, &SessionConfigOptionCategory::Model)?;
    Some(text::one_line(&choice.current_value.0, 200))
}

fn refusal(method: &str, error: &acp::Error) -> Error {
    let what = match error.code {
        ErrorCode::AuthRequired => "must sign in".to_owned(),
        _ => format!("refused {method}"),
    };
    Error::failed(format!("The agent {what}: {}", describe(error)))
}

fn choice_of<'a>(
    options: &'a [SessionConfigOption],
    category: &SessionConfigOptionCategory,
) -> Option<(&'a SessionConfigOption, &'a SessionConfigSelect)> {
    options.iter().find_map(|option| match &option.kind {
        SessionConfigKind::Select(choice) if option.category.as_ref() == Some(category) => {
            Some((option, choice))
        }
        _ => None,
    })
}

fn values(choice: &SessionConfigSelect) -> Vec<&str> {
    let options = match &choice.options {
        SessionConfigSelectOptions::Ungrouped(options) => options.iter().collect(),
        SessionConfigSelectOptions::Grouped(groups) => {
            groups.iter().flat_map(|group| &group.options).collect()
        }
        _ => Vec::new(),
    };
    options.into_iter().map(|option| &*option.value.0).collect()
}
