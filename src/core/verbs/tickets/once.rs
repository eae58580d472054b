//! Makes a write happen once, however often a caller who heard no answer asks for it.
//!
//! The attempt is stored before it is made, and what it writes carries a receipt. A retry of an
//! attempt whose outcome is unknown looks for that receipt before it writes.

use std::path::PathBuf;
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
/// Enough for another call that only queues.
const QUEUE_PATIENCE: Duration = Duration::from_secs(3);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Attempt {
    pub id: String,
    pub began_at: Time,
    result: Option<String>,
    /// An earlier call began it, and may have written.
    #[serde(skip)]
    pub is_retry: bool,
}

impl Attempt {
    /// `write` is given the id, and must include [`marker::receipt`] of it in what it writes.
    /// `find` is given that receipt and the time from which to look.
    pub fn make(
        &self,
        find: impl Fn(&str, Time) -> Result<Option<String>>,
        write: impl FnOnce(&str) -> Result<String>,
    ) -> Result<String> {
        let look = || find(&marker::receipt(&self.id), self.began_at - marker::CLOCK_SKEW);
        let found = if self.is_retry { look()? } else { None };
        match found.map_or_else(|| write(&self.id), Ok) {
            // If the search fails too, the write's error is the one that explains.
            Err(error) if error.kind == ErrorKind::Unavailable => {
                look().ok().flatten().ok_or(error)
            }
            other => other,
        }
    }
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
    /// Makes the write now, with [`Attempt::make`].
    pub fn once(
        &self,
        store: &Store,
        find: impl Fn(&str, Time) -> Result<Option<String>>,
        write: impl FnOnce(&str) -> Result<String>,
    ) -> Result<Written> {
        self.once_by(store, |attempt| attempt.make(find, write).map_err(safe_to_repeat))
    }

    /// `complete` makes the write, or leaves it in the outbox under the attempt's id.
    pub fn once_by(
        &self,
        store: &Store,
        complete: impl FnOnce(&Attempt) -> Result<String>,
    ) -> Result<Written> {
        let _one_at_a_time = Lock::acquire(&self.lock(store), LOCK_PATIENCE)?;
        self.attempt(store, complete)
    }

    /// For a `complete` that only queues. A hung API may hold the lock for good, and words that
    /// it might post again as it wakes are better than words that are lost.
    pub fn once_without_waiting(
        &self,
        store: &Store,
        complete: impl FnOnce(&Attempt) -> Result<String>,
    ) -> Result<Written> {
        let _one_at_a_time = Lock::try_acquire(&self.lock(store), QUEUE_PATIENCE)?;
        self.attempt(store, complete)
    }

    fn lock(&self, store: &Store) -> PathBuf {
        store.layout().lock(&format!("write-{}", digest(&self.place)))
    }

    fn attempt(
        &self,
        store: &Store,
        complete: impl FnOnce(&Attempt) -> Result<String>,
    ) -> Result<Written> {
        let key = digest(&format!("{}\n{:?}\n{}", self.place, self.key, self.content));
        let mut attempt = self.earlier(store, &key)?.unwrap_or_else(|| Attempt {
            id: nonce(),
            began_at: Time::now(),
            result: None,
            is_retry: false,
        });
        if let Some(result) = attempt.result {
            return Ok(Written { id: attempt.id, result, repeated: true });
        }
        store.db().put(SPACE, &key, &attempt)?;
        let result = complete(&attempt)?;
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
                && (self.key.is_some()
                    || attempt.result.is_none()
                    || age < RETRY_WINDOW
                    || store.db().is_waiting_to_post(&attempt.id)?)
            {
                earlier = Some(Attempt { is_retry: true, ..attempt });
            }
        }
        Ok(earlier)
    }
}

fn safe_to_repeat(error: Error) -> Error {
    if error.kind != ErrorKind::Unavailable {
        return error;
    }
    Error::new(
        error.kind,
        format!("{error}; run the same command again, which cannot write it twice"),
    )
}
