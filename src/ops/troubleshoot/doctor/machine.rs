//! Ports, file modes, disk space, whether the services run, and how a cluster stands.

use std::collections::BTreeSet;
use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::fs::Access;

use super::finding::{Check, Finding, Grade};
use super::fix::{edit, path_word};
use crate::config::Config;
use crate::core::engine::Engine;
use crate::core::views::cluster::{MemberRow, observations};
use crate::model::Service;
use crate::ops::health::storage::LOW_DISK_BYTES;
use crate::ops::health::{self, Status};
use crate::store::file::nearest_existing;
use crate::sys::systemd::{self, Units};

const PORT: Check = Check("port");
const MODES: Check = Check("file modes");
const DISK: Check = Check("disk");
const CLUSTER: Check = Check("cluster");
const RUNNING: Check = Check("running");

/// With less, a clone may fail.
const ROOMY_BYTES: u64 = 1 << 30;

pub(super) fn check(engine: &Engine) -> Vec<Finding> {
    let (config, status) = (engine.config(), health::status(engine));
    let listeners = [Service::Api, Service::Webhook].into_iter();
    let mut found: Vec<_> = listeners
        .filter(|service| config.enabled(*service))
        .map(|service| port(&config, &status, service))
        .collect();
    found.extend(modes(&config));
    found.extend(disks(&config));
    found.extend(running(&status));
    found.extend(cluster(&status));
    found
}

fn port(config: &Config, status: &Status, service: Service) -> Finding {
    let address = match config.listen_address(service) {
        Ok(address) => address,
        Err(error) => return PORT.problem(error, edit(&config.path)),
    };
    let row = &status.services[service as usize];
    if row.is_fine() {
        return PORT.ok(format!("{service} listens on {address}"));
    }
    let key = match service {
        Service::Api => "service.port",
        _ => "webhooks.ghWebhook.port",
    };
    match TcpListener::bind(address) {
        Ok(_) => PORT.ok(format!("{address} is free for {service}")),
        Err(_) if holds_socket(config, service) => {
            PORT.ok(format!("systemd holds {address} for {service}"))
        }
        Err(error) => PORT.problem(
            format!("{service} cannot listen on {address}: {error}; free it, or change {key}"),
            format!("ss -ltnp 'sport = :{}'; {}", address.port(), edit(&config.path)),
        ),
    }
}

fn holds_socket(config: &Config, service: Service) -> bool {
    let units = Units::installed(config).ok().flatten();
    let socket = units.and_then(|units| units.socket(service));
    let states = socket.and_then(|socket| systemd::show(&[socket]).ok());
    states.is_some_and(|states| states.values().all(|state| state.is_active()))
}

fn modes(config: &Config) -> Vec<Finding> {
    const READ: (u32, &str, &str) = (0o044, "read", "go-rwx");
    const WRITE: (u32, &str, &str) = (0o022, "change", "go-w");
    let layout = &config.layout;
    let (root, local, inbox) = (layout.root(), layout.local_dir(), layout.inbox_db());
    let guarded = [
        (config.env.file.as_deref(), READ),
        (config.env.file.as_deref(), WRITE),
        (Some(&*inbox), READ),
        (Some(&*config.path), WRITE),
        (Some(root), WRITE),
        (Some(&*local), WRITE),
    ];
    let own_group = rustix::process::getgid().as_raw();
    let is_private_group = own_group == rustix::process::getuid().as_raw();
    let too_open = |(path, (bits, verb, fix)): (Option<&Path>, (u32, &str, &str))| {
        let (path, file) = (path?, fs::metadata(path?).ok()?);
        // Debian gives each user a group of their own, and a umask that lets it write.
        let is_own = is_private_group && file.gid() == own_group;
        let others = if is_own { 0o007 } else { 0o077 };
        (file.mode() & bits & others != 0).then(|| {
            MODES.problem(
                format!("other users can {verb} {}", path.display()),
                format!("chmod {fix} {}", path_word(path)),
            )
        })
    };
    let mut found: Vec<_> = guarded.into_iter().filter_map(too_open).collect();
    // A file that is not there yet needs only its folder.
    let files = [inbox.clone(), layout.event_log()].map(|file| match file.parent() {
        Some(folder) if !file.exists() => folder.to_owned(),
        _ => file,
    });
    let folders = [root.to_owned(), local, layout.portable_dir()];
    found.extend(folders.iter().chain(&files).find_map(|path| unwritable(path)));
    found.extend(config.routing.workspace.root.as_deref().and_then(unwritable));
    if found.is_empty() {
        found.push(MODES.ok("secrets and state are yours alone"));
    }
    found
}

