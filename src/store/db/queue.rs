//! The rows that hold a place under the cap, or wait for one.

use std::collections::HashMap;

use super::connection::{Db, Durability};
use super::outbox;
use super::sql::{all, execute, exists, json_column, parsed_column, to_json};
use crate::model::{ItemRef, Outcome, Outgoing, Repo, Result, Target, Time, UsageLimit, Wait};

/// One session's part in the queue.
pub struct InLine {
    pub lane: Target,
    pub session: Target,
    /// False for one that is still being decided, and keeps its place in the order meanwhile.
    pub is_waiting: bool,
    /// Whether its ticket knows that it waits.
    pub was_told: bool,
    /// Its oldest row.
    pub first_id: i64,
    /// The usage limit that its rows say they wait for.
    pub limit: Option<UsageLimit>,
}

/// Where no place is free, so that whoever knows that it waits there need not be looked at.
#[derive(Default)]
pub struct Full<'a> {
    pub is_everywhere: bool,
    pub repos: Vec<Repo>,
    /// Those that have a place all the same.
    pub except: Vec<&'a Target>,
}

impl Db {
    pub fn is_anyone_waiting(&self) -> Result<bool> {
        let sql = "SELECT 1 FROM inbox WHERE state <> 'done' AND state = 'waiting' LIMIT 1";
        self.read(|connection| exists(connection, sql, []))
    }

    /// Changes when a row comes, goes or enters another state. `None` while nobody waits.
    pub fn line_revision(&self) -> Result<Option<(i64, i64)>> {
        let sql = "SELECT count(*), max(changed_at) FROM inbox INDEXED BY inbox_line
                   WHERE state <> 'done' HAVING max(state = 'waiting')";
        let each = |row: &rusqlite::Row| Ok((row.get(0)?, row.get(1)?));
        Ok(self.read(|connection| all(connection, sql, [], each))?.pop())
    }

    /// Whether a message is on its way to this session's agent, which has not accepted it yet.
    pub fn has_mail(&self, item: &ItemRef, session: &ItemRef) -> Result<bool> {
        let sql = "SELECT 1 FROM inbox WHERE lane = ?1 AND state <> 'done'
                   AND state NOT IN ('confirmed', 'unconfirmed')
                   AND iif(session IS NULL,
                           activity ->> '$.kind.type' = 'instruction' AND activity ->> 'target' = ?2,
                           session = ?2 COLLATE NOCASE)
                   LIMIT 1";
        let parameters = (item.to_string(), session.to_string());
        self.read(|connection| exists(connection, sql, parameters))
    }

    /// The work items' sessions that have been given a place, and not their prompt yet.
    pub fn place_holders(&self) -> Result<Vec<Target>> {
        let sql = "SELECT DISTINCT session FROM inbox INDEXED BY inbox_line
                   WHERE state <> 'done' AND lane NOT LIKE 'standing:%'
                   AND ((state = 'queued' AND outcome = ?1) OR (state = 'sending' AND outcome = ?2))";
        self.read(|connection| {
            let waits = (waiting_for(Wait::Launch)?, waiting_for(Wait::Turn)?);
            all(connection, sql, waits, |row| parsed_column(row, 0))
        })
    }

