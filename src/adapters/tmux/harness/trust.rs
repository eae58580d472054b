//! Answering "trust this folder?" before it is asked.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::{Map, Value, json};

use crate::config::{Config, TrustScope, resolved};
use crate::model::{Error, Result};
use crate::store::file;

const ACCEPTED: &str = "hasTrustDialogAccepted";
/// Claude Code refreshes a lock that it holds more often than this.
const ABANDONED: Duration = Duration::from_secs(10);

/// The folders to trust for an agent in `cwd`. Trust in the workspace root doesn't reach the
/// repositories inside it, so the checkout is always named.
pub fn folders(config: &Config, cwd: &Path) -> Vec<String> {
    let trust = &config.routing.harness_trust;
    let root = config.routing.workspace.root.as_deref();
    let root =
        root.filter(|root| trust.scope == TrustScope::WorkspaceRoot && cwd.starts_with(root));
    let folders = [cwd].into_iter().chain(root).filter(|_| trust.enabled);
    let mut folders: Vec<_> =
        folders.map(|folder| resolved(folder).to_string_lossy().into_owned()).collect();
    folders.dedup();
    folders
}

/// Claude Code's state file as it is after a first run that trusted these folders.
pub fn first_claude_state(folders: &[String]) -> Value {
    let trusted = folders.iter().map(|folder| (folder.clone(), json!({ ACCEPTED: true })));
    json!({ "hasCompletedOnboarding": true, "projects": Map::from_iter(trusted) })
}

/// Edits Claude Code's own state file, under its lock. A file that we can't read is left as it is.
pub fn add_to_claude_state(path: &Path, folders: &[String]) -> Result<()> {
    if folders.is_empty() || with_trust(path, folders)?.is_none() {
        return Ok(());
    }
    let _lock = FolderLock::acquire(file::with_suffix(path, ".lock"))?;
    match with_trust(path, folders)? {
        Some(state) => file::write_json(&resolved(path), &state),
        None => Ok(()),
    }
}

/// The state with the folders trusted, or `None` if they already are.
fn with_trust(path: &Path, folders: &[String]) -> Result<Option<Map<String, Value>>> {
    let misshapen =
        || Error::failed(format!("{} has an unknown form of `projects`", path.display()));
    let mut state: Map<String, Value> = file::read_json(path)?.unwrap_or_default();
    let projects = state.entry("projects").or_insert(json!({}));
    let projects = projects.as_object_mut().ok_or_else(misshapen)?;
    let mut changed = false;
    for folder in folders {
        let project = projects.entry(folder).or_insert(json!({}));
        let project = project.as_object_mut().ok_or_else(misshapen)?;
        changed |= project.insert(ACCEPTED.into(), true.into()) != Some(true.into());
    }
    Ok(changed.then_some(state))
}

/// The kind of lock that Claude Code takes on its state: a folder that exists while it is held.
struct FolderLock(PathBuf);

impl FolderLock {
    fn acquire(path: PathBuf) -> Result<Self> {
        file::create_parent(&path)?;
        let deadline = Instant::now() + ABANDONED + Duration::from_secs(2);
        loop {
            match fs::create_dir(&path) {
                Ok(()) => return Ok(Self(path)),
                Err(error)
                    if error.kind() == ErrorKind::AlreadyExists && Instant::now() < deadline => {}
                Err(error) => return Err(file::io_error("lock", &path, &error)),
            }
            let touched = path.metadata().and_then(|lock| lock.modified());
            if touched.is_ok_and(|at| at.elapsed().is_ok_and(|age| age > ABANDONED)) {
                drop(Self(path.clone()));
            }
            std::thread::sleep(Duration::from_millis(5));
        }
    }
}

impl Drop for FolderLock {
    fn drop(&mut self) {
        // One that stays behind counts as abandoned soon enough.
        fs::remove_dir(&self.0).ok();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn racing_writers_keep_each_others_folders_and_the_users_keys() {
        let home = tempfile::tempdir().unwrap();
        let (link, target) = (home.path().join(".claude.json"), home.path().join("dotfile"));
        fs::write(&target, r#"{"theme":"dark","projects":{"/0":{"cost":0.25}}}"#).unwrap();
        std::os::unix::fs::symlink(&target, &link).unwrap();
        std::thread::scope(|threads| {
            for n in 0..8 {
                let link = &link;
                threads.spawn(move || add_to_claude_state(link, &[format!("/{n}")]).unwrap());
            }
        });
        let state: Value = file::read_json(&target).unwrap().unwrap();
        assert_eq!(state["theme"], "dark");
        assert_eq!(state["projects"]["/0"], json!({ "cost": 0.25, ACCEPTED: true }));
        assert_eq!(state["projects"].as_object().unwrap().len(), 8);
        assert!(link.is_symlink());
    }

    #[test]
    fn a_file_that_we_cannot_read_is_left_alone() {
        let home = tempfile::tempdir().unwrap();
        let path = home.path().join(".claude.json");
        for contents in ["{torn", r#"{"projects":[]}"#] {
            fs::write(&path, contents).unwrap();
            assert!(add_to_claude_state(&path, &["/a".into()]).is_err());
            assert_eq!(fs::read_to_string(&path).unwrap(), contents);
        }
    }
}
