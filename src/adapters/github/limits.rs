//! GitHub's limits. A rate limit's pause is kept on disk, so every process obeys it, the next
//! `--once` too.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Duration;

use reqwest::header::HeaderMap;
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};

use crate::config::Config;
use crate::model::{Error, Result, System, Time, digest, locked};
use crate::store::file;
use crate::sys::net::server_time;
use crate::sys::rest::Pace;

/// In characters, of a comment or a body.
pub const LONGEST_TEXT: usize = 65_536;

const FORMAT: u32 = 1;
const FIRST_BACKOFF: Duration = Duration::from_secs(60);
/// The primary limit's window. A header that asks for more is not believed.
const LONGEST_PAUSE: Duration = Duration::from_secs(3600);

/// What one host last said about one of the token's quotas.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Quota {
    /// `HOST/OWNER` for an App, which has a quota with each owner.
    pub host: String,
    /// `core` for REST, `graphql`, or `app` for an App's own calls.
    pub resource: String,
    /// Zero where the host sets no limit.
    pub limit: u64,
    pub remaining: u64,
    pub reset_at: Time,
    /// No request is made before this.
    pub paused_until: Time,
    /// Whether the pause is for the secondary limit, which covers every resource.
    pub secondary: bool,
    /// Refusals in a row that named no time to come back.
    strikes: u32,
}

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    version: u32,
    /// Tells a new token, which starts afresh, from the one that was limited.
    fingerprint: String,
    quotas: Vec<Quota>,
}

/// What any process last stored. Makes no request.
pub fn quotas(config: &Config) -> Result<Vec<Quota>> {
    Limits::of(config).stored()
}

/// GitHub allows 80 new pieces of content a minute: after a burst of 20, one leaves each second.
pub static POSTS: Pace = Pace::new(20, Duration::from_secs(1));

#[derive(Default)]
pub(super) struct Limits {
    path: Option<PathBuf>,
    fingerprint: String,
    known: Mutex<BTreeMap<(String, String), Quota>>,
}

impl Limits {
    pub fn of(config: &Config) -> Self {
        let token = || Some(digest(config.token(System::GitHub)?.expose_secret())[..8].to_owned());
        let fingerprint = config.app_key().map(|key| format!("app-{}", key.app_id)).or_else(token);
        let path = Some(config.layout.github_limits());
        Self { path, fingerprint: fingerprint.unwrap_or_default(), known: Mutex::default() }
    }

    fn stored(&self) -> Result<Vec<Quota>> {
        let Some(path) = &self.path else {
            return Ok(Vec::new());
        };
        let stored = file::read_json::<Stored>(path)?;
        let ours = stored
            .filter(|stored| stored.version == FORMAT && stored.fingerprint == self.fingerprint);
        Ok(ours.map(|stored| stored.quotas).unwrap_or_default())
    }

    /// Our own readings, with any later pause that another process stored.
    fn merged(&self) -> std::sync::MutexGuard<'_, BTreeMap<(String, String), Quota>> {
        // An unreadable file must not stop every call; `quotas` shows the fault in health.
        let stored = self.stored().unwrap_or_default();
        let mut known = locked(&self.known);
        for quota in stored {
            let key = (quota.host.clone(), quota.resource.clone());
            if known.get(&key).is_none_or(|own| own.paused_until < quota.paused_until) {
                known.insert(key, quota);
            }
        }
        known
    }

    /// Refuses a request while a pause that covers it lasts.
    pub fn admit(&self, host: &str, resource: &str) -> Result<()> {
        let known = self.merged();
        let covering = known
            .values()
            .filter(|quota| quota.host == host && (quota.secondary || quota.resource == resource));
        match covering.max_by_key(|quota| quota.paused_until) {
            Some(quota) if quota.paused_until > Time::now() => {
                Err(Error::unavailable(quota.pause_reason()))
            }
            _ => Ok(()),
        }
    }

    /// Takes in an answer's headers. `refused` says that it was a rate limit's refusal.
    pub fn note(
        &self,
        host: &str,
        resource: &str,
        headers: &HeaderMap,
        refused: bool,
    ) -> Result<()> {
        let now = Time::now();
        let mut known = locked(&self.known);
        let quota = known.entry((host.to_owned(), resource.to_owned())).or_default();
        (quota.host, quota.resource) = (host.to_owned(), resource.to_owned());
        quota.update(headers, refused, now);
        let (paused, reason) = (quota.paused_until > now, quota.pause_reason());
        drop(known);
        // Memory holds the pause either way, and an answer that did arrive must not be lost.
        let saved = if paused { self.save() } else { Ok(()) };
        match (refused, saved) {
            (true, Ok(())) => Err(Error::unavailable(reason)),
            (true, Err(error)) => Err(Error::unavailable(format!("{reason}; {error}"))),
            (false, _) => Ok(()),
        }
    }

    pub fn save(&self) -> Result<()> {
        let Some(path) = &self.path else {
            return Ok(());
        };
        let known = self.merged();
        let quotas: Vec<Quota> = known.values().cloned().collect();
        let on_disk = file::read_json_or_set_aside::<Stored>(path)?.unwrap_or_default();
        if on_disk.quotas == quotas {
            return Ok(());
        }
        file::write_json(
            path,
            &Stored { version: FORMAT, fingerprint: self.fingerprint.clone(), quotas },
        )
    }
}

