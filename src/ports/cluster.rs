//! What the members of a cluster share. It stores bytes, and knows nothing of what they mean.

use std::path::Path;
use std::time::Duration;

use crate::model::{Result, Stop};

/// A key in [`Bucket::Members`] that no member can have. Its value tells this cluster from one that
/// was made again under the same name.
pub const IDENTITY: &str = "-id";

/// Every call has a deadline. After an error, a write may or may not have been stored.
pub trait Cluster: Send + Sync {
    /// Appends to the stream of activities, unless that has a message with this id. `topic` and
    /// `id` hold only letters and digits.
    fn publish(&self, topic: &str, id: &str, body: &[u8]) -> Result<()>;

    /// The last value of a key. It may be outdated: only a write proves that it is not.
    fn read(&self, bucket: Bucket, key: &str) -> Result<Option<Stored>>;

    /// Returns the new revision, or `None` if the key is not as `over` expects it. A key holds only
    /// letters, digits and hyphens. A value may have any size.
    fn write(&self, bucket: Bucket, key: &str, value: &[u8], over: Over) -> Result<Option<u64>>;

    /// Calls `take` with all that a log holds after the revision `after`, in order, and then with
    /// each new entry as it comes. Whenever it has learnt that nothing more is there, which it asks
    /// about once a second, it calls `take` with `None`. It returns at `stop`, or with the first
    /// error.
    fn follow(&self, log: Log, after: u64, stop: &Stop, take: &mut Take) -> Result<()>;

    /// `name` holds only letters, digits and hyphens.
    fn upload(&self, name: &str, file: &Path) -> Result<()>;

    fn download(&self, name: &str, file: &Path) -> Result<()>;

    /// One that is not there is no error.
    fn remove_file(&self, name: &str) -> Result<()>;

    /// Puts a question to one member. Both it and the answer may have any size. It fails as
    /// `NotFound` if that member is not listening, and so has not heard it.
    fn ask(&self, member: &str, question: &[u8], patience: Duration) -> Result<Vec<u8>>;

    /// Answers this member's questions until `stop`, each on a thread of its own.
    fn answer(&self, member: &str, stop: &Stop, answer: &Answer) -> Result<()>;
}

pub type Take<'a> = dyn FnMut(Option<Stored>) -> Result<()> + 'a;
pub type Answer<'a> = dyn Fn(&[u8]) -> Vec<u8> + Sync + 'a;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bucket {
    /// Each member's lease.
    Members,
    /// Each work item, with its owner.
    Items,
    /// How far each repository has been read.
    Cursors,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Log {
    Activities,
    /// The last value of each of its keys.
    Bucket(Bucket),
}

/// What a write may replace.
#[derive(Clone, Copy, Debug)]
pub enum Over {
    Anything,
    /// With 0, the key must not exist.
    Revision(u64),
}

#[derive(Clone, Debug)]
pub struct Stored {
    /// The key, or an activity's topic.
    pub key: String,
    /// It grows with each entry of its log.
    pub revision: u64,
    pub value: Vec<u8>,
}
