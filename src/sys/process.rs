//! Runs a child to its end under a deadline.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, PidfdFlags, Signal, kill_process_group, pidfd_open};

use super::process_group;
use crate::model::{Context, Error, Result, text};

/// What systemd told this process, which a child would mistake for its own.
const MANAGER_VARIABLES: [&str; 8] = [
    "NOTIFY_SOCKET",
    "WATCHDOG_PID",
    "WATCHDOG_USEC",
    "LISTEN_PID",
    "LISTEN_FDS",
    "LISTEN_FDNAMES",
    "JOURNAL_STREAM",
    "CREDENTIALS_DIRECTORY",
];

/// Of a stream longer than twice this, only the end is kept.
pub const KEPT_OUTPUT: usize = 8 << 20;

/// How often long work asks whether it has been cancelled.
pub const CANCEL_CHECK: Duration = Duration::from_millis(100);

pub struct Output {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    /// Standard output if the child succeeded, else an error with its last words.
    pub fn success(self, what: &str) -> Result<String> {
        if self.status.success() {
            return Ok(self.stdout);
        }
        let said = if self.stderr.trim().is_empty() { &self.stdout } else { &self.stderr };
        let lines: Vec<&str> = said.lines().filter(|line| !line.trim().is_empty()).collect();
        let (earlier, last) = lines.split_at(lines.len().saturating_sub(4));
        // git names the cause first, and may follow it with a paragraph of advice.
        let is_cause = |line: &&&str| line.starts_with("error:") || line.starts_with("fatal:");
        let kept: Vec<&str> =
            earlier.iter().find(is_cause).into_iter().chain(last).copied().collect();
        let said = text::one_line(&kept.join(" "), 600);
        Err(Error::failed(format!("{what} failed ({}): {said}", self.status)))
    }
}

/// A command that inherits this process's environment, less what systemd meant for it alone.
pub fn command(program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new(program);
    for name in MANAGER_VARIABLES {
        command.env_remove(name);
    }
    command
}

/// The CLI that was installed beside the running program, which may be one of the daemons.
pub fn the_loop() -> Result<PathBuf> {
    let running = std::env::current_exe().context(|| "find the running program")?;
    Ok(running.with_file_name("the-loop"))
}

/// This process's `PATH`, or the usual one if it was given none.
pub fn search_path() -> String {
    std::env::var("PATH").unwrap_or_else(|_| "/usr/local/bin:/usr/bin:/bin".into())
}

/// What a shell in `cwd` would run for `name`, with this PATH.
pub fn which(name: &str, path: &str, cwd: &Path) -> Option<PathBuf> {
    if name.contains('/') {
        return Some(cwd.join(name)).filter(|program| is_program(program));
    }
    let folders = std::env::split_paths(path).filter(|folder| folder.is_absolute());
    folders.map(|folder| folder.join(name)).find(|program| is_program(program))
}

pub fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0)
}

/// Feeds the child `input` and collects its output. Past the deadline its process group is killed.
/// A background process that keeps the pipes open doesn't hold this up.
pub fn run(command: &mut Command, input: &[u8], deadline: Duration) -> Result<Output> {
    run_cancellable(command, input, deadline, &|| false)
}

/// The error of all work that was cancelled is `Refused`.
pub fn unless_cancelled(is_cancelled: &dyn Fn() -> bool) -> Result<()> {
    if is_cancelled() { Err(cancelled()) } else { Ok(()) }
}

fn cancelled() -> Error {
    Error::refused("it was cancelled")
}

/// Like [`run`]. Once cancelled, it ends the child's process group and waits for all of it.
pub fn run_cancellable(
    command: &mut Command,
    input: &[u8],
    deadline: Duration,
    is_cancelled: &dyn Fn() -> bool,
) -> Result<Output> {
    finish(command.stdin(Stdio::piped()).stdout(Stdio::piped()), input, deadline, is_cancelled)
}

/// Like [`run`], for a child that reads and writes streams of the caller's.
pub fn run_between(
    command: &mut Command,
    from: Stdio,
    to: Stdio,
    deadline: Duration,
) -> Result<Output> {
    finish(command.stdin(from).stdout(to), b"", deadline, &|| false)
}

