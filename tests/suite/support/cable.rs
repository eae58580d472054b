//! A TCP relay on loopback that can be cut, as a network is: nothing is refused, and nothing arrives.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;

use super::free_port;

#[derive(Default)]
struct Switch {
    is_cut: Mutex<bool>,
    changed: Condvar,
}

pub(super) struct Cable {
    /// One for each server, in their order.
    pub ports: Vec<u16>,
    switch: Arc<Switch>,
}

impl Cable {
    /// Serves until the test's process ends.
    pub fn to(servers: &[u16]) -> Self {
        let switch = Arc::<Switch>::default();
        let listen = |&server: &u16| {
            let (port, switch) = (free_port(), switch.clone());
            let listener = TcpListener::bind(("127.0.0.1", port)).unwrap();
            thread::spawn(move || {
                for client in listener.incoming().flatten() {
                    let switch = switch.clone();
                    // An error is a peer that left, as a killed one does.
                    thread::spawn(move || switch.serve(&client, server).ok());
                }
            });
            port
        };
        Self { ports: servers.iter().map(listen).collect(), switch }
    }

    /// What was sent during a cut arrives after it, as TCP would have it.
    pub fn set_cut(&self, is_cut: bool) {
        *self.switch.is_cut.lock().unwrap() = is_cut;
        self.switch.changed.notify_all();
    }
}

impl Drop for Cable {
    fn drop(&mut self) {
        self.set_cut(false);
    }
}

impl Switch {
    fn await_mending(&self) {
        drop(self.changed.wait_while(self.is_cut.lock().unwrap(), |is_cut| *is_cut).unwrap());
    }

    fn serve(&self, client: &TcpStream, server: u16) -> io::Result<()> {
        self.await_mending();
        let server = TcpStream::connect(("127.0.0.1", server))?;
        thread::scope(|scope| {
            scope.spawn(|| self.pass_on(client, &server));
            self.pass_on(&server, client)
        })
    }

    fn pass_on(&self, mut from: &TcpStream, mut to: &TcpStream) -> io::Result<()> {
        to.set_nodelay(true)?;
        let mut bytes = vec![0; 1 << 16];
        loop {
            let count = from.read(&mut bytes).unwrap_or(0);
            self.await_mending();
            if count == 0 || to.write_all(&bytes[..count]).is_err() {
                return to.shutdown(Shutdown::Both);
            }
        }
    }
}
