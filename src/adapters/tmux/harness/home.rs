//! The home folder in which a CLI keeps its own files, and reading those.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use crate::config::{self, Config};
use crate::store::beneath;
use crate::store::file::absent_is_none;

#[derive(Clone, Debug, PartialEq)]
pub enum Home {
    Operators,
    /// A confined agent's. It controls every file there, and the paths that its hooks report.
    Agents(PathBuf),
}

impl Home {
    pub fn path(&self) -> PathBuf {
        match self {
            Self::Operators => config::home().unwrap_or_else(|| "/".into()),
            Self::Agents(home) => home.clone(),
        }
    }

    /// A folder that an unconfined agent's environment names by `variable`.
    pub fn named_by(&self, config: &Config, variable: &str) -> Option<PathBuf> {
        let passed = config.session_passthrough().ok().and_then(|mut it| it.remove(variable));
        let value = passed.or_else(|| std::env::var(variable).ok());
        value.filter(|value| !value.is_empty() && *self == Self::Operators).map(PathBuf::from)
    }

    /// `None` if there is no such file, or none that may be read for this agent.
    pub fn open(&self, path: &Path) -> io::Result<Option<File>> {
        match self {
            Self::Operators => absent_is_none(File::open(path)),
            Self::Agents(home) => beneath::open(home, path),
        }
    }

    pub fn file(&self, path: &Path) -> Option<std::fs::Metadata> {
        self.open(path).ok()??.metadata().ok().filter(|found| found.is_file())
    }

    /// The entries of a folder that may not exist.
    pub fn entries(&self, folder: &Path) -> Vec<PathBuf> {
        self.first_entries(folder, usize::MAX)
    }

    pub(super) fn first_entries(&self, folder: &Path, most: usize) -> Vec<PathBuf> {
        let Ok(Some(opened)) = self.open(folder) else { return Vec::new() };
        let entries = std::fs::read_dir(format!("/proc/self/fd/{}", opened.as_raw_fd()));
        let entries = entries.into_iter().flatten().flatten().take(most);
        entries.map(|it| folder.join(it.file_name())).collect()
    }
}
