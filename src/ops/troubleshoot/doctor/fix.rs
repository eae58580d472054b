//! Pieces of the shell commands that fix what was found.

use std::path::Path;

use crate::sys::systemd;

pub const EDITOR: &str = "${EDITOR:-vi}";

pub fn edit(file: &Path) -> String {
    format!("{EDITOR} {}", path_word(file))
}

/// Text as one word of a shell command.
pub fn word(text: &str) -> String {
    shlex::try_quote(text).map_or_else(|_| format!("{text:?}"), Into::into)
}

pub fn path_word(path: &Path) -> String {
    word(&path.to_string_lossy())
}

/// Whether a fix has to change the units' environment, and not a shell's.
pub fn runs_in_unit() -> bool {
    systemd::own_unit().is_some()
}
