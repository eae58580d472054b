//! From a host's name to a connection: decide by the name, look it up once, decide by its
//! addresses, and dial those.

use std::collections::BTreeMap;
use std::io::{self, BufReader, ErrorKind, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, TcpStream, ToSocketAddrs, UdpSocket};
use std::sync::mpsc;
use std::time::Duration;

use super::failure::Failure;
use super::head::Response;
use super::operators_proxy::OperatorsProxy;
use crate::config::{Allowance, AllowedHosts};
use crate::model::Endpoint;

const PATIENCE: Duration = Duration::from_secs(20);
/// For a lookup that may never be answered, and for an address that has others after it.
const SHORT_PATIENCE: Duration = Duration::from_secs(3);
const MOST_ADDRESSES: usize = 6;

pub struct Link {
    pub stream: TcpStream,
    /// The operator's proxy, if that is at the other end and still has to be told the host.
    pub proxy: Option<OperatorsProxy>,
}

pub fn open(
    hosts: &AllowedHosts,
    variables: &BTreeMap<String, String>,
    target: &Endpoint,
    is_tunnel: bool,
) -> Result<Link, Failure> {
    let refused = |refusal| Failure::Refused(target.clone(), refusal);
    let unreachable = |cause| Failure::Unreachable(target.clone(), cause);
    let allowance = hosts.by_name(target).map_err(refused)?;
    let Some(proxy) = OperatorsProxy::choose(variables, target, is_tunnel).map_err(refused)? else {
        let addresses = look_up(target, PATIENCE).map_err(unreachable)?;
        allowance.by_address(&addresses, is_own).map_err(refused)?;
        return Ok(Link {
            stream: dial(&addresses, target.port).map_err(unreachable)?,
            proxy: None,
        });
    };
    // Behind a proxy, names need not resolve here. The default hosts are spared the wait for that:
    // no agent can choose where they lead.
    if allowance == Allowance::Listed {
        let addresses = look_up(target, SHORT_PATIENCE).unwrap_or_default();
        allowance.by_address(&addresses, is_own).map_err(refused)?;
    }
    let failed =
        |cause| unreachable(io::Error::other(format!("the proxy in {}: {cause}", proxy.variable)));
    let addresses = look_up(&proxy.endpoint, PATIENCE).map_err(failed)?;
    let stream = dial(&addresses, proxy.endpoint.port).map_err(failed)?;
    if !is_tunnel {
        return Ok(Link { stream, proxy: Some(proxy) });
    }
    match ask_for_tunnel(&stream, &proxy, target).map_err(failed)? {
        200..300 => Ok(Link { stream, proxy: None }),
        status => Err(refused(proxy.refusal(status))),
    }
}

fn ask_for_tunnel(
    mut stream: &TcpStream,
    proxy: &OperatorsProxy,
    to: &Endpoint,
) -> io::Result<u16> {
    let request = format!("CONNECT {to} HTTP/1.1\r\nHost: {to}\r\n{}\r\n", proxy.login);
    stream.write_all(request.as_bytes())?;
    // Byte by byte, since what follows the head is the host's.
    Ok(Response::read(&mut BufReader::with_capacity(1, stream), Some(PATIENCE))?.status)
}

fn look_up(endpoint: &Endpoint, patience: Duration) -> io::Result<Vec<IpAddr>> {
    let name = endpoint.host().to_string();
    if let Some(address) = endpoint.address() {
        return Ok(vec![address]);
    }
    if name == "localhost" || name.ends_with(".localhost") {
        return Ok(vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]);
    }
    // The resolver has no deadline of its own.
    let (answer, answered) = mpsc::channel();
    std::thread::spawn(move || answer.send((name.as_str(), 0).to_socket_addrs()));
    let late = |_| io::Error::new(ErrorKind::TimedOut, "the lookup of its name timed out");
    let found = answered.recv_timeout(patience).map_err(late)??;
    Ok(found.map(|it| it.ip().to_canonical()).collect())
}

/// Only an address of this machine can be a source. Binding alone may be allowed for any address,
/// and connecting by UDP sends nothing.
fn is_own(address: IpAddr) -> bool {
    let Ok(socket) = UdpSocket::bind((address, 0)) else { return false };
    let binds_any =
        || std::fs::read("/proc/sys/net/ipv6/ip_nonlocal_bind").is_ok_and(|it| it == b"1\n");
    match address {
        IpAddr::V6(_) if binds_any() => UdpSocket::bind((Ipv6Addr::UNSPECIFIED, 0))
            .and_then(|socket| socket.connect((address, 9)).and_then(|()| socket.local_addr()))
            .is_ok_and(|source| source.ip() == address),
        _ => socket.connect((address, 9)).is_ok(),
    }
}

/// The two families take turns, so that a dead route for one costs one short wait.
fn dial(addresses: &[IpAddr], port: u16) -> io::Result<TcpStream> {
    let turn = |at: usize| {
        addresses[..at].iter().filter(|it| it.is_ipv4() == addresses[at].is_ipv4()).count()
    };
    let mut order: Vec<_> = (0..addresses.len()).collect();
    order.sort_by_key(|at| turn(*at));
    order.truncate(MOST_ADDRESSES);
    let mut first_error = None;
    for at in &order {
        let patience = if Some(at) == order.last() { PATIENCE } else { SHORT_PATIENCE };
        match TcpStream::connect_timeout(&(addresses[*at], port).into(), patience) {
            Ok(stream) => return Ok(stream),
            Err(error) => first_error = first_error.or(Some(error)),
        }
    }
    Err(first_error.unwrap_or_else(|| io::Error::other("its name has no address")))
}
