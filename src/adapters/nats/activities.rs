//! Appending to the stream of activities.

use std::collections::HashMap;
use std::sync::Mutex;

use super::api::{Api, Call, code};
use super::spill::{self, Purpose};
use crate::model::{Result, locked};
use crate::ports::cluster::Log;

/// These calls take longer than a leader lasts without a quorum.
const CALLS_PER_ID: u32 = 15;

/// How often each id was called a duplicate of a message that is not stored. A 2.10 leader that
/// lost the message says so until it is restarted, and only another id gets past it.
#[derive(Default)]
pub struct HeldBack(Mutex<HashMap<String, u32>>);

pub async fn publish(api: &Api, held: &HeldBack, topic: &str, id: &str, body: &[u8]) -> Result<()> {
    let packed = spill::pack(api, Purpose::Activity, body).await?;
    let sent_id = match locked(&held.0).get(id).map_or(0, |calls| calls / CALLS_PER_ID) {
        0 => id.to_owned(),
        round => format!("{id}.{round}"),
    };
    let mut headers = packed.headers();
    headers.push(("Nats-Msg-Id", &sent_id));
    let stream = &api.names.stream(Log::Activities);
    let subject = api.names.subject(Log::Activities, topic);
    match api.store(&Call { stream, subject, headers: &headers, body: packed.body }).await? {
        Ok(_) => {
            locked(&held.0).remove(id);
            Ok(())
        }
        Err(refusal) => {
            if refusal.code == code::SAME_ID_IN_FLIGHT {
                *locked(&held.0).entry(id.into()).or_default() += 1;
            }
            Err(refusal.error(stream))
        }
    }
}
