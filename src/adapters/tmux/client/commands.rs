//! A list of tmux commands, as the client's arguments.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

/// Without both marks, `loop-1` also names `loop-12`.
pub fn exactly(session: &str) -> String {
    format!("={session}:")
}

/// Whether a name means nothing more in a target, a format or a path.
pub fn is_plain(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_')
}

/// A path for an argument in which tmux expands formats, such as `#P`.
pub fn unexpanded(path: &Path) -> OsString {
    let bytes = path.as_os_str().as_bytes();
    let mut escaped = Vec::with_capacity(bytes.len());
    for (at, &byte) in bytes.iter().enumerate() {
        // tmux takes any run of them before a `[` for a style, and leaves it as it is.
        if byte == b'#' && bytes[at..].iter().find(|next| **next != b'#') != Some(&b'[') {
            escaped.push(b'#');
        }
        escaped.push(byte);
    }
    OsString::from_vec(escaped)
}

#[derive(Default)]
pub struct Commands(pub Vec<OsString>);

impl Commands {
    pub fn of<A: AsRef<OsStr>>(command: impl IntoIterator<Item = A>) -> Self {
        Self::default().then(command)
    }

    pub fn then<A: AsRef<OsStr>>(mut self, command: impl IntoIterator<Item = A>) -> Self {
        if !self.0.is_empty() {
            self.0.push(";".into());
        }
        self.with(command)
    }

    /// Adds arguments to the last command. tmux would take a final `;` for a separator.
    pub fn with<A: AsRef<OsStr>>(mut self, arguments: impl IntoIterator<Item = A>) -> Self {
        for argument in arguments {
            let bytes = argument.as_ref().as_bytes();
            let escaped = bytes.strip_suffix(b";").map(|rest| [rest, b"\\;"].concat());
            self.0.push(OsString::from_vec(escaped.unwrap_or_else(|| bytes.to_vec())));
        }
        self
    }
}
