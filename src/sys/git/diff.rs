//! How a checkout differs from its base. Only plumbing is used, which takes none of the agent's locks.

use std::collections::HashMap;
use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

use super::repository::{Access, Git};
use crate::model::{Error, Result};

const MOST_FILES: usize = 300;
const LARGEST_PATCH: usize = 1 << 20;
const HEADER: &str = "diff --git ";

const PATCH: &str = r#""$0" -c core.fsmonitor=false -c core.quotePath=false --git-dir=.git \
    diff-index --patch --find-renames --no-ext-diff --no-textconv "$1" -- | head -c "$2""#;

#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Diff {
    /// The branch that the work is compared with, from where the two parted.
    pub base: String,
    /// The first 300 that differ, committed or not.
    pub files: Vec<ChangedFile>,
    pub total_files: usize,
}

#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChangedFile {
    pub path: String,
    pub renamed_from: Option<String>,
    /// git has not been told of it, so only its name is given.
    pub untracked: bool,
    /// Null for a binary or an untracked file.
    pub added: Option<u64>,
    pub removed: Option<u64>,
    /// Its part of the unified diff. Null past the first MiB of that.
    pub patch: Option<String>,
}

impl Git<'_> {
    /// Against the first of `bases` that the checkout has.
    pub fn diff(&self, dir: &Path, bases: &[String]) -> Result<Diff> {
        let (base, commit) = self.parting(dir, bases)?;
        let counted = ["diff-index", "-z", "--numstat", "--find-renames", "--no-textconv", &commit];
        let mut files = counts(&self.local(dir, &[&counted[..], &["--"]].concat())?);
        let limit = LARGEST_PATCH.to_string();
        let patch = self.script(dir, PATCH, &[&commit, &limit], Access::Local)?;
        let patch = patch.success("git diff-index")?;
        let mut parts = by_header(&patch);
        for file in &mut files {
            let before = file.renamed_from.as_ref().unwrap_or(&file.path);
            file.patch = parts.remove(format!("{HEADER}a/{before} b/{}", file.path).as_str());
        }
        let others = self.local(dir, &["ls-files", "-z", "--others", "--exclude-standard"])?;
        let others = others.split_terminator('\0');
        let total_files = files.len() + others.clone().count();
        files.extend(others.take(MOST_FILES).map(|path| ChangedFile {
            path: path.to_owned(),
            untracked: true,
            ..ChangedFile::default()
        }));
        files.truncate(MOST_FILES);
        Ok(Diff { base, files, total_files })
    }

    /// The base's short name, and the last commit that it shares with `HEAD`.
    fn parting(&self, dir: &Path, bases: &[String]) -> Result<(String, String)> {
        for base in bases {
            let shared = self.attempt(dir, &["merge-base", base, "HEAD"], Access::Local)?;
            let commit = shared.stdout.trim();
            if shared.status.success() && commit.bytes().all(|digit| digit.is_ascii_hexdigit()) {
                let name = self.local(dir, &["rev-parse", "--abbrev-ref", base])?;
                return Ok((name.trim().to_owned(), commit.to_owned()));
            }
        }
        Err(Error::refused(format!("its checkout shares no history with {}", bases.join(" or "))))
    }
}

/// Reads `--numstat -z`, in which a rename has an empty path and then its two.
fn counts(listing: &str) -> Vec<ChangedFile> {
    let mut fields = listing.split_terminator('\0');
    let next = || {
        let mut line = fields.next()?.splitn(3, '\t');
        let (added, removed) = (line.next()?.parse().ok(), line.next()?.parse().ok());
        let (renamed_from, path) = match line.next()? {
            "" => (Some(fields.next()?.to_owned()), fields.next()?),
            path => (None, path),
        };
        let path = path.to_owned();
        Some(ChangedFile { path, renamed_from, added, removed, ..ChangedFile::default() })
    };
    std::iter::from_fn(next).collect()
}

/// Each file's lines, under its header. The one in which the patch was cut is left out.
fn by_header(patch: &str) -> HashMap<&str, String> {
    let (mut parts, mut header) = (HashMap::<_, String>::new(), "");
    for line in patch.split_inclusive('\n') {
        match line.starts_with(HEADER) {
            true => header = line.trim_end_matches('\n'),
            false => parts.entry(header).or_default().push_str(line),
        }
    }
    if patch.len() >= LARGEST_PATCH {
        parts.remove(header);
    }
    parts
}
