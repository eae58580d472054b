//! An agent's socket: a port on the loopback of its own network namespace, which nothing else can
//! reach. A connection is an HTTP proxy request, or opens with [`GREETING`] and a line of JSON.
//!
//! An agent outlives upgrades, so every request that a release has made must stay understood.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, SocketAddrV4, TcpStream};
use std::path::PathBuf;
use std::process::ExitCode;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::plan;
use crate::config;
use crate::model::{Context, Error, Result};

pub const ADDRESS: SocketAddrV4 = SocketAddrV4::new(Ipv4Addr::LOCALHOST, config::Sandbox::OWN_PORT);
pub const GREETING: &str = "THE-LOOP/1 ";
/// A hook's input may hold a whole file.
const LONGEST_LINE: u64 = 32 << 20;

#[derive(Serialize, Deserialize)]
#[serde(tag = "request", rename_all = "kebab-case")]
pub enum Request {
    /// What the agent's CLI gave one of its hooks.
    Hook {
        payload: String,
    },
    Verb(Call),
    /// To fetch from or push to the repository at this address.
    Git {
        repository: String,
    },
}

/// A command line of `the-loop`, and what it names that can be looked up only inside.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Call {
    pub arguments: Vec<String>,
    /// What the file or the standard input that it names holds.
    pub text: Option<String>,
    /// The one that is checked out.
    pub branch: Option<String>,
    /// Where its `--repo` leads.
    pub checkout: Option<PathBuf>,
}

/// How a command that ran outside ended.
#[derive(Serialize, Deserialize)]
pub struct Answer {
    pub code: u8,
    pub stdout: String,
    pub stderr: String,
}

impl Answer {
    /// Ends this process as that one ended.
    pub fn repeat(&self) -> Result<ExitCode> {
        let written = std::io::stdout().write_all(self.stdout.as_bytes());
        written
            .and_then(|()| std::io::stderr().write_all(self.stderr.as_bytes()))
            .context(|| "print the answer")?;
        Ok(ExitCode::from(self.code))
    }
}

/// From inside: sends a request, and returns the connection on which it is answered.
pub fn open(request: &Request) -> Result<TcpStream> {
    let line = format!("{GREETING}{}\n", plan::encode(request)?);
    let mut stream = TcpStream::connect(ADDRESS).context(|| "reach the-loop from the sandbox")?;
    stream.write_all(line.as_bytes()).context(|| "reach the-loop from the sandbox")?;
    Ok(stream)
}

pub fn ask(request: &Request) -> Result<Answer> {
    read(&open(request)?)
}

pub fn write(mut stream: &TcpStream, message: &impl Serialize) -> Result<()> {
    let line = plan::encode(message)? + "\n";
    stream.write_all(line.as_bytes()).context(|| "write to the agent's socket")
}

/// One line of JSON. The other side must send no more until it is answered.
pub fn read<T: DeserializeOwned>(stream: &TcpStream) -> Result<T> {
    let mut line = String::new();
    let mut reader = BufReader::new(stream.take(LONGEST_LINE));
    reader.read_line(&mut line).context(|| "read from the agent's socket")?;
    if !line.ends_with('\n') {
        return Err(Error::failed(format!(
            "the agent's socket closed early, or got more than {} MiB at once",
            LONGEST_LINE >> 20
        )));
    }
    serde_json::from_str(&line).map_err(|error| Error::invalid(format!("not understood: {error}")))
}
