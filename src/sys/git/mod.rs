//! Runs git. Knows nothing of work items, or of where checkouts belong.

mod folders;
mod unsaved;
mod worktree;

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

pub use folders::folders;
use secrecy::{ExposeSecret, SecretString};
pub use worktree::{Head, Worktree};

use crate::config::{CloneProtocol, Config};
use crate::model::{Repo, Result};
use crate::sys::process::{self, Output};
use crate::sys::systemd;

/// Takes the token from standard input, so that it is in no argv and in no unit's properties.
const WITH_TOKEN: &str = r#"IFS= read -r THE_LOOP_GIT_TOKEN; export THE_LOOP_GIT_TOKEN; exec "$@""#;
const CREDENTIAL_HELPER: &str = r#"!f() { test "$1" != get || printf 'username=x-access-token\npassword=%s\n' "$THE_LOOP_GIT_TOKEN"; }; f"#;
/// Set when we are called from a git hook; they would point git at that repository.
const FOREIGN_VARIABLES: [&str; 4] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"];

/// git, set up to reach one repository.
pub struct Git<'a> {
    config: &'a Config,
    repo: &'a Repo,
}

impl<'a> Git<'a> {
    pub fn new(config: &'a Config, repo: &'a Repo) -> Self {
        Self { config, repo }
    }

    /// The address that is stored as `origin`. It never holds a credential.
    pub fn url(&self) -> String {
        clone_url(self.repo, self.config.routing.workspace.clone_protocol)
    }

    /// Whether `dir` is a checkout whose `origin` is this repository, by any protocol or SSH alias.
    pub fn is_clone(&self, dir: &Path) -> Result<bool> {
        if state_dir(dir).is_none() {
            return Ok(false);
        }
        let origin = self.attempt(dir, &["config", "--get", "remote.origin.url"], false)?;
        Ok(leads_to(&origin.stdout, self.repo))
    }

    /// Whether the remote answers, asked as a clone would ask.
    pub fn reach(&self) -> Result<()> {
        let mut command = self.command(true);
        command.args(["ls-remote", "--", &self.url(), "HEAD"]);
        self.finish(command, true)?.success(&format!("git ls-remote {}", self.url())).map(drop)
    }

    /// Clones without checking files out.
    pub fn clone_to(&self, dir: &Path) -> Result<()> {
        let mut command = self.command(true);
        command
            .args(["clone", "--quiet", "--no-checkout", "--origin=origin", "--", &self.url()])
            .arg(dir);
        self.finish(command, true)?.success(&format!("git clone {}", self.url())).map(drop)
    }

    /// Brings `origin/*` and `origin/HEAD` up to date.
    pub fn fetch(&self, dir: &Path) -> Result<()> {
        // The refs of deleted branches prove that their commits were pushed, so they stay
        // unless one is in the way of a new name.
        if !self.attempt(dir, &["fetch", "--quiet", "origin"], true)?.status.success() {
            self.online(dir, &["fetch", "--quiet", "--prune", "origin"])?;
        }
        // This fails for a repository without commits, which `resolves` then shows.
        self.attempt(dir, &["remote", "set-head", "origin", "--auto"], true).map(drop)
    }

    /// Fetches a pull request's head, wherever its branch lives, and returns the local ref.
    pub fn fetch_pull(&self, dir: &Path, number: u64) -> Result<String> {
        let local = format!("refs/remotes/pull/{number}");
        self.online(
            dir,
            &["fetch", "--quiet", "origin", &format!("+refs/pull/{number}/head:{local}")],
        )?;
        Ok(local)
    }

    pub fn resolves(&self, dir: &Path, reference: &str) -> Result<bool> {
        let output = self.attempt(dir, &["show-ref", "--verify", "--quiet", reference], false)?;
        Ok(output.status.success())
    }

    /// Fills a clone that has no files yet.
    pub fn check_out(&self, dir: &Path, head: &Head) -> Result<()> {
        let mut args = vec!["checkout", "--quiet", "--force"];
        args.extend(head.arguments());
        self.online(dir, &args).map(drop)
    }

    /// Leaves the current branch without touching a file, so that a worktree may have it.
    pub fn detach(&self, dir: &Path) -> Result<()> {
        self.offline(dir, &["update-ref", "--no-deref", "HEAD", "HEAD"]).map(drop)
    }

