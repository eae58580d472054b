//! Finding processes in `/proc`, and ending a group of them.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::process::{Pid, Signal, getuid, kill_process_group};

use super::process_stat::Stat;
use crate::model::{Context, Error, Result};

/// Lets git remove its lock files, which would fail every later fetch.
const GRACE: Duration = Duration::from_secs(2);
const AFTER_KILL: Duration = Duration::from_secs(10);

struct Process {
    pid: Pid,
    parent: Option<Pid>,
    group: Pid,
    session: Option<Pid>,
}

impl Process {
    /// `None` for one that has ended, whether or not anyone has reaped it.
    fn read(entry: &fs::DirEntry) -> Option<Self> {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let stat = Stat::of(pid.as_raw_pid()).filter(|stat| !stat.has_ended())?;
        Some(Self { pid, parent: stat.parent(), group: stat.group()?, session: stat.session() })
    }
}

fn living() -> Result<impl Iterator<Item = Process>> {
    let entries = fs::read_dir("/proc").context(|| "list the processes")?;
    Ok(entries.flatten().filter_map(|entry| Process::read(&entry)))
}

/// This user's groups whose leader lives, and whose command line begins with these words.
pub fn led_by(words: &[&str]) -> Result<Vec<Pid>> {
    let wanted = words.join("\0") + "\0";
    let matches = |pid: &Pid| {
        let folder = format!("/proc/{}", pid.as_raw_pid());
        fs::metadata(&folder).is_ok_and(|found| found.uid() == getuid().as_raw())
            && fs::read(folder + "/cmdline").is_ok_and(|line| line.starts_with(wanted.as_bytes()))
    };
    let leaders = living()?.filter(|process| process.pid == process.group);
    Ok(leaders.map(|leader| leader.pid).filter(matches).collect())
}

/// Whether a program whose name begins so has its working directory in one of these folders.
pub fn works_in(name: &str, folders: &[PathBuf]) -> Result<bool> {
    Ok(living()?.any(|process| {
        let about = PathBuf::from(format!("/proc/{}", process.pid.as_raw_pid()));
        let is_inside = |cwd: PathBuf| folders.iter().any(|folder| cwd.starts_with(folder));
        fs::read(about.join("comm")).is_ok_and(|comm| comm.starts_with(name.as_bytes()))
            && fs::read_link(about.join("cwd")).is_ok_and(is_inside)
    }))
}

/// Sends SIGTERM, and SIGKILL if that is not enough. Returns when no member is left.
pub fn end(group: Pid) -> Result<()> {
    let number = group.as_raw_pid();
    for (signal, patience) in [(Signal::TERM, GRACE), (Signal::KILL, AFTER_KILL)] {
        match kill_process_group(group, signal) {
            Err(Errno::SRCH) => return Ok(()),
            sent => sent.context(|| format!("signal process group {number}"))?,
        }
        if empties_within(group, patience)? {
            return Ok(());
        }
    }
    Err(Error::failed(format!("process group {number} outlived SIGKILL")))
}

/// Sends SIGKILL to the leaders of these sessions, and then to all that they have started, in
/// whatever group. It misses only what has left both its parent and its session.
pub fn kill_families(leaders: &[Pid]) -> Result<()> {
    let mut others = Vec::from_iter(living()?);
    let (mut family, mut groups) = (leaders.to_vec(), leaders.to_vec());
    loop {
        let is_kin = |id: Option<Pid>| id.is_some_and(|id| family.contains(&id));
        let found = others.extract_if(.., |it| is_kin(it.parent) || is_kin(it.session));
        let found = Vec::from_iter(found);
        if found.is_empty() {
            break;
        }
        family.extend(found.iter().map(|process| process.pid));
        groups.extend(found.iter().map(|process| process.group));
    }
    // One that can't be signalled spares no other.
    let kill = |group: Pid| match kill_process_group(group, Signal::KILL) {
        Err(Errno::SRCH) => Ok(()),
        sent => sent.context(|| format!("kill process group {}", group.as_raw_pid())),
    };
    groups.into_iter().map(kill).fold(Ok(()), Result::and)
}

fn empties_within(group: Pid, patience: Duration) -> Result<bool> {
    let deadline = Instant::now() + patience;
    while living()?.any(|process| process.group == group) {
        if Instant::now() >= deadline {
            return Ok(false);
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    Ok(true)
}
