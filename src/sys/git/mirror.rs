//! A bare copy of a repository, from which confined checkouts borrow their objects. It holds only
//! what the forge has sent, and no agent can write it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};

use super::folders::files_under;
use super::head::Head;
use super::repository::{Access, Git, advised};
use crate::model::{Context, Error, Result};
use crate::store::file;
use crate::sys::process::{self, Output};

const SETTINGS: [&str; 4] = [
    // A checkout may need any object that was ever here.
    "gc.pruneExpire=never",
    // Whoever holds the mirror's lock must be its only writer.
    "gc.autoDetach=false",
    "maintenance.autoDetach=false",
    "core.useReplaceRefs=false",
];

const CLONE: &str = r#"mirror=$1 objects=$2 url=$3 extra_ref=$4 extra_commit=$5; shift 5
"$0" clone --quiet --shared --no-checkout --origin=origin -- "$mirror" .
printf '%s\n' "$objects" > .git/objects/info/alternates
"$0" config remote.origin.url "$url"
test -z "$extra_ref" || "$0" update-ref "$extra_ref" "$extra_commit"
"$0" checkout --quiet --force "$@"
"$0" rev-parse --short HEAD"#;

pub struct Mirror<'a> {
    pub(super) git: Git<'a>,
    pub(super) path: PathBuf,
}

