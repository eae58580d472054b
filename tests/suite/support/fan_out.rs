//! Gives each of the local GitHub's webhooks to several receivers at once.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;
use std::time::Duration;

/// As long as GitHub waits, less a moment in which to answer it.
const PATIENCE: Duration = Duration::from_secs(9);

/// Gives the URL for GitHub. `receivers` picks the ports for a payload. A webhook is acknowledged
/// if one of them has acknowledged it. Serves until the test's process ends.
pub(super) fn serve(receivers: impl Fn(&str) -> Vec<u16> + Send + 'static) -> String {
    let port = super::free_port();
    let listener = TcpListener::bind(("127.0.0.1", port)).unwrap();
    thread::spawn(move || {
        for github in listener.incoming().flatten() {
            // An error is a GitHub that has ended with its test.
            pass_on(&github, &receivers).ok();
        }
    });
    format!("http://127.0.0.1:{port}/gh-webhook")
}

fn pass_on(mut github: &TcpStream, receivers: impl Fn(&str) -> Vec<u16>) -> io::Result<()> {
    let mut reader = BufReader::new(github);
    let (mut head, mut length) = (String::new(), 0);
    for line in (&mut reader).lines() {
        let line = line?;
        if line.is_empty() {
            break;
        }
        length = line.strip_prefix("Content-Length: ").map_or(length, |it| it.parse().unwrap());
        head += &format!("{line}\r\n");
    }
    let mut payload = String::new();
    reader.take(length).read_to_string(&mut payload)?;
    let request = &format!("{head}Connection: close\r\n\r\n{payload}");
    let answers: Vec<bool> = thread::scope(|scope| {
        let send = |port| scope.spawn(move || acknowledges(port, request).unwrap_or(false));
        let sent = Vec::from_iter(receivers(&payload).into_iter().map(send));
        sent.into_iter().map(|sending| sending.join().unwrap()).collect()
    });
    let status = if answers.contains(&true) { "202 Accepted" } else { "502 Bad Gateway" };
    github.write_all(format!("HTTP/1.1 {status}\r\nContent-Length: 0\r\n\r\n").as_bytes())
}

fn acknowledges(port: u16, request: &str) -> io::Result<bool> {
    let mut receiver = TcpStream::connect(("127.0.0.1", port))?;
    receiver.set_read_timeout(Some(PATIENCE))?;
    receiver.write_all(request.as_bytes())?;
    let mut status = String::new();
    BufReader::new(receiver).read_line(&mut status)?;
    Ok(status.starts_with("HTTP/1.1 2"))
}
