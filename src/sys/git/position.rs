//! Where a checkout stands, read without running git. A confined agent may have put anything in
//! the place of these files, so no link is followed and little is read.

use std::io::{self, Read};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::folders::{folders, state_dir};
use super::names::{is_branch_name, is_object_name};
use crate::config::ConfinedFolders;
use crate::model::Result;
use crate::store::{beneath, file};

const LONGEST_LINE: u64 = 512;

/// Each names the branch that a detached checkout is to come back to, after this prefix.
pub(super) const INTERRUPTIONS: [(&str, &str); 3] = [
    ("rebase-merge/head-name", "refs/heads/"),
    ("rebase-apply/head-name", "refs/heads/"),
    ("BISECT_START", ""),
];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Position {
    pub branch: Option<String>,
    /// `None` too for a branch that has not moved since git packed its refs.
    pub commit: Option<String>,
}

impl Position {
    /// Leaves out what is not a name.
    pub fn new(branch: Option<String>, commit: Option<String>) -> Self {
        Self {
            branch: branch.filter(|branch| is_branch_name(branch)),
            commit: commit.filter(|commit| is_object_name(commit)),
        }
    }

    /// A checkout is on its branch during a rebase too.
    pub fn of(dir: &Path) -> Result<Self> {
        let Some(state) = state_dir(dir) else { return Ok(Self::default()) };
        let read = |folder: &Path, name: &str| {
            let top = if ConfinedFolders::is_agents(dir) { dir } else { folder };
            let path = folder.join(name);
            line(top, &path).map_err(|error| file::io_error("read", &path, &error))
        };
        let head = read(&state, "HEAD")?;
        let mut branch = head.strip_prefix("ref: refs/heads/").map(String::from);
        for (name, prefix) in INTERRUPTIONS {
            if branch.is_none() {
                let named = read(&state, name)?.strip_prefix(prefix).map(String::from);
                branch = named.filter(|it| !it.is_empty() && !is_object_name(it));
            }
        }
        let commit = match (&branch, folders(dir).pop()) {
            (Some(branch), Some(shared)) => read(&shared, &format!("refs/heads/{branch}"))?,
            _ => head,
        };
        Ok(Self::new(branch, Some(commit)))
    }
}

/// Empty unless it is a plain file.
fn line(top: &Path, path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    if let Some(file) = beneath::open(top, path)?
        && file.metadata()?.is_file()
    {
        file.take(LONGEST_LINE).read_to_end(&mut bytes)?;
    }
    Ok(String::from_utf8_lossy(&bytes).trim_end().to_owned())
}
