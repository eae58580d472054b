//! `logs`: the command that shows what the services wrote.

use std::path::PathBuf;
use std::process::Command;

use crate::config::Config;
use crate::model::{Result, Service};
use crate::sys::process;
use crate::sys::systemd::Units;

pub struct Request {
    /// `None` means all of them.
    pub service: Option<Service>,
    pub lines: u32,
    pub follow: bool,
}

pub enum Logs {
    Journal(Command),
    /// Without units only warnings are kept, in files.
    Files(Command),
    /// There is no file yet under this state root.
    Empty(PathBuf),
}

pub fn find(config: &Config, request: &Request) -> Result<Logs> {
    let lines = format!("--lines={}", request.lines);
    if let Some(units) = Units::installed(config)? {
        let names = match request.service {
            Some(service) => units.all_of(service),
            None => Service::ALL
                .into_iter()
                .flat_map(|service| units.all_of(service))
                .chain([units.boot(), units.tmux()])
                .collect(),
        };
        let mut journalctl = process::command("journalctl");
        journalctl.args(["--quiet", "--no-pager", "--no-hostname", &lines]);
        // Unlike `--user`, this also finds the lines where the journal has no per-user files.
        journalctl.args(names.iter().map(|name| format!("--user-unit={name}")));
        journalctl.args(request.follow.then_some("--follow"));
        return Ok(Logs::Journal(journalctl));
    }
    let files = files(config, request.service);
    if files.is_empty() {
        return Ok(Logs::Empty(config.layout.root().to_owned()));
    }
    let mut tail = process::command("tail");
    tail.arg(lines).args(request.follow.then_some("-F"));
    tail.arg("--").args(files);
    Ok(Logs::Files(tail))
}

/// An ingress that the API hosts writes to the API's file.
fn files(config: &Config, wanted: Option<Service>) -> Vec<PathBuf> {
    let may_host = |service| service == Service::Api && config.service.host_ingresses;
    Service::ALL
        .into_iter()
        .filter(|service| wanted.is_none_or(|wanted| wanted == *service) || may_host(*service))
        .map(|service| config.layout.log_file(service))
        .filter(|file| file.exists())
        .collect()
}
