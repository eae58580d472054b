//! Something wrong in a file, said so that its author can put it right.

use std::fmt;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use super::text::NotText;
use crate::model::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Severity {
    /// The file cannot be used.
    Error,
    Warning,
    /// A key that means nothing, and is ignored.
    Unknown,
    /// A key's former name, which is still read.
    Renamed,
    /// A setting of the Python release that has no effect here.
    Unimplemented,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Problem {
    pub severity: Severity,
    pub file: PathBuf,
    pub line: Option<usize>,
    /// Such as `routing.authorizedUsers[0].github`; empty for the file as a whole.
    pub key: String,
    pub message: String,
    pub fix: String,
}

impl Problem {
    pub(super) fn new(
        severity: Severity,
        file: &Path,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) -> Self {
        let (message, fix) = (printable(&message.into()), fix.into());
        Self { severity, file: file.to_path_buf(), line: None, key: String::new(), message, fix }
    }

    pub(super) fn at_line(self, line: Option<usize>) -> Self {
        Self { line, ..self }
    }

    pub(super) fn at_key(self, key: &str) -> Self {
        Self { key: printable(key), ..self }
    }

    /// The key, what is wrong and the fix.
    pub fn without_place(&self) -> String {
        let separator = if self.key.is_empty() { "" } else { ": " };
        format!("{}{separator}{}; {}", self.key, self.message, self.fix)
    }

    pub(super) fn unreadable(file: &Path, error: &std::io::Error) -> Self {
        let message = format!("cannot be read: {error}");
        Self::new(Severity::Error, file, message, "check the path, its owner and its mode")
    }

    pub(super) fn not_text(file: &Path, why: NotText) -> Self {
        Self::new(Severity::Error, file, why.message, why.fix).at_line(why.line)
    }
}

/// Keeps a quoted value on one short line, and shows the characters that an editor hides.
fn printable(text: &str) -> String {
    const LONGEST: usize = 300;
    let mut shown = String::new();
    for c in text.chars().take(LONGEST) {
        let hidden = c.is_control() || (c.is_whitespace() && c != ' ');
        if hidden || matches!(c, '\u{200b}'..='\u{200f}' | '\u{feff}') {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    if text.chars().nth(LONGEST).is_some() {
        shown.push('…');
    }
    shown
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.file.display())?;
        if let Some(line) = self.line {
            write!(f, ":{line}")?;
        }
        write!(f, ": {}", self.without_place())
    }
}

/// Everything found in a file that cannot be used; at least one is an error.
#[derive(Debug)]
pub struct Rejected(pub Vec<Problem>);

impl Rejected {
    /// For text that was made from a caller's input, whose file and lines mean nothing to them.
    pub fn as_invalid_input(&self) -> Error {
        let reasons: Vec<String> = self.0.iter().map(Problem::without_place).collect();
        Error::invalid(reasons.join("\n"))
    }
}

impl From<Problem> for Rejected {
    fn from(problem: Problem) -> Self {
        Self(vec![problem])
    }
}

impl fmt::Display for Rejected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let errors = self.0.iter().filter(|problem| problem.severity == Severity::Error);
        f.write_str(&errors.map(Problem::to_string).collect::<Vec<_>>().join("\n"))
    }
}

impl From<Rejected> for Error {
    fn from(rejected: Rejected) -> Self {
        Error::config(rejected.to_string())
    }
}
