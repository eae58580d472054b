//! One connection to one server, and why there is none.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use async_nats::{Client, ConnectError, ConnectErrorKind, ConnectOptions, Event};
use secrecy::ExposeSecret;

use crate::config::{Config, text};
use crate::model::{Error, Result, Service, Stop, locked};
use crate::sys::net;

const HANDSHAKE: Duration = Duration::from_secs(2);
/// The client gives a silent server up after three of these.
const PING: Duration = Duration::from_millis(400);
/// A subscriber that is further behind loses messages, and reads them from the stream.
const BACKLOG: usize = 512;
/// What headers may add to a message.
const HEADROOM: usize = 512;

pub struct Connection {
    pub client: Client,
    pub address: String,
    pub since: Instant,
    /// Once it is lost it is never used again, so no call waits in the client's buffer.
    pub lost: Stop,
    /// The server's last complaint, such as a subject that this user may not publish to.
    pub complaint: Arc<Mutex<Option<String>>>,
}

impl Connection {
    /// The largest body that fits one message.
    pub fn room(&self) -> usize {
        self.client.max_payload().saturating_sub(HEADROOM).max(1)
    }
}

pub async fn dial(config: &Config, address: &str) -> Result<Connection> {
    let (lost, complaint) = (Stop::default(), Arc::new(Mutex::new(None)));
    let told = (lost.clone(), complaint.clone());
    let options = with_login(config).map_err(|error| Error::unavailable(error.message))?;
    let options = options
        .name(format!("the-loop {}", config.instance.name))
        .connection_timeout(HANDSHAKE)
        .ping_interval(PING)
        .subscription_capacity(BACKLOG)
        .request_timeout(None)
        .ignore_discovered_servers()
        // The fewest that it allows.
        .max_reconnects(1)
        .event_callback(move |event| {
            match event {
                Event::Disconnected | Event::Closed => told.0.request(),
                Event::ServerError(error) => *locked(&told.1) = Some(error.to_string()),
                _ => {}
            }
            std::future::ready(())
        });
    // Looking the host up has no deadline of its own.
    let client = match tokio::time::timeout(2 * HANDSHAKE, options.connect(address)).await {
        Ok(connected) => connected.map_err(|error| explain(address, &error))?,
        Err(_) => return Err(explain(address, &ConnectErrorKind::TimedOut.into())),
    };
    Ok(Connection { client, address: address.into(), since: Instant::now(), lost, complaint })
}

/// The files are read for each connection, so they can be replaced at any time.
fn with_login(config: &Config) -> Result<ConnectOptions> {
    if let Some(fault) = config.fault(Service::Cluster) {
        return Err(Error::config(fault));
    }
    net::install_tls();
    let cluster = &config.cluster;
    let secret =
        |name: &Option<String>| Some(config.secret(name.as_ref()?)?.expose_secret().to_owned());
    let mut options = ConnectOptions::new();
    if let Some((user, password)) = cluster.user.clone().zip(secret(&cluster.password_env)) {
        options = options.user_and_password(user, password);
    }
    if let Some(token) = secret(&cluster.token_env) {
        options = options.token(token);
    }
    if let Some(seed) = secret(&cluster.nkey_seed_env) {
        options = options.nkey(seed);
    }
    if let Some(path) = &cluster.credentials_file {
        let unusable = |why: String| {
            Error::config(format!(
                "{} is not a NATS credentials file ({why}); make one with `nsc generate creds`",
                path.display()
            ))
        };
        let bytes = text::read(path).map_err(|error| unusable(error.to_string()))?;
        let read = text::decode(&bytes.unwrap_or_default())
            .map_err(|_| unusable("it is not text".into()))?;
        // The parser takes no indent and no blank line, and needs the last line ended.
        let lines = read.lines().map(str::trim).filter(|line| !line.is_empty());
        let tidy: String = lines.flat_map(|line| [line, "\n"]).collect();
        options = options.credentials(&tidy).map_err(|error| unusable(error.to_string()))?;
    }
    if let Some(authority) = &cluster.ca_file {
        options = options.add_root_certificates(authority.clone());
    }
    if let Some((certificate, key)) = cluster.cert_file.clone().zip(cluster.key_file.clone()) {
        options = options.add_client_certificate(certificate, key);
    }
    Ok(options)
}

fn explain(address: &str, error: &ConnectError) -> Error {
    let said = error.to_string();
    // What follows a semicolon is advice for a programmer.
    let said = said.split(';').next().unwrap_or_default();
    let says = |words: &str| said.to_ascii_lowercase().contains(words);
    Error::unavailable(match error.kind() {
        ConnectErrorKind::AuthorizationViolation => format!(
            "{address} refused the credentials; check cluster.credentialsFile, cluster.user and \
             cluster.passwordEnv, cluster.tokenEnv or cluster.nkeySeedEnv"
        ),
        ConnectErrorKind::Authentication => format!(
            "the nkey seed cannot sign for {address}; give a user's whole seed, which starts with SU"
        ),
        ConnectErrorKind::Dns => format!("the host of {address} is unknown; check cluster.servers"),
        ConnectErrorKind::TimedOut => {
            format!(
                "{address} does not answer; check that nats-server runs there, and the firewall"
            )
        }
        _ if says("connection refused") => {
            format!("nothing listens at {address}; start nats-server there, or correct the address")
        }
        _ if says("invalid peer certificate") || says("is not valid for") => format!(
            "the certificate of {address} is not trusted ({said}); name its authority in \
             cluster.caFile, and the server as its certificate does"
        ),
        _ if says("fatal alert") && (says("certificate") || says("unknownca")) => format!(
            "{address} wants a client certificate that it trusts ({said}); set cluster.certFile \
             and cluster.keyFile"
        ),
        ConnectErrorKind::Tls => format!(
            "no TLS with {address} ({said}); check that the server offers it, and cluster.caFile, \
             cluster.certFile and cluster.keyFile"
        ),
        _ => format!("cannot connect to {address} ({said}); check that it is NATS's client port"),
    })
}
