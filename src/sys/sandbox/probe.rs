//! Finds out whether a sandbox can start, by starting one in the way that an agent's is.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use super::mounts::Mounts;
use super::obstacle::{Machine, Obstacle};
use super::plan::{Entry, Peer, Plan, THE_LOOP};
use super::toolchains::Toolchains;
use crate::config::Config;
use crate::model::{Result, Target, digest, text};
use crate::store::file;
use crate::sys::process::{self, Output};
use crate::sys::systemd::{self, Units};

const DEADLINE: Duration = Duration::from_secs(30);
/// How long a success is believed while nothing that we can see has changed.
const BELIEVED: Duration = Duration::from_secs(600);
const MARK: &str = "THE_LOOP_SANDBOX_PROBE";

type Run = fn(&mut Command, &[u8], Duration) -> Result<Output>;

/// As a child of this process. `None` if it works.
pub fn probe() -> Option<Obstacle> {
    attempt(bubblewrap(), systemd::unconfined)
}

/// As a child of the user's systemd.
pub fn probe_in_unit() -> Option<Obstacle> {
    attempt(bubblewrap(), systemd::apart)
}

/// For health, which is asked too often to start a sandbox each time.
pub fn probe_unless_known(config: &Config) -> Result<Option<Obstacle>> {
    let (note, now) = (config.layout.run_dir().join("sandbox-works"), circumstances());
    let age = note.metadata().and_then(|it| it.modified()).ok().and_then(|at| at.elapsed().ok());
    if age.is_some_and(|age| age < BELIEVED)
        && file::read(&note)?.is_some_and(|it| it == *now.as_bytes())
    {
        return Ok(None);
    }
    let has_units = Units::installed(config)?.is_some() && systemd::reach_manager().is_ok();
    let obstacle = if has_units { probe_in_unit() } else { probe() };
    if obstacle.is_none() {
        // Without the note, as on a full disk, the next call probes again.
        file::write(&note, now.as_bytes()).ok();
    }
    Ok(obstacle)
}

/// Why this plan's sandbox did not start, if no other would either.
pub(super) fn after_failure(plan: &Plan) -> Option<Obstacle> {
    let is_probe = plan.variables.contains_key(MARK);
    (!is_probe).then(|| attempt(Some(plan.bubblewrap.clone()), process::run))?
}

fn bubblewrap() -> Option<PathBuf> {
    process::which("bwrap", &process::search_path(), Path::new("/"))
}

fn circumstances() -> String {
    let files = [bubblewrap(), process::the_loop().ok(), Some("/etc/apparmor.d".into())];
    let versions = files.map(|path| {
        let found = path?.metadata().ok()?;
        Some((found.ino(), found.ctime(), found.ctime_nsec()))
    });
    digest(&format!("{versions:?} {:?}", Machine::read()))
}

fn attempt(bubblewrap: Option<PathBuf>, run: Run) -> Option<Obstacle> {
    let Some(bubblewrap) = bubblewrap else {
        return Some(Obstacle::not_installed());
    };
    let said = match host(&bubblewrap).and_then(|mut host| run(&mut host, b"", DEADLINE)) {
        Ok(output) if output.status.success() => return None,
        Ok(output) => output.stderr.trim().lines().next().unwrap_or_default().to_owned(),
        Err(error) => error.message,
    };
    let version = process::run(process::command(bubblewrap).arg("--version"), b"", DEADLINE);
    let version = version.and_then(|it| it.success("bwrap")).unwrap_or_default();
    Some(Obstacle::of(&version, &text::one_line(&said, 160), &Machine::read()))
}

/// It has the system's folders and nothing that it could change.
fn host(bubblewrap: &Path) -> Result<Command> {
    let (the_loop, mut mounts) = (process::the_loop()?, Mounts::default());
    Toolchains { mounts: &mut mounts, home: Path::new("/"), private: &[] }.show("");
    mounts.show_as(&the_loop, Path::new(THE_LOOP));
    let plan = Plan {
        bubblewrap: bubblewrap.to_owned(),
        mounts: mounts.in_order(),
        files: Default::default(),
        cwd: "/".into(),
        variables: [("HOME".into(), "/tmp".into()), (MARK.into(), "1".into())].into(),
        outer_variables: Default::default(),
        peer: Peer {
            owner: Target::Standing("probe".into()),
            folder: "/".into(),
            hook_folder: None,
        },
        entry: Entry::default(),
    };
    plan.host_of(Command::new(THE_LOOP).arg("--version"))
}
