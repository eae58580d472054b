use std::fs;
use std::path::{Path, PathBuf};

use super::{World, run};

impl World {
    /// Sends every clone of github.com to this world's own remotes, and lets none leave the machine.
    pub(super) fn write_git_config(&self) {
        let remotes = self.remotes();
        let config = format!(
            "[user]\nname = Test\nemail = test@example.invalid\n\
             [init]\ndefaultBranch = main\n\
             [protocol \"https\"]\nallow = never\n\
             [protocol \"ssh\"]\nallow = never\n\
             [url \"file://{}/\"]\ninsteadOf = https://github.com/\ninsteadOf = git@github.com:\n",
            remotes.display()
        );
        fs::write(self.home.join(".gitconfig"), config).unwrap();
    }

    fn remotes(&self) -> PathBuf {
        self.home.join("remotes")
    }

    /// The bare repository behind `https://github.com/<name>`, made with one commit on first use.
    pub fn remote(&self, name: &str) -> PathBuf {
        let remote = self.remotes().join(format!("{name}.git"));
        if !remote.exists() {
            let seed = tempfile::tempdir_in(&self.dir).unwrap();
            fs::write(seed.path().join("README.md"), format!("# {name}\n")).unwrap();
            self.git(seed.path(), &["init", "-q"]);
            self.git(seed.path(), &["add", "."]);
            self.git(seed.path(), &["commit", "-qm", "Begin"]);
            self.git(seed.path(), &["clone", "-q", "--bare", ".", remote.to_str().unwrap()]);
        }
        remote
    }

    /// Has the local GitHub take the heads and the conflicts of pull requests from that repository.
    pub fn serve_remote(&self, name: &str) -> PathBuf {
        let remote = self.remote(name);
        self.github.control("repo", serde_json::json!({"name": name, "git": remote}));
        remote
    }

    /// Commits one file to a branch of `octo/app`, which begins at `main`, and gives the commit.
    #[track_caller]
    pub fn push_file(&self, branch: &str, name: &str, text: &str) -> String {
        let clone = tempfile::tempdir_in(&self.dir).unwrap();
        let git = |args: &[&str]| self.git(clone.path(), args);
        git(&["clone", "-q", self.remote("octo/app").to_str().unwrap(), "."]);
        push_file_from(clone.path(), git, branch, name, text)
    }

    /// Runs git in a folder and gives its trimmed output.
    #[track_caller]
    pub fn git(&self, folder: &Path, args: &[&str]) -> String {
        let output = run(self.command("git").current_dir(folder).args(args)).ok();
        output.stdout.trim().to_owned()
    }
}

/// Commits one file to a branch that begins at `main`, with a `git` that runs in `clone`.
pub fn push_file_from(
    clone: &Path,
    git: impl Fn(&[&str]) -> String,
    branch: &str,
    name: &str,
    text: &str,
) -> String {
    let exists = !git(&["branch", "-rl", &format!("origin/{branch}")]).is_empty();
    git(&["checkout", "-q", &format!("origin/{}", if exists { branch } else { "main" })]);
    fs::write(clone.join(name), text).unwrap();
    git(&["add", "."]);
    git(&["commit", "-qm", &format!("Write {name}")]);
    git(&["push", "-q", "origin", &format!("HEAD:refs/heads/{branch}")]);
    git(&["rev-parse", "HEAD"])
}
