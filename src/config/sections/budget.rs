//! What agents may use, and what it costs.

use super::declare::section;
use crate::model::usage::{Amounts, Measure, Share, Tokens};

section! {
    pub struct Budget {
        /// The tokens that an item may use, without input read from the cache. Unset: no limit.
        #[schemars(range(min = 1))]
        pub item_tokens: Option<u64>,
        /// What an item may cost, in US dollars. Only known cost counts.
        #[schemars(range(min = 0.01))]
        pub item_dollars: Option<f64>,
        /// How long an item's agents may work.
        #[schemars(range(min = 0.01))]
        pub item_minutes: Option<f64>,
        /// The tokens that all agents may use from one midnight to the next.
        #[schemars(range(min = 1))]
        pub day_tokens: Option<u64>,
        /// What they may cost in a day.
        #[schemars(range(min = 0.01))]
        pub day_dollars: Option<f64>,
        /// How long they may work in a day, added up.
        #[schemars(range(min = 0.01))]
        pub day_minutes: Option<f64>,
    }
}

impl Budget {
    /// The item's limit that this comes nearest to, if it has any.
    pub fn of_item(&self, used: Amounts) -> Option<Share> {
        nearest(used, self.item_tokens, self.item_dollars, self.item_minutes)
    }

    pub fn of_day(&self, used: Amounts) -> Option<Share> {
        nearest(used, self.day_tokens, self.day_dollars, self.day_minutes)
    }
}

fn nearest(
    used: Amounts,
    tokens: Option<u64>,
    dollars: Option<f64>,
    minutes: Option<f64>,
) -> Option<Share> {
    let scaled = |limit: Option<f64>, by: f64| limit.map(|limit| (limit * by).round() as u64);
    let limits = [
        (Measure::Tokens, used.tokens, tokens),
        (Measure::Dollars, used.microdollars, scaled(dollars, 1e6)),
        (Measure::Minutes, used.working_millis, scaled(minutes, 60e3)),
    ];
    let share =
        |(measure, used, limit): (_, _, Option<u64>)| Some(Share { measure, used, limit: limit? });
    limits.into_iter().filter_map(share).max_by(|a, b| a.fraction().total_cmp(&b.fraction()))
}

section! {
    #[schemars(extend("required" = ["input", "output"]))]
    pub struct Price {
        /// US dollars for a million tokens of input.
        pub input: Option<f64>,
        /// The same for output.
        pub output: Option<f64>,
        /// The same for input that is read from the cache.
        pub cache_read: Option<f64>,
        /// The same for input that is written to the cache.
        pub cache_write: Option<f64>,
    }
}

impl Price {
    /// `None` if some of these tokens have no price.
    pub fn of(&self, tokens: Tokens) -> Option<f64> {
        let parts = [
            (tokens.input, self.input),
            (tokens.output, self.output),
            (tokens.cache_read, self.cache_read),
            (tokens.cache_write, self.cache_write),
        ];
        let used = parts.into_iter().filter(|(count, _)| *count > 0);
        used.map(|(count, price)| Some(count as f64 * price? / 1e6)).sum()
    }
}