    /// Who wants a place, in order: the last one bumped, then by the first of these labels that
    /// each has, then by a project's own priority, then as they came. A row that is stuck, or behind
    /// a stuck one, keeps nobody out.
    pub fn line(&self, priority_labels: &[String], full: &Full) -> Result<Vec<InLine>> {
        // A start that is still being decided has its labels only in its activity. A row that came
        // from another member is older than its id says.
        let sql = "SELECT lane, coalesce(session, lane), max(state = 'waiting'), max(outcome = ?1),
                          min(id), coalesce(max(outcome -> '$.queued.limit'), 'null')
                   FROM inbox INDEXED BY inbox_open
                   WHERE state <> 'done' AND state IN ('new', 'queued', 'waiting', 'sending')
                     AND lane NOT LIKE 'standing:%'
                     AND lane IN (
                       SELECT lane FROM inbox INDEXED BY inbox_line
                       WHERE state <> 'done' AND NOT (
                         state = 'waiting' AND outcome = ?1
                         AND (?4 OR rtrim(session, '0123456789') COLLATE NOCASE
                                    IN (SELECT value FROM json_each(?5)))
                         AND session NOT IN (SELECT value FROM json_each(?6))))
                   GROUP BY lane, coalesce(session, lane)
                   HAVING max(state = 'waiting') OR min(outcome = ?2)
                   ORDER BY (SELECT bumped_at FROM items INDEXED BY items_bumped
                             WHERE item = lane AND bumped_at IS NOT NULL) DESC NULLS LAST,
                     min((SELECT min(wanted.key) FROM json_each(?3) AS wanted WHERE
                       EXISTS (SELECT 1 FROM labels WHERE item = lane AND label = wanted.value)
                       OR (state = 'new' AND EXISTS (
                         SELECT 1 FROM json_each(activity, '$.subject.labels') AS own
                         WHERE own.value = wanted.value COLLATE NOCASE))
                     )) NULLS LAST,
                     iif(lane LIKE '%#%', 2, coalesce(
                       (SELECT value ->> '$.queue.priority' FROM items WHERE item = lane),
                       min(iif(lane LIKE '%#%', NULL, activity ->> '$.subject.priority')), 2)),
                     iif((SELECT 1 FROM held LIMIT 1), min(accepted_at), 0), min(id)";
        let each = |row: &rusqlite::Row| {
            Ok(InLine {
                lane: parsed_column(row, 0)?,
                session: parsed_column(row, 1)?,
                is_waiting: row.get(2)?,
                was_told: row.get(3)?,
                first_id: row.get(4)?,
                limit: json_column(row, 5)?,
            })
        };
        self.read(|connection| {
            let (told, plain) = (waiting_for(Wait::Place)?, waiting_for(Wait::Turn)?);
            let (labels, except) = (to_json(&priority_labels)?, to_json(&full.except)?);
            let repos = to_json(&Vec::from_iter(full.repos.iter().map(before_number)))?;
            all(connection, sql, (told, plain, labels, full.is_everywhere, repos, except), each)
        })
    }

    pub fn give_place(&self, to: &InLine) -> Result<()> {
        let sql = "UPDATE inbox SET state = 'queued', outcome = ?3, due_at = ?4, changed_at = ?4
                   WHERE lane = ?1 AND session = ?2 AND state <> 'done' AND state = 'waiting'";
        self.write(Durability::Process, |transaction| {
            let (lane, session) = (to.lane.to_string(), to.session.to_string());
            let parameters = (lane, session, waiting_for(Wait::Launch)?, Time::now().millis());
            execute(transaction, sql, parameters).map(drop)
        })
    }

    /// Each waiting item's place in that line, from 1.
    pub fn queue_positions(&self, priority_labels: &[String]) -> Result<HashMap<Target, usize>> {
        let (line, mut positions) = (self.line(priority_labels, &Full::default())?, HashMap::new());
        for (ahead, entry) in line.into_iter().filter(|entry| entry.is_waiting).enumerate() {
            positions.entry(entry.lane).or_insert(ahead + 1);
        }
        Ok(positions)
    }

    /// Its rows fall due, so that its item hears of this.
    pub fn note_limit(&self, whom: &InLine, limit: UsageLimit) -> Result<()> {
        let sql = "UPDATE inbox SET outcome = ?3, due_at = ?4
                   WHERE lane = ?1 AND session = ?2 AND state <> 'done' AND state = 'waiting'";
        self.write(Durability::Process, |transaction| {
            let (lane, session) = (whom.lane.to_string(), whom.session.to_string());
            let wait = waiting_for(Wait::Limit(limit.clone()))?;
            execute(transaction, sql, (lane, session, wait, Time::now().millis())).map(drop)
        })
    }

    /// All that wait do so for the next day. Those for which that is news fall due, so that their
    /// items hear of it.
    pub fn hold_line_for_the_day(&self) -> Result<()> {
        let sql = "UPDATE inbox SET outcome = ?1, due_at = ?2
                   WHERE state <> 'done' AND state = 'waiting' AND outcome <> ?1";
        self.write(Durability::Process, |transaction| {
            execute(transaction, sql, (waiting_for(Wait::NextDay)?, Time::now().millis())).map(drop)
        })
    }

    /// Posts `telling` in the same commit.
    pub fn note_told(&self, whom: &InLine, telling: Option<&Outgoing>) -> Result<()> {
        let sql = "UPDATE inbox SET outcome = ?3
                   WHERE lane = ?1 AND session = ?2 AND state <> 'done' AND state = 'waiting'";
        self.write(Durability::Process, |transaction| {
            telling.map_or(Ok(()), |telling| outbox::insert(transaction, None, "", telling))?;
            let (lane, session) = (whom.lane.to_string(), whom.session.to_string());
            execute(transaction, sql, (lane, session, waiting_for(Wait::Place)?)).map(drop)
        })
    }
}

/// How the refs of its tickets begin.
fn before_number(repo: &Repo) -> String {
    repo.item(1).to_string().trim_end_matches(char::is_numeric).to_owned()
}

fn waiting_for(wait: Wait) -> rusqlite::Result<String> {
    to_json(&Outcome::Queued(wait))
}
