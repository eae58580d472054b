//! Brings a database to this release's format, in one transaction.

use rusqlite::{Connection, Transaction};
use serde::de::DeserializeOwned;

use super::sql::{Sql, all, execute, to_json};
use crate::model::{Done, Outcome, Refusal, RowState, Wait, crash_point};

pub const VERSION: u32 = 4;

/// Released steps never change.
pub fn migrate(transaction: &Transaction) -> Sql<()> {
    let found = version(transaction)?;
    if found < 1 {
        transaction.execute_batch(include_str!("v1.sql"))?;
    }
    if found < 2 {
        transaction.execute_batch(include_str!("v2.sql"))?;
        notes_to_outcomes(transaction)?;
    }
    if found < 3 {
        transaction.execute_batch(include_str!("v3.sql"))?;
    }
    if found < 4 {
        transaction.execute_batch(include_str!("v4.sql"))?;
    }
    crash_point("migrating");
    transaction.pragma_update(None, "user_version", VERSION)
}

pub fn version(connection: &Connection) -> Sql<u32> {
    connection.pragma_query_value(None, "user_version", |row| row.get(0))
}

fn notes_to_outcomes(transaction: &Transaction) -> Sql<()> {
    let each = |row: &rusqlite::Row| Ok((row.get(0)?, row.get(1)?, row.get(2)?, row.get(3)?));
    let rows: Vec<(i64, String, u32, String)> =
        all(transaction, "SELECT id, state, attempts, outcome FROM inbox", [], each)?;
    for (id, state, attempts, note) in rows {
        let outcome = outcome_of(named(&state).unwrap_or(RowState::New), attempts, &note);
        execute(
            transaction,
            "UPDATE inbox SET outcome = ? WHERE id = ?",
            (to_json(&outcome)?, id),
        )?;
    }
    Ok(())
}

/// Version 1 kept a row's outcome as prose.
fn outcome_of(state: RowState, attempts: u32, note: &str) -> Outcome {
    let (head, rest) = note.split_once(": ").unwrap_or((note, ""));
    match (state, head) {
        (RowState::Done, "dropped") if let Some(reason) = named(rest) => Outcome::Dropped(reason),
        (RowState::Done, "refused") => Outcome::Refused(Refusal::Other(rest.to_owned())),
        (RowState::Done, "routed to its work item") => Outcome::Done(Done::Routed(Vec::new())),
        (RowState::Done, _) => {
            Outcome::Done(named(&head.replace(' ', "-")).unwrap_or(Done::Recorded))
        }
        (RowState::Waiting, _) => Outcome::Queued(Wait::Place),
        (RowState::Held, "the session is paused") => Outcome::Queued(Wait::Resume),
        (RowState::Held, "the start is parked") => Outcome::Queued(Wait::ParkedStart),
        (RowState::Held, _) => Outcome::Queued(Wait::FirstGate),
        (RowState::Unconfirmed, _) => Outcome::Queued(Wait::Confirmation),
        (_, "") => Outcome::Queued(Wait::Turn),
        _ if attempts > 0 => Outcome::Queued(Wait::Retry(note.to_owned())),
        (RowState::New, _) => Outcome::Queued(Wait::LastPhase),
        _ => Outcome::Queued(Wait::Agent(note.to_owned())),
    }
}

fn named<T: DeserializeOwned>(name: &str) -> Option<T> {
    serde_json::from_value(name.into()).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_old_note_reads_the_same_as_an_outcome() {
        for (state, attempts, note) in [
            (RowState::Done, 0, "delivered"),
            (RowState::Done, 0, "passed on"),
            (RowState::Done, 0, "routed to its work item"),
            (RowState::Done, 0, "withheld: edited after the start"),
            (RowState::Done, 0, "dropped: awaiting-start"),
            (RowState::Done, 0, "dropped: by the operator"),
            (RowState::Done, 0, "refused: the item is closed: really"),
            (RowState::Held, 0, "the session is paused"),
            (RowState::Held, 0, "the item waits at its first gate"),
            (RowState::New, 0, "its agent is finishing the last phase"),
            (RowState::Queued, 0, "it is at a dialog: Proceed?"),
            (RowState::Parked, 5, "git clone failed: no route"),
        ] {
            assert_eq!(outcome_of(state, attempts, note).to_string(), note);
        }
    }
}
