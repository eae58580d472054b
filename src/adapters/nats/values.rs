//! The keys of the buckets.

use std::collections::HashMap;
use std::sync::Mutex;

use tokio::time::{Instant, sleep};

use super::api::{self, Api, Call, DEADLINE, Entry, RETRY, code};
use super::spill::{self, Purpose};
use crate::model::{Error, ErrorKind, Result, locked, nonce};
use crate::ports::cluster::{Bucket, Log, Over, Stored};

/// By this a write that was sent twice knows that it conflicts only with itself.
const WRITE_ID: &str = "The-Loop-Write";

/// The last revision seen of each key whose value is in the object store, and its object.
#[derive(Default)]
pub struct Spilled(Mutex<HashMap<(Bucket, String), (u64, String)>>);

impl Spilled {
    fn note(&self, bucket: Bucket, key: &str, revision: u64, object: Option<&str>) {
        let (mut known, key) = (locked(&self.0), (bucket, key.to_owned()));
        if known.get(&key).is_some_and(|(seen, _)| *seen >= revision) {
            return;
        }
        match object {
            Some(object) => known.insert(key, (revision, object.into())),
            None => known.remove(&key),
        };
    }

    fn object(&self, bucket: Bucket, key: &str) -> Option<String> {
        locked(&self.0).get(&(bucket, key.to_owned())).map(|(_, object)| object.clone())
    }
}

pub struct Key<'a> {
    pub api: &'a Api,
    pub spilled: &'a Spilled,
    pub bucket: Bucket,
    pub name: &'a str,
}

impl Key<'_> {
    pub async fn read(&self) -> Result<Option<Stored>> {
        while let Some(last) = self.last().await? {
            let object = last.header(spill::HEADER).map(String::from);
            if let Some(value) = self.unpack(last.sequence, object.as_deref(), last.body).await? {
                return Ok(Some(Stored { key: self.name.into(), revision: last.sequence, value }));
            }
        }
        Ok(None)
    }

    /// `None` if a later write has removed the object.
    pub async fn unpack(
        &self,
        revision: u64,
        object: Option<&str>,
        body: Vec<u8>,
    ) -> Result<Option<Vec<u8>>> {
        self.spilled.note(self.bucket, self.name, revision, object);
        match spill::unpack(self.api, object, body).await {
            Err(error) if error.kind == ErrorKind::NotFound => match self.last().await? {
                Some(last) if last.sequence > revision => Ok(None),
                _ => Err(Error::failed(error.message).during(format!("read {}", self.name))),
            },
            value => value.map(Some),
        }
    }

    pub async fn write(&self, value: &[u8], over: Over) -> Result<Option<u64>> {
        let packed = spill::pack(self.api, Purpose::Value(self.bucket, self.name), value).await?;
        // This process's follower may hear of the write before its answer comes.
        let older = self.spilled.object(self.bucket, self.name);
        let (id, object) = (nonce(), packed.object.as_deref());
        let expected = match over {
            Over::Anything => None,
            Over::Revision(revision) => Some(revision),
        };
        let as_text = expected.map(|revision| revision.to_string());
        let mut headers = packed.headers();
        headers.push((WRITE_ID, &id));
        // Either keeps a second copy of this write from being stored.
        headers.push(match &as_text {
            Some(revision) => ("Nats-Expected-Last-Subject-Sequence", revision),
            None => ("Nats-Msg-Id", &id),
        });
        let (stream, subject) = self.place();
        let call = Call { stream: &stream, subject, headers: &headers, body: packed.body };
        let revision = self.swap(&call, &id, expected.unwrap_or_default()).await?;
        let unused = match revision {
            Some(revision) => {
                self.spilled.note(self.bucket, self.name, revision, object);
                older.as_deref()
            }
            None => object,
        };
        spill::discard(self.api, unused).await;
        Ok(revision)
    }

    /// A refusal alone proves no conflict: it may answer the second copy of this very write, or
    /// come from a new leader that has yet to apply the last one.
    async fn swap(&self, call: &Call<'_>, id: &str, expected: u64) -> Result<Option<u64>> {
        let deadline = Instant::now() + DEADLINE / 2;
        loop {
            match self.api.store(call).await? {
                Ok(revision) => return Ok(Some(revision)),
                Err(refusal) if refusal.code == code::WRONG_REVISION => {}
                Err(refusal) => return Err(refusal.error(call.stream)),
            }
            let found = match self.last().await? {
                Some(last) if last.header(WRITE_ID) == Some(id) => return Ok(Some(last.sequence)),
                last => last.map_or(0, |last| last.sequence),
            };
            let is_late = Instant::now() > deadline;
            if found > expected || found < expected && is_late {
                return Ok(None);
            }
            if is_late {
                return Err(Error::unavailable(api::no_quorum(call.stream)));
            }
            sleep(RETRY).await;
        }
    }

    async fn last(&self) -> Result<Option<Entry>> {
        let (stream, subject) = self.place();
        self.api.last(&stream, &subject).await
    }

    fn place(&self) -> (String, String) {
        let log = Log::Bucket(self.bucket);
        (self.api.names.stream(log), self.api.names.subject(log, self.name))
    }
}
