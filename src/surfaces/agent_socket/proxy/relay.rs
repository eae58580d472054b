//! Carries bytes both ways until both sides are done, or one is gone.

use std::io::{self, BufReader};
use std::net::{Shutdown, TcpStream};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;
use rustix::net::sockopt::{set_socket_keepalive, set_tcp_keepidle};

/// A connection may be silent for any time. Probes find out whether its peer is still there.
const PROBE_AFTER: Duration = Duration::from_secs(30);

pub fn tunnel(mut agent: BufReader<&TcpStream>, host: &TcpStream) -> io::Result<()> {
    let near = *agent.get_ref();
    let upload = || io::copy(&mut agent, &mut &*host);
    both_ways(near, host, upload, || io::copy(&mut &*host, &mut &*near).map(drop))
}

/// The end of one direction is passed on, and leaves the other open. A shutdown fails only on a
/// socket that is closed already.
pub fn both_ways(
    agent: &TcpStream,
    host: &TcpStream,
    upload: impl FnOnce() -> io::Result<u64> + Send,
    download: impl FnOnce() -> io::Result<()>,
) -> io::Result<()> {
    for stream in [agent, host] {
        stream.set_nodelay(true)?;
        set_socket_keepalive(stream, true)?;
        set_tcp_keepidle(stream, PROBE_AFTER)?;
    }
    std::thread::scope(|scope| {
        scope.spawn(|| {
            // The host may have said why it takes no more, so the download goes on.
            if upload().is_err() {
                agent.shutdown(Shutdown::Read).ok();
            }
            host.shutdown(Shutdown::Write).ok();
            // A host that never closes must not keep this process once the agent is gone.
            retry_on_intr(|| poll(&mut [PollFd::new(agent, PollFlags::HUP)], None)).ok();
            host.shutdown(Shutdown::Both).ok();
        });
        let downloaded = download();
        agent.shutdown(if downloaded.is_ok() { Shutdown::Write } else { Shutdown::Both }).ok();
        if downloaded.is_err() {
            host.shutdown(Shutdown::Both).ok();
        }
        downloaded
    })
}