impl Quota {
    pub fn pause_reason(&self) -> String {
        let limit =
            if self.secondary { "secondary rate limit was hit" } else { "rate limit is used up" };
        format!("{}'s {limit}; requests resume at {}", self.host, self.paused_until)
    }

    fn update(&mut self, headers: &HeaderMap, refused: bool, now: Time) {
        let number = |name: &str| headers.get(name)?.to_str().ok()?.trim().parse::<u64>().ok();
        let remaining = number("x-ratelimit-remaining");
        let mut until_reset = FIRST_BACKOFF;
        if let (Some(remaining), Some(reset)) = (remaining, number("x-ratelimit-reset")) {
            self.limit = number("x-ratelimit-limit").unwrap_or(self.limit);
            self.remaining = remaining;
            self.reset_at = Time::from_seconds(reset.try_into().unwrap_or(i64::MAX));
            // Measured on GitHub's clock, so that ours may be wrong.
            until_reset = self.reset_at.since(server_time(headers).unwrap_or(now));
        }
        let (pause, secondary) = match number("retry-after").filter(|_| refused) {
            Some(seconds) => (Duration::from_secs(seconds), true),
            None if remaining == Some(0) => (until_reset, false),
            // Calls that were already under way add no strike of their own.
            None if refused && self.paused_until > now => return,
            None if refused => {
                self.strikes += 1;
                (FIRST_BACKOFF * 2u32.pow(self.strikes.min(7) - 1), true)
            }
            None => return self.strikes = 0,
        };
        // The file holds whole seconds, so round up.
        let until = now + pause.min(LONGEST_PAUSE) + Duration::from_millis(999);
        (self.paused_until, self.secondary) = (Time::from_seconds(until.seconds()), secondary);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn headers(pairs: &[(&'static str, &'static str)]) -> HeaderMap {
        pairs.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect()
    }

    #[test]
    fn an_unexplained_refusal_waits_a_minute_then_longer() {
        let mut quota = Quota::default();
        let mut waits = Vec::new();
        for _ in 0..8 {
            let now = quota.paused_until;
            quota.update(&headers(&[]), true, now);
            waits.push(quota.paused_until.since(now).as_secs());
        }
        assert_eq!(waits, [60, 120, 240, 480, 960, 1920, 3600, 3600]);
        quota.update(&headers(&[]), false, quota.paused_until);
        assert_eq!(quota.strikes, 0);
    }

    #[test]
    fn a_reset_is_measured_on_githubs_clock() {
        let spent = headers(&[
            ("date", "Thu, 01 Jan 1970 00:01:40 GMT"),
            ("x-ratelimit-remaining", "0"),
            ("x-ratelimit-reset", "130"),
        ]);
        let mut quota = Quota::default();
        quota.update(&spent, false, Time::from_seconds(9000));
        assert_eq!((quota.paused_until, quota.secondary), (Time::from_seconds(9030), false));
    }
}
