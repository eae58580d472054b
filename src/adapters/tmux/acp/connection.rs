//! The agent's process, and JSON-RPC over its pipes. No call here waits for the agent to read.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use agent_client_protocol_schema::v1::{
    self as acp, CLIENT_METHOD_NAMES, JsonRpcMessage, Notification, Request, RequestId, Response,
    SessionNotification,
};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, set_parent_process_death_signal};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::{Context, Error, Result, text};

const LONGEST_MESSAGE: u64 = 32 << 20;
const KEPT_COMPLAINTS: usize = 12;
/// How long the pipes of an agent that has exited are still read. Its children may hold them.
const DRAINING: Duration = Duration::from_millis(500);

pub enum Message {
    Answer(RequestId, Result<Value, acp::Error>),
    Request(RequestId, String, Value),
    Update(Box<SessionNotification>),
    /// A line that is no message.
    Junk(String),
    /// Nothing more will come.
    Gone(Loss),
}

pub enum Loss {
    Exited(i32),
    Killed(i32),
    /// What it did, in words that follow "The agent".
    Other(String),
}

pub struct Connection {
    child: Child,
    outgoing: Sender<Vec<u8>>,
    last_id: i64,
    /// The last lines of its standard error.
    complaints: Arc<Mutex<VecDeque<String>>>,
}

impl Connection {
    /// Other threads call `receive`.
    pub fn open(
        command: &mut Command,
        receive: impl Fn(Message) + Clone + Send + 'static,
    ) -> Result<Self> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        // SAFETY: it makes one system call.
        unsafe { command.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::KILL))?)) };
        let mut child =
            command.spawn().context(|| format!("start {}", command.get_program().display()))?;
        let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((mut stdin, stdout), stderr) = pipes.expect("all three are piped");

        let (outgoing, queued) = channel::<Vec<u8>>();
        // An agent that no longer reads has exited or is silent, and either is noticed.
        thread::spawn(move || queued.iter().try_for_each(|line| stdin.write_all(&line)));
        let complaints = Arc::<Mutex<VecDeque<String>>>::default();
        let (kept, pid, on_line) = (complaints.clone(), Pid::from_child(&child), receive.clone());
        let readers = [
            thread::spawn(move || read_messages(stdout, pid, &on_line)),
            thread::spawn(move || keep_last_lines(stderr, &kept)),
        ];
        thread::spawn(move || receive(Message::Gone(await_exit(pid, &readers))));
        Ok(Self { child, outgoing, last_id: 0, complaints })
    }

    pub fn request(&mut self, method: &str, params: impl Serialize) -> Result<RequestId> {
        self.last_id += 1;
        let id = RequestId::Number(self.last_id);
        self.send(Request { id: id.clone(), method: method.into(), params: Some(params) })?;
        Ok(id)
    }

    pub fn notify(&self, method: &str, params: impl Serialize) -> Result<()> {
        self.send(Notification { method: method.into(), params: Some(params) })
    }

    pub fn answer(&self, id: RequestId, result: impl Serialize) -> Result<()> {
        self.send(Response::new(id, Ok::<_, acp::Error>(result)))
    }

    pub fn refuse(&self, id: RequestId, error: acp::Error) -> Result<()> {
        self.send(Response::new(id, Err::<(), _>(error)))
    }

    fn send(&self, message: impl Serialize) -> Result<()> {
        let mut line = serde_json::to_vec(&JsonRpcMessage::wrap(message))
            .context(|| "encode a message for the agent")?;
        line.push(b'\n');
        self.outgoing.send(line).ok();
        Ok(())
    }

    pub fn complaints(&self) -> Vec<String> {
        self.complaints.lock().map(|lines| lines.iter().cloned().collect()).unwrap_or_default()
    }

    /// Only an exit comes with last words. One that is killed has only old ones.
    pub fn explain(&self, loss: Loss) -> Error {
        let how = match (loss, self.complaints().pop()) {
            (Loss::Exited(code), Some(words)) => format!("exited with status {code}: {words}"),
            (Loss::Exited(code), None) => format!("exited with status {code}"),
            (Loss::Killed(signal), _) => format!("was ended by signal {signal}"),
            (Loss::Other(how), _) => how,
        };
        Error::failed(format!("The agent {how}"))
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        // It fails only for an agent that has ended already.
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}

