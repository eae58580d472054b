//! The object store: each object is a run of chunks, and then a message that describes it.

use std::io::{Read, Write};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE;
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::api::{Api, Call, Entry};
use crate::model::{Context, Error, Result, Time, nonce};

const CHUNK_BYTES: usize = 128 << 10;

#[derive(Serialize, Deserialize)]
pub struct Object {
    pub name: String,
    bucket: String,
    /// Names the subject of its chunks.
    nuid: String,
    size: u64,
    chunks: u64,
    #[serde(default)]
    digest: String,
    #[serde(default)]
    mtime: String,
    /// How NATS's own tools remove one.
    #[serde(default)]
    deleted: bool,
}

impl Object {
    pub fn of(entry: &Entry) -> Result<Self> {
        serde_json::from_slice(&entry.body).context(|| format!("read {}", entry.subject))
    }
}

pub async fn put(api: &Api, name: &str, content: impl Read) -> Result<()> {
    let older = find(api, name).await?;
    let mut object = Object {
        name: name.into(),
        bucket: api.names.files(),
        nuid: nonce(),
        size: 0,
        chunks: 0,
        digest: String::new(),
        mtime: Time::now().to_string(),
        deleted: false,
    };
    if let Err(error) = put_chunks(api, &mut object, content).await {
        if let Err(left) = purge(api, &api.names.chunks(&object.nuid)).await {
            tracing::warn!("a part of {name} may stay in NATS: {left}");
        }
        return Err(error);
    }
    api.append(&Call {
        stream: &api.names.files_stream(),
        subject: description(api, name),
        headers: &[("Nats-Rollup", "sub")],
        body: &serde_json::to_vec(&object).context(|| format!("describe {name}"))?,
    })
    .await?;
    match older {
        Some(older) => purge(api, &api.names.chunks(&older.nuid)).await,
        None => Ok(()),
    }
}

async fn put_chunks(api: &Api, object: &mut Object, mut content: impl Read) -> Result<()> {
    let (stream, subject) = (api.names.files_stream(), api.names.chunks(&object.nuid));
    let most = api.connection().await?.room().min(CHUNK_BYTES) as u64;
    let mut hash = Sha256::new();
    loop {
        let mut body = Vec::new();
        let read = content.by_ref().take(most).read_to_end(&mut body);
        if read.context(|| format!("read {}", object.name))? == 0 {
            object.digest = digest(hash);
            return Ok(());
        }
        let id = format!("{}-{}", object.nuid, object.chunks);
        let headers = &[("Nats-Msg-Id", id.as_str())];
        api.append(&Call { stream: &stream, subject: subject.clone(), headers, body: &body })
            .await?;
        hash.update(&body);
        object.size += body.len() as u64;
        object.chunks += 1;
    }
}

/// It fails as `NotFound` if the object is not there, or goes while it is read.
pub async fn get(api: &Api, name: &str, mut into: impl Write) -> Result<()> {
    let gone = || Error::not_found(format!("{} holds no file {name}", api.names.files()));
    let object = find(api, name).await?.filter(|object| !object.deleted).ok_or_else(gone)?;
    let (stream, subject) = (api.names.files_stream(), api.names.chunks(&object.nuid));
    let (mut hash, mut after) = (Sha256::new(), 0);
    for _ in 0..object.chunks {
        let chunk = api.next(&stream, &subject, after).await?.ok_or_else(gone)?;
        into.write_all(&chunk.body).context(|| format!("write {name}"))?;
        hash.update(&chunk.body);
        after = chunk.sequence;
    }
    if digest(hash) != object.digest {
        return Err(Error::failed(format!("the file {name} in {stream} is damaged")));
    }
    Ok(())
}

/// It leaves no mark, as names are used once.
pub async fn remove(api: &Api, name: &str) -> Result<()> {
    let Some(object) = find(api, name).await? else { return Ok(()) };
    purge(api, &api.names.chunks(&object.nuid)).await?;
    purge(api, &description(api, name)).await
}

async fn find(api: &Api, name: &str) -> Result<Option<Object>> {
    let entry = api.last(&api.names.files_stream(), &description(api, name)).await?;
    entry.as_ref().map(Object::of).transpose()
}

async fn purge(api: &Api, subject: &str) -> Result<()> {
    let stream = api.names.files_stream();
    let reply = api.manage("PURGE", &stream, json!({"filter": subject})).await?;
    reply.map(drop).map_err(|refusal| refusal.error(&stream))
}

fn description(api: &Api, name: &str) -> String {
    api.names.description(&BASE64_URL_SAFE.encode(name))
}

fn digest(hash: Sha256) -> String {
    format!("SHA-256={}", BASE64_URL_SAFE.encode(hash.finalize()))
}
