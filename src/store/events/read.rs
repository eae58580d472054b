//! Reading the log: its latest records, or what came after a cursor. Damaged lines are skipped.

use std::io;
use std::ops::ControlFlow;

use super::segment::{self, Segment};
use super::{Cursor, EventLog, Filter, Record, index};
use crate::model::Result;
use crate::store::file::io_error;

/// Why a cursor could not be honoured.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gap {
    /// Its file has been rotated away. Reading went on from the oldest record left.
    Expired,
    /// It lies past the end: someone emptied or replaced the log. Reading went on from the
    /// start of the current file.
    Truncated,
}

#[derive(Debug, Default)]
pub struct Batch {
    /// Oldest first, each with the cursor after it.
    pub records: Vec<(Record, Cursor)>,
    /// Where to read on from.
    pub cursor: Cursor,
    pub gap: Option<Gap>,
    /// Whether reading on at once may find more.
    pub more: bool,
}

impl EventLog {
    /// The last `limit` matching records, oldest first; 0 means all.
    pub fn query(&self, filter: &Filter, limit: usize) -> Result<Vec<Record>> {
        let batch = self.latest(filter, limit)?;
        Ok(batch.records.into_iter().map(|(record, _)| record).collect())
    }

    /// Like [`EventLog::query`], with the cursor to follow from. Reads backwards, and no further
    /// than the limit or the filter's `since` requires. The index leaves out other items' lines.
    pub fn latest(&self, filter: &Filter, limit: usize) -> Result<Batch> {
        let mut records = Vec::new();
        let cursor = self.backwards(&filter.work_items, |line, after| {
            let Some(record) = Record::parse(line) else {
                return ControlFlow::Continue(());
            };
            if filter.is_long_before(&record) {
                return ControlFlow::Break(());
            }
            if filter.matches(&record) {
                records.push((record, after));
                if records.len() == limit {
                    return ControlFlow::Break(());
                }
            }
            ControlFlow::Continue(())
        })?;
        records.reverse();
        Ok(Batch { records, cursor, ..Batch::default() })
    }

    /// The cursor before the oldest line that is kept.
    pub fn start(&self) -> Result<Cursor> {
        self.reading(|segments| Ok(segments.first().map_or(0, |oldest| oldest.start)))
    }

    /// The cursor after the last finished line.
    pub fn end(&self) -> Result<Cursor> {
        self.backwards(&[], |_, _| ControlFlow::Break(()))
    }

    /// The matching records in the next stretch of about 64 KiB after `cursor`. Never waits.
    pub fn follow(&self, filter: &Filter, cursor: Cursor) -> Result<Batch> {
        self.reading(|segments| {
            let (cursor, gap) = locate(segments, cursor);
            let mut batch = Batch { cursor, gap, ..Batch::default() };
            let Some(segment) = segments.iter().find(|segment| cursor < segment.end()) else {
                return Ok(batch);
            };
            let from = cursor.max(segment.start);
            batch.cursor = segment.forwards(from, |line, after| {
                let record = Record::parse(line).filter(|record| filter.matches(record));
                batch.records.extend(record.map(|record| (record, after)));
            })?;
            let end = segments.last().map_or(0, Segment::end);
            if batch.cursor == from && segment.end() < end {
                // Nobody will finish the torn end of a rotated file.
                batch.cursor = segment.end();
            }
            batch.more = cursor < batch.cursor && batch.cursor < end;
            Ok(batch)
        })
    }

    /// Visits lines from the newest on, and returns the cursor after the newest. With `items`, it
    /// may skip the lines that name none of them.
    fn backwards(
        &self,
        items: &[String],
        mut visit: impl FnMut(&[u8], Cursor) -> ControlFlow<()>,
    ) -> Result<Cursor> {
        self.reading(|segments| {
            let mut end = 0;
            for segment in segments.iter().rev() {
                let indexed = match self.index.as_ref().filter(|_| !items.is_empty()) {
                    Some(dir) => index::find(dir, segments, segment, items)?,
                    None => index::Found::default(),
                };
                let flow = segment.backwards(indexed.covered, |line, after| {
                    end = end.max(after);
                    visit(line, after)
                })?;
                if flow.is_break() {
                    break;
                }
                if indexed.covered > 0 {
                    end = end.max(segment.start + indexed.covered);
                }
                for entry in indexed.lines.iter().rev() {
                    let line = segment.bytes_before(entry.end, entry.len)?;
                    if visit(&line, segment.start + entry.end).is_break() {
                        return Ok(end);
                    }
                }
            }
            Ok(end)
        })
    }

    fn reading<T>(&self, read: impl FnOnce(&[Segment]) -> io::Result<T>) -> Result<T> {
        let result = segment::all(&self.path).and_then(|segments| read(&segments));
        result.map_err(|error| io_error("read", &self.path, &error))
    }
}

fn locate(segments: &[Segment], cursor: Cursor) -> (Cursor, Option<Gap>) {
    match (segments.first(), segments.last()) {
        (Some(oldest), _) if cursor < oldest.start => (oldest.start, Some(Gap::Expired)),
        (_, Some(newest)) if cursor > newest.end() => (newest.start, Some(Gap::Truncated)),
        (_, None) if cursor > 0 => (0, Some(Gap::Truncated)),
        _ => (cursor, None),
    }
}
