//! What an agent asks of the proxy.

use std::io::{BufReader, ErrorKind};
use std::net::TcpStream;
use std::time::Duration;

use httparse::{EMPTY_HEADER, Header};

use super::failure::Failure::{self, Malformed};
use super::head::{self, MOST_HEADERS};
use super::plain::{Body, Plain};
use crate::model::Endpoint;

pub struct Request {
    pub endpoint: Endpoint,
    /// `None` for CONNECT.
    pub plain: Option<Plain>,
}

impl Request {
    pub fn read(agent: &mut BufReader<&TcpStream>, patience: Duration) -> Result<Self, Failure> {
        let head = head::read(agent, Some(patience)).map_err(|error| match error.kind() {
            ErrorKind::InvalidData => Malformed("its head is longer than 64 KiB"),
            ErrorKind::TimedOut => Malformed("its head took too long to arrive"),
            _ => Malformed("it ends before its head does"),
        })?;
        Self::parse(&head)
    }

    fn parse(head: &[u8]) -> Result<Self, Failure> {
        let mut headers = [EMPTY_HEADER; MOST_HEADERS];
        let mut request = httparse::Request::new(&mut headers);
        let (Ok(httparse::Status::Complete(_)), Some(method), Some(target), Some(version)) =
            (request.parse(head), request.method, request.path, request.version)
        else {
            return Err(Malformed("it is not HTTP/1, or has too many headers"));
        };
        let endpoint = |authority, usual_port| {
            Endpoint::parse(authority, usual_port)
                .ok_or(Malformed("it names no valid host and port"))
        };
        if method == "CONNECT" {
            return Ok(Self { endpoint: endpoint(target, None)?, plain: None });
        }
        // The operator's proxy would echo the request, with the password that we add to it.
        if ["TRACE", "TRACK", "CONNECT"].iter().any(|it| method.eq_ignore_ascii_case(it)) {
            return Err(Malformed("its method is not supported"));
        }
        let rest = match target.split_once("://") {
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("http") => rest,
            _ => return Err(Malformed("ask for a whole http:// URL, or use CONNECT for all else")),
        };
        let (authority, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        let plain = Plain {
            method: method.to_owned(),
            path: if path.starts_with('/') { path.to_owned() } else { format!("/{path}") },
            version,
            headers: head::end_to_end(request.headers, &Plain::OWN_HEADERS),
            body: body(request.headers).ok_or(Malformed("the length of its body is unclear"))?,
        };
        Ok(Self { endpoint: endpoint(authority, Some(80))?, plain: Some(plain) })
    }
}

/// `None` if two readers could disagree on where it ends.
fn body(headers: &[Header]) -> Option<Body> {
    let values = |name: &str| -> Vec<_> {
        headers.iter().filter(|it| it.name.eq_ignore_ascii_case(name)).map(|it| it.value).collect()
    };
    match (&values("content-length")[..], &values("transfer-encoding")[..]) {
        ([], []) => Some(Body::Absent),
        ([length], []) => str::from_utf8(length).ok()?.parse().ok().map(Body::Sized),
        ([], [coding]) if coding.eq_ignore_ascii_case(b"chunked") => Some(Body::Chunked),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::net::TcpListener;

    use super::*;

    #[test]
    fn a_request_that_could_be_read_in_two_ways_is_not_passed_on() {
        let post = |headers| format!("POST http://a.example/ HTTP/1.1\r\n{headers}");
        for (head, fault) in [
            ("GET / HTTP/1.1\r\nHost: a.example".into(), "whole http:// URL"),
            ("GET https://a.example/ HTTP/1.1".into(), "use CONNECT"),
            ("GET http://a.example@b.example/ HTTP/1.1".into(), "no valid host"),
            ("GET http://a.example\\.b.example/ HTTP/1.1".into(), "no valid host"),
            ("CONNECT a.example HTTP/1.1".into(), "no valid host and port"),
            ("TRACE http://a.example/ HTTP/1.1".into(), "method"),
            ("SSH-2.0-OpenSSH".into(), "not HTTP/1"),
            (post("Content-Length: 1\r\nContent-Length: 2"), "unclear"),
            (post("Content-Length: 1\r\nTransfer-Encoding: chunked"), "unclear"),
            (post("Content-Length: -1"), "unclear"),
            (post("Transfer-Encoding: gzip"), "unclear"),
        ] {
            let failure = Request::parse(format!("{head}\r\n\r\n").as_bytes()).err().expect(&head);
            assert!(failure.to_string().contains(fault), "{head}: {failure}");
        }
    }

    #[test]
    fn a_head_is_bounded_in_time_and_in_size() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        for (length, patience, fault) in
            [(10, 20, "too long to arrive"), (66_000, 60_000, "64 KiB")]
        {
            let mut client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
            let (server, _) = listener.accept().unwrap();
            std::thread::scope(|scope| {
                scope.spawn(|| client.write_all(&vec![b'a'; length]).unwrap());
                let patience = Duration::from_millis(patience);
                let failure = Request::read(&mut BufReader::new(&server), patience).err().unwrap();
                assert!(failure.to_string().contains(fault), "{failure}");
            });
        }
    }
}
