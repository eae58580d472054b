//! Makes a write happen once, however often a caller who heard no answer asks for it.
//!
//! The attempt is stored before it is made, and what it writes carries a receipt. A retry of an
//! attempt whose outcome is unknown looks for that receipt before it writes.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::model::{Error, ErrorKind, Result, Time, digest, marker, nonce};
use crate::store::Store;
use crate::store::lock::Lock;

const SPACE: &str = "ticket-writes-1";
/// Without a key from the caller, the same words this soon after a success are taken for a retry.
const RETRY_WINDOW: Duration = Duration::from_secs(300);
const REMEMBERED: Duration = Duration::from_secs(86_400);
/// An earlier try may be in the middle of a search, a write and a second search.
const LOCK_PATIENCE: Duration = Duration::from_secs(70);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Attempt {
    id: String,
    began_at: Time,
    result: Option<String>,
}

pub struct Write<'a> {
    /// The item or repository written to.
    pub place: String,
    /// The verb and all that it would write.
    pub content: String,
    pub key: Option<&'a str>,
}

pub struct Written {
    /// Names this write, and is the same for its retries.
    pub id: String,
    pub result: String,
    /// Whether an earlier call had completed it.
    pub repeated: bool,
}

impl Write<'_> {
    /// `write` is given the attempt's id, and must include [`marker::receipt`] of it in what it
    /// writes. `find` is given that receipt and the time from which to look.
    pub fn once(
        &self,
        store: &Store,
        find: impl Fn(&str, Time) -> Result<Option<String>>,
        write: impl FnOnce(&str) -> Result<String>,
    ) -> Result<Written> {
        let _one_at_a_time = Lock::acquire(
            &store.layout().lock(&format!("write-{}", digest(&self.place))),
            LOCK_PATIENCE,
        )?;
        let key = digest(&format!("{}\n{:?}\n{}", self.place, self.key, self.content));
        let earlier = self.earlier(store, &key)?;
        let is_retry = earlier.is_some();
        let mut attempt =
            earlier.unwrap_or_else(|| Attempt { id: nonce(), began_at: Time::now(), result: None });
        if let Some(result) = attempt.result {
            return Ok(Written { id: attempt.id, result, repeated: true });
        }
        store.db().put(SPACE, &key, &attempt)?;
        let look = || find(&marker::receipt(&attempt.id), attempt.began_at - marker::CLOCK_SKEW);
        let found = if is_retry { look().map_err(safe_to_repeat)? } else { None };
        let result = match found.map_or_else(|| write(&attempt.id), Ok) {
            // If the search fails too, the write's error is the one that explains.
            Err(error) if error.kind == ErrorKind::Unavailable => {
                look().ok().flatten().ok_or_else(|| safe_to_repeat(error))?
            }
            other => other?,
        };
        attempt.result = Some(result.clone());
        store.db().put(SPACE, &key, &attempt)?;
        Ok(Written { id: attempt.id, result, repeated: false })
    }

    /// The attempt that this call repeats, if any. Forgets those that nothing can repeat any more.
    fn earlier(&self, store: &Store, key: &str) -> Result<Option<Attempt>> {
        let mut earlier = None;
        for (stored, attempt) in store.db().scan::<Attempt>(SPACE)? {
            let age = Time::now().since(attempt.began_at);
            if age > REMEMBERED {
                store.db().delete(SPACE, &stored)?;
            } else if stored == key
                && (self.key.is_some() || attempt.result.is_none() || age < RETRY_WINDOW)
            {
                earlier = Some(attempt);
            }
        }
        Ok(earlier)
    }
}

fn safe_to_repeat(error: Error) -> Error {
    Error::new(
        error.kind,
        format!("{error}; run the same command again, which cannot write it twice"),
    )
}