impl<'a> Mirror<'a> {
    pub fn new(git: Git<'a>, path: PathBuf) -> Self {
        Self { git, path }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn create(&self) -> Result<()> {
        let mut init = self.command(Access::Local);
        init.args(["init", "--quiet", "--bare", "--template="]);
        init.envs([("GIT_DEFAULT_HASH", "sha1"), ("GIT_DEFAULT_REF_FORMAT", "files")]);
        file::create_dir(&self.path)?;
        self.read(init, b"")?.success("git init").map(drop)
    }

    /// Makes the branches, the tags, `HEAD` and the refs that begin with one of `also` the forge's.
    pub fn fetch(&self, also: &[String]) -> Result<()> {
        let prefixes = also.iter().map(String::as_str).chain(["refs/heads/", "refs/tags/"]);
        let refspecs = Vec::from_iter(prefixes.map(|prefix| format!("+{prefix}*:{prefix}*")));
        let mut args = vec!["fetch", "--quiet", "--prune", "--no-recurse-submodules", "origin"];
        args.extend(refspecs.iter().map(String::as_str));
        let listing = self.ask_forge_and_its_head(&args)?;
        let default = listing.lines().find_map(|line| line.strip_prefix("ref: refs/heads/"));
        let default = default.and_then(|rest| rest.strip_suffix("\tHEAD"));
        let default = default.filter(|_| listing.lines().count() > 1).ok_or_else(|| {
            Error::failed(format!("{} has no default branch; push a first commit", self.git.url()))
        })?;
        if self.default_branch()? != default {
            self.local(&["symbolic-ref", "HEAD", &format!("refs/heads/{default}")])?;
        }
        Ok(())
    }

    /// Both at once, as each is a round trip. Returns what `ls-remote` says of `HEAD`.
    fn ask_forge_and_its_head(&self, args: &[&str]) -> Result<String> {
        let (config, repo, path) = (self.git.config, self.git.repo, self.path.clone());
        let is_over = AtomicBool::new(false);
        std::thread::scope(|threads| {
            let (answer, answered) = mpsc::channel();
            let is_over = &is_over;
            threads.spawn(move || {
                let is_cancelled = || is_over.load(Ordering::Relaxed);
                let mirror = Mirror::new(Git::new(config, repo).cancellable(&is_cancelled), path);
                answer.send(mirror.ask_forge(&["ls-remote", "--symref", "origin", "HEAD"])).ok();
            });
            let head = self.ask_forge(args).and_then(|_| {
                loop {
                    match answered.recv_timeout(process::CANCEL_CHECK) {
                        Err(RecvTimeoutError::Timeout) => {
                            process::unless_cancelled(self.git.is_cancelled)?
                        }
                        head => break head.context(|| "ask for the default branch")?,
                    }
                }
            });
            is_over.store(true, Ordering::Relaxed);
            head
        })
    }

    /// For the holder of the mirror's lock, to whom every lock file of git's is a dead one's.
    pub fn remove_locks(&self) -> Result<Vec<PathBuf>> {
        let top = file::list(&self.path)?.into_iter().map(|name| self.path.join(name));
        let files = top.chain(files_under(&self.path.join("refs"))?);
        let locks = files.filter(|path| path.extension().is_some_and(|it| it == "lock"));
        locks.map(|path| file::remove(&path).map(|()| path)).collect()
    }

    pub fn default_branch(&self) -> Result<String> {
        let head = file::read(&self.path.join("HEAD"))?.unwrap_or_default();
        let head = String::from_utf8_lossy(&head);
        Ok(head.trim_end().strip_prefix("ref: refs/heads/").unwrap_or_default().to_owned())
    }

    /// The refs that a pattern of `for-each-ref` matches, each with its object.
    pub fn refs(&self, pattern: &str) -> Result<BTreeMap<String, String>> {
        let listing =
            self.local(&["for-each-ref", "--format=%(refname) %(objectname)", pattern])?;
        let pairs = listing.lines().filter_map(|line| line.split_once(' '));
        Ok(pairs.map(|(name, object)| (name.to_owned(), object.to_owned())).collect())
    }

    /// What the ref with this full name points at.
    pub fn tip(&self, name: &str) -> Result<Option<String>> {
        Ok(self.refs(name)?.remove(name))
    }

    pub fn is_branch_name(&self, name: &str) -> Result<bool> {
        let reference = format!("refs/heads/{name}");
        Ok(!name.contains('\0')
            && self.attempt(&["check-ref-format", &reference])?.status.success())
    }

    pub fn has_commit(&self, commit: &str) -> Result<bool> {
        let is_id = !commit.is_empty() && commit.bytes().all(|it| it.is_ascii_hexdigit());
        Ok(is_id
            && self.attempt(&["cat-file", "-e", &format!("{commit}^{{commit}}")])?.status.success())
    }

    /// Whether `commit` is `tip`, or in its history. False if either is unknown here.
    pub fn is_ancestor(&self, commit: &str, tip: &str) -> Result<bool> {
        Ok(self.attempt(&["merge-base", "--is-ancestor", commit, tip])?.status.success())
    }

    /// What `commit` has changed since it parted from a branch. `None` if there is no such commit.
    pub fn change(&self, branch: &str, commit: &str) -> Result<Option<String>> {
        if !self.has_commit(commit)? {
            return Ok(None);
        }
        let range = format!("refs/heads/{branch}...{commit}");
        self.local(&["diff", "--no-ext-diff", "--no-textconv", &range, "--"]).map(Some)
    }

    /// Fills an empty confined checkout in a single sandbox, and returns its commit's short name.
    /// `extra` is a ref to make first, and its commit.
    pub fn clone_to(&self, dir: &Path, head: &Head, extra: Option<(&str, &str)>) -> Result<String> {
        self.run_clone(CLONE, dir, head, extra)
    }

    /// The same outside any sandbox, where no hook or filter of the operator's may run on what an
    /// agent has committed.
    pub fn copy_to(&self, dir: &Path, commit: &str) -> Result<()> {
        let script = format!("export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1\n{CLONE}");
        self.run_clone(&script, dir, &Head::Detached(commit.to_owned()), None).map(drop)
    }

    fn run_clone(
        &self,
        script: &str,
        dir: &Path,
        head: &Head,
        extra: Option<(&str, &str)>,
    ) -> Result<String> {
        // Relative, so that the workspace root can be moved.
        let objects = relative(&dir.join(".git/objects"), &self.path.join("objects"));
        let (mirror, objects) = (self.path.to_string_lossy(), objects.to_string_lossy());
        let (url, (extra_ref, extra_commit)) = (self.git.url(), extra.unwrap_or_default());
        let mut args = vec![&*mirror, &objects, &url, extra_ref, extra_commit];
        args.extend(head.arguments());
        let output = self.git.showing(&self.path).script(dir, script, &args, Access::Fill(dir))?;
        let said = output.success(&format!("git clone into {}", dir.display()))?;
        Ok(said.lines().last().unwrap_or_default().to_owned())
    }

    /// Has another folder of objects fall back on the mirror's.
    pub(super) fn lend_to(&self, objects: &Path) -> Result<()> {
        let own = self.path.join("objects");
        file::write(&objects.join("info/alternates"), own.as_os_str().as_encoded_bytes())
    }

    pub(super) fn local(&self, args: &[&str]) -> Result<String> {
        self.attempt(args)?.success(&format!("git {} in {}", args[0], self.path.display()))
    }

    pub(super) fn attempt(&self, args: &[&str]) -> Result<Output> {
        let mut command = self.command(Access::Local);
        command.args(args);
        self.read(command, b"")
    }

    /// It starts no other program, so it needs no unit of its own.
    pub(super) fn read(&self, mut command: Command, input: &[u8]) -> Result<Output> {
        process::run(&mut command, input, self.git.deadline())
    }

    pub(super) fn ask_forge(&self, args: &[&str]) -> Result<String> {
        let access = Access::Fill(&self.path);
        let mut command = self.command(access);
        command.args(args);
        advised(self.git.finish(command, access)?, &format!("git {} {}", args[0], self.git.url()))
    }

    /// `origin` is stored nowhere, so it follows the config, and no push moves a ref here.
    pub(super) fn command(&self, access: Access) -> Command {
        let mut command = self.git.command(access);
        let origin = format!("remote.origin.url={}", self.git.url());
        for setting in SETTINGS.into_iter().chain([&*origin]) {
            command.args(["-c", setting]);
        }
        command.arg("--git-dir").arg(&self.path);
        command
    }
}

fn relative(from: &Path, to: &Path) -> PathBuf {
    let shared = from.iter().zip(to).take_while(|(ours, theirs)| ours == theirs).count();
    let up = from.iter().skip(shared).map(|_| "..".as_ref());
    up.chain(to.iter().skip(shared)).collect()
}
