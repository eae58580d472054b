//! Finds what a push does to the files that CI runs, beyond what people have pushed already.

use std::collections::{BTreeMap, BTreeSet};

use super::incoming::Incoming;
use crate::model::{Error, Result};
use crate::sys::process::KEPT_OUTPUT;

const GUARDED: [&str; 5] = [
    ".github/workflows",
    ".github/actions",
    ".gitea/workflows",
    ".forgejo/workflows",
    ".gitlab-ci.yml",
];
const EMPTY_TREE: &str = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";
const EACH_COMMIT: [&str; 3] = ["--stdin", "--root", "-c"];
/// Each takes a few git commands.
const MOST_SOURCES: usize = 200;

/// A path, and the mode and object that it gets. `None` if it is deleted.
type Change = (String, Option<String>);

impl Incoming<'_> {
    /// A workflow file that moving a branch from `old` to `new` would change. A version that the
    /// default branch has, or the branch itself, or one that it is built on, is no change.
    pub fn changed_workflow(&self, old: Option<&str>, new: &str) -> Result<Option<String>> {
        let history = self.listing(&["rev-list", "--boundary", new, "--not", "--branches"], "")?;
        let (sources, commits): (Vec<_>, Vec<_>) =
            history.lines().partition(|it| it.starts_with('-'));
        if commits.is_empty() {
            return Ok(None);
        }
        // A merge shows only what differs from all its parents. It can also drop one side's change,
        // which shows in the difference as a whole.
        let mut changes = self.changes(&EACH_COMMIT, &(commits.join("\n") + "\n"))?;
        let base = self.base(new)?;
        let whole = self.changes(&[&base, new], "")?;
        changes.extend(whole.iter().cloned());
        let default: BTreeMap<_, _> =
            self.changes(&[EMPTY_TREE, "HEAD"], "")?.into_iter().collect();
        changes.retain(|(path, version)| default.get(path).unwrap_or(&None) != version);
        let sources = old.into_iter().chain(sources.iter().map(|commit| &commit[1..]));
        for source in sources.take(MOST_SOURCES) {
            if changes.is_empty() {
                break;
            }
            let forked_at = self.base(source)?;
            let own = self.changes(&[&forked_at, source], "")?;
            // A rebase repeats each version on the way. Only the last may be the result.
            let steps = self.listing(&["rev-list", source, "--not", &forked_at], "")?;
            let passing = self.changes(&EACH_COMMIT, &steps)?;
            changes.retain(|it| !own.contains(it) && (whole.contains(it) || !passing.contains(it)));
            // Both sides may have changed one file. A git before 2.38 can't tell, and refuses.
            let merged = self.attempt(&["merge-tree", "--write-tree", &base, source], "")?;
            if let Some(tree) = merged.stdout.lines().next().filter(|_| !own.is_empty()) {
                let joined = self.changes(&[&base, tree], "")?;
                changes.retain(|change| !joined.contains(change));
            }
        }
        Ok(changes.pop_first().map(|(path, _)| path))
    }

    /// Where it left the default branch.
    fn base(&self, commit: &str) -> Result<String> {
        let found = self.attempt(&["merge-base", commit, "HEAD"], "")?.stdout;
        Ok(found.lines().next().unwrap_or(EMPTY_TREE).to_owned())
    }

    fn changes(&self, between: &[&str], input: &str) -> Result<BTreeSet<Change>> {
        let tops =
            GUARDED.map(|path| format!(":(icase){}", path.split('/').next().unwrap_or(path)));
        let format = ["diff-tree", "-r", "-z", "--raw", "--no-renames", "--ignore-submodules=none"];
        let args = [&format, between, &["--"], &tops.each_ref().map(String::as_str)].concat();
        let listing = self.listing(&args, input)?;
        let (mut changes, mut fields) = (BTreeSet::new(), listing.split('\0'));
        while let Some(field) = fields.next() {
            // A colon for each parent, then the modes and the objects, each with the result's last.
            let parents = field.bytes().take_while(|byte| *byte == b':').count();
            let words: Vec<_> = field.split(' ').collect();
            if let (Some(&mode), Some(object)) = (words.get(parents), words.get(2 * parents + 1))
                && let Some(path) = fields.next().filter(|path| is_guarded(path))
            {
                changes
                    .insert((path.into(), (mode != "000000").then(|| format!("{mode} {object}"))));
            }
        }
        Ok(changes)
    }

    fn listing(&self, args: &[&str], input: &str) -> Result<String> {
        let listing = self.attempt(args, input)?.success(&format!("git {}", args[0]))?;
        // Its beginning may be cut off, and a change with that.
        if listing.len() >= KEPT_OUTPUT {
            return Err(Error::refused("it is too much to check; push fewer commits at a time"));
        }
        Ok(listing)
    }
}

/// What stands in place of a folder on the way, such as a link, could lead anywhere.
fn is_guarded(path: &str) -> bool {
    let path = path.to_uppercase().to_lowercase() + "/";
    GUARDED
        .iter()
        .map(|it| format!("{it}/"))
        .any(|it| path.starts_with(&it) || it.starts_with(&path))
}

#[cfg(test)]
mod tests {
    use super::is_guarded;

    #[test]
    fn the_paths_are_guarded_in_any_case_and_their_neighbours_are_not() {
        for path in [".GitHub/Workflows/a.yml", ".github", ".gitea/workflowſ", ".gitlab-ci.yml"] {
            assert!(is_guarded(path), "{path}");
        }
        for path in [".github/CODEOWNERS", ".github/workflows.md", "docs/.github/workflows/a"] {
            assert!(!is_guarded(path), "{path}");
        }
    }
}
