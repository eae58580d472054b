//! A body that is too large for a message goes to the object store, and a header names it there.
//! Those names hold underscores, which no uploaded file's does.

use std::time::Duration;

use super::api::Api;
use super::names::{self, BUCKETS, KEPT};
use super::objects::{self, Object};
use crate::model::{Context, Result, Time, nonce};
use crate::ports::cluster::{Bucket, Log};

const DAY: Duration = Duration::from_secs(86_400);

pub const HEADER: &str = "The-Loop-Object";

/// What a body is, which says how long its object is needed.
#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    Activity,
    Value(Bucket, &'a str),
    /// A question or an answer.
    Talk,
}

pub struct Packed<'a> {
    pub body: &'a [u8],
    pub object: Option<String>,
}

impl Packed<'_> {
    pub fn headers(&self) -> Vec<(&'static str, &str)> {
        self.object.iter().map(|name| (HEADER, name.as_str())).collect()
    }
}

pub async fn pack<'a>(api: &Api, purpose: Purpose<'_>, body: &'a [u8]) -> Result<Packed<'a>> {
    if body.len() <= api.connection().await?.room() {
        return Ok(Packed { body, object: None });
    }
    let name = match purpose {
        Purpose::Activity => format!("activity_{}", nonce()),
        Purpose::Talk => format!("talk_{}", nonce()),
        Purpose::Value(bucket, key) => {
            format!("{}_{key}_{}", names::word(Log::Bucket(bucket)), nonce())
        }
    };
    objects::put(api, &name, body).await?;
    Ok(Packed { body: &[], object: Some(name) })
}

pub async fn unpack(api: &Api, object: Option<&str>, mut body: Vec<u8>) -> Result<Vec<u8>> {
    if let Some(name) = object {
        objects::get(api, name, &mut body).await?;
    }
    Ok(body)
}

/// The call that it served has its result, and `sweep` tries again.
pub async fn discard(api: &Api, object: Option<&str>) {
    if let Some(name) = object
        && let Err(error) = objects::remove(api, name).await
    {
        tracing::warn!("{name} stays in NATS for now: {error}");
    }
}

/// Removes the objects that no message names any more. A day covers the clocks' difference.
pub async fn sweep(api: &Api, now: Time) -> Result<()> {
    let (stream, descriptions) = (api.names.files_stream(), api.names.description(">"));
    let mut after = 0;
    while let Some(entry) = api.next(&stream, &descriptions, after).await? {
        let stored = entry.time.parse::<jiff::Timestamp>().context(|| "read a time from NATS")?;
        let age = now.since(Time::from_seconds(stored.as_second()));
        if age < DAY {
            break;
        }
        let name = Object::of(&entry)?.name;
        if !is_needed(api, &name, age).await? {
            objects::remove(api, &name).await?;
        }
        after = entry.sequence;
    }
    Ok(())
}

async fn is_needed(api: &Api, name: &str, age: Duration) -> Result<bool> {
    Ok(match name.split('_').collect::<Vec<_>>()[..] {
        ["activity", _] => age < KEPT + DAY,
        ["talk", _] => false,
        [word, key, _] => {
            let mut logs = BUCKETS.into_iter().map(Log::Bucket);
            let Some(log) = logs.find(|log| names::word(*log) == word) else { return Ok(true) };
            let last = api.last(&api.names.stream(log), &api.names.subject(log, key)).await?;
            last.is_some_and(|last| last.header(HEADER) == Some(name))
        }
        _ => true,
    })
}
