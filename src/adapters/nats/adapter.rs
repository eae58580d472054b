//! The port's calls, each run to its end on the caller's thread.

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use super::activities::{self, HeldBack};
use super::api::Api;
use super::follow::Follower;
use super::names::token;
use super::values::{Key, Spilled};
use super::{objects, questions};
use crate::config::Config;
use crate::model::{Result, Stop};
use crate::ports::cluster::{Answer, Bucket, Cluster, Log, Over, Stored, Take};
use crate::store::file::{self, io_error};

pub struct Nats {
    pub(super) api: Api,
    spilled: Spilled,
    held_back: HeldBack,
}

impl Nats {
    pub fn new(config: &Config) -> Result<Self> {
        Ok(Self {
            api: Api::open(config)?,
            spilled: Spilled::default(),
            held_back: HeldBack::default(),
        })
    }

    fn key<'a>(&'a self, bucket: Bucket, name: &'a str) -> Result<Key<'a>> {
        Ok(Key { api: &self.api, spilled: &self.spilled, bucket, name: token(name)? })
    }
}

impl Cluster for Nats {
    fn publish(&self, topic: &str, id: &str, body: &[u8]) -> Result<()> {
        let (topic, id) = (token(topic)?, token(id)?);
        self.api.link.run(activities::publish(&self.api, &self.held_back, topic, id, body))
    }

    fn read(&self, bucket: Bucket, key: &str) -> Result<Option<Stored>> {
        self.api.link.run(self.key(bucket, key)?.read())
    }

    fn write(&self, bucket: Bucket, key: &str, value: &[u8], over: Over) -> Result<Option<u64>> {
        self.api.link.run(self.key(bucket, key)?.write(value, over))
    }

    fn follow(&self, log: Log, after: u64, stop: &Stop, take: &mut Take) -> Result<()> {
        Follower { api: &self.api, spilled: &self.spilled, log, after, stop, take }.run()
    }

    fn upload(&self, name: &str, path: &Path) -> Result<()> {
        let content = File::open(path).map_err(|error| io_error("read", path, &error))?;
        self.api.link.run(objects::put(&self.api, token(name)?, content))
    }

    fn download(&self, name: &str, path: &Path) -> Result<()> {
        let name = token(name)?;
        file::create_parent(path)?;
        let into = File::options().write(true).create(true).truncate(true).mode(0o600).open(path);
        let into = into.map_err(|error| io_error("write", path, &error))?;
        let fetched = self.api.link.run(objects::get(&self.api, name, into));
        fetched.or_else(|error| file::remove(path).and(Err(error)))
    }

    fn remove_file(&self, name: &str) -> Result<()> {
        self.api.link.run(objects::remove(&self.api, token(name)?))
    }

    fn ask(&self, member: &str, question: &[u8], patience: Duration) -> Result<Vec<u8>> {
        self.api.link.run(questions::ask(&self.api, token(member)?, question, patience))
    }

    fn answer(&self, member: &str, stop: &Stop, answer: &Answer) -> Result<()> {
        questions::answer(&self.api, token(member)?, stop, answer)
    }
}
