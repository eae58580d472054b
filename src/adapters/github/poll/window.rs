//! How far a list has been read, where times are whole seconds and rows can show up late.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::model::Time;

/// How long after a newer row an older one may still appear.
const OVERLAP: Duration = Duration::from_secs(300);
/// In a burst, the overlap shrinks to about this many rows.
const MOST_REMEMBERED: usize = 200;

/// A row's place in its list: when it last changed, and which row it is.
pub type Mark = (Time, u64);

/// Rows before `floor` are history. From there on, a row is new until it has been seen.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Window {
    pub floor: Time,
    seen: BTreeSet<Mark>,
    /// Of the first page.
    pub etag: Option<String>,
}

impl Window {
    pub fn from(floor: Time) -> Self {
        Self { floor, ..Self::default() }
    }

    pub fn is_new(&self, mark: Mark) -> bool {
        mark.0 >= self.floor && !self.seen.contains(&mark)
    }

    /// Whether a newest-first list can hold anything new below this row. Rows of one second
    /// come in no known order, so the second of the newest one seen is read to its end.
    pub fn continues_below(&self, mark: Mark) -> bool {
        self.is_new(mark) || self.seen.last().is_some_and(|newest| mark.0 >= newest.0)
    }

    pub fn advance(&mut self, marks: impl IntoIterator<Item = Mark>) {
        self.seen.extend(marks);
        let newest = self.seen.last().map(|mark| mark.0 - OVERLAP);
        let crowded = self.seen.iter().nth_back(MOST_REMEMBERED).map(|mark| mark.0);
        self.floor = [newest, crowded].into_iter().flatten().fold(self.floor, Time::max);
        self.seen = self.seen.split_off(&(self.floor, 0));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn mark(second: i64, id: u64) -> Mark {
        (Time::from_seconds(second), id)
    }

    #[test]
    fn a_late_row_and_one_of_the_same_second_are_new() {
        let mut window = Window::from(Time::from_seconds(100));
        window.advance([mark(1000, 2)]);
        assert!(window.is_new(mark(1000, 3)) && window.is_new(mark(990, 1)));
        assert!(!window.is_new(mark(1000, 2)) && !window.is_new(mark(99, 9)));
    }

    proptest! {
        #![proptest_config(crate::model::seeded())]

        #[test]
        fn every_row_is_new_exactly_once(batches in prop::collection::vec((0..400i64, 0..300u64), 1..8)) {
            let (mut window, mut rows, mut now) = (Window::default(), Vec::new(), 0);
            for (pause, count) in batches {
                now += pause;
                let added: Vec<Mark> = (0..count).map(|n| mark(now + n as i64 / 120, rows.len() as u64 + n)).collect();
                now += count as i64 / 120;
                rows.extend(&added);
                let fresh: Vec<Mark> = rows.iter().copied().filter(|&row| window.is_new(row)).collect();
                prop_assert_eq!(&fresh, &added);
                window.advance(fresh);
            }
        }
    }
}
