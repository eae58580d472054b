//! Who holds a service's lock, as `/proc` tells it.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::adapters::python;
use crate::model::Result;
use crate::store::lock::Lock;

/// What the kernel adds to the name of a program whose file was replaced or removed.
const DELETED: &str = " (deleted)";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Holder {
    /// 0 if the lock's file doesn't say.
    pub pid: u32,
    /// Unknown for another user's process.
    pub program: Option<PathBuf>,
    /// Its program's file has been replaced since it started.
    pub replaced: bool,
}

impl Holder {
    pub fn of(pidfile: &Path) -> Result<Option<Self>> {
        Ok(Lock::holder(pidfile)?.map(|pid| {
            let link = fs::read_link(format!("/proc/{pid}/exe")).ok();
            let original = link
                .as_ref()
                .and_then(|link| link.to_str()?.strip_suffix(DELETED))
                .map(PathBuf::from);
            Self { pid, replaced: original.is_some(), program: original.or(link) }
        }))
    }

    /// What it is, if it is not one of this release's programs.
    pub fn stranger(&self) -> Option<String> {
        let program = self.program.as_ref()?;
        if python::is_daemon(program) {
            return Some("the Python release".into());
        }
        let name = program.file_name()?.to_string_lossy();
        (!name.starts_with("the-loop")).then(|| name.into_owned())
    }

    /// False when the pid is from another namespace, and so means some other process here.
    pub fn has_open(&self, pidfile: &Path) -> bool {
        let identity = |path: &Path| fs::metadata(path).ok().map(|file| (file.dev(), file.ino()));
        let Some(wanted) = identity(pidfile) else {
            return false;
        };
        let open = fs::read_dir(format!("/proc/{}/fd", self.pid)).into_iter().flatten().flatten();
        open.map(|descriptor| identity(&descriptor.path())).any(|open| open == Some(wanted))
    }
}

impl std::fmt::Display for Holder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.stranger() {
            Some(stranger) => write!(f, "{stranger} (pid {})", self.pid),
            None => write!(f, "pid {}", self.pid),
        }
    }
}

/// The pid in a lock's file that nobody holds. A clean stop removes the file, so that process died.
pub fn abandoned_by(pidfile: &Path) -> Option<u32> {
    fs::read_to_string(pidfile).ok()?.trim().parse().ok()
}

/// All that is known of the death that [`abandoned_by`] found.
pub fn why_abandoned(pid: u32) -> String {
    format!("pid {pid} was killed, or the machine went down")
}