    pub fn delete_branch(&self, dir: &Path, branch: &str) -> Result<()> {
        self.offline(dir, &["branch", "--quiet", "-D", "--", branch]).map(drop)
    }

    fn offline<A: AsRef<OsStr>>(&self, dir: &Path, args: &[A]) -> Result<String> {
        self.attempt(dir, args, false)?.success(&describe(dir, args))
    }

    /// For a command that may talk to the remote; with Git LFS, a checkout does.
    fn online<A: AsRef<OsStr>>(&self, dir: &Path, args: &[A]) -> Result<String> {
        self.attempt(dir, args, true)?.success(&describe(dir, args))
    }

    fn attempt<A: AsRef<OsStr>>(&self, dir: &Path, args: &[A], online: bool) -> Result<Output> {
        let mut command = self.command(online);
        // Naming `.git` keeps a damaged checkout from reaching a repository above it.
        command.arg("-C").arg(dir).arg("--git-dir=.git").args(args);
        self.finish(command, online)
    }

    fn token(&self, online: bool) -> Option<SecretString> {
        let https = self.config.routing.workspace.clone_protocol == CloneProtocol::Https;
        self.config.github_token().filter(|_| online && https)
    }

    fn command(&self, online: bool) -> Command {
        let git = &self.config.routing.workspace.git_binary;
        let mut command = process::command(git);
        if self.token(online).is_some() {
            let helper = format!("credential.https://{}.helper=", self.repo.host());
            command = process::command("sh");
            command.args(["-c", WITH_TOKEN, "sh"]).arg(git);
            // The empty helper drops the user's own, which might store the token.
            command.args(["-c", &helper, "-c", &format!("{helper}{CREDENTIAL_HELPER}")]);
        }
        // An agent can write the hooks of its checkout, and they must not see the token.
        command.args(["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"]);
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
        command.current_dir("/");
        command
    }

    fn finish(&self, mut command: Command, online: bool) -> Result<Output> {
        let input = self.token(online).map(|token| format!("{}\n", token.expose_secret()));
        let deadline = Duration::from_secs(self.config.routing.workspace.timeout_seconds);
        systemd::unconfined(&mut command, input.unwrap_or_default().as_bytes(), deadline)
    }
}

fn describe<A: AsRef<OsStr>>(dir: &Path, args: &[A]) -> String {
    let verb = args.first().map(|verb| verb.as_ref().to_string_lossy()).unwrap_or_default();
    format!("git {verb} in {}", dir.display())
}

fn clone_url(repo: &Repo, protocol: CloneProtocol) -> String {
    match protocol {
        CloneProtocol::Https => format!("{}.git", repo.url()),
        // A port in the host is the web server's, not sshd's.
        CloneProtocol::Ssh => {
            let host = repo.host().split(':').next().unwrap_or_default();
            format!("git@{host}:{}.git", repo.full_name())
        }
    }
}

fn leads_to(url: &str, repo: &Repo) -> bool {
    let url = url.trim().trim_end_matches('/').to_ascii_lowercase();
    let before = url
        .strip_suffix(".git")
        .unwrap_or(&url)
        .strip_suffix(&repo.full_name().to_ascii_lowercase());
    before.is_some_and(|before| before.ends_with(['/', ':']))
}

/// Where git keeps a checkout's own state; `None` if `dir` is not a working checkout.
pub fn state_dir(dir: &Path) -> Option<PathBuf> {
    let dot_git = dir.join(".git");
    let (state, needed) = match fs::read_to_string(&dot_git) {
        Ok(link) => (dir.join(link.strip_prefix("gitdir:")?.trim()), "commondir"),
        Err(_) => (dot_git, "objects"),
    };
    (state.join("HEAD").is_file() && state.join(needed).exists()).then_some(state)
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

    #[test]
    fn clone_urls_follow_the_host_and_the_protocol() {
        let url = |repo: &str, protocol| clone_url(&repo.parse().unwrap(), protocol);
        assert_eq!(url("octo/app", CloneProtocol::Https), "https://github.com/octo/app.git");
        assert_eq!(url("octo/app", CloneProtocol::Ssh), "git@github.com:octo/app.git");
        let enterprise = "ghe.example:8443/octo/app";
        assert_eq!(url(enterprise, CloneProtocol::Https), "https://ghe.example:8443/octo/app.git");
        assert_eq!(url(enterprise, CloneProtocol::Ssh), "git@ghe.example:octo/app.git");
    }
}
