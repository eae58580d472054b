//! An operation's answer, and which of a list's rows it holds.

use serde_json::{Map, Value};

pub const LEFT_OUT_HEADER: &str = "the-loop-instances-unreachable";
pub const IGNORED_HEADER: &str = "the-loop-ignored";

#[derive(Default)]
pub struct Answer {
    pub body: Value,
    /// Of a list: the rows on all of its pages.
    pub total: Option<usize>,
    /// Of a list: the offset of the next page, if there is one.
    pub next: Option<usize>,
    /// Members whose rows are missing.
    pub left_out: Vec<String>,
    /// The request's fields that had no effect.
    pub ignored: Vec<String>,
}

impl Answer {
    pub fn of(body: Value) -> Self {
        Self { body, ..Self::default() }
    }
}

#[derive(Clone, Copy)]
pub struct Page {
    pub offset: usize,
    /// `usize::MAX` for all.
    pub limit: usize,
}

impl Page {
    /// A limit of 0 means all.
    pub fn of(input: &Map<String, Value>, default_limit: usize) -> Self {
        let number = |field| usize::try_from(input.get(field)?.as_u64()?).ok();
        let limit = Some(number("limit").unwrap_or(default_limit)).filter(|limit| *limit > 0);
        Self { offset: number("offset").unwrap_or(0), limit: limit.unwrap_or(usize::MAX) }
    }

    /// The index after its last row, unless it has no end.
    pub fn end(self) -> Option<usize> {
        self.offset.checked_add(self.limit).filter(|end| *end < usize::MAX)
    }

    pub fn select<T>(self, rows: impl IntoIterator<Item = T>) -> Vec<T> {
        rows.into_iter().skip(self.offset).take(self.limit).collect()
    }

    /// `rows` are this page's.
    pub fn answer(self, rows: Value, total: usize) -> Answer {
        Answer {
            total: Some(total),
            next: self.end().filter(|end| *end < total),
            ..Answer::of(rows)
        }
    }

    /// `rows` begin at the list's start.
    pub fn cut(self, total: usize, rows: Vec<Value>) -> Answer {
        self.answer(self.select(rows).into(), total)
    }

    /// Counts back from the newest record, and leaves the oldest first.
    pub fn cut_from_end(self, mut records: Vec<Value>) -> Answer {
        records.sort_by(|a, b| a["ts"].as_str().cmp(&b["ts"].as_str()));
        let newest_first = self.select(records.into_iter().rev());
        Answer::of(newest_first.into_iter().rev().collect())
    }
}
