//! What an agent pushes. It waits in a folder of its own and goes on to the forge from there, so
//! the mirror, which other agents read, never holds any of it.

use std::path::Path;
use std::process::{Command, Stdio};

use super::mirror::Mirror;
use super::repository::{Access, advised};
use crate::model::{Error, Result};
use crate::sys::process::{self, Output};

/// Unless the operator's git config has a `receive.maxInputSize`.
const LARGEST_PACK: u64 = 1 << 30;

pub struct Incoming<'a> {
    pub(super) mirror: &'a Mirror<'a>,
    folder: &'a Path,
}

/// What the forge made of a push, with all that it said.
pub enum Forwarded {
    Taken {
        said: String,
    },
    /// The branch was not where the pusher had seen it.
    Stale,
    Refused {
        why: String,
        said: String,
    },
}

impl<'a> Incoming<'a> {
    /// Reads one pack into an empty folder, and checks each object and that none is missing.
    pub fn receive(mirror: &'a Mirror<'a>, folder: &'a Path, pack: Stdio) -> Result<Self> {
        mirror.lend_to(folder)?;
        let set = mirror.attempt(&["config", "--type=int", "receive.maxInputSize"])?.stdout;
        let limit = set.trim().parse().ok().filter(|limit| *limit > 0).unwrap_or(LARGEST_PACK);
        let incoming = Self { mirror, folder };
        let mut index = incoming.command(Access::Local);
        index.args(["index-pack", "--stdin", "--fix-thin", "--strict"]);
        index.arg(format!("--max-input-size={limit}"));
        let output = process::run_between(&mut index, pack, Stdio::null(), mirror.git.deadline())?;
        if output.stderr.contains("exceeds maximum allowed size") {
            return Err(Error::refused(format!(
                "it is larger than {} KiB; take the large files out, or push fewer commits at a time",
                limit >> 10
            )));
        }
        output.success("reading what was pushed").map(|_| incoming)
    }

    pub fn is_commit(&self, object: &str) -> Result<bool> {
        Ok(self.attempt(&["cat-file", "-t", object], "")?.stdout.trim() == "commit")
    }

    /// Moves the forge's branch to `new`, if that is at `old` or, without one, does not exist.
    /// After an error it is not known whether the branch has moved.
    pub fn forward(&self, branch: &str, old: Option<&str>, new: &str) -> Result<Forwarded> {
        let (git, name) = (&self.mirror.git, format!("refs/heads/{branch}"));
        let mut push = self.command(Access::Remote);
        push.args(["push", "--porcelain", "--no-follow-tags", "--no-signed", "--no-verify"]);
        push.arg("--recurse-submodules=no");
        push.arg(format!("--force-with-lease={name}:{}", old.unwrap_or_default()));
        push.args(["origin", &format!("{new}:{name}")]);
        let output = git.finish(push, Access::Remote)?;
        let said = output.stderr.lines().filter_map(|line| line.strip_prefix("remote: "));
        let said: String = said.flat_map(|line| [line.trim_end(), "\n"]).collect();
        let status = output.stdout.lines().find_map(|line| {
            let (flag, rest) = line.split_once('\t')?;
            Some((flag, rest.split_once('\t')?.1))
        });
        match status {
            Some((" " | "+" | "*", _)) => Ok(Forwarded::Taken { said }),
            // git checks no lease on a branch that is at the commit already.
            Some(("=", _)) if old.is_some() => Ok(Forwarded::Taken { said }),
            Some(("=", _) | ("!", "[rejected] (stale info)")) => Ok(Forwarded::Stale),
            Some(("!", why)) if why.starts_with("[remote rejected]") => {
                let why = why.split_once('(').and_then(|(_, why)| why.strip_suffix(')'));
                Ok(Forwarded::Refused { why: why.unwrap_or_default().to_owned(), said })
            }
            _ => {
                advised(output, &format!("git push {}", git.url()))?;
                Err(Error::failed("git push did not say how it went; fetch to find out"))
            }
        }
    }

    pub(super) fn attempt(&self, args: &[&str], input: &str) -> Result<Output> {
        let mut command = self.command(Access::Local);
        command.args(args);
        self.mirror.read(command, input.as_bytes())
    }

    fn command(&self, access: Access) -> Command {
        let mut command = self.mirror.command(access);
        command.env("GIT_OBJECT_DIRECTORY", self.folder);
        command
    }
}
