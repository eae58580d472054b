//! The programs on a PATH, and what they need beside them.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::mounts::{Kind, Mounts};
use crate::sys::process::is_program;

const SYSTEM: [&str; 11] = [
    "/usr",
    "/etc",
    "/opt",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/libx32",
    "/nix/store",
    "/sys/devices/system/cpu",
];
/// Other programs keep their sockets and scratch files in these.
const SHARED: [&str; 5] = ["/tmp", "/var/tmp", "/run", "/dev", "/proc"];
/// Beside `bin`, one of these says that the folder above holds a toolchain and nothing else.
const MARKS: [&str; 7] =
    ["pyvenv.cfg", "conda-meta", "go.env", "lib/jvm.cfg", "include/node", "lib/rustlib", "Cellar"];
/// Not `share`: `~/.local/share` holds keyrings.
const BESIDE_PROGRAMS: [&str; 3] = ["lib", "lib64", "libexec"];

pub struct Toolchains<'a> {
    pub mounts: &'a mut Mounts,
    pub home: &'a Path,
    /// Nothing in these is a toolchain, whatever the PATH says.
    pub private: &'a [PathBuf],
}

impl Toolchains<'_> {
    /// Returns what version managers look for under the home folder.
    pub fn show(&mut self, path: &str) -> Vec<PathBuf> {
        for folder in SYSTEM {
            self.mounts.show(Path::new(folder), Kind::Read);
        }
        let mut managed = Vec::new();
        for folder in std::env::split_paths(path).filter(|folder| folder.is_absolute()) {
            let Some(real) = self.read(&folder) else { continue };
            let manager = match folder.ends_with("shims") {
                true => folder.parent().map(Path::to_owned),
                false => real.join("rustup").exists().then(|| self.home.join(".rustup")),
            };
            let versions = folder.ends_with("shims").then(|| self.home.join(".tool-versions"));
            managed
                .extend(manager.into_iter().chain(versions).filter(|it| self.read(it).is_some()));
            // The system's links stay in the system, and are too many to look at.
            if !["/usr/bin", "/usr/sbin", "/bin", "/sbin"].iter().any(|it| real == Path::new(it)) {
                self.show_around(&real);
                // A virtual environment's `python` is a link once more, as under uv.
                for other in self.show_linked_programs(&real) {
                    if other.with_file_name("pyvenv.cfg").exists() {
                        self.show_linked_programs(&other);
                    }
                }
            }
        }
        managed
    }

    pub fn read(&mut self, path: &Path) -> Option<PathBuf> {
        let real = self.mounts.follow(path)?;
        let is_too_wide =
            self.home.starts_with(&real) || SHARED.iter().any(|it| real == Path::new(it));
        let is_private = self.private.iter().any(|private| real.starts_with(private));
        if is_too_wide || is_private { None } else { self.mounts.show(&real, Kind::Read) }
    }

    /// What the programs in this folder load.
    fn show_around(&mut self, folder: &Path) {
        let packages = folder.ancestors().filter(|it| it.ends_with("node_modules")).last();
        let prefix = folder.parent().filter(|it| folder.ends_with("bin") && *it != self.home);
        match (packages, prefix) {
            (Some(packages), _) => drop(self.read(packages)),
            (None, Some(prefix))
                if !prefix.ends_with(".local")
                    && MARKS.iter().any(|it| prefix.join(it).exists()) =>
            {
                self.read(prefix);
            }
            (None, Some(prefix)) => {
                BESIDE_PROGRAMS.iter().for_each(|name| drop(self.read(&prefix.join(name))));
            }
            (None, None) => {}
        }
    }

    /// Installers such as npm, pipx and Claude Code's own put only a link on the PATH.
    /// Returns the folders that the links lead to.
    fn show_linked_programs(&mut self, folder: &Path) -> BTreeSet<PathBuf> {
        let mut others = BTreeSet::new();
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        for link in entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink())) {
            let real = Some(link.path()).filter(|it| is_program(it)).and_then(|it| self.read(&it));
            others.extend(real.as_deref().and_then(Path::parent).map(Path::to_owned));
        }
        others.remove(folder);
        others.iter().for_each(|other| self.show_around(other));
        others
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn toolchains_under_the_home_folder_are_shown_and_their_neighbours_are_not() {
        let scratch = tempfile::tempdir().unwrap();
        let home = scratch.path().canonicalize().unwrap();
        let needed = [
            ".cargo/bin/rustup",
            ".rustup/toolchains/stable/bin/cargo",
            ".nvm/versions/node/v22/bin/node",
            ".nvm/versions/node/v22/include/node/node.h",
            ".pyenv/shims/python",
            ".pyenv/versions/3.13/bin/python",
            ".local/lib/python3/site.py",
            ".local/share/claude/versions/2",
            ".local/share/pipx/venvs/ruff/bin/ruff",
            ".local/share/pipx/venvs/ruff/pyvenv.cfg",
            ".local/bin/own",
            ".local/share/uv/python/3.14/bin/python",
            ".local/share/uv/python/3.14/lib/os.py",
            ".tool-versions",
        ];
        let private =
            [".cargo/credentials.toml", ".local/share/keyrings/login", ".ssh/key", "work/bin/tool"];
        for name in needed.iter().chain(&private) {
            fs::create_dir_all(home.join(name).parent().unwrap()).unwrap();
            fs::write(home.join(name), "").unwrap();
            let mode = if *name == ".ssh/key" { 0o600 } else { 0o755 };
            fs::set_permissions(home.join(name), fs::Permissions::from_mode(mode)).unwrap();
        }
        for (link, target) in [("claude", needed[7]), ("ruff", needed[8]), ("key", ".ssh/key")] {
            symlink(home.join(target), home.join(".local/bin").join(link)).unwrap();
        }
        symlink(home.join(needed[11]), home.join(needed[8]).with_file_name("python")).unwrap();
        let folders = [
            ".cargo/bin",
            ".nvm/versions/node/v22/bin",
            ".pyenv/shims",
            ".local/bin",
            "work/bin",
            "",
        ];
        let path = std::env::join_paths(folders.map(|folder| home.join(folder))).unwrap();

        let mut mounts = Mounts::default();
        let managed =
            Toolchains { mounts: &mut mounts, home: &home, private: &[home.join("work")] }
                .show(path.to_str().unwrap());
        assert_eq!(managed, [".rustup", ".pyenv", ".tool-versions"].map(|name| home.join(name)));
        let mounts = mounts.in_order();
        let is_shown = |name: &&str| mounts.iter().any(|it| home.join(name).starts_with(&it.at));
        assert_eq!(needed.iter().find(|name| !is_shown(name)), None);
        assert_eq!(private.iter().find(|name| is_shown(name)), None);
    }
}
