//! Cloning, fetching, and how git is called.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};

use super::app_credentials;
use super::fault::RemoteFault;
use super::folders::state_dir;
use super::head::Head;
use crate::config::{CloneProtocol, Config, ConfinedFolders, resolved};
use crate::model::{Error, ItemRef, Repo, Result};
use crate::sys::process::{self, Output};
use crate::sys::sandbox::Sandbox;
use crate::sys::{folder_job, systemd};

/// Takes the token from standard input, so that it is in no argv and in no unit's properties.
const WITH_TOKEN: &str = r#"IFS= read -r THE_LOOP_GIT_TOKEN; export THE_LOOP_GIT_TOKEN; exec "$@""#;
const CREDENTIAL_HELPER: &str = r#"!f() { test "$1" != get || printf 'username=x-access-token\npassword=%s\n' "$THE_LOOP_GIT_TOKEN"; }; f"#;
/// Set when we are called from a git hook; they would point git at that repository.
const FOREIGN_VARIABLES: [&str; 4] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"];

/// For a question in a confined checkout, where a pipe in place of a file would never answer.
const CONFINED_DEADLINE: Duration = Duration::from_secs(120);

/// What a git command needs.
#[derive(Clone, Copy)]
pub(super) enum Access<'a> {
    Local,
    /// It only asks the remote.
    Remote,
    /// It fills this folder, perhaps from the remote: with Git LFS, even a checkout does.
    Fill(&'a Path),
}

/// git, set up to reach one repository.
#[derive(Clone, Copy)]
pub struct Git<'a> {
    pub(super) config: &'a Config,
    pub(super) repo: &'a Repo,
    pub(super) is_cancelled: &'a dyn Fn() -> bool,
    shown: Option<&'a Path>,
    output: Option<&'a Path>,
}

impl<'a> Git<'a> {
    /// For a project, git works on the repository of its code.
    pub fn new(config: &'a Config, repo: &'a Repo) -> Self {
        let repo = config.code_of(repo);
        Self { config, repo, is_cancelled: &|| false, shown: None, output: None }
    }

    /// Lets a clone, a fetch or a checkout be cancelled.
    pub fn cancellable(self, is_cancelled: &'a dyn Fn() -> bool) -> Self {
        Self { is_cancelled, ..self }
    }

    /// Lets a sandbox read this too.
    pub(super) fn showing(self, path: &'a Path) -> Self {
        Self { shown: Some(path), ..self }
    }

    /// Sends standard output to a file, which is opened outside any sandbox.
    pub(super) fn writing_to(self, file: &'a Path) -> Self {
        Self { output: Some(file), ..self }
    }

    /// The address that is stored as `origin`. It never holds a credential.
    pub fn url(&self) -> String {
        self.config.routing.workspace.url_of(self.repo)
    }

    /// Whether `dir` is a checkout whose `origin` is this repository, by any protocol or SSH alias.
    pub fn is_clone(&self, dir: &Path) -> Result<bool> {
        if state_dir(dir).is_none() {
            return Ok(false);
        }
        if ConfinedFolders::is_agents(dir) {
            let item = self.config.confined_folders().and_then(|folders| folders.item_at(dir));
            return Ok(item.is_some_and(|item| self.config.code_of(&item.repo) == self.repo));
        }
        let origin = self.attempt(dir, &["config", "--get", "remote.origin.url"], Access::Local)?;
        Ok(leads_to(&origin.stdout, self.repo))
    }

    /// Whether the remote answers, asked as a clone would ask.
    pub fn reach(&self) -> Result<(), (RemoteFault, Error)> {
        let mut command = self.command(Access::Remote);
        command.args(["ls-remote", "--", &self.url(), "HEAD"]);
        let output =
            self.finish(command, Access::Remote).map_err(|error| (RemoteFault::Other, error))?;
        let fault = RemoteFault::of(&output.stderr);
        let answer = advised(output, &format!("git ls-remote {}", self.url()));
        answer.map(drop).map_err(|error| (fault, error))
    }

    /// What the remote's refs point at.
    pub(super) fn remote_refs(&self, dir: &Path) -> Result<String> {
        if !ConfinedFolders::is_agents(dir) {
            return self.run(dir, &["ls-remote", "origin"], Access::Remote);
        }
        let mut command = self.command(Access::Remote);
        command.args(["ls-remote", "--", &self.url()]);
        advised(self.finish(command, Access::Remote)?, &format!("git ls-remote {}", self.url()))
    }

    /// Clones without checking files out.
    pub fn clone_to(&self, dir: &Path) -> Result<()> {
        let mut command = self.command(Access::Fill(dir));
        command
            .args(["clone", "--quiet", "--no-checkout", "--origin=origin", "--", &self.url()])
            .arg(dir);
        let output = self.finish(command, Access::Fill(dir))?;
        advised(output, &format!("git clone {}", self.url())).map(drop)
    }

