use std::fs;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use rustix::process::{Resource, Rlimit, setrlimit};

use super::paths::tool;

/// A folder and a set of processes that end together, however the test ends.
/// `tests/tools/janitor` does the ending, and explains the tag.
pub(super) struct Scratch {
    pub dir: PathBuf,
    tag: u64,
    janitor: Child,
}

impl Scratch {
    pub fn new() -> Self {
        let dir = tempfile::Builder::new().prefix("loop-").tempdir().unwrap().keep();
        let dir = dir.canonicalize().unwrap();
        let tag = uuid::Uuid::new_v4().as_u64_pair().1 >> 8;
        let janitor = Command::new(tool("janitor"))
            .arg(tag.to_string())
            .arg(&dir)
            .stdin(Stdio::piped())
            // Out of reach of the Ctrl-C that ends the test.
            .process_group(0)
            .spawn()
            .unwrap();
        Self { dir, tag, janitor }
    }

    /// Makes the command's process, and all that descends from it, end with this folder.
    pub fn adopt(&self, command: &mut Command) {
        let limit = Rlimit { current: Some(self.tag), maximum: None };
        // SAFETY: the closure makes one system call and allocates nothing.
        unsafe { command.pre_exec(move || Ok(setrlimit(Resource::Locks, limit)?)) };
    }

    /// The pid of each living process that will end with this folder, and the letter of its state.
    pub fn processes(&self) -> Vec<(i32, char)> {
        let tag = self.tag.to_string();
        let own = |entry: fs::DirEntry| {
            let pid = entry.file_name().to_str()?.parse().ok()?;
            let limits = fs::read_to_string(entry.path().join("limits")).ok()?;
            let locks = limits.split_once("Max file locks")?.1.split_whitespace().next()?;
            let stat = (locks == tag).then(|| fs::read_to_string(entry.path().join("stat")))?;
            Some((pid, stat.ok()?.rsplit_once(") ")?.1.chars().next()?))
        };
        let all = fs::read_dir("/proc").unwrap().flatten();
        all.filter_map(own).filter(|(_, state)| *state != 'Z').collect()
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // Waiting closes the janitor's stdin, which sets it to work.
        if let Err(error) = self.janitor.wait() {
            eprintln!("{} was not cleaned up: {error}", self.dir.display());
        }
    }
}
