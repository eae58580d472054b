//! `git-remote-the-loop`, which runs inside and joins git to the socket.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::os::unix::process::CommandExt;
use std::process::Command;

use super::service::{self, Service};
use crate::model::{Context, Error, ErrorKind, Result};
use crate::sys::sandbox::socket;

pub fn remote_helper(remote: &str, url: &str) -> Result<()> {
    let stream = match service::connect(url) {
        Err(error) if error.kind == ErrorKind::Refused => {
            let failure = Command::new("git").args(["remote-https", remote, url]).exec();
            return Err(failure).context(|| "start git remote-https");
        }
        stream => stream?,
    };
    let service = loop {
        let mut line = String::new();
        io::stdin().read_line(&mut line).context(|| "read from git")?;
        match line.trim_end() {
            "capabilities" => tell_git("connect\n\n")?,
            "connect git-upload-pack" => break Service::Fetch,
            "connect git-receive-pack" => break Service::Push,
            "" => return Ok(()),
            other => {
                return Err(Error::refused(format!(
                    "`{other}` is not offered in the sandbox; fetch or push instead"
                )));
            }
        }
    };
    socket::write(&stream, &service)?;
    tell_git("\n")?;
    relay(stream).context(|| "relay between git and the-loop")
}

fn tell_git(text: &str) -> Result<()> {
    pass(text.as_bytes(), io::stdout()).context(|| "answer git")
}

fn relay(stream: TcpStream) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let outward = stream.try_clone()?;
    let sending = std::thread::spawn(move || {
        // After a failure the server has hung up, and its last words are on their way to git.
        if pass(io::stdin(), &outward).is_err() {
            pass(io::stdin(), io::sink()).ok();
        }
        outward.shutdown(Shutdown::Write).ok();
    });
    let received = pass(&stream, io::stdout());
    // git must see the end, and must be able to finish what it is writing.
    // SAFETY: nothing is written to standard output after this, and nothing is opened.
    unsafe { libc::close(libc::STDOUT_FILENO) };
    sending.join().ok();
    received
}

/// Holds nothing back, as each side waits for the other.
fn pass(mut from: impl Read, mut to: impl Write) -> io::Result<()> {
    let mut buffer = vec![0; 1 << 16];
    loop {
        match from.read(&mut buffer)? {
            0 => return Ok(()),
            read => to.write_all(&buffer[..read]).and_then(|()| to.flush())?,
        }
    }
}
