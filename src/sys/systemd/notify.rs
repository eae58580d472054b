//! What a daemon tells its manager, and what it inherits from it. Without one, all are no-ops.

use std::net::TcpListener;
use std::os::fd::{FromRawFd, IntoRawFd};
use std::time::Duration;

use libsystemd::activation::{IsType, receive_descriptors_with_names};
use sd_notify::NotifyState;

use crate::model::{Context, Error, Result, Service, text};

pub fn ready() {
    send(NotifyState::Ready);
}

pub fn stopping() {
    send(NotifyState::Stopping);
}

pub fn feed_watchdog() {
    send(NotifyState::Watchdog);
}

/// A line break in the text would start another instruction to the manager.
pub fn status(line: &str) {
    send(NotifyState::Status(&text::one_line(line, 400)));
}

/// How long the manager waits for [`feed_watchdog`] before it kills this process.
pub fn watchdog_period() -> Option<Duration> {
    sd_notify::watchdog_enabled()
}

fn send(state: NotifyState) {
    if let Err(error) = sd_notify::notify(&[state]) {
        tracing::warn!("cannot notify systemd: {error}");
    }
}

pub fn logs_to_journal() -> bool {
    libsystemd::logging::connected_to_journal()
}

/// Takes over the socket that a socket unit passed to this process. Call it once.
pub fn inherited_listener(service: Service) -> Result<Option<TcpListener>> {
    if std::env::var_os("LISTEN_FDNAMES").is_none() {
        return Ok(None);
    }
    let passed =
        receive_descriptors_with_names(false).context(|| "read the socket from systemd")?;
    let Some((socket, name)) = passed.into_iter().next() else {
        return Ok(None);
    };
    if !socket.is_inet() {
        return Err(Error::failed(format!(
            "the socket {name} given to {service} is not TCP; run `the-loop units install`"
        )));
    }
    // SAFETY: systemd opened this descriptor for this process, and nothing else here owns it.
    Ok(Some(unsafe { TcpListener::from_raw_fd(socket.into_raw_fd()) }))
}
