//! Without units: detach the daemons, and stop them by signal.

use std::fs::File;
use std::io::Read;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::process::{Pid, PidfdFlags, Signal, pidfd_open, pidfd_send_signal};

use super::held::{Held, holders};
use super::programs;
use super::report::Problems;
use crate::config::{Config, Layout};
use crate::model::{Context, Error, Result, Service};
use crate::ops::health::holder::Holder;
use crate::store::file;

const START_DEADLINE: Duration = Duration::from_secs(15);
const STOP_DEADLINE: Duration = Duration::from_secs(30);
/// A larger log becomes `NAME.1` at the next start.
const LOG_BYTES: u64 = 4 << 20;

/// Starts those of `wanted` that are down, all at once, and waits for each one's word.
pub fn start(config: &Config, layout: &Layout, wanted: &[Service]) -> Result<Problems> {
    let running = holders(config, layout, wanted)?;
    let down = wanted.iter().copied().filter(|service| running.iter().all(|(up, _)| up != service));
    let down: Vec<_> = down.collect();
    // An API that is running already takes in nobody new, so an ingress then runs on its own.
    let is_hosting = down.contains(&Service::Api) && config.service.host_ingresses;
    let programs = if is_hosting { &[Service::Api] } else { &down[..] };

    let children: Vec<_> =
        programs.iter().map(|&service| (service, spawn(config, layout, service))).collect();
    let deadline = Instant::now() + START_DEADLINE;
    let mut problems = Problems::new();
    for (service, child) in children {
        if let Err(error) =
            child.and_then(|child| await_ready(child, deadline, &layout.log_file(service)))
        {
            problems.insert(service, error.message);
        }
    }
    if is_hosting && problems.contains_key(&Service::Api) {
        let hosted = down.into_iter().filter(|service| *service != Service::Api);
        problems.extend(
            hosted.map(|service| (service, "the service that hosts it did not start".into())),
        );
    }
    Ok(problems)
}

fn spawn(config: &Config, layout: &Layout, service: Service) -> Result<Child> {
    let name = format!("the-loop-{}", service.stem());
    let mut command = programs::command(&name, config)?;
    let log = open_log(&layout.log_file(service))?;
    let child =
        command.arg("--detached").stdin(Stdio::null()).stdout(Stdio::piped()).stderr(log).spawn();
    child.context(|| format!("cannot run {}", command.get_program().display()))
}

pub fn open_log(path: &Path) -> Result<File> {
    file::create_parent(path)?;
    if path.metadata().is_ok_and(|log| log.len() > LOG_BYTES) {
        std::fs::rename(path, file::with_suffix(path, ".1"))
            .map_err(|error| file::io_error("rotate", path, &error))?;
    }
    let opened = File::options().append(true).create(true).mode(0o600).open(path);
    opened.map_err(|error| file::io_error("write", path, &error))
}

/// A daemon prints one line once it serves. If it exits instead, the pipe ends empty.
fn await_ready(mut child: Child, deadline: Instant, log: &Path) -> Result<()> {
    let mut pipe = child.stdout.take().expect("it was spawned with a pipe");
    let has_spoken = becomes_readable(&pipe, deadline);
    if has_spoken && pipe.read(&mut [0; 16]).context(|| "wait for the daemon")? == 0 {
        let status = child.wait().context(|| "wait for the daemon")?;
        return Err(Error::failed(format!("it ended at once ({status}); see {}", log.display())));
    }
    reap_later(child);
    has_spoken.then_some(()).ok_or_else(|| {
        Error::failed(format!("it is not ready after {START_DEADLINE:?}; see {}", log.display()))
    })
}

/// The caller may be the API, which lives long enough to collect zombies.
pub fn reap_later(mut child: Child) {
    std::thread::spawn(move || child.wait());
}

fn becomes_readable(source: &impl AsFd, deadline: Instant) -> bool {
    loop {
        let left = Timespec::try_from(deadline.saturating_duration_since(Instant::now())).ok();
        match poll(&mut [PollFd::new(source, PollFlags::IN)], left.as_ref()) {
            Err(Errno::INTR) => {}
            ready => return ready.is_ok_and(|ready| ready > 0),
        }
    }
}

/// Asks all the holders to stop, then waits for them together.
pub fn stop(layout: &Layout, held: &[Held]) -> Problems {
    let asked: Vec<_> =
        held.iter().map(|(service, holder)| terminate(holder, &layout.pidfile(*service))).collect();
    let deadline = Instant::now() + STOP_DEADLINE;
    let problem = |((service, holder), asked): (&Held, Result<Option<OwnedFd>>)| match asked {
        Err(error) => Some((*service, error.message)),
        Ok(Some(process)) if !becomes_readable(&process, deadline) => Some((
            *service,
            format!(
                "{holder} is still running after {STOP_DEADLINE:?}; end it with `kill -9 {}`",
                holder.pid
            ),
        )),
        Ok(_) => None,
    };
    held.iter().zip(asked).filter_map(problem).collect()
}

/// A handle that becomes readable when the process has exited, or `None` if it has already.
fn terminate(holder: &Holder, pidfile: &Path) -> Result<Option<OwnedFd>> {
    let pid = i32::try_from(holder.pid).ok().and_then(Pid::from_raw);
    let process = pid.and_then(|pid| pidfd_open(pid, PidfdFlags::empty()).ok());
    let Some(process) = process.filter(|_| holder.has_open(pidfile)) else {
        return match Holder::of(pidfile)? {
            None => Ok(None),
            Some(_) => Err(Error::refused(format!(
                "{} is held by a process of another user or container; stop it there",
                pidfile.display()
            ))),
        };
    };
    // A process that was suspended handles no signal until it is continued.
    match pidfd_send_signal(&process, Signal::TERM)
        .and_then(|()| pidfd_send_signal(&process, Signal::CONT))
    {
        Ok(()) | Err(Errno::SRCH) => Ok(Some(process)),
        Err(error) => Err(Error::failed(format!("cannot signal {holder}: {error}"))),
    }
}
