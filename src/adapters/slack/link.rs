//! Whether the listener is connected, for other processes to see.

use serde::{Deserialize, Serialize};

use super::failure::{Failure, remedy};
use crate::model::{Event, Observation, Result, Service, Time, nonce, short_age};
use crate::store::Store;
use crate::store::lock::Lock;

const SPACE: &str = "slack";
const KEY: &str = "link";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Link {
    pid: u32,
    /// Tells one connection from the next.
    id: String,
    pub connected: bool,
    pub since: Time,
    pub error: String,
    /// Slack's word for that error.
    code: String,
    /// Connections that Slack counted at `hello` and that are not this listener's.
    pub others: u32,
}

/// The state of the running listener's link; `None` if none runs.
pub fn read(store: &Store) -> Result<Option<Link>> {
    let Some(pid) = Lock::holder(&store.layout().pidfile(Service::Slack))? else {
        return Ok(None);
    };
    let link: Option<Link> = store.db().get(SPACE, KEY)?;
    Ok(link.filter(|link| link.pid == pid))
}

pub fn connected(store: &Store, others: u32) -> Result<()> {
    store.emit(Event::info("channel.connected").with("other_connections", others));
    let link = Link { connected: true, others, ..fresh() };
    store.db().put(SPACE, KEY, &link)
}

/// A failure that repeats is logged once.
pub fn disconnected(store: &Store, Failure { error, code, .. }: &Failure) -> Result<()> {
    let mut link = read(store)?.filter(|link| !link.connected).unwrap_or_else(fresh);
    if link.error == error.message {
        return Ok(());
    }
    store.emit(Event::warning("channel.disconnected").because(error));
    link.error.clone_from(&error.message);
    link.code.clone_from(code);
    store.db().put(SPACE, KEY, &link)
}

/// A listener that stands by has no link, and so none that is down.
pub fn stand_by(store: &Store, why: &str) -> Result<()> {
    store.emit(Event::info("channel.standing_by").with("reason", why));
    store.db().delete(SPACE, KEY)
}

fn fresh() -> Link {
    Link { pid: std::process::id(), id: nonce(), since: Time::now(), ..Link::default() }
}

pub fn observation(store: &Store) -> Result<Option<Observation>> {
    Ok(read(store)?.filter(|link| !link.connected).map(|link| {
        let age = short_age(Time::now().since(link.since));
        let detail = format!("running but not connected for {age} ({})", link.error);
        let fix = remedy(&link.code);
        Observation::new("slack-disconnected", Service::Slack, detail, fix)
    }))
}
