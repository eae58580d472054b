//! What agents use, and how that compares with a budget.

use std::fmt;
use std::ops::AddAssign;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// No token is in two of the counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Tokens {
    /// Input that was neither read from the cache nor written to it.
    pub input: u64,
    /// With reasoning.
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
}

impl Tokens {
    /// What a budget counts. Each request reads the whole conversation from the cache again, at a
    /// small part of the price, so those reads are left out.
    pub fn counted(&self) -> u64 {
        self.input.saturating_add(self.output).saturating_add(self.cache_write)
    }

    /// Combines each count with the other's of its kind.
    pub fn with(self, other: Self, combine: fn(u64, u64) -> u64) -> Self {
        Self {
            input: combine(self.input, other.input),
            output: combine(self.output, other.output),
            cache_read: combine(self.cache_read, other.cache_read),
            cache_write: combine(self.cache_write, other.cache_write),
        }
    }
}

impl AddAssign for Tokens {
    fn add_assign(&mut self, more: Self) {
        *self = self.with(more, u64::saturating_add);
    }
}

/// All that a budget can limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Amounts {
    pub tokens: u64,
    pub microdollars: u64,
    pub working_millis: u64,
}

impl Amounts {
    pub fn plus(self, more: Self) -> Self {
        Self {
            tokens: self.tokens.saturating_add(more.tokens),
            microdollars: self.microdollars.saturating_add(more.microdollars),
            working_millis: self.working_millis.saturating_add(more.working_millis),
        }
    }

    pub fn since(self, before: Self) -> Self {
        Self {
            tokens: self.tokens.saturating_sub(before.tokens),
            microdollars: self.microdollars.saturating_sub(before.microdollars),
            working_millis: self.working_millis.saturating_sub(before.working_millis),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Measure {
    Tokens,
    Dollars,
    Minutes,
}

/// How much of one limit is used, in the units of [`Amounts`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Share {
    pub measure: Measure,
    pub used: u64,
    pub limit: u64,
}

impl Share {
    pub fn fraction(&self) -> f64 {
        self.used as f64 / self.limit as f64
    }

    /// Whether it is time for a warning, or past it.
    pub fn is_low(&self) -> bool {
        self.fraction() >= 0.8
    }

    pub fn is_spent(&self) -> bool {
        self.used >= self.limit
    }

    /// The config key of the limit, for the `item` or the `day`.
    pub fn key(&self, span: &str) -> String {
        format!("routing.budget.{span}{:?}", self.measure)
    }
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { used, limit, .. } = *self;
        match self.measure {
            Measure::Tokens => write!(f, "{} of {} tokens", grouped(used), grouped(limit)),
            Measure::Dollars => {
                write!(f, "{} of {}", dollars(used as f64 / 1e6), dollars(limit as f64 / 1e6))
            }
            Measure::Minutes => {
                write!(f, "{} of {} working time", span(used / 1000), span(limit / 1000))
            }
        }
    }
}

/// Such as `1,234,567`.
pub fn grouped(count: u64) -> String {
    match count {
        ..1000 => count.to_string(),
        _ => format!("{},{:03}", grouped(count / 1000), count % 1000),
    }
}

/// To the cent, unless that would show something as nothing.
pub fn dollars(amount: f64) -> String {
    let places = if amount > 0.0 && amount < 0.01 { 4 } else { 2 };
    format!("${amount:.places$}")
}

/// Such as `45s`, `12m` or `3h 05m`.
pub fn span(seconds: u64) -> String {
    match seconds {
        ..120 => format!("{seconds}s"),
        120..3600 => format!("{}m", seconds / 60),
        _ => format!("{}h {:02}m", seconds / 3600, seconds % 3600 / 60),
    }
}
