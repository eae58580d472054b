//! Creates the stream, the buckets and the object store.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout};

use super::adapter::Nats;
use super::api::{self, Api, Attempt, Call, RETRY, code};
use super::names::{self, KEPT, Names};
use crate::model::{Error, Result, locked};
use crate::ports::cluster::Log;

/// Servers that have just started must first find each other, and elect a leader.
const PATIENCE: Duration = Duration::from_secs(30);
const CREATION: Duration = Duration::from_secs(5);
/// After this long without room for three replicas, two servers are taken to be all that there is.
const FORMING: Duration = Duration::from_secs(3);

pub struct Made {
    /// The streams that were not there.
    pub created: Vec<String>,
    /// The fewest that any stream has.
    pub replicas: u64,
}

/// `listed` is how many servers the config names.
pub fn create_missing(nats: &Nats, listed: usize) -> Result<Made> {
    let api = &nats.api;
    api.link.run(async {
        // Not `api.connection`, which gives up before a silent server can be named.
        let server = api.link.connection().await?.client.server_info();
        let is_clustered = server.cluster.is_some_and(|name| !name.is_empty());
        let mut maker = Maker {
            api,
            began: Instant::now(),
            may_be_few: listed.max(server.connect_urls.len()) < 3,
            made: Made { created: Vec::new(), replicas: if is_clustered { 3 } else { 1 } },
        };
        for wanted in definitions(&api.names) {
            maker.ensure(wanted).await?;
        }
        Ok(maker.made)
    })
}

fn definitions(names: &Names) -> Vec<Value> {
    let of_log = |log| {
        let mut stream = match log {
            Log::Activities => json!({
                "subjects": [names.subject(log, "*")],
                "max_age": KEPT.as_nanos() as u64,
                "duplicate_window": KEPT.as_nanos() as u64,
            }),
            Log::Bucket(_) => json!({
                "subjects": [names.subject(log, ">")],
                "max_msgs_per_subject": 1,
                "discard": "new",
                "allow_rollup_hdrs": true,
                "deny_delete": true,
            }),
        };
        stream["name"] = names.stream(log).into();
        stream["republish"] = json!({"src": names.subject(log, ">"), "dest": names.news(log)});
        stream
    };
    let files = json!({
        "name": names.files_stream(),
        "subjects": [names.chunks(">"), names.description(">")],
        "discard": "new",
        "allow_rollup_hdrs": true,
    });
    names::logs().map(of_log).chain([files]).collect()
}

struct Maker<'a> {
    api: &'a Api,
    began: Instant,
    may_be_few: bool,
    made: Made,
}

impl Maker<'_> {
    /// It ends only on seeing the stream, so it does not matter who created it.
    async fn ensure(&mut self, mut wanted: Value) -> Result<()> {
        let name = wanted["name"].as_str().unwrap_or_default().to_owned();
        wanted["retention"] = "limits".into();
        wanted["storage"] = "file".into();
        loop {
            let passing = match self.api.manage("INFO", &name, json!({})).await {
                Ok(Ok(found)) => return self.accept(&name, &wanted, &found["config"]),
                Ok(Err(refusal)) if refusal.code == code::NO_STREAM => {
                    wanted["num_replicas"] = self.made.replicas.into();
                    self.create(&name, &wanted).await?
                }
                Ok(Err(refusal)) => return Err(refusal.error(&name)),
                Err(error) if self.may_pass(&error).await? => Some(error),
                Err(error) => return Err(error),
            };
            if self.began.elapsed() > PATIENCE {
                return Err(passing.unwrap_or_else(|| Error::unavailable(api::no_quorum(&name))));
            }
            if passing.is_some() {
                sleep(2 * RETRY).await;
            }
        }
    }

    async fn may_pass(&self, error: &Error) -> Result<bool> {
        let connection = self.api.connection().await?;
        Ok(error.message != api::JETSTREAM_OFF && locked(&connection.complaint).is_none())
    }

    /// Returns a failure that may pass. It asks once, as old servers may make two of one stream.
    async fn create(&mut self, stream: &str, wanted: &Value) -> Result<Option<Error>> {
        let (subject, body) = (api::api_subject("CREATE", stream), wanted.to_string());
        let call = Call { stream, subject, headers: &[], body: body.as_bytes() };
        let connection = self.api.connection().await?;
        let outcome = timeout(CREATION, api::attempt(connection.clone(), &call)).await;
        let refusal = match outcome.ok().transpose()? {
            Some(Attempt::Answered(Ok(_))) => {
                self.made.created.push(stream.into());
                return Ok(None);
            }
            Some(Attempt::Answered(Err(refusal))) => refusal,
            _ if locked(&connection.complaint).is_some() => {
                return Err(api::unanswered(&connection, stream));
            }
            _ => return Ok(Some(api::unanswered(&connection, stream))),
        };
        match refusal.code {
            code::NO_PEERS | code::NO_RESOURCES if self.made.replicas > 1 => {
                if self.may_be_few && self.began.elapsed() > FORMING {
                    self.made.replicas = 1;
                }
                Ok(Some(Error::unavailable(format!(
                    "NATS has no three servers with room for {stream}; start them all, with JetStream"
                ))))
            }
            code if code == code::NAME_IN_USE || refusal.is_passing() => {
                Ok(Some(refusal.error(stream)))
            }
            _ => Err(refusal.error(stream)),
        }
    }

    fn accept(&mut self, name: &str, wanted: &Value, found: &Value) -> Result<()> {
        let keys = ["/subjects", "/retention", "/storage", "/republish/dest"];
        if let Some(key) = keys.iter().find(|key| wanted.pointer(key) != found.pointer(key)) {
            return Err(Error::refused(format!(
                "NATS has a stream {name} that is not the-loop's, as its `{}` differs; choose \
                 another name with --cluster",
                &key[1..]
            )));
        }
        self.made.replicas = self.made.replicas.min(found["num_replicas"].as_u64().unwrap_or(1));
        Ok(())
    }
}
