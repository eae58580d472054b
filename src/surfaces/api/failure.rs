//! The one place where errors become statuses.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::input::{MISSING, Mistake};
use crate::model::{Error, ErrorKind, text};
use crate::sys::api_client::{ERROR_KINDS, Reply};

/// In characters. An error may quote its input, which may be megabytes.
const LONGEST_DETAIL: usize = 8000;
const LONGEST_ECHO: usize = 500;

#[derive(Debug)]
pub struct Failure {
    pub status: StatusCode,
    pub body: Value,
}

impl Failure {
    pub fn new(status: StatusCode, detail: impl Into<String>) -> Self {
        Self { status, body: json!({ "detail": without_middle(detail.into()) }) }
    }

    pub fn with(mut self, field: &str, value: impl Into<Value>) -> Self {
        if let Some(body) = self.body.as_object_mut() {
            body.insert(field.to_owned(), value.into());
        }
        self
    }

    /// Adds what the Python release's clients print, and exit with.
    pub fn reported(self) -> Self {
        let exit_code =
            if matches!(self.body["kind"].as_str(), Some("invalid" | "config")) { 2 } else { 1 };
        let messages = json!([{"stream": "err", "text": self.text()}]);
        self.with("exitCode", exit_code).with("messages", messages)
    }

    pub fn text(&self) -> String {
        match &self.body["detail"] {
            Value::String(detail) => detail.clone(),
            Value::Array(mistakes) => {
                let sentence = |mistake: &Value| match mistake["loc"][1].as_str() {
                    Some(field) if mistake["type"] == MISSING => {
                        Some(format!("{field} is required"))
                    }
                    _ => mistake["msg"].as_str().map(str::to_owned),
                };
                let messages: Vec<_> = mistakes.iter().filter_map(sentence).collect();
                messages.join("; ")
            }
            _ => self.status.to_string(),
        }
    }
}

/// The cause is at the start of a message, and the fix at its end.
fn without_middle(detail: String) -> String {
    let length = detail.chars().count();
    if length <= LONGEST_DETAIL {
        return detail;
    }
    let end: String = detail.chars().skip(length - LONGEST_DETAIL / 2).collect();
    text::shorten(&detail, LONGEST_DETAIL / 2) + &end
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match error.kind {
            ErrorKind::Invalid | ErrorKind::Config | ErrorKind::Refused => StatusCode::BAD_REQUEST,
            ErrorKind::NotFound => StatusCode::NOT_FOUND,
            ErrorKind::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
            ErrorKind::Failed => StatusCode::INTERNAL_SERVER_ERROR,
        };
        let kind = ERROR_KINDS.iter().find(|(kind, _)| *kind == error.kind).map(|(_, name)| *name);
        Self::new(status, error.message).with("kind", kind)
    }
}

impl From<Vec<Mistake>> for Failure {
    fn from(mut mistakes: Vec<Mistake>) -> Self {
        for Mistake { input, msg, .. } in &mut mistakes {
            let sent = input.as_str().map_or_else(|| input.to_string(), str::to_owned);
            if sent.chars().nth(LONGEST_ECHO).is_some() {
                *input = text::shorten(&sent, LONGEST_ECHO).into();
            }
            *msg = without_middle(std::mem::take(msg));
        }
        Self { status: StatusCode::UNPROCESSABLE_ENTITY, body: json!({ "detail": mistakes }) }
    }
}

/// A member's own refusal, passed on.
impl From<Reply> for Failure {
    fn from(Reply { status, body, .. }: Reply) -> Self {
        Self { status, body }
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.status, Json(self.body)).into_response()
    }
}

/// Runs an operation, or anything else that may block, off the server's thread.
pub async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Failure> + Send + 'static,
) -> Result<T, Failure> {
    let outcome = tokio::task::spawn_blocking(work).await;
    outcome.unwrap_or_else(|crash| {
        Err(Error::failed(format!("the operation crashed: {crash}")).into())
    })
}
