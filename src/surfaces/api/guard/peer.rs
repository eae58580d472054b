//! Asks the kernel whose socket is at the other end of a connection from this machine.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::net::{IpAddr, SocketAddr};

use rustix::net::{self, AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, netlink};

use crate::surfaces::daemon::http::Peer;

const ESTABLISHED: u8 = 1;

/// The kernel's entry for a client's socket.
#[derive(Debug, PartialEq)]
struct Socket {
    state: u8,
    uid: u32,
    inode: u64,
}

impl Socket {
    /// One that its process has closed has no inode, and may read as uid 0.
    fn owner(self) -> Option<u32> {
        (self.state == ESTABLISHED && self.inode != 0).then_some(self.uid)
    }
}

pub fn uid(peer: &Peer) -> Option<u32> {
    if let Some(uid) = peer.uid.get() {
        return Some(*uid);
    }
    let uid = socket(peer)?.owner()?;
    Some(*peer.uid.get_or_init(|| uid))
}

/// The processes that hold the client's socket, of those that this user may look at.
pub fn processes(peer: &Peer) -> Vec<u32> {
    let Some(link) = socket(peer).map(|socket| format!("socket:[{}]", socket.inode)) else {
        return Vec::new();
    };
    let entries = |folder: &str| fs::read_dir(folder).into_iter().flatten().flatten();
    let holds_it = |pid: &u32| {
        entries(&format!("/proc/{pid}/fd"))
            .any(|fd| fs::read_link(fd.path()).is_ok_and(|to| to.as_os_str() == &*link))
    };
    let pids = entries("/proc").filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    pids.filter(holds_it).collect()
}

fn socket(peer: &Peer) -> Option<Socket> {
    let (client, server) = (canonical(peer.remote), canonical(peer.local));
    if !client.ip().is_loopback() && client.ip() != server.ip() {
        return None;
    }
    // Reading the whole table takes milliseconds, but works without the `tcp_diag` module.
    diagnose(client, server).or_else(|| scan_table(client, server))
}

fn canonical(address: SocketAddr) -> SocketAddr {
    SocketAddr::new(address.ip().to_canonical(), address.port())
}

/// Looks up one socket by both of its addresses; see sock_diag(7).
fn diagnose(client: SocketAddr, server: SocketAddr) -> Option<Socket> {
    const SOCK_DIAG_BY_FAMILY: u16 = 20;
    const NLM_F_REQUEST: u16 = 1;
    const IPPROTO_TCP: u8 = 6;
    const REQUEST_BYTES: u32 = 72;
    let octets = |address: SocketAddr| match address.ip() {
        IpAddr::V4(ip) => [&ip.octets()[..], &[0; 12]].concat(),
        IpAddr::V6(ip) => ip.octets().to_vec(),
    };
    let family = if client.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 };
    let request = [
        &REQUEST_BYTES.to_ne_bytes()[..],
        &SOCK_DIAG_BY_FAMILY.to_ne_bytes(),
        &NLM_F_REQUEST.to_ne_bytes(),
        &[0; 8], // sequence number and port id
        &[family.as_raw() as u8, IPPROTO_TCP, 0, 0],
        &[0xff; 4], // any state
        &client.port().to_be_bytes(),
        &server.port().to_be_bytes(),
        &octets(client),
        &octets(server),
        &[0; 4],    // any interface
        &[0xff; 8], // no cookie
    ]
    .concat();
    let socket = net::socket_with(
        AddressFamily::NETLINK,
        SocketType::DGRAM,
        SocketFlags::CLOEXEC,
        Some(netlink::SOCK_DIAG),
    )
    .ok()?;
    net::send(&socket, &request, SendFlags::empty()).ok()?;
    let mut reply = [0; 512];
    let (length, _) = net::recv(&socket, &mut reply[..], RecvFlags::DONTWAIT).ok()?;
    // A 16-byte header, then `struct inet_diag_msg`.
    let word =
        |at: usize| Some(u32::from_ne_bytes(reply[..length].get(at..at + 4)?.try_into().ok()?));
    if reply[4..6] != SOCK_DIAG_BY_FAMILY.to_ne_bytes() {
        return None;
    }
    Some(Socket { state: reply[17], uid: word(80)?, inode: word(84)?.into() })
}

fn scan_table(client: SocketAddr, server: SocketAddr) -> Option<Socket> {
    let tables =
        ["/proc/net/tcp", "/proc/net/tcp6"].into_iter().filter_map(|path| File::open(path).ok());
    tables.flat_map(|table| BufReader::new(table).lines().map_while(Result::ok)).find_map(|line| {
        let columns: Vec<_> = line.split_whitespace().collect();
        let [_, local, remote, state, _, _, _, uid, _, inode, ..] = columns[..] else {
            return None;
        };
        if address(local)? != client || address(remote)? != server {
            return None;
        }
        Some(Socket {
            state: u8::from_str_radix(state, 16).ok()?,
            uid: uid.parse().ok()?,
            inode: inode.parse().ok()?,
        })
    })
}

/// Hex digits of 32-bit words in the machine's byte order, a colon, and the port.
fn address(column: &str) -> Option<SocketAddr> {
    let (ip, port) = column.split_once(':')?;
    let words = hex::decode(ip).ok()?;
    let bytes: Vec<u8> = words
        .as_chunks()
        .0
        .iter()
        .flat_map(|word| u32::from_be_bytes(*word).to_ne_bytes())
        .collect();
    let ip = match <[u8; 4]>::try_from(&bytes[..]) {
        Ok(v4) => IpAddr::from(v4),
        Err(_) => IpAddr::from(<[u8; 16]>::try_from(bytes).ok()?),
    };
    Some(canonical(SocketAddr::new(ip, u16::from_str_radix(port, 16).ok()?)))
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, TcpStream};

    use super::*;

    #[test]
    fn both_lookups_name_an_open_socket_and_neither_a_closed_one() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = listener.local_addr().unwrap();
        let stream = TcpStream::connect(server).unwrap();
        let (_accepted, client) = listener.accept().unwrap();
        let owners = |client| {
            [diagnose, scan_table].map(|look_up| look_up(client, server).and_then(Socket::owner))
        };

        assert_eq!(owners(client), [Some(rustix::process::geteuid().as_raw()); 2]);
        let same_port_elsewhere = SocketAddr::new([127, 0, 0, 2].into(), client.port());
        assert_eq!(owners(same_port_elsewhere), [None; 2]);
        // Another test's fork may hold the descriptor for a moment; a shutdown doesn't wait for that.
        stream.shutdown(std::net::Shutdown::Both).unwrap();
        drop(stream);
        assert_eq!(owners(client), [None; 2]);
    }
}
