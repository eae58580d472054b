//! What a mirror gives to an agent's fetch.

use std::io::{Seek, Write};
use std::process::Stdio;

use super::mirror::Mirror;
use super::repository::Access;
use crate::model::{Context, Repo, Result};
use crate::sys::process;

impl Mirror<'_> {
    /// Answers one command of version 2 of git's protocol.
    pub fn upload_pack(&self, request: &[u8], to: Stdio) -> Result<()> {
        let stored = tempfile::tempfile().and_then(|mut file| {
            file.write_all(request)?;
            file.rewind().map(|()| file)
        });
        let request = stored.context(|| "store git's request")?;
        let mut command = self.command(Access::Local);
        command.args(["-c", "uploadpack.allowFilter=true", "upload-pack", "--stateless-rpc"]);
        command.arg(&self.path).env("GIT_PROTOCOL", "version=2");
        let output = process::run_between(&mut command, request.into(), to, self.git.deadline())?;
        output.success("git upload-pack").map(drop)
    }

    /// Fetches those of these objects that no ref has brought, such as a submodule's pinned commit.
    pub fn fetch_objects(&self, objects: &[&str]) -> Result<()> {
        let fetch = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "origin"];
        self.ask_forge(&[&fetch, objects].concat()).map(drop)
    }

    pub fn lacks<'o>(&self, objects: &[&'o str]) -> Result<Vec<&'o str>> {
        let mut check = self.command(Access::Local);
        check.args(["cat-file", "--batch-check=%(objecttype)"]);
        let names: String = objects.iter().flat_map(|object| [object, "\n"]).collect();
        let listing = self.read(check, names.as_bytes())?.success("git cat-file")?;
        let answers = objects.iter().zip(listing.lines());
        Ok(answers.filter(|(_, it)| it.ends_with("missing")).map(|(object, _)| *object).collect())
    }

    /// The repositories on the same host that the default branch's `.gitmodules` names.
    pub fn submodules(&self) -> Result<Vec<Repo>> {
        let urls = [
            "config",
            "--null",
            "--blob=HEAD:.gitmodules",
            "--get-regexp",
            r"^submodule\..*\.url$",
        ];
        // This fails without the file, and then git itself finds no submodule either.
        let listing = self.attempt(&urls)?.stdout;
        let urls = listing.split('\0').filter_map(|entry| Some(entry.split_once('\n')?.1));
        Ok(urls.filter_map(|url| beside(self.git.repo, url)).collect())
    }
}

/// The token is for the host of `parent`, so no other host will do.
fn beside(parent: &Repo, url: &str) -> Option<Repo> {
    let login = parent.ssh_login();
    let beginnings = [
        (format!("{}/", parent.origin()), String::new()),
        (format!("ssh://{login}/"), String::new()),
        (format!("{login}:"), String::new()),
        (
            "../../".to_owned(),
            parent.owner().rfind('/').map_or("", |at| &parent.owner()[..=at]).into(),
        ),
        ("../".to_owned(), format!("{}/", parent.owner())),
    ];
    let name =
        beginnings.iter().find_map(|(from, to)| Some(to.clone() + url.strip_prefix(from)?))?;
    let name = name.trim_end_matches('/');
    let (owner, name) = name.strip_suffix(".git").unwrap_or(name).rsplit_once('/')?;
    parent.beside(owner, name).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_repository_on_the_same_host_is_a_submodule_to_grant() {
        let parent = "octo/app".parse().unwrap();
        for url in [
            "https://github.com/octo/lib",
            "git@github.com:octo/lib.git",
            "ssh://git@github.com/octo/lib.git/",
            "../lib.git",
            "../../octo/lib",
        ] {
            assert_eq!(beside(&parent, url), "octo/lib".parse().ok(), "{url}");
        }
        for url in [
            "https://github.com.example.org/octo/lib",
            "https://example.org/octo/lib",
            "https://github.com/octo/lib/../other",
            "../../../example.org/octo/lib",
            "../../../..",
            "../lib\"]\n[core",
            "/srv/octo/lib",
            "--upload-pack=x",
        ] {
            assert_eq!(beside(&parent, url), None, "{url}");
        }
    }
}