    /// Brings `origin/*` and `origin/HEAD` up to date.
    pub fn fetch(&self, dir: &Path) -> Result<()> {
        // The refs of deleted branches prove that their commits were pushed, so they stay
        // unless one is in the way of a new name.
        if !self.attempt(dir, &["fetch", "--quiet", "origin"], Access::Fill(dir))?.status.success()
        {
            self.run(dir, &["fetch", "--quiet", "--prune", "origin"], Access::Fill(dir))?;
        }
        // This fails for a repository without commits, which `resolves` then shows.
        self.attempt(dir, &["remote", "set-head", "origin", "--auto"], Access::Fill(dir)).map(drop)
    }

    /// Fetches a pull request's head, wherever its branch lives, and returns the local ref.
    pub fn fetch_pull(&self, dir: &Path, pull: &ItemRef) -> Result<String> {
        let local = format!("refs/remotes/pull/{}", pull.number);
        self.run(
            dir,
            &["fetch", "--quiet", "origin", &format!("+{}:{local}", pull.head_ref())],
            Access::Fill(dir),
        )?;
        Ok(local)
    }

    pub fn resolves(&self, dir: &Path, reference: &str) -> Result<bool> {
        let output =
            self.attempt(dir, &["show-ref", "--verify", "--quiet", reference], Access::Local)?;
        Ok(output.status.success())
    }

    /// Fills a clone that has no files yet.
    pub fn check_out(&self, dir: &Path, head: &Head) -> Result<()> {
        let mut args = vec!["checkout", "--quiet", "--force"];
        args.extend(head.arguments());
        self.run(dir, &args, Access::Fill(dir)).map(drop)
    }

    /// Leaves the current branch without touching a file, so that a worktree may have it.
    pub fn detach(&self, dir: &Path) -> Result<()> {
        self.local(dir, &["update-ref", "--no-deref", "HEAD", "HEAD"]).map(drop)
    }

    pub(super) fn local<A: AsRef<OsStr>>(&self, dir: &Path, args: &[A]) -> Result<String> {
        self.run(dir, args, Access::Local)
    }

    pub(super) fn run<A: AsRef<OsStr>>(
        &self,
        dir: &Path,
        args: &[A],
        access: Access,
    ) -> Result<String> {
        let (output, what) = (self.attempt(dir, args, access)?, describe(dir, args));
        match access {
            Access::Local => output.success(&what),
            Access::Remote | Access::Fill(_) => advised(output, &what),
        }
    }

    pub(super) fn attempt<A: AsRef<OsStr>>(
        &self,
        dir: &Path,
        args: &[A],
        access: Access,
    ) -> Result<Output> {
        let sandbox = self.sandbox(dir)?;
        let mut command = self.command(if sandbox.is_some() { Access::Local } else { access });
        // Naming `.git` keeps a damaged checkout from reaching a repository above it.
        command.arg("-C").arg(dir).arg("--git-dir=.git").args(args);
        match sandbox {
            Some(sandbox) => self.finish_inside(sandbox, command, access),
            None => self.finish(command, access),
        }
    }

    /// Runs a shell script in `dir`, with git as `$0` and no token.
    pub(super) fn script(
        &self,
        dir: &Path,
        script: &str,
        args: &[&str],
        access: Access,
    ) -> Result<Output> {
        let mut command = process::command("sh");
        command.args(["-ec", script]).arg(&self.config.routing.workspace.git_binary).args(args);
        self.set_variables(&mut command);
        command.current_dir(dir);
        match self.sandbox(dir)? {
            Some(sandbox) => self.finish_inside(sandbox, command, access),
            None => self.execute(command, access, b"", self.deadline()),
        }
    }

