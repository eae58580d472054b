//! Commands run to their end, and processes that run beside a test.

use std::ffi::OsStr;
use std::fmt;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::FileExt;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use super::paths::{self, tool};
use super::scratch::Scratch;
use super::wait::wait_for;

/// The code of a process that SIGKILL ended, as a crash point does.
pub const KILLED: i32 = 137;

pub struct Output {
    command: String,
    /// The exit code, or 128 plus the signal, as a shell gives it.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert!(self.code == code, "expected exit {code} from {self}");
        self
    }

    /// Asserts that stdout or stderr holds the text.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let said = self.stdout.contains(text) || self.stderr.contains(text);
        assert!(said, "expected {text:?} from {self}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(&self.stdout) {
            Ok(value) => value,
            Err(error) => panic!("expected JSON ({error}) from {self}"),
        }
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { command, code, stdout, stderr } = self;
        write!(f, "`{command}`, exit {code}\n--- stdout\n{stdout}--- stderr\n{stderr}")
    }
}

/// Runs a command to its end, and fails the test if it hangs.
#[track_caller]
pub fn run(command: &mut Command) -> Output {
    Process::spawn(command).wait()
}

/// A running process, killed when dropped. A failing test prints what it wrote.
pub struct Process {
    command: String,
    child: Child,
    // Files rather than pipes: nothing blocks when they fill or a grandchild keeps them open.
    stdout: File,
    stderr: File,
}

impl Process {
    #[track_caller]
    pub fn spawn(command: &mut Command) -> Self {
        let words = [command.get_program()].into_iter().chain(command.get_args());
        let line = words.map(OsStr::to_string_lossy).collect::<Vec<_>>().join(" ");
        let [stdout, stderr] = [(); 2].map(|()| tempfile::tempfile().unwrap());
        command.stdout(stdout.try_clone().unwrap()).stderr(stderr.try_clone().unwrap());
        match command.spawn() {
            Ok(child) => Self { command: line, child, stdout, stderr },
            Err(error) => panic!("cannot run `{line}`: {error}"),
        }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    /// SIGKILL, and wait until it is gone.
    pub fn kill(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }

    /// SIGTERM, and wait for it to leave by itself.
    #[track_caller]
    pub fn terminate(&mut self) -> Output {
        self.signal(Signal::TERM);
        self.wait()
    }

    #[track_caller]
    pub fn wait(&mut self) -> Output {
        let what = format!("`{}` to exit", self.command);
        let status = wait_for(&what, || self.child.try_wait().unwrap());
        Output {
            command: self.command.clone(),
            code: status.code().unwrap_or_else(|| 128 + status.signal().unwrap()),
            stdout: contents(&self.stdout),
            stderr: contents(&self.stderr),
        }
    }

    /// All that it has written so far: stdout, then stderr.
    pub fn log(&self) -> String {
        contents(&self.stdout) + &contents(&self.stderr)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            super::postmortem::section(&self.command, &self.log());
        }
    }
}

fn contents(file: &File) -> String {
    let mut bytes = vec![0; file.metadata().unwrap().len() as usize];
    file.read_exact_at(&mut bytes, 0).unwrap();
    String::from_utf8_lossy(&bytes).into_owned()
}

/// A program that prints where it listens as its first line. It is killed when dropped.
pub(super) struct StandIn {
    /// Empty if it did not start.
    pub address: String,
    child: Child,
}

impl StandIn {
    #[track_caller]
    pub fn start(command: &mut Command) -> Self {
        // Its stdin stays open for as long as the test lives.
        let mut child = match command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn() {
            Ok(child) => child,
            Err(error) => panic!("cannot run {command:?}: {error}"),
        };
        let mut line = String::new();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        Self { address: line.trim().to_owned(), child }
    }

    #[track_caller]
    pub fn port(&self) -> u16 {
        self.address.rsplit(':').next().unwrap().parse().expect("a stand-in prints its port")
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

/// A stand-in from `tests/tools` that prints its base URL, and whose children end with it.
pub struct Server {
    pub url: String,
    _process: StandIn,
    stderr: File,
    _scratch: Scratch,
}

impl Server {
    #[track_caller]
    pub fn start(name: &str, args: &[&str]) -> Self {
        let scratch = Scratch::new();
        let stderr = tempfile::tempfile().unwrap();
        let mut command = Command::new(tool(name));
        command.args(args).env_clear().env("PATH", paths::system_path());
        scratch.adopt(command.stderr(stderr.try_clone().unwrap()));
        let process = StandIn::start(&mut command);
        let url = process.address.clone();
        let server = Self { url, _process: process, stderr, _scratch: scratch };
        assert!(server.url.contains("://"), "{name} printed {:?} instead of its URL", server.url);
        server
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if std::thread::panicking() {
            super::postmortem::section(&self.url, &contents(&self.stderr));
        }
    }
}
