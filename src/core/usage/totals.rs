//! Adds turns up, at the prices that the config has now.

use std::collections::{BTreeSet, HashSet};
use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use crate::config::Config;
use crate::core::item::Item;
use crate::model::usage::{Amounts, Share, Tokens, dollars, grouped, span};
use crate::model::{ItemRef, Result, Time};
use crate::store::db::{Db, TurnRow};

#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Usage")]
pub struct Used {
    pub turns: usize,
    /// What a budget counts: all but `cacheRead`.
    pub tokens: u64,
    #[serde(flatten)]
    pub by_kind: Tokens,
    pub working_seconds: u64,
    /// In US dollars. Null unless all of it is known.
    pub cost: Option<f64>,
    /// The part of it that is known.
    pub known_cost: f64,
    #[serde(skip)]
    millis: u64,
}

impl Used {
    pub fn of<'a>(turns: impl IntoIterator<Item = &'a TurnRow>, config: &Config) -> Self {
        let (mut used, mut is_known) = (Self::default(), true);
        let (mut counted, mut silent, mut telling) =
            (HashSet::new(), HashSet::new(), HashSet::new());
        for row in turns {
            used.by_kind += row.tokens;
            used.millis += row.millis;
            if row.turn.is_empty() {
                silent.insert(&row.harness);
                continue;
            }
            telling.insert(&row.harness);
            counted.insert((&row.session, &row.turn));
            let cost = cost(row, config);
            is_known &= cost.is_some();
            used.known_cost += cost.unwrap_or(0.0);
        }
        let known_cost = (used.known_cost * 1e6).round() / 1e6;
        Self {
            turns: counted.len(),
            tokens: used.by_kind.counted(),
            working_seconds: used.millis / 1000,
            // A harness that has worked and told of no tokens has not worked for nothing.
            cost: (is_known && !telling.is_empty() && silent.is_subset(&telling))
                .then_some(known_cost),
            known_cost,
            ..used
        }
    }

    pub fn amounts(&self) -> Amounts {
        let microdollars = (self.known_cost * 1e6).round() as u64;
        Amounts { tokens: self.tokens, microdollars, working_millis: self.millis }
    }

    /// `None` if nothing is recorded.
    pub fn if_any(self) -> Option<Self> {
        (self.turns > 0 || self.millis > 0).then_some(self)
    }

    pub fn cost_in_words(&self) -> String {
        match self.cost {
            Some(cost) => dollars(cost),
            None if self.known_cost > 0.0 => format!("at least {}", dollars(self.known_cost)),
            None => "unknown".to_owned(),
        }
    }
}

impl fmt::Display for Used {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (tokens, time) = (grouped(self.tokens), span(self.working_seconds));
        write!(f, "{tokens} tokens, {time} of work, cost {}", self.cost_in_words())
    }
}

fn cost(row: &TurnRow, config: &Config) -> Option<f64> {
    row.cost.or_else(|| config.routing.price_of(&row.model)?.of(row.tokens))
}

/// With all of its pull requests' agents, since it was first started.
pub fn of_item(db: &Db, config: &Config, item: &ItemRef) -> Result<Used> {
    Ok(Used::of(&db.turns_of(&item.into())?, config))
}

/// Since midnight by this machine's clock.
pub fn today(db: &Db) -> Result<Vec<TurnRow>> {
    db.turns_since(Time::now().midnight())
}

/// The day's limit that is nearest to being reached, if it has any. A cluster has one for all.
pub fn day_share(db: &Db, config: &Config) -> Result<Option<Share>> {
    let budget = &config.routing.budget;
    if budget.of_day(Amounts::default()).is_none() {
        return Ok(None);
    }
    let members = db.members()?.into_iter().map(|known| known.member);
    let others =
        members.filter(|it| it.name != config.instance.name && it.day == Time::now().day());
    let here = Used::of(&today(db)?, config).amounts();
    Ok(budget.of_day(others.fold(here, |sum, member| sum.plus(member.used))))
}

/// What a limit in dollars does not see.
pub fn unpriced_models<'a>(turns: &'a [TurnRow], config: &Config) -> BTreeSet<&'a str> {
    let unpriced = turns.iter().filter(|row| !row.turn.is_empty() && cost(row, config).is_none());
    unpriced.map(|row| row.model.as_str()).collect()
}

/// Each merged pull request of the item, when it was merged, and what it took: all that its own
/// agent used, or else what the item's agent used since the merge before.
pub fn of_merged(item: &Item, turns: &[TurnRow], config: &Config) -> Vec<(ItemRef, Time, Used)> {
    let mut merged = Vec::from_iter(item.pulls.iter().filter_map(|(id, pull)| {
        Some((id, pull.merged_at.or_else(|| item.merged_at().filter(|_| id == item.id()))?))
    }));
    merged.sort_by_key(|(_, at)| *at);
    let is_by = |row: &TurnRow, session: &ItemRef| row.session.item() == Some(session);
    let mut taken_until = i64::MIN;
    let each = |(id, at): (&ItemRef, Time)| {
        let mut own = Vec::from_iter(turns.iter().filter(|row| id != item.id() && is_by(row, id)));
        if own.is_empty() {
            let after = std::mem::replace(&mut taken_until, at.seconds());
            let is_for_it = |row: &&TurnRow| {
                let began = row.began_at.seconds();
                is_by(row, item.id()) && after < began && began <= at.seconds()
            };
            own.extend(turns.iter().filter(is_for_it));
        }
        (id.clone(), at, Used::of(own, config))
    };
    merged.into_iter().map(each).collect()
}
