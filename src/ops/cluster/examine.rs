//! The state of the servers and the streams, for `doctor`.

use crate::adapters::nats::{self, Nats, Replicas, Server};
use crate::config::Config;
use crate::model::Result;

pub struct Examined {
    /// Each address of the config, with what answers there.
    pub servers: Vec<(String, Result<Server>)>,
    /// `None` if no server answers.
    pub streams: Option<Result<Vec<Replicas>>>,
}

/// It changes nothing.
pub fn examine(config: &Config) -> Result<Examined> {
    let client = Nats::new(config)?;
    let answers = nats::servers(&client, config);
    let is_usable = |answer: &Result<Server>| answer.as_ref().is_ok_and(|it| it.has_jetstream);
    Ok(Examined {
        streams: answers.iter().any(is_usable).then(|| nats::replicas(&client)),
        servers: config.cluster.servers.iter().cloned().zip(answers).collect(),
    })
}