    /// A config, a hook or an attribute that a confined agent wrote must never run outside.
    fn sandbox(&self, dir: &Path) -> Result<Option<Sandbox<'a>>> {
        let agents = [dir.to_owned(), resolved(dir)];
        let Some(dir) = agents.iter().find(|dir| ConfinedFolders::is_agents(dir)) else {
            return Ok(None);
        };
        Sandbox::around(self.config, dir)?.map(Some).ok_or_else(|| {
            Error::refused(format!(
                "a confined agent wrote {}, so git is not run there; name an item's checkout",
                dir.display()
            ))
        })
    }

    fn finish_inside(
        &self,
        mut sandbox: Sandbox,
        mut command: Command,
        access: Access,
    ) -> Result<Output> {
        let git = Some(&*self.config.routing.workspace.git_binary).filter(|it| it.is_absolute());
        git.into_iter().chain(self.shown).for_each(|path| sandbox.show(path));
        sandbox.leave_out_identity();
        let host = sandbox.wrap(command.env("GIT_CONFIG_GLOBAL", "/dev/null"))?;
        let deadline = match access {
            Access::Local => self.deadline().min(CONFINED_DEADLINE),
            Access::Remote | Access::Fill(_) => self.deadline(),
        };
        self.execute(host, access, b"", deadline)
    }

    pub(super) fn deadline(&self) -> Duration {
        Duration::from_secs(self.config.routing.workspace.timeout_seconds)
    }

    fn needs_token(&self, access: Access) -> bool {
        let https = self.config.routing.workspace.clone_protocol == CloneProtocol::Https;
        https && !matches!(access, Access::Local)
    }

    fn token(&self, access: Access) -> Option<SecretString> {
        self.config.token_for(self.repo).filter(|_| self.needs_token(access))
    }

    fn app_settings(&self, access: Access) -> Result<Vec<String>> {
        match self.needs_token(access) && self.config.is_apps(self.repo) {
            true => app_credentials::settings(self.config, &self.repo.origin()).map(Vec::from),
            false => Ok(Vec::new()),
        }
    }

    pub(super) fn command(&self, access: Access) -> Command {
        let git = &self.config.routing.workspace.git_binary;
        let mut command = process::command(git);
        if self.token(access).is_some() {
            let helper = format!("credential.{}.helper=", self.repo.origin());
            command = process::command("sh");
            command.args(["-c", WITH_TOKEN, "sh"]).arg(git);
            // The empty helper drops the user's own, which might store the token.
            command.args(["-c", &helper, "-c", &format!("{helper}{CREDENTIAL_HELPER}")]);
        }
        // If these can't be had, `finish_with` says why.
        for setting in self.app_settings(access).into_iter().flatten() {
            command.args(["-c", &setting]);
        }
        // An agent can write the hooks of its checkout, and they must not see the token.
        command.args(["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"]);
        self.set_variables(&mut command);
        command
    }

    fn set_variables(&self, command: &mut Command) {
        for name in
            self.config.credential_names().iter().map(String::as_str).chain(FOREIGN_VARIABLES)
        {
            command.env_remove(name);
        }
        // Nobody is there to answer a prompt.
        command.envs([
            ("GIT_TERMINAL_PROMPT", "0"),
            ("SSH_ASKPASS_REQUIRE", "force"),
            ("SSH_ASKPASS", "false"),
        ]);
        // Its words are read, so they must not be translated.
        command.env("LC_ALL", "C").envs(self.config.network_variables()).current_dir("/");
    }

    pub(super) fn finish(&self, command: Command, access: Access) -> Result<Output> {
        self.finish_with(command, access, "")
    }

    pub(super) fn finish_with(
        &self,
        command: Command,
        access: Access,
        input: &str,
    ) -> Result<Output> {
        self.app_settings(access)?;
        let token = self.token(access).map(|token| format!("{}\n", token.expose_secret()));
        let input = token.unwrap_or_default() + input;
        self.execute(command, access, input.as_bytes(), self.deadline())
    }

    fn execute(
        &self,
        mut command: Command,
        access: Access,
        input: &[u8],
        deadline: Duration,
    ) -> Result<Output> {
        if let Some(file) = self.output {
            command = folder_job::in_shell(r#"exec "$@" > "$0""#, file.as_os_str(), &command);
        }
        match access {
            Access::Fill(folder) => {
                folder_job::run(folder, &command, input, deadline, self.is_cancelled)
            }
            Access::Local | Access::Remote => systemd::unconfined(&mut command, input, deadline),
        }
    }
}

/// Adds what to do about a remote that could not be used.
pub(super) fn advised(output: Output, what: &str) -> Result<String> {
    let advice = RemoteFault::of(&output.stderr).advice();
    output.success(what).map_err(|error| match advice {
        Some(advice) => Error::failed(format!("{}; {advice}", error.message)),
        None => error,
    })
}

fn describe<A: AsRef<OsStr>>(dir: &Path, args: &[A]) -> String {
    let verb = args.first().map(|verb| verb.as_ref().to_string_lossy()).unwrap_or_default();
    format!("git {verb} in {}", dir.display())
}

fn leads_to(url: &str, repo: &Repo) -> bool {
    let url = url.trim().trim_end_matches('/').to_ascii_lowercase();
    let before = url
        .strip_suffix(".git")
        .unwrap_or(&url)
        .strip_suffix(&repo.full_name().to_ascii_lowercase());
    before.is_some_and(|before| before.ends_with(['/', ':']))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_origin_is_recognised_in_every_form() {
        let repo = "octo/app".parse().unwrap();
        for url in ["https://github.com/Octo/App.git\n", "work:octo/app", "file:///r/octo/app.git/"]
        {
            assert!(leads_to(url, &repo), "{url}");
        }
        for url in ["", "https://github.com/not-octo/app", "work:octo/app2"] {
            assert!(!leads_to(url, &repo), "{url}");
        }
    }
}
