//! Makes this instance a member. The config changes only once the servers have proved usable.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::adapters::nats::{self, Nats};
use crate::config::{Cluster as Section, Config, edit, text};
use crate::core::access::{self, Right};
use crate::core::engine::Engine;
use crate::model::{Caller, Context, Error, Result, nonce};
use crate::ops::health::{self, State};
use crate::ops::lifecycle::programs;
use crate::ops::setup::config_file;
use crate::ports::cluster::{Bucket, Cluster, IDENTITY, Over};
use crate::store::file::io_error;

/// What is `None` stays as the config has it.
pub struct JoinRequest {
    pub servers: Vec<String>,
    pub member: Option<String>,
    pub cluster: Option<String>,
    pub login: Option<Login>,
    pub ca_file: Option<PathBuf>,
    /// A certificate and its key.
    pub certificate: Option<(PathBuf, PathBuf)>,
}

/// A secret is given by its file or its variable, never by its value.
pub enum Login {
    CredentialsFile(PathBuf),
    Password { user: String, variable: String },
    Token(String),
    Nkey(String),
}

pub struct Joined {
    /// As it is now.
    pub config: Config,
    /// Whether any of the cluster's streams was missing.
    pub created: bool,
    pub replicas: u64,
    /// The keys of the config that differ now.
    pub changed: Vec<String>,
    /// Whether the cluster knew a member of this name, and it was not this config.
    pub name_was_taken: bool,
    /// Whether any service is up.
    pub is_running: bool,
}

pub fn join(engine: &Engine, caller: &Caller, request: &JoinRequest) -> Result<Joined> {
    let before = engine.config();
    access::require(&before, caller, Right::Work)?;
    programs::require_config(&before)?;
    let patch = patch(&before, request)?;
    let bytes = text::read(&before.path).map_err(|error| io_error("read", &before.path, &error))?;
    let draft = edit::apply(before.source(), &bytes.unwrap_or_default(), &patch)?;
    let config = Config::from_bytes(before.source(), Some(draft.text.as_bytes()))?;

    let unchanged = || "the config was not changed";
    let client = Nats::new(&config)?;
    let made = nats::create_missing(&client, config.cluster.servers.len()).context(unchanged)?;
    let read = |key: &str| patiently(|| client.read(Bucket::Members, key)).context(unchanged);
    if read(IDENTITY)?.is_none() {
        // If another join gets there first, its value stands.
        let create =
            || client.write(Bucket::Members, IDENTITY, nonce().as_bytes(), Over::Revision(0));
        patiently(create).context(unchanged)?;
    }
    let was_member = before.cluster.is_on()
        && (&before.cluster.name, &before.instance.name)
            == (&config.cluster.name, &config.instance.name);
    let name_was_taken = !was_member && read(&config.instance.name)?.is_some();

    let is_running = health::services(engine).iter().any(|row| row.state != State::Down);
    let changed = config_file::save(engine, caller, &patch)?.changed;
    let (created, replicas) = (!made.created.is_empty(), made.replicas);
    Ok(Joined { config, created, replicas, changed, name_was_taken, is_running })
}

/// A bucket that has just been made may still be electing its leader.
fn patiently<T>(call: impl Fn() -> Result<T>) -> Result<T> {
    call().or_else(|_| call()).or_else(|_| call())
}

fn patch(config: &Config, request: &JoinRequest) -> Result<Value> {
    let mut servers = Vec::new();
    // NATS's own tools take several in one word.
    for written in request.servers.iter().flat_map(|list| list.split(',')) {
        let address = Section::server_address(written)
            .map_err(|(why, fix)| Error::invalid(format!("{why}; {fix}")))?;
        if !servers.contains(&address) {
            servers.push(address);
        }
    }
    let mut cluster = json!({});
    let known = &config.cluster.servers;
    if servers.len() != known.len() || !servers.iter().all(|address| known.contains(address)) {
        cluster["servers"] = servers.into();
    }
    if let Some(name) = &request.cluster {
        cluster["name"] = name.as_str().into();
    }
    if let Some(login) = &request.login {
        for key in ["credentialsFile", "user", "passwordEnv", "tokenEnv", "nkeySeedEnv"] {
            cluster[key] = Value::Null;
        }
        match login {
            Login::CredentialsFile(file) => cluster["credentialsFile"] = whole(file)?,
            Login::Password { user, variable } => {
                cluster["user"] = user.as_str().into();
                cluster["passwordEnv"] = variable.as_str().into();
            }
            Login::Token(variable) => cluster["tokenEnv"] = variable.as_str().into(),
            Login::Nkey(variable) => cluster["nkeySeedEnv"] = variable.as_str().into(),
        }
    }
    if let Some(file) = &request.ca_file {
        cluster["caFile"] = whole(file)?;
    }
    if let Some((certificate, key)) = &request.certificate {
        cluster["certFile"] = whole(certificate)?;
        cluster["keyFile"] = whole(key)?;
    }
    let member = match &request.member {
        Some(name) => name.clone(),
        None if config.instance.name.is_empty() => host_name()?,
        None => config.instance.name.clone(),
    };
    Ok(json!({"instance": {"name": member}, "cluster": cluster}))
}

/// The config's paths start from its own folder, and a flag's from the shell's.
fn whole(path: &Path) -> Result<Value> {
    let whole = std::path::absolute(path).map_err(|error| io_error("find", path, &error))?;
    let text = whole.to_str();
    text.map(Value::from).ok_or_else(|| Error::invalid(format!("{whole:?} is not UTF-8; move it")))
}

fn host_name() -> Result<String> {
    let name = std::fs::read_to_string("/proc/sys/kernel/hostname");
    let name = name.context(|| "give this member a name with --name, as the host's is unknown")?;
    let first = name.trim().split('.').next().unwrap_or_default().chars().take(40);
    let plain = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' };
    match first.map(plain).collect::<String>().trim_matches('-') {
        "" | "localhost" => {
            Err(Error::invalid("this host has no name of its own; give the member one with --name"))
        }
        name => Ok(name.into()),
    }
}
