//! git's system config in a sandbox. It sends the repositories that an agent may use to the socket.
//! Of the operator's own config, only the name and the address come along.

use std::path::Path;
use std::time::Duration;

use super::plan::THE_LOOP;
use crate::config::Config;
use crate::model::{Repo, Result};
use crate::sys::process;

/// For `the-loop::URL`, git runs `git-remote-the-loop`.
pub const GIT_SCHEME: &str = "the-loop::";
const DEADLINE: Duration = Duration::from_secs(30);

/// `routes` is a further file of [`git_routes`].
pub fn text(config: &Config, own: Option<&Repo>, routes: &Path, has_lfs: bool) -> String {
    let mut text = format!(
        "[protocol \"the-loop\"]\nallow = always\n[include]\npath = {}\n\
         [lfs \"{GIT_SCHEME}\"]\nstandalonetransferagent = the-loop\nlocksverify = false\n\
         [lfs \"customtransfer.the-loop\"]\npath = {THE_LOOP}\nargs = sandbox git-lfs\n",
        routes.display()
    );
    if has_lfs {
        text += "[filter \"lfs\"]\nclean = git-lfs clean -- %f\nsmudge = git-lfs smudge -- %f\n\
                 process = git-lfs filter-process\nrequired = true\n";
    }
    let undeclared = own.filter(|repo| !config.declares(repo));
    text + &git_routes(config.repositories.iter().chain(undeclared))
}

pub fn remote_helper() -> String {
    format!("#!/bin/sh\nexec {THE_LOOP} sandbox git-remote -- \"$@\"\n")
}

/// Rewrites each usual address of these repositories. git compares only the beginning, so the
/// helper also gets some that it must pass on.
pub fn git_routes<'a>(repos: impl Iterator<Item = &'a Repo>) -> String {
    let mut text = String::new();
    for repo in repos {
        let (login, mut names) = (repo.ssh_login(), vec![repo.full_name()]);
        names.push(names[0].to_ascii_lowercase());
        names.dedup();
        for name in names {
            let web = format!("{}/{name}", repo.origin());
            text += &format!("[url \"{GIT_SCHEME}{web}\"]\n");
            for address in [web, format!("{login}:{name}"), format!("ssh://{login}/{name}")] {
                text += &format!("insteadOf = {address}\n");
            }
        }
    }
    text
}

/// The item's repository and its mirror decide the operator's `includeIf`.
pub fn identity(config: &Config, own: Option<(&Repo, &Path)>) -> Result<String> {
    let mut git = process::command(&config.routing.workspace.git_binary);
    git.current_dir("/").env_remove("GIT_DIR");
    if let Some((repo, mirror)) = own {
        let origin = format!("remote.origin.url={}", config.routing.workspace.url_of(repo));
        git.args(["-c", &origin]).arg("--git-dir").arg(mirror);
    }
    git.args(["config", "--null", "--get-regexp", r"^user\.(name|email)$"]);
    // Without either, git fails here, and tells the agent so at its first commit.
    let listing = process::run(&mut git, b"", DEADLINE)?.stdout;
    let line = |entry: &str| {
        let (key, value) = entry.strip_prefix("user.")?.split_once('\n')?;
        let value = value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', " ");
        Some(format!("[user]\n{key} = \"{value}\"\n"))
    };
    Ok(listing.split('\0').filter_map(line).collect())
}
