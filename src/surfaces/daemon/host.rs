//! What the runner gives to each part.

use std::fmt::Display;
use std::net::{TcpListener, ToSocketAddrs};
use std::sync::{Arc, Mutex};

use super::wakeups::{Waker, Wakeup};
use crate::core::engine::Engine;
use crate::model::{Context, Error, Pulse, Result, Service, Stop, locked};
use crate::sys::systemd::notify;

#[derive(Clone)]
pub struct Host {
    pub engine: Engine,
    pub stop: Stop,
    service: Service,
    socket: Option<Arc<TcpListener>>,
    pulses: Pulses,
    waker: Waker,
}

impl Host {
    pub(super) fn new(
        engine: Engine,
        service: Service,
        socket: Option<TcpListener>,
        waker: Waker,
    ) -> Self {
        Self {
            engine,
            stop: Stop::default(),
            service,
            socket: socket.map(Arc::new),
            pulses: Pulses::default(),
            waker,
        }
    }

    /// Says that the part is serving. `start` and systemd wait for this, so call it before any
    /// request to the outside.
    pub fn ready(&self) {
        self.waker.send(Wakeup::Ready(self.service));
    }

    /// Sets the line that `systemctl status` shows.
    pub fn status(&self, line: &str) {
        notify::status(line);
    }

    /// Puts a work loop under the watchdog, in place of any earlier one of that name.
    pub fn pulse(&self, name: &str) -> Pulse {
        self.pulses.add(name)
    }

    /// Whether systemd holds the port, and so starts this process again for the next request.
    pub fn socket_activated(&self) -> bool {
        self.socket.is_some()
    }

    /// The socket that systemd passed, or else a new one on `address`.
    pub fn listener(&self, address: impl ToSocketAddrs + Display) -> Result<TcpListener> {
        if let Some(socket) = &self.socket {
            return socket.try_clone().context(|| "share the socket from systemd");
        }
        TcpListener::bind(&address).map_err(|error| {
            let fix = match error.kind() {
                std::io::ErrorKind::AddrInUse => {
                    "stop what is using that port, or choose another in the config"
                }
                _ => "check the host and port in the config",
            };
            Error::failed(format!("cannot listen on {address}: {error}; {fix}"))
        })
    }

    pub(super) fn pulses(&self) -> &Pulses {
        &self.pulses
    }
}

/// Work loops by name.
#[derive(Clone, Default)]
pub(super) struct Pulses(Arc<Mutex<std::collections::BTreeMap<String, Pulse>>>);

impl Pulses {
    pub fn add(&self, name: &str) -> Pulse {
        let pulse = Pulse::default();
        locked(&self.0).insert(name.to_owned(), pulse.clone());
        pulse
    }

    pub fn late(&self) -> Vec<String> {
        let pulses = locked(&self.0);
        pulses.iter().filter(|(_, pulse)| pulse.is_late()).map(|(name, _)| name.clone()).collect()
    }
}
