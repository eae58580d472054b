//! The hosts that each confined agent was last refused. No agent can make it grow, or flood the log.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::file;
use super::lock::Lock;
use crate::config::{AllowedHosts, Layout};
use crate::model::{Endpoint, HostRefusal, Result, Target, Time, digest};

const VERSION: u32 = 1;
/// How many hosts are kept for an agent, and how many a day are announced.
const MOST: usize = 10;
const DAY: Duration = Duration::from_secs(86400);
const KEPT_FOR: Duration = Duration::from_secs(7 * 86400);
/// A repeat within this time costs no write.
const GRAIN: Duration = Duration::from_secs(60);
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone, Serialize, Deserialize)]
pub struct RefusedHost {
    pub host: Endpoint,
    pub refusal: HostRefusal,
    pub at: Time,
}

impl RefusedHost {
    pub fn is_routine(&self) -> bool {
        AllowedHosts::is_routine(&self.host, &self.refusal)
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Record {
    version: u32,
    /// Oldest first.
    hosts: Vec<RefusedHost>,
    announced: Vec<Time>,
}

#[derive(Debug, PartialEq)]
enum Noted {
    Repeat,
    Quietly,
    News,
}

impl Record {
    fn note(&mut self, refused: RefusedHost) -> Noted {
        let (now, is_routine) = (refused.at, refused.is_routine());
        let earlier = self.hosts.extract_if(.., |it| it.host == refused.host).next();
        let earlier = earlier.filter(|it| it.refusal == refused.refusal);
        self.hosts.push(refused);
        self.hosts.drain(..self.hosts.len().saturating_sub(MOST));
        self.announced.retain(|at| now.since(*at) < DAY);
        match earlier.map(|it| now.since(it.at)) {
            Some(age) if age < GRAIN => Noted::Repeat,
            Some(age) if age < DAY => Noted::Quietly,
            _ if is_routine || self.announced.len() >= MOST => Noted::Quietly,
            _ => {
                self.announced.push(now);
                Noted::News
            }
        }
    }
}

pub struct RefusedHosts {
    folder: PathBuf,
    path: PathBuf,
    lock: PathBuf,
}

impl RefusedHosts {
    pub fn of(layout: &Layout, owner: &Target) -> Self {
        let folder = layout.refused_hosts_dir();
        let path = folder.join(format!("{}.json", digest(&owner.key())));
        Self { folder, path, lock: layout.lane_lock("refused-hosts", owner) }
    }

    /// Those of the last week, oldest first.
    pub fn list(&self) -> Result<Vec<RefusedHost>> {
        let mut hosts = self.ours(file::read_json(&self.path)?)?.hosts;
        hosts.retain(|it| Time::now().since(it.at) < KEPT_FOR);
        Ok(hosts)
    }

    /// Returns whether it is worth an event.
    pub fn note(&self, host: &Endpoint, refusal: &HostRefusal) -> Result<bool> {
        let _lock = Lock::acquire(&self.lock, PATIENCE)?;
        let mut record = self.ours(file::read_json_or_set_aside(&self.path)?)?;
        if record.hosts.is_empty() {
            self.remove_old_files()?;
        }
        let (host, refusal) = (host.clone(), refusal.clone());
        let noted = record.note(RefusedHost { host, refusal, at: Time::now() });
        if noted != Noted::Repeat {
            file::write_json(&self.path, &Record { version: VERSION, ..record })?;
        }
        Ok(noted == Noted::News)
    }

    /// For a host that the agent has now reached.
    pub fn forget(&self, host: &Endpoint) -> Result<()> {
        if !self.list()?.iter().any(|it| it.host == *host) {
            return Ok(());
        }
        let _lock = Lock::acquire(&self.lock, PATIENCE)?;
        let mut record = self.ours(file::read_json(&self.path)?)?;
        record.hosts.retain(|it| it.host != *host);
        file::write_json(&self.path, &record)
    }

    fn ours(&self, record: Option<Record>) -> Result<Record> {
        match record.unwrap_or_default() {
            record if record.version > VERSION => Err(file::from_newer_release(&self.path)),
            record => Ok(record),
        }
    }

    fn remove_old_files(&self) -> Result<()> {
        let age = |path: &PathBuf| path.metadata().ok()?.modified().ok()?.elapsed().ok();
        let paths = file::list(&self.folder)?.into_iter().map(|name| self.folder.join(name));
        let mut old = paths.filter(|path| age(path).is_some_and(|age| age > KEPT_FOR));
        old.try_for_each(|path| file::remove(&path))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refused(name: &str, seconds: i64) -> RefusedHost {
        let host = Endpoint::parse(name, Some(443)).unwrap();
        RefusedHost { host, refusal: HostRefusal::NotListed, at: Time::from_seconds(seconds) }
    }

    #[test]
    fn a_host_that_is_asked_for_again_and_again_is_news_once() {
        let mut record = Record::default();
        let noted = [0, 1, 100, 100_000].map(|at| record.note(refused("a.example", at)));
        assert_eq!(noted, [Noted::News, Noted::Repeat, Noted::Quietly, Noted::News]);
        assert_eq!(record.hosts.len(), 1);
    }

    #[test]
    fn a_flood_of_names_leaves_the_latest_and_a_days_worth_of_news() {
        let mut record = Record::default();
        let noted = (0..500).map(|n| record.note(refused(&format!("n{n}.example"), n)));
        assert_eq!(noted.filter(|it| *it == Noted::News).count(), MOST);
        assert_eq!(record.hosts.len(), MOST);
        assert_eq!(record.hosts[MOST - 1].host.to_string(), "n499.example:443");
        assert_eq!(record.note(refused("tomorrow.example", 90_000)), Noted::News);
    }
}
