//! The head of an HTTP message.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use httparse::{EMPTY_HEADER, Header};

const LONGEST: usize = 64 << 10;
pub const MOST_HEADERS: usize = 256;
/// These concern one connection, and go no further.
const HOP_BY_HOP: [&str; 7] = [
    "connection",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "upgrade",
];

/// Up to the empty line and no further. `patience` is for all of it.
pub fn read(from: &mut BufReader<&TcpStream>, patience: Option<Duration>) -> io::Result<Vec<u8>> {
    let deadline = patience.map(|patience| Instant::now() + patience);
    let mut head = Vec::new();
    while !head.ends_with(b"\n\r\n") && !head.ends_with(b"\n\n") {
        let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        if left.is_some_and(|left| left.is_zero()) {
            return Err(ErrorKind::TimedOut.into());
        }
        if from.buffer().is_empty() {
            from.get_ref().set_read_timeout(left)?;
        }
        let arrived = match from.fill_buf() {
            Ok([]) => return Err(ErrorKind::UnexpectedEof.into()),
            Ok(arrived) => arrived.len(),
            Err(error) if error.kind() == ErrorKind::WouldBlock => continue,
            Err(error) => return Err(error),
        };
        from.take(arrived as u64).read_until(b'\n', &mut head)?;
        if head.len() > LONGEST {
            return Err(io::Error::new(ErrorKind::InvalidData, "the head is too long"));
        }
    }
    from.get_ref().set_read_timeout(None)?;
    Ok(head)
}

/// The header lines to pass on. Those that are `replaced` are left out too.
pub fn end_to_end(headers: &[Header], replaced: &[&str]) -> Vec<u8> {
    let is_kept = |header: &&Header| {
        !HOP_BY_HOP.iter().chain(replaced).any(|name| header.name.eq_ignore_ascii_case(name))
    };
    let line = |header: &Header| [header.name.as_bytes(), b": ", header.value, b"\r\n"].concat();
    headers.iter().filter(is_kept).flat_map(line).collect()
}

pub struct Response {
    pub status: u16,
    /// The status line and the headers to pass on, without the empty line.
    pub lines: Vec<u8>,
}

impl Response {
    pub fn read(from: &mut BufReader<&TcpStream>, patience: Option<Duration>) -> io::Result<Self> {
        let head = read(from, patience)?;
        let mut headers = [EMPTY_HEADER; MOST_HEADERS];
        let mut response = httparse::Response::new(&mut headers);
        let (Ok(_), Some(status), Some(line)) =
            (response.parse(&head), response.code, head.split_inclusive(|it| *it == b'\n').next())
        else {
            return Err(io::Error::new(ErrorKind::InvalidData, "its answer is not HTTP"));
        };
        Ok(Self { status, lines: [line, &end_to_end(response.headers, &[])].concat() })
    }
}
