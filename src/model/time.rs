//! The one wall clock. Deadlines use `Instant` instead.

use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;
use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::{Error, as_text};

/// An instant in UTC, kept to the millisecond and written as `YYYY-MM-DDTHH:MM:SSZ`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(i64);

impl Time {
    pub fn now() -> Self {
        Self(Timestamp::now().as_millisecond())
    }

    pub fn from_millis(millis: i64) -> Self {
        Self(millis)
    }

    pub fn from_seconds(seconds: i64) -> Self {
        Self(seconds.saturating_mul(1000))
    }

    pub fn millis(self) -> i64 {
        self.0
    }

    pub fn seconds(self) -> i64 {
        self.0.div_euclid(1000)
    }

    /// How long after `earlier` this is; zero if it isn't.
    pub fn since(self, earlier: Time) -> Duration {
        Duration::from_millis(u64::try_from(self.0.saturating_sub(earlier.0)).unwrap_or(0))
    }

    /// How far apart the two are, whichever is the earlier.
    pub fn distance(self, other: Time) -> Duration {
        Duration::from_millis(self.0.abs_diff(other.0))
    }

    /// With milliseconds, as the event log writes it.
    pub fn precise(self) -> String {
        format!("{:.3}", self.timestamp())
    }

    /// Its date by this machine's clock.
    pub fn day(self) -> String {
        TimeZone::system().to_datetime(self.timestamp()).date().to_string()
    }

    /// When that date began.
    pub fn midnight(self) -> Self {
        let local = self.timestamp().to_zoned_datetime(TimeZone::system());
        local.start_of_day().map_or(self, |it| Self(it.timestamp().as_millisecond()))
    }

    fn timestamp(self) -> Timestamp {
        let limit = if self.0 < 0 { Timestamp::MIN } else { Timestamp::MAX };
        Timestamp::from_millisecond(self.0).unwrap_or(limit)
    }
}

fn millis_of(span: Duration) -> i64 {
    i64::try_from(span.as_millis()).unwrap_or(i64::MAX)
}

impl Add<Duration> for Time {
    type Output = Time;

    fn add(self, span: Duration) -> Time {
        Time(self.0.saturating_add(millis_of(span)))
    }
}

impl Sub<Duration> for Time {
    type Output = Time;

    fn sub(self, span: Duration) -> Time {
        Time(self.0.saturating_sub(millis_of(span)))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{:.0}", self.timestamp()))
    }
}

impl FromStr for Time {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text.parse::<Timestamp>() {
            Ok(time) => Ok(Self(time.as_millisecond())),
            Err(_) => Err(Error::invalid(format!(
                "{text:?} is not a time; write it like 2026-01-31T09:00:00Z"
            ))),
        }
    }
}

as_text!(Time);

/// A span in its largest whole unit: `45s`, `2m`, `3h`, `1d`.
pub fn short_age(span: Duration) -> String {
    match span.as_secs() {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m", seconds / 60),
        seconds @ ..86_400 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_offsets_and_writes_utc() {
        let time: Time = "2026-12-25T09:54:10.250+01:00".parse().unwrap();
        assert_eq!(time.to_string(), "2026-12-25T08:54:10Z");
        assert_eq!(time.precise(), "2026-12-25T08:54:10.250Z");
    }

    #[test]
    fn ages_use_the_largest_unit() {
        let ages = [59, 60, 3599, 3600, 90_000].map(|s| short_age(Duration::from_secs(s)));
        assert_eq!(ages, ["59s", "1m", "59m", "1h", "1d"]);
    }
}