/// An error's words, with those that some agents keep in its data.
pub fn describe(error: &acp::Error) -> String {
    let data = error.data.as_ref().unwrap_or(&Value::Null);
    let details = [data, &data["details"], &data["message"]].into_iter().find_map(Value::as_str);
    let details = details.map(|details| format!(": {details}")).unwrap_or_default();
    text::one_line(&format!("{}{details}", error.message), 600)
}

fn next_line(reader: &mut impl BufRead, limit: u64) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    reader.take(limit).read_until(b'\n', &mut line).map(|_| line)
}

fn read_messages(pipe: impl Read, pid: Pid, receive: &impl Fn(Message)) {
    let mut reader = BufReader::new(pipe);
    let fault = loop {
        match next_line(&mut reader, LONGEST_MESSAGE) {
            Ok(line) if line.is_empty() => break "closed its output".to_owned(),
            Ok(line) if line.len() as u64 == LONGEST_MESSAGE => {
                break format!("sent a line of over {} MiB", LONGEST_MESSAGE >> 20);
            }
            Ok(line) if line.trim_ascii().is_empty() => {}
            Ok(line) => match parse(&line) {
                Ok(message) => message.into_iter().for_each(receive),
                Err(_) => receive(Message::Junk(opening(&line))),
            },
            Err(error) => break format!("can't be read: {error}"),
        }
    };
    // If it is exiting, its status says more.
    thread::sleep(2 * DRAINING);
    let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT | WaitIdOptions::NOHANG;
    if matches!(rustix::process::waitid(WaitId::Pid(pid), options), Ok(None)) {
        receive(Message::Gone(Loss::Other(fault)));
    }
}

fn keep_last_lines(pipe: impl Read, kept: &Mutex<VecDeque<String>>) {
    let mut reader = BufReader::new(pipe);
    while let Some(line) = next_line(&mut reader, 4096).ok().filter(|line| !line.is_empty())
        && let Ok(mut kept) = kept.lock()
    {
        kept.extend(Some(opening(&line)).filter(|line| !line.is_empty()));
        if kept.len() > KEPT_COMPLAINTS {
            kept.pop_front();
        }
    }
}

fn opening(line: &[u8]) -> String {
    text::one_line(&String::from_utf8_lossy(&line[..line.len().min(1000)]), 150)
}

/// Leaves it unreaped, so that its pid stays its own until the connection is dropped.
fn await_exit(pid: Pid, readers: &[JoinHandle<()>]) -> Loss {
    let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
    let wait = || rustix::process::waitid(WaitId::Pid(pid), options);
    let status = rustix::io::retry_on_intr(wait).ok().flatten();
    let deadline = Instant::now() + DRAINING;
    while Instant::now() < deadline && !readers.iter().all(JoinHandle::is_finished) {
        thread::sleep(Duration::from_millis(5));
    }
    match status.map(|status| (status.exit_status(), status.terminating_signal())) {
        Some((Some(code), _)) => Loss::Exited(code),
        Some((_, Some(signal))) => Loss::Killed(signal),
        _ => Loss::Other("has exited".to_owned()),
    }
}

/// `None` for a notification of a kind that we don't know, as agents send their own unasked.
fn parse(line: &[u8]) -> serde_json::Result<Option<Message>> {
    #[derive(Deserialize)]
    struct Envelope {
        id: Option<RequestId>,
        method: Option<String>,
        #[serde(default)]
        params: Value,
        #[serde(default)]
        result: Value,
        error: Option<Value>,
    }
    let Envelope { id, method, params, result, error } =
        serde_json::from_slice::<JsonRpcMessage<_>>(line)?.into_inner();
    let as_error = |error: Value| {
        acp::Error::deserialize(&error)
            .unwrap_or_else(|_| acp::Error::internal_error().data(Value::from(error.to_string())))
    };
    Ok(match (id, method) {
        (Some(id), Some(method)) => Some(Message::Request(id, method, params)),
        (Some(id), None) => Some(Message::Answer(id, error.map(as_error).map_or(Ok(result), Err))),
        (None, Some(method)) if method == CLIENT_METHOD_NAMES.session_update => {
            serde_json::from_value(params).ok().map(Message::Update)
        }
        (None, _) => None,
    })
}
