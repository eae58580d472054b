//! Publishes what this member has accepted, one at a time and in order.

use serde::{Deserialize, Serialize};

use super::record::{encode, key_of};
use crate::core::engine::Engine;
use crate::model::cluster::{Addressed, FORMAT};
use crate::model::{Result, Stop, crash_point, digest};
use crate::ports::cluster::{Bucket, Cluster, Over};
use crate::store::db::Relayed;

const AT_ONCE: u32 = 50;

/// A message of the stream.
#[derive(Serialize, Deserialize)]
pub struct Published {
    pub version: u32,
    #[serde(flatten)]
    pub addressed: Addressed,
}

#[derive(Serialize, Deserialize)]
pub struct SharedCursor {
    pub version: u32,
    pub by: String,
    pub space: String,
    pub key: String,
    pub value: String,
}

/// Until nothing is left. A kill repeats the last one, which the stream then drops.
pub fn relay(engine: &Engine, cluster: &dyn Cluster, stop: &Stop) -> Result<()> {
    loop {
        let waiting = engine.db().to_relay(AT_ONCE)?;
        if waiting.is_empty() || stop.is_requested() {
            return Ok(());
        }
        for (id, relayed) in waiting {
            publish(engine, cluster, relayed)?;
            crash_point("relayed");
            engine.db().relayed(id)?;
        }
    }
}

fn publish(engine: &Engine, cluster: &dyn Cluster, relayed: Relayed) -> Result<()> {
    match relayed {
        Relayed::Activity(addressed) => {
            let (topic, id) = (key_of(&addressed.lane), digest(&addressed.key));
            let body = encode(&Published { version: FORMAT, addressed: *addressed })?;
            cluster.publish(&topic, &id, body.as_bytes())
        }
        // Any of its values is safe to go on from, as each follows what it has moved past.
        Relayed::Cursor { space, key, value } => {
            let (name, by) =
                (digest(&format!("{space} {key}")), engine.config().instance.name.clone());
            let body = encode(&SharedCursor { version: FORMAT, by, space, key, value })?;
            cluster.write(Bucket::Cursors, &name, body.as_bytes(), Over::Anything).map(drop)
        }
    }
}
