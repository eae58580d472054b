//! An HTTP relay on loopback that puts trouble between the product and a real server.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;
use std::time::{Duration, Instant};

#[derive(Clone, PartialEq)]
pub enum Trouble {
    /// Every connection is dropped unanswered.
    Outage,
    /// No request is answered until the trouble ends.
    Hang,
    /// 429 with `Retry-After`, until then.
    Throttle(Instant),
    /// The next `POST` whose path holds this is carried out, but never answered.
    LoseAnswer(&'static str),
}

#[derive(Default)]
struct State {
    trouble: Option<Trouble>,
    requests: usize,
    troubled: usize,
}

type Shared = (Mutex<State>, Condvar);

pub struct Relay {
    pub port: u16,
    shared: Arc<Shared>,
}

impl Relay {
    /// Serves until the test's process ends.
    pub fn to(server: u16) -> Self {
        let listener = TcpListener::bind(("127.0.0.1", super::free_port())).unwrap();
        let relay = Self { port: listener.local_addr().unwrap().port(), shared: Arc::default() };
        let shared = relay.shared.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let shared = shared.clone();
                // An error is a peer that left, as a killed one does.
                thread::spawn(move || serve(&client, server, &shared).ok());
            }
        });
        relay
    }

    pub fn cause(&self, trouble: Trouble) {
        self.set(Some(trouble));
    }

    pub fn heal(&self) {
        self.set(None);
    }

    fn set(&self, trouble: Option<Trouble>) {
        self.shared.0.lock().unwrap().trouble = trouble;
        self.shared.1.notify_all();
    }

    /// How many requests have come.
    pub fn requests(&self) -> usize {
        self.shared.0.lock().unwrap().requests
    }

    /// How many of them met trouble.
    pub fn troubled(&self) -> usize {
        self.shared.0.lock().unwrap().troubled
    }
}

/// One request for each connection, so that only its head needs reading.
fn serve(mut client: &TcpStream, server: u16, (state, changed): &Shared) -> io::Result<()> {
    let mut request = BufReader::new(client);
    let mut head = String::new();
    for line in (&mut request).lines() {
        match line? {
            line if line.is_empty() => break,
            line if line.to_lowercase().starts_with("connection:") => {}
            line => head += &format!("{line}\r\n"),
        }
    }
    let Some(first) = head.lines().next() else { return Ok(()) };
    let trouble = state.lock().unwrap().meet(first);
    match trouble {
        Some(Trouble::Outage) => return Ok(()),
        Some(Trouble::Hang) => {
            let hangs = |state: &mut State| state.trouble == Some(Trouble::Hang);
            drop(changed.wait_while(state.lock().unwrap(), hangs).unwrap());
            return Ok(());
        }
        Some(Trouble::Throttle(until)) => {
            let seconds = (until + Duration::from_secs(1)).duration_since(Instant::now()).as_secs();
            let headers =
                format!("Retry-After: {seconds}\r\nContent-Length: 0\r\nConnection: close");
            write!(client, "HTTP/1.1 429 Too Many Requests\r\n{headers}\r\n\r\n")?;
            return io::copy(&mut request, &mut io::sink()).map(drop);
        }
        Some(Trouble::LoseAnswer(_)) | None => {}
    }

    let server = TcpStream::connect(("127.0.0.1", server))?;
    (&server).write_all(format!("{head}Connection: close\r\n\r\n").as_bytes())?;
    thread::scope(|scope| {
        scope.spawn(|| io::copy(&mut request, &mut &server));
        let answered = match trouble {
            None => io::copy(&mut &server, &mut client),
            Some(_) => io::copy(&mut &server, &mut io::sink()),
        };
        client.shutdown(Shutdown::Both).and(answered).map(drop)
    })
}

impl State {
    /// The trouble that the request with this first line meets.
    fn meet(&mut self, request: &str) -> Option<Trouble> {
        self.requests += 1;
        let met = match &self.trouble {
            Some(Trouble::Throttle(until)) if *until <= Instant::now() => None,
            Some(Trouble::LoseAnswer(path)) => {
                let is_meant = request.starts_with("POST ") && request.contains(path);
                self.trouble.take_if(|_| is_meant)
            }
            lasting => lasting.clone(),
        };
        self.troubled += usize::from(met.is_some());
        met
    }
}
