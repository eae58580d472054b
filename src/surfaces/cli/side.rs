//! The arguments that mean something only where a command was typed: a file, the branch, a folder.
//!
//! A confined agent's command is parsed twice. Inside, these are looked up and noted. Outside,
//! the notes take the arguments' place, so that the command finds nothing left to look up.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::input::current_branch;
use crate::model::{Error, Result};
use crate::sys::sandbox::Peer;
use crate::sys::sandbox::socket::Call;

/// For all of a command's words together. The longest comment fits four times.
pub const LONGEST_CALL: usize = 1 << 20;

pub enum Side<'a> {
    Inside(&'a mut Call),
    Outside(&'a Call, &'a Peer),
}

impl Side<'_> {
    /// A flag and its `-file` twin.
    pub fn text(&mut self, text: &mut Option<String>, file: &mut Option<PathBuf>) -> Result<()> {
        match (self, file.take()) {
            (_, None) => {}
            (Self::Inside(call), Some(path)) => call.text = Some(read(&path)?),
            (Self::Outside(call, _), Some(_)) => *text = Some(noted(&call.text, "text")?),
        }
        Ok(())
    }

    /// One that defaults to the branch that is checked out.
    pub fn branch(&mut self, branch: &mut Option<String>) -> Result<()> {
        match self {
            _ if branch.is_some() => {}
            Self::Inside(call) => call.branch = Some(current_branch()?),
            Self::Outside(call, _) => *branch = Some(noted(&call.branch, "branch")?),
        }
        Ok(())
    }

    /// One that defaults to the caller's work item.
    pub fn work_item(&self, item: &mut Option<String>) {
        if let (Self::Outside(_, peer), None) = (self, &item) {
            *item = peer.owner.item().map(ToString::to_string);
        }
    }

    /// Outside it is the caller's own folder, or the command is refused.
    pub fn checkout(&mut self, named: &mut Option<PathBuf>) -> Result<()> {
        match self {
            Self::Inside(call) => call.checkout = named.as_deref().map(crate::config::resolved),
            Self::Outside(call, Peer { folder, .. }) => {
                let is_own = named.is_none() || call.checkout.as_ref() == Some(folder);
                if !is_own || crate::config::resolved(folder) != *folder {
                    return Err(Error::refused(format!(
                        "a confined agent's checkout is {}, and no other; leave out --repo",
                        folder.display()
                    )));
                }
                *named = Some(folder.clone());
            }
        }
        Ok(())
    }
}

pub fn too_long() -> Error {
    Error::invalid(format!(
        "the command and its text are over {} MiB; shorten them",
        LONGEST_CALL >> 20
    ))
}

fn noted(note: &Option<String>, what: &str) -> Result<String> {
    note.clone().ok_or_else(|| Error::invalid(format!("the {what} did not come with the command")))
}

/// `-` is standard input.
fn read(path: &Path) -> Result<String> {
    let unreadable = |why: String| Error::invalid(format!("cannot read {}: {why}", path.display()));
    let source: Box<dyn Read> = match path.to_str() {
        Some("-") => Box::new(std::io::stdin()),
        _ => Box::new(std::fs::File::open(path).map_err(|error| unreadable(error.to_string()))?),
    };
    let mut bytes = Vec::new();
    let read = source.take(LONGEST_CALL as u64 + 1).read_to_end(&mut bytes);
    if read.map_err(|error| unreadable(error.to_string()))? > LONGEST_CALL {
        return Err(too_long());
    }
    String::from_utf8(bytes).map_err(|_| unreadable("it is not UTF-8 text".into()))
}
