//! Where tests find the built binaries, the checkout's files and the pinned packages.

use std::env;
use std::path::{Path, PathBuf};

pub(super) const DEPS_VARIABLE: &str = "THE_LOOP_TEST_DEPS";
const NATS_VARIABLE: &str = "THE_LOOP_NATS_SERVER";
pub(super) const PREVIOUS_VARIABLE: &str = "THE_LOOP_PREVIOUS_RELEASE";

pub(super) fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

pub(super) fn binaries() -> &'static Path {
    Path::new(env!("CARGO_BIN_EXE_the-loop")).parent().unwrap()
}

/// The folder that `tests/tools/setup` fills.
pub(super) fn deps() -> PathBuf {
    env::var_os(DEPS_VARIABLE).map(PathBuf::from).unwrap_or_else(|| {
        env::var_os("XDG_CACHE_HOME")
            .map_or_else(|| env::home_dir().unwrap().join(".cache"), PathBuf::from)
            .join("the-loop/test-deps")
    })
}

/// Where tests leave files for a person to look at. The sandbox's user may write there.
pub(super) fn artifacts() -> &'static Path {
    Path::new(concat!(env!("CARGO_TARGET_TMPDIR"), "/artifacts"))
}

/// The folder of the `node` on PATH, which a version manager may keep anywhere.
pub(super) fn node_folder() -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?)
        .find_map(|folder| folder.join("node").canonicalize().ok())?
        .parent()
        .map(Path::to_owned)
}

/// The system's folders only, so that the developer's own agent CLIs stay out of reach.
pub(super) fn system_path() -> &'static str {
    "/run/bin:/usr/local/bin:/usr/bin:/bin"
}

/// One of the built binaries.
pub fn binary(name: &str) -> PathBuf {
    binaries().join(name)
}

/// The folder of release 21.0.0's binaries, if the upgrade is to begin with those running.
pub fn previous_release() -> Option<PathBuf> {
    let folder = env::var_os(PREVIOUS_VARIABLE)?;
    Some(Path::new(&folder).canonicalize().expect("the previous release's folder"))
}

/// A program in `tests/tools`.
pub fn tool(name: &str) -> PathBuf {
    checkout().join("tests/tools").join(name)
}

/// A file in `tests/samples`, captured from an earlier release.
pub fn sample(name: &str) -> PathBuf {
    checkout().join("tests/samples").join(name)
}

#[track_caller]
pub fn npm_bin(name: &str) -> PathBuf {
    installed("npm/node_modules/.bin", name)
}

#[track_caller]
pub fn npm_package(name: &str) -> PathBuf {
    installed("npm/node_modules", name)
}

/// A program of the tests' Python environment; `python` there can import every pinned package.
#[track_caller]
pub fn pip_bin(name: &str) -> PathBuf {
    installed("py/bin", name)
}

/// A file of this system's `apparmor` package, which is only unpacked.
#[track_caller]
pub fn apparmor_file(name: &str) -> PathBuf {
    let usr = format!("usr/{name}");
    installed("apparmor", if deps().join("apparmor").join(&usr).exists() { &usr } else { name })
}

#[track_caller]
pub(super) fn gitea() -> PathBuf {
    installed("conda", "bin/gitea")
}

#[track_caller]
pub(super) fn nats_server() -> PathBuf {
    match env::var_os(NATS_VARIABLE).filter(|program| !program.is_empty()) {
        Some(program) => program.into(),
        None => installed("nats-server", "usr/sbin/nats-server"),
    }
}

#[track_caller]
pub fn nginx() -> PathBuf {
    installed("nginx", "usr/sbin/nginx")
}

#[track_caller]
fn installed(folder: &str, name: &str) -> PathBuf {
    let path = deps().join(folder).join(name);
    assert!(path.exists(), "{} is missing. Run: make setup", path.display());
    path
}