fn finish(
    command: &mut Command,
    input: &[u8],
    deadline: Duration,
    is_cancelled: &dyn Fn() -> bool,
) -> Result<Output> {
    let program = command.get_program().to_string_lossy().into_owned();
    command.stderr(Stdio::piped());
    let mut child = command.process_group(0).spawn().map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => Error::failed(format!(
            "cannot run {program}: {error}; install it or put it on the PATH"
        )),
        _ => Error::failed(format!("cannot run {program}: {error}")),
    })?;
    let ending = exchange(&mut child, input, Instant::now() + deadline, is_cancelled);
    let group = Pid::from_child(&child);
    match ending {
        Ok(Ending::Exited(_)) => {}
        Ok(Ending::Cancelled) => process_group::end(group)?,
        Ok(Ending::Late) | Err(_) => {
            // This fails only if the group has ended by itself meanwhile.
            kill_process_group(group, Signal::KILL).ok();
        }
    }
    let status = child.wait().context(|| format!("wait for {program}"))?;
    match ending.context(|| format!("talk to {program}"))? {
        Ending::Exited(streams) => {
            let [stdout, stderr] =
                streams.map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
            Ok(Output { status, stdout, stderr })
        }
        Ending::Late => {
            Err(Error::failed(format!("{program} did not finish within {} s", deadline.as_secs())))
        }
        Ending::Cancelled => Err(cancelled()),
    }
}

enum Ending {
    /// With its standard output and error.
    Exited([Vec<u8>; 2]),
    Late,
    Cancelled,
}

fn exchange(
    child: &mut Child,
    mut input: &[u8],
    deadline: Instant,
    is_cancelled: &dyn Fn() -> bool,
) -> io::Result<Ending> {
    let exit = pidfd_open(Pid::from_child(child), PidfdFlags::empty())?;
    let mut stdin = non_blocking(child.stdin.take())?;
    let mut pipes = [non_blocking(child.stdout.take())?, non_blocking(child.stderr.take())?];
    let mut streams = [Vec::new(), Vec::new()];
    let mut next_check = Instant::now() + CANCEL_CHECK;
    loop {
        let exited = child.try_wait()?.is_some();
        feed(&mut stdin, &mut input)?;
        for (pipe, stream) in pipes.iter_mut().zip(&mut streams) {
            collect(pipe, stream)?;
        }
        if exited {
            return Ok(Ending::Exited(streams));
        }
        let now = Instant::now();
        if now >= deadline {
            return Ok(Ending::Late);
        }
        if now >= next_check {
            if is_cancelled() {
                return Ok(Ending::Cancelled);
            }
            next_check = now + CANCEL_CHECK;
        }
        let left = deadline.min(next_check) - now;
        let mut waits = vec![PollFd::new(&exit, PollFlags::IN)];
        waits.extend(stdin.iter().map(|pipe| PollFd::new(pipe, PollFlags::OUT)));
        waits.extend(pipes.iter().flatten().map(|pipe| PollFd::new(pipe, PollFlags::IN)));
        match poll(&mut waits, Timespec::try_from(left).ok().as_ref()) {
            Ok(_) | Err(rustix::io::Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
    }
}

type Pipe = Option<std::fs::File>;

fn non_blocking(pipe: Option<impl Into<OwnedFd>>) -> io::Result<Pipe> {
    let Some(pipe) = pipe.map(Into::into) else {
        return Ok(None);
    };
    rustix::io::ioctl_fionbio(pipe.as_fd(), true)?;
    Ok(Some(pipe.into()))
}

/// Writes what the pipe takes, and closes it when all is written or the child won't read.
fn feed(stdin: &mut Pipe, input: &mut &[u8]) -> io::Result<()> {
    while let Some(pipe) = stdin {
        match pipe.write(input) {
            Ok(written) if written < input.len() => *input = &input[written..],
            Ok(_) => *stdin = None,
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => *stdin = None,
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => break,
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

fn collect(pipe: &mut Pipe, stream: &mut Vec<u8>) -> io::Result<()> {
    let Some(open) = pipe else { return Ok(()) };
    match open.take(KEPT_OUTPUT as u64).read_to_end(stream) {
        Ok(read) if read < KEPT_OUTPUT => *pipe = None,
        Err(error) if error.kind() != io::ErrorKind::WouldBlock => return Err(error),
        _ => {}
    }
    if stream.len() > 2 * KEPT_OUTPUT {
        stream.drain(..stream.len() - KEPT_OUTPUT);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str, input: &[u8], deadline: Duration) -> Result<Output> {
        run(command("sh").args(["-c", script]), input, deadline)
    }

    #[test]
    fn input_larger_than_a_pipe_comes_back() {
        let input = "x".repeat(1 << 20);
        let output = shell("cat", input.as_bytes(), Duration::from_secs(60)).unwrap();
        assert_eq!(output.success("cat").unwrap(), input);
    }

    #[test]
    fn a_failure_carries_the_last_words() {
        let output = shell("echo no >&2; exit 3", b"", Duration::from_secs(60)).unwrap();
        assert_eq!(output.success("it").unwrap_err().message, "it failed (exit status: 3): no");
    }

    #[test]
    fn the_deadline_ends_a_hung_child() {
        let error = shell("sleep 600", b"", Duration::from_millis(50)).err().unwrap();
        assert!(error.message.contains("did not finish"), "{error}");
    }
}