/// The fix never touches a folder above the path, which may be the system's.
fn unwritable(path: &Path) -> Option<Finding> {
    rustix::fs::access(nearest_existing(path), Access::WRITE_OK).err()?;
    let word = path_word(path);
    let fix = match path.exists() {
        true => format!("chmod u+w {word} || sudo chown \"$(id -un)\" {word}"),
        false => format!("sudo install -d -m 700 -o \"$(id -un)\" {word}"),
    };
    Some(MODES.problem(format!("{} cannot be written", path.display()), fix))
}

fn disks(config: &Config) -> Vec<Finding> {
    let checkouts = config.routing.workspace.root.as_deref();
    let mut devices = BTreeSet::new();
    let folders = [config.layout.root()].into_iter().chain(checkouts);
    folders
        .map(nearest_existing)
        .filter(|folder| devices.insert(fs::metadata(folder).ok().map(|it| it.dev())))
        .map(disk)
        .collect()
}

fn disk(folder: &Path) -> Finding {
    let fix = format!("du -xh -d 2 {} | sort -h | tail", path_word(folder));
    let free = match fs2::available_space(folder) {
        Ok(free) => free,
        Err(error) => return DISK.warning(format!("{}: {error}", folder.display()), fix),
    };
    let detail = format!("{} MiB free for {}", free >> 20, folder.display());
    match free {
        ..LOW_DISK_BYTES => DISK.problem(detail, fix),
        LOW_DISK_BYTES..ROOMY_BYTES => DISK.warning(detail, fix),
        _ => DISK.ok(detail),
    }
}

fn running(status: &Status) -> Vec<Finding> {
    let down = status.services.iter().filter(|row| !row.is_fine());
    let down: Vec<_> = down.map(|row| row.service.name()).collect();
    let mut found = vec![match down.is_empty() {
        true => RUNNING.ok("every enabled service runs"),
        false => RUNNING.warning(format!("down: {}", down.join(", ")), "the-loop start"),
    }];
    let foreign = status.observations.iter().find(|it| it.kind == "foreign-daemon");
    found.extend(
        foreign.map(|it| RUNNING.problem(format!("{}: {}", it.subject, it.detail), &it.fix)),
    );
    let kinds = status.observations.iter().map(|it| it.kind.as_str());
    let is_told = |kind: &&str| kind.starts_with("config-") || observations::KINDS.contains(kind);
    let kinds: BTreeSet<_> = kinds.filter(|kind| !is_told(kind)).collect();
    if !kinds.is_empty() {
        let detail = format!("status observes {}", Vec::from_iter(kinds).join(", "));
        found.push(RUNNING.warning(detail, "the-loop status"));
    }
    found
}

fn cluster(status: &Status) -> Vec<Finding> {
    let Some(view) = &status.cluster else { return Vec::new() };
    let seen = status.observations.iter().filter(|it| observations::KINDS.contains(&&*it.kind));
    let mut found = Vec::from_iter(seen.map(|it| {
        let grade = match it.kind.as_str() {
            observations::UNAVAILABLE | observations::UNCLAIMED | observations::NO_WORKER => {
                Grade::Problem
            }
            _ => Grade::Warning,
        };
        // A finding's fix is a command, and most of these are to be mended on another machine.
        CLUSTER.finds(
            grade,
            format!("{} {}: {}; {}", it.kind, it.subject, it.detail, it.fix),
            "the-loop cluster status",
        )
    }));
    if view.current {
        let told =
            |row: &MemberRow| format!("{} ({}, {} item(s))", row.name, row.state.name(), row.owned);
        let members = Vec::from_iter(view.members.iter().map(told)).join(", ");
        found.insert(0, CLUSTER.ok(format!("{} has the members {members}", view.name)));
    }
    found
}
