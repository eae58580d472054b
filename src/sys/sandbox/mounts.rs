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

/// At one path, the first three beat the next two, and the last beats all.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Kind {
    Write,
    WriteFrom(PathBuf),
    /// Read-only, from another path.
    ReadFrom(PathBuf),
    Read,
    Link(PathBuf),
    HiddenFolder,
}

#[derive(Clone, Default)]
pub struct Mounts {
    all: Vec<Mount>,
    hidden_files: Vec<PathBuf>,
}

impl Mounts {
    /// Shows a path that exists, under the name that it has outside. Returns where it leads.
    pub fn show(&mut self, path: &Path, kind: Kind) -> Option<PathBuf> {
        let real = self.follow(path)?;
        self.all.push(Mount { at: real.clone(), kind });
        Some(real)
    }

    pub fn show_as(&mut self, from: &Path, at: &Path) {
        self.all.push(Mount { at: at.to_owned(), kind: Kind::ReadFrom(from.to_owned()) });
    }

    pub fn share_as(&mut self, from: &Path, at: &Path) {
        self.all.push(Mount { at: at.to_owned(), kind: Kind::WriteFrom(from.to_owned()) });
    }

    /// Copies the links on the way to a path, and returns its real name. A link in a folder that
    /// the agent can write may be the agent's, and is not followed.
    pub fn follow(&mut self, path: &Path) -> Option<PathBuf> {
        let mut path = without_dots(path);
        for _ in 0..MOST_LINKS {
            let Some(link) = path.ancestors().filter(|part| part.is_symlink()).last() else {
                return path.exists().then_some(path);
            };
            if self.all.iter().any(|mount| mount.kind == Kind::Write && link.starts_with(&mount.at))
            {
                return None;
            }
            let target = link.read_link().ok()?;
            let next = link.parent()?.join(&target).join(path.strip_prefix(link).ok()?);
            self.all.push(Mount { at: link.to_owned(), kind: Kind::Link(target) });
            path = without_dots(&next);
        }
        None
    }

    /// Covers a real path, should it lie in a folder that is shown.
    pub fn hide(&mut self, path: &Path) {
        match path.is_dir() {
            true => self.all.push(Mount { at: path.to_owned(), kind: Kind::HiddenFolder }),
            false => self.hidden_files.push(path.to_owned()),
        }
    }

    /// Those that change anything, each after the folders above it.
    pub fn in_order(mut self) -> Vec<Mount> {
        let hidden = std::mem::take(&mut self.hidden_files);
        self.all.retain(|mount| !hidden.contains(&mount.at));
        let needed = self.needed();
        // A mount on the file itself would fall off when an editor replaces it. So its folder is
        // covered, and all else in that is shown again.
        let is_shown = |folder: &&Path| folder.is_dir() && is_visible(&needed, folder);
        for folder in hidden.iter().filter_map(|file| file.parent()).filter(is_shown) {
            self.hide(folder);
            let entries = folder.read_dir().into_iter().flatten().flatten().map(|it| it.path());
            for at in entries.filter(|at| !hidden.contains(at)) {
                self.all.push(Mount { kind: at.read_link().map_or(Kind::Read, Kind::Link), at });
            }
        }
        self.needed()
    }

    fn needed(&mut self) -> Vec<Mount> {
        self.all.sort();
        self.all.dedup();
        let mut kept: Vec<Mount> = Vec::new();
        for mount in self.all.iter().cloned() {
            let is_visible = is_visible(&kept, &mount.at);
            let is_needed = match mount.kind {
                Kind::Write | Kind::WriteFrom(_) | Kind::ReadFrom(_) => true,
                Kind::Read | Kind::Link(_) => !is_visible,
                Kind::HiddenFolder => is_visible,
            };
            kept.extend(is_needed.then_some(mount));
        }
        kept
    }
}

fn is_visible(in_order: &[Mount], path: &Path) -> bool {
    let nearest = in_order.iter().rfind(|mount| path.starts_with(&mount.at));
    nearest.is_some_and(|mount| matches!(mount.kind, Kind::Read | Kind::Write))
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
