//! Following a log without a consumer. The servers repeat each new entry to subscribers, which
//! may miss some, so only the very next one is believed. All else is read from the leader.

use std::sync::Arc;
use std::time::Duration;

use async_nats::Message;
use futures_util::future::join_all;
use tokio::time::{Instant, sleep_until};

use super::api::Api;
use super::dial::Connection;
use super::spill;
use super::values::{Key, Spilled};
use crate::model::{Result, Stop, Time};
use crate::ports::cluster::{Log, Stored, Take};

const CHECK: Duration = Duration::from_secs(1);
const SWEEP: Duration = Duration::from_secs(3600);
/// Their answers must fit what a server holds for one client, which is 64 MiB.
const MOST_AT_ONCE: u64 = 32;

pub struct Follower<'a, 't> {
    pub api: &'a Api,
    pub spilled: &'a Spilled,
    pub log: Log,
    pub after: u64,
    pub stop: &'a Stop,
    pub take: &'a mut Take<'t>,
}

impl Follower<'_, '_> {
    pub fn run(mut self) -> Result<()> {
        let mut sweep_at = Instant::now() + SWEEP;
        while !self.stop.is_requested() {
            let connection = self.api.link.run(self.api.connection())?;
            self.listen(&connection, &mut sweep_at)?;
        }
        Ok(())
    }

    /// `take` is called outside the runtime, so that it may call the cluster itself.
    fn listen(&mut self, connection: &Arc<Connection>, sweep_at: &mut Instant) -> Result<()> {
        let (api, stop) = (self.api, self.stop);
        let mut news = api.link.subscribe(connection, api.names.news(self.log))?;
        let mut check_at = Instant::now();
        loop {
            if Instant::now() >= check_at {
                self.catch_up()?;
                check_at = Instant::now() + CHECK;
                self.sweep(sweep_at);
            }
            let heard = api.link.run(async {
                tokio::select! {
                    biased;
                    () = stop.requested() => None,
                    message = news.next() => message.map(Some),
                    () = sleep_until(check_at) => Some(None),
                }
            });
            match heard {
                Some(Some(message)) if !self.hear(&message)? => check_at = Instant::now(),
                Some(_) => {}
                None => return Ok(()),
            }
        }
    }

    /// False if something before it was missed.
    fn hear(&mut self, message: &Message) -> Result<bool> {
        let header = |name: &str| Some(message.headers.as_ref()?.get_last(name)?.as_str());
        match header("Nats-Sequence").and_then(|it| it.parse::<u64>().ok()) {
            Some(sequence) if sequence <= self.after => Ok(true),
            Some(sequence) if sequence == self.after + 1 => {
                let body = message.payload.to_vec();
                self.give(&message.subject, sequence, header(spill::HEADER), body).map(|()| true)
            }
            _ => Ok(false),
        }
    }

    fn catch_up(&mut self) -> Result<()> {
        let (api, mut at_once) = (self.api, 1);
        let stream = api.names.stream(self.log);
        while !self.stop.is_requested() {
            let places = self.after..self.after + at_once;
            let asked = join_all(places.clone().map(|after| api.next(&stream, ">", after)));
            let mut taken = 0;
            for (after, answer) in places.zip(api.link.run(asked)) {
                // A bucket has gaps, and several questions then find the same entry.
                if after != self.after {
                    continue;
                }
                let Some(entry) = answer? else { return (self.take)(None) };
                let object = entry.header(spill::HEADER).map(String::from);
                self.give(&entry.subject, entry.sequence, object.as_deref(), entry.body)?;
                taken += 1;
            }
            at_once = MOST_AT_ONCE.min(2 * taken);
        }
        Ok(())
    }

    fn give(
        &mut self,
        subject: &str,
        revision: u64,
        object: Option<&str>,
        body: Vec<u8>,
    ) -> Result<()> {
        let (api, name) = (self.api, subject.rsplit('.').next().unwrap_or_default());
        let value = match self.log {
            Log::Activities => Some(api.link.run(spill::unpack(api, object, body))?),
            Log::Bucket(bucket) => {
                let key = Key { api, spilled: self.spilled, bucket, name };
                api.link.run(key.unpack(revision, object, body))?
            }
        };
        if let Some(value) = value {
            (self.take)(Some(Stored { key: name.into(), revision, value }))?;
        }
        self.after = revision;
        Ok(())
    }

    fn sweep(&self, at: &mut Instant) {
        if self.log == Log::Activities && Instant::now() >= *at {
            *at = Instant::now() + SWEEP;
            if let Err(error) = self.api.link.run(spill::sweep(self.api, Time::now())) {
                tracing::warn!("cannot remove old objects from NATS: {error}");
            }
        }
    }
}
