//! A request for an `http://` URL. Exactly one is passed on: through the operator's proxy, a second
//! on the same connection could go to any host.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::net::TcpStream;

use super::failure::Failure;
use super::head::Response;
use super::relay;
use super::route::Link;
use crate::model::{Endpoint, HostRefusal};

const LONGEST_CHUNK_LINE: u64 = 1024;

pub struct Plain {
    pub method: String,
    pub path: String,
    /// The digit after `HTTP/1.`
    pub version: u8,
    pub headers: Vec<u8>,
    pub body: Body,
}

pub enum Body {
    Absent,
    Sized(u64),
    Chunked,
}

impl Plain {
    /// These are written anew, so that the next reader sees the host and the body that we saw.
    pub const OWN_HEADERS: [&str; 3] = ["host", "content-length", "transfer-encoding"];

    /// `note` hears whether the operator's proxy let the request through.
    pub fn exchange(
        &self,
        endpoint: &Endpoint,
        mut agent: BufReader<&TcpStream>,
        link: Link,
        note: impl FnOnce(Option<&HostRefusal>),
    ) -> io::Result<()> {
        let (mut to_agent, mut to_host) = (*agent.get_ref(), &link.stream);
        let (near, far) = (to_agent, to_host);
        let upload = || {
            to_host.write_all(&self.head(endpoint, &link))?;
            self.body.copy(&mut agent, &mut to_host)?;
            io::copy(&mut agent, &mut io::sink())
        };
        let download = || {
            let mut host = BufReader::new(far);
            let failure = match (final_response(&mut host, near), &link.proxy) {
                (Err(cause), _) => Failure::Unreachable(endpoint.clone(), cause),
                (Ok(Response { status: 407, .. }), Some(proxy)) => {
                    let refusal = proxy.refusal(407);
                    note(Some(&refusal));
                    Failure::Refused(endpoint.clone(), refusal)
                }
                // Some proxies quote the request in an error page, and our password with it.
                (Ok(Response { status: status @ 400.., .. }), Some(it)) if !it.login.is_empty() => {
                    note(None);
                    let ends = "Content-Length: 0\r\nConnection: close\r\n\r\n";
                    return write!(to_agent, "HTTP/1.1 {status} Error\r\n{ends}");
                }
                (Ok(Response { lines, .. }), _) => {
                    note(None);
                    to_agent.write_all(&[&lines[..], b"Connection: close\r\n\r\n"].concat())?;
                    return io::copy(&mut host, &mut to_agent).map(drop);
                }
            };
            to_agent.write_all(failure.response().as_bytes())
        };
        relay::both_ways(near, far, upload, download)
    }

    fn head(&self, endpoint: &Endpoint, link: &Link) -> Vec<u8> {
        let Self { method, path, version, headers, body } = self;
        let host = match endpoint.port {
            80 => endpoint.host().to_string(),
            _ => endpoint.to_string(),
        };
        let (origin, login) = match &link.proxy {
            Some(proxy) => (format!("http://{host}"), proxy.login.as_str()),
            None => (String::new(), ""),
        };
        let length = match body {
            Body::Absent => String::new(),
            Body::Sized(length) => format!("Content-Length: {length}\r\n"),
            Body::Chunked => "Transfer-Encoding: chunked\r\n".to_owned(),
        };
        let ours = format!(
            "{method} {origin}{path} HTTP/1.{version}\r\nHost: {host}\r\nConnection: close\r\n\
             {login}{length}"
        );
        [ours.as_bytes(), headers, b"\r\n"].concat()
    }
}

/// Passes on those before it, such as `100 Continue`. A model may take any time to answer.
fn final_response(host: &mut BufReader<&TcpStream>, mut agent: &TcpStream) -> io::Result<Response> {
    loop {
        match Response::read(host, None)? {
            Response { status: 100..200, lines } => {
                agent.write_all(&[&lines[..], b"\r\n"].concat())?
            }
            response => return Ok(response),
        }
    }
}

impl Body {
    fn copy(&self, from: &mut impl BufRead, to: &mut impl Write) -> io::Result<()> {
        match self {
            Self::Absent => Ok(()),
            Self::Sized(length) => copy_exactly(*length, from, to),
            Self::Chunked => copy_chunks(from, to),
        }
    }
}

/// Without their extensions and trailers.
fn copy_chunks(from: &mut impl BufRead, to: &mut impl Write) -> io::Result<()> {
    loop {
        let Ok(httparse::Status::Complete((_, length))) = httparse::parse_chunk_size(&line(from)?)
        else {
            return Err(ErrorKind::InvalidData.into());
        };
        if length == 0 {
            return to.write_all(b"0\r\n\r\n");
        }
        to.write_all(format!("{length:x}\r\n").as_bytes())?;
        copy_exactly(length, from, to)?;
        if line(from)? != b"\r\n" {
            return Err(ErrorKind::InvalidData.into());
        }
        to.write_all(b"\r\n")?;
    }
}

fn line(from: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    from.take(LONGEST_CHUNK_LINE).read_until(b'\n', &mut line).map(|_| line)
}

fn copy_exactly(length: u64, from: &mut impl Read, to: &mut impl Write) -> io::Result<()> {
    let copied = io::copy(&mut from.take(length), to)?;
    if copied == length { Ok(()) } else { Err(ErrorKind::UnexpectedEof.into()) }
}
