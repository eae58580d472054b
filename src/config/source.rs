//! Which config file to read. The only place that looks at the working directory.

use std::path::{Component, Path, PathBuf};

use crate::model::{Error, Result};

/// Names the config for a child process, so that it cannot pick another.
pub const CONFIG_VARIABLE: &str = "THE_LOOP_CLI_CONFIG";
/// Names the work item in its agent's pane, and in its checkout's setup command.
pub const WORK_ITEM_VARIABLE: &str = "THE_LOOP_WORK_ITEM";
/// Holds `instance.name` in an agent's pane.
pub const INSTANCE_VARIABLE: &str = "THE_LOOP_INSTANCE";
const FOLDER: &str = ".the-loop";
/// Below the workspace root, it holds all that confined agents write.
pub(super) const CONFINED_FOLDER: &str = ".confined";
const FILE: &str = "cli-config.yaml";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConfigSource {
    /// Always absolute.
    pub path: PathBuf,
    /// Whether someone named this file. Only a file that nobody named may be missing.
    pub named: bool,
}

impl ConfigSource {
    /// The first of `--config`, `$THE_LOOP_CLI_CONFIG`, `./.the-loop/` and `~/.the-loop/`.
    pub fn locate(flag: Option<&Path>) -> Result<Self> {
        let variable = std::env::var_os(CONFIG_VARIABLE).filter(|path| !path.is_empty());
        if let Some(path) = flag.or(variable.as_deref().map(Path::new)) {
            return Self::named(path);
        }
        let in_folder = |dir: PathBuf| dir.join(FOLDER).join(FILE);
        // A config names commands to run, so one that a confined agent wrote must not be found.
        let here =
            std::env::current_dir().ok().filter(|dir| !dir.iter().any(|it| it == CONFINED_FOLDER));
        let here = here.map(in_folder).filter(|path| path.exists());
        let path = here.or_else(|| home().map(in_folder)).ok_or_else(|| {
            Error::config("there is no home folder to look for the config in; pass --config FILE")
        })?;
        Ok(Self { path, named: false })
    }

    pub fn named(path: &Path) -> Result<Self> {
        let refuse = |why: String| {
            Error::config(format!("{}: {why}; give an absolute path", path.display()))
        };
        let base = if path.is_absolute() || path.starts_with("~") {
            PathBuf::new()
        } else {
            std::env::current_dir()
                .map_err(|error| refuse(format!("no working directory: {error}")))?
        };
        Ok(Self { path: absolute(&base, path).map_err(|why| refuse(why.into()))?, named: true })
    }

    pub fn dir(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    /// What relative paths start from: the folder that holds `.the-loop/`, else the file's own.
    pub fn base_dir(&self) -> &Path {
        let dir = self.dir();
        dir.parent().filter(|_| dir.ends_with(FOLDER)).unwrap_or(dir)
    }
}

/// `$HOME`, or the account's home folder when a bare environment lacks it.
pub fn home() -> Option<PathBuf> {
    std::env::home_dir().filter(|home| home.is_absolute())
}

/// The state roots that a process started with no config would use.
pub fn default_roots() -> Vec<PathBuf> {
    let mut roots: Vec<_> = std::env::current_dir().ok().into_iter().chain(home()).collect();
    roots.dedup();
    roots.into_iter().map(|dir| dir.join(FOLDER)).collect()
}

/// Joins `path` to `base`, with `~` expanded and without `.` or `..`.
pub(super) fn absolute(base: &Path, path: &Path) -> Result<PathBuf, &'static str> {
    let joined = match path.strip_prefix("~") {
        Ok(rest) => home().ok_or("there is no home folder for `~` to stand for")?.join(rest),
        Err(_) if path.as_os_str().as_encoded_bytes().starts_with(b"~") => {
            return Err("`~user` is not expanded");
        }
        Err(_) => base.join(path),
    };
    let mut clean = PathBuf::new();
    for part in joined.components() {
        if part != Component::ParentDir {
            clean.push(part);
            continue;
        }
        // The parent of a link is the parent of its target.
        if clean.is_symlink() {
            clean = clean.canonicalize().unwrap_or(clean);
        }
        clean.pop();
    }
    Ok(clean)
}

/// `path` with the links in its existing part resolved.
pub fn resolved(path: &Path) -> PathBuf {
    match (path.canonicalize(), path.parent(), path.file_name()) {
        (Ok(real), ..) => real,
        (_, Some(parent), Some(name)) => resolved(parent).join(name),
        _ => path.to_path_buf(),
    }
}
