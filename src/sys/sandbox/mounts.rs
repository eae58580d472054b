//! Which of this machine's files a sandbox has.

use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

/// As many as the kernel follows.
const MOST_LINKS: usize = 40;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Mount {
    pub at: PathBuf,
    pub kind: Kind,
}

/// At one path, the first three beat the next two, and the last two beat all.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Kind {
    Write,
    WriteFrom(PathBuf),
    /// Read-only, from another path.
    ReadFrom(PathBuf),
    Read,
    Link(PathBuf),
    HiddenFolder,
    HiddenFile,
}

#[derive(Clone, Default)]
pub struct Mounts(Vec<Mount>);

impl Mounts {
    /// Shows a path that exists, under the name that it has outside. Returns where it leads.
    pub fn show(&mut self, path: &Path, kind: Kind) -> Option<PathBuf> {
        let real = self.follow(path)?;
        self.0.push(Mount { at: real.clone(), kind });
        Some(real)
    }

    pub fn show_as(&mut self, from: &Path, at: &Path) {
        self.0.push(Mount { at: at.to_owned(), kind: Kind::ReadFrom(from.to_owned()) });
    }

    pub fn share_as(&mut self, from: &Path, at: &Path) {
        self.0.push(Mount { at: at.to_owned(), kind: Kind::WriteFrom(from.to_owned()) });
    }

    /// Copies the links on the way to a path, and returns its real name. A link in a folder that
    /// the agent can write may be the agent's, and is not followed.
    pub fn follow(&mut self, path: &Path) -> Option<PathBuf> {
        let mut path = without_dots(path);
        for _ in 0..MOST_LINKS {
            let Some(link) = path.ancestors().filter(|part| part.is_symlink()).last() else {
                return path.exists().then_some(path);
            };
            if self.0.iter().any(|mount| mount.kind == Kind::Write && link.starts_with(&mount.at)) {
                return None;
            }
            let target = link.read_link().ok()?;
            let next = link.parent()?.join(&target).join(path.strip_prefix(link).ok()?);
            self.0.push(Mount { at: link.to_owned(), kind: Kind::Link(target) });
            path = without_dots(&next);
        }
        None
    }

    /// Covers a real path, should it lie in a folder that is shown.
    pub fn hide(&mut self, path: &Path) {
        if let Ok(found) = path.metadata() {
            let kind = if found.is_dir() { Kind::HiddenFolder } else { Kind::HiddenFile };
            self.0.push(Mount { at: path.to_owned(), kind });
        }
    }

    /// Those that change anything, each after the folders above it.
    pub fn in_order(mut self) -> Vec<Mount> {
        self.0.sort();
        self.0.dedup();
        let mut kept: Vec<Mount> = Vec::new();
        for mount in self.0 {
            let above = kept.iter().rfind(|above| mount.at.starts_with(&above.at));
            let is_visible = above.is_some_and(|it| matches!(it.kind, Kind::Read | Kind::Write));
            let is_needed = match mount.kind {
                Kind::Write | Kind::WriteFrom(_) | Kind::ReadFrom(_) => true,
                Kind::Read | Kind::Link(_) => !is_visible,
                Kind::HiddenFolder | Kind::HiddenFile => is_visible,
            };
            kept.extend(is_needed.then_some(mount));
        }
        kept
    }
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(plain.pop()),
            part => plain.push(part),
        }
    }
    plain
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_secret_in_a_shown_folder_is_covered_and_what_lies_below_can_be_shown_again() {
        let scratch = tempfile::tempdir().unwrap();
        let at = |name: &str| scratch.path().canonicalize().unwrap().join(name);
        fs::create_dir_all(at("opt/work/checkout")).unwrap();
        fs::create_dir_all(at("opt/tool")).unwrap();
        fs::create_dir_all(at("elsewhere")).unwrap();
        let mut mounts = Mounts::default();
        mounts.show(&at("opt/work/checkout"), Kind::Write);
        mounts.show(&at("opt/tool"), Kind::Read);
        mounts.show(&at("opt"), Kind::Read);
        mounts.hide(&at("opt/work"));
        mounts.hide(&at("elsewhere"));
        let expected = [
            ("opt", Kind::Read),
            ("opt/work", Kind::HiddenFolder),
            ("opt/work/checkout", Kind::Write),
        ];
        assert_eq!(mounts.in_order(), expected.map(|(name, kind)| Mount { at: at(name), kind }));
    }

    #[test]
    fn the_operators_links_are_followed_and_the_agents_are_not() {
        let scratch = tempfile::tempdir().unwrap();
        let at = |name: &str| scratch.path().canonicalize().unwrap().join(name);
        for folder in ["checkout", "versions/2/bin", "private"] {
            fs::create_dir_all(at(folder)).unwrap();
        }
        symlink("versions/2", at("current")).unwrap();
        symlink("../private", at("checkout/bin")).unwrap();
        let mut mounts = Mounts::default();
        mounts.show(&at("checkout"), Kind::Write);
        assert_eq!(mounts.show(&at("current/bin"), Kind::Read), Some(at("versions/2/bin")));
        assert_eq!(mounts.show(&at("checkout/bin"), Kind::Read), None);
        let link = Mount { at: at("current"), kind: Kind::Link("versions/2".into()) };
        assert!(mounts.in_order().contains(&link));
    }
}
