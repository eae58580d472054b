//! What agents have used, turn by turn, and how far each has been read.

use std::collections::BTreeMap;

use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use super::connection::{Db, Durability};
use super::entries::{self, Entry};
use super::sql::{Sql, all, count_column, execute, parsed_column};
use crate::model::usage::Tokens;
use crate::model::{Agent, Result, Target, Time};

const METERS: &str = "meters-1";
/// By item: what its agents have used on the other members of a cluster.
pub(super) const USED_ELSEWHERE: &str = "used-elsewhere-1";
const SELECT: &str =
    "SELECT input, output, cache_read, cache_write, cost, millis, id, item, session,
                             harness, turn, model, day, began_at FROM turns";
const SUMMED: &str = "SELECT sum(input), sum(output), sum(cache_read), sum(cache_write), sum(cost),
    sum(millis), min(id), item, session, harness, turn, model, day, began_at FROM turns";
const PRICED_ALIKE: &str = "harness, model, turn = '', cost IS NULL,
    input > 0, output > 0, cache_read > 0, cache_write > 0 ORDER BY min(id)";

/// One turn's use of one model on one day.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TurnRow {
    pub item: Target,
    pub session: Target,
    pub harness: String,
    /// Empty for working time alone.
    pub turn: String,
    /// Empty if it is not known.
    pub model: String,
    pub day: String,
    pub began_at: Time,
    pub tokens: Tokens,
    /// The agent's own figure.
    pub cost: Option<f64>,
    pub millis: u64,
}

/// An item's turns, summed, by the name of the member on which they were taken.
pub type UsedByMember = BTreeMap<String, Vec<TurnRow>>;

/// How far an agent has been read. Its times are in milliseconds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Meter {
    pub position: String,
    pub read_at: i64,
    pub was_working: bool,
    pub first_answer_at: Option<i64>,
    /// For how many seconds the machine had been suspended by then.
    pub suspended: u64,
}

/// One charge, within bounds and with its key.
pub struct Booked {
    pub key: String,
    pub turn: String,
    pub model: String,
    pub at: Time,
    pub tokens: Tokens,
    pub cost: Option<f64>,
}

/// All that one reading of an agent adds.
pub struct Booking<'a> {
    pub item: &'a Target,
    pub agent: &'a Agent,
    pub charges: &'a [Booked],
    pub worked_millis: u64,
    pub before: &'a Meter,
    pub after: &'a Meter,
}

impl Db {
    pub fn meter(&self, agent: &Agent) -> Result<Meter> {
        Ok(self.get(METERS, &meter_key(agent))?.unwrap_or_default())
    }

    pub fn forget_meter(&self, agent: &Agent) -> Result<()> {
        self.delete(METERS, &meter_key(agent))
    }

    /// Does nothing if someone else has read the agent meanwhile.
    pub fn book(&self, booking: &Booking) -> Result<()> {
        let key = meter_key(booking.agent);
        let meter = Entry::new(METERS, &key, booking.after)?;
        self.write(Durability::Process, |transaction| {
            let stored: Option<Meter> = entries::get(transaction, METERS, &key)?;
            if stored.unwrap_or_default() != *booking.before {
                return Ok(());
            }
            booking.charges.iter().try_for_each(|it| booking.add_charge(transaction, it))?;
            booking.add_time(transaction)?;
            meter.store(transaction)
        })
    }

    /// Oldest first, after the sums of those that were taken on other members.
    pub fn turns_of(&self, item: &Target) -> Result<Vec<TurnRow>> {
        let sql = format!("{SELECT} WHERE item = ? ORDER BY id");
        let here = self.read(|connection| all(connection, &sql, [item.to_string()], turn_row))?;
        Ok(self.used_elsewhere(item)?.into_values().flatten().chain(here).collect())
    }

    pub fn used_elsewhere(&self, item: &Target) -> Result<UsedByMember> {
        Ok(self.get(USED_ELSEWHERE, &item.key())?.unwrap_or_default())
    }

    /// Its turns here, summed for each day in such a way that a sum is priced as its turns would be.
    pub fn used_here(&self, item: &Target) -> Result<Vec<TurnRow>> {
        let sql = format!("{SUMMED} WHERE item = ? GROUP BY session, day, {PRICED_ALIKE}");
        self.read(|connection| all(connection, &sql, [item.to_string()], turn_row))
    }

    /// Those that ended then or later, in the order in which they were recorded.
    pub fn turns_since(&self, since: Time) -> Result<Vec<TurnRow>> {
        let sql = format!("{SELECT} INDEXED BY turns_at WHERE at >= ? ORDER BY id");
        self.read(|connection| all(connection, &sql, [since.millis()], turn_row))
    }

    /// All turns, summed for each harness and model, in the order of their first. Turns whose cost
    /// is worked out in different ways stay apart, so each sum is priced as its turns would be.
    pub fn turns_summed(&self) -> Result<Vec<TurnRow>> {
        let sql = format!("{SUMMED} GROUP BY {PRICED_ALIKE}");
        self.read(|connection| all(connection, &sql, [], turn_row))
    }

    /// What a session's tokens since then would come to if these charges, each of another key,
    /// were booked.
    pub fn tokens_with(&self, session: &Target, since: Time, charges: &[Booked]) -> Result<Tokens> {
        let sql = "SELECT input, output, cache_read, cache_write FROM turns
                   WHERE session = ? AND at >= ?";
        self.read(|connection| {
            let mut total = Tokens::default();
            for recorded in all(connection, sql, (session.to_string(), since.millis()), tokens)? {
                total += recorded;
            }
            for charge in charges {
                let (known, ..) = known_charge(connection, &charge.key)?.unwrap_or_default();
                total += charge.tokens.with(known, u64::saturating_sub);
            }
            Ok(total)
        })
    }
}

impl Booking<'_> {
    /// A charge that is known stays in its turn, and only what it has grown by is added.
    fn add_charge(&self, connection: &Connection, charge: &Booked) -> Sql<()> {
        let (known, known_cost, row) = match known_charge(connection, &charge.key)? {
            Some(known) => known,
            None => {
                let row = self.row(connection, &charge.turn, &charge.model, charge.at)?;
                (Tokens::default(), None, row)
            }
        };
        let more_cost = charge.cost.map(|cost| (cost - known_cost.unwrap_or(0.0)).max(0.0));
        let sql = "UPDATE turns SET input = input + ?, output = output + ?,
                   cache_read = cache_read + ?, cache_write = cache_write + ?,
                   cost = coalesce(cost + ?5, ?5, cost) WHERE id = ?6";
        let [input, output, read, written] =
            columns(charge.tokens.with(known, u64::saturating_sub));
        execute(connection, sql, (input, output, read, written, more_cost, row))?;

        let cost = [known_cost, charge.cost].into_iter().flatten().reduce(f64::max);
        let [input, output, read, written] = columns(charge.tokens.with(known, u64::max));
        let sql = "INSERT OR REPLACE INTO charges VALUES (?, ?, ?, ?, ?, ?, ?)";
        execute(connection, sql, (&charge.key, row, input, output, read, written, cost)).map(drop)
    }

    /// Time waits in a row of its own until an answer, or the turn's end, shows whose it is.
    fn add_time(&self, connection: &Connection) -> Sql<()> {
        let now = Time::from_millis(self.after.read_at);
        let add = |row: i64, millis: i64| {
            execute(connection, "UPDATE turns SET millis = millis + ? WHERE id = ?", (millis, row))
        };
        if self.worked_millis > 0 {
            let row = self.row(connection, "", self.agent.model.as_deref().unwrap_or(""), now)?;
            add(row, self.worked_millis.cast_signed())?;
        }
        if self.charges.is_empty() && self.after.was_working {
            return Ok(());
        }
        let (session, item, day) = (self.agent.owner.to_string(), self.item.to_string(), now.day());
        let (whose, parameters) = (
            "session = ? AND harness = ? AND day = ? AND item = ?",
            (&session, &self.agent.harness, &day, &item),
        );
        let sql = format!("SELECT id FROM turns WHERE {whose} AND turn <> '' ORDER BY at, id");
        if let Some(latest) = all(connection, &sql, parameters, |row| row.get(0))?.pop() {
            let sql = format!("DELETE FROM turns WHERE {whose} AND turn = '' RETURNING millis");
            add(
                latest,
                all(connection, &sql, parameters, |row| row.get::<_, i64>(0))?.iter().sum(),
            )?;
        }
        Ok(())
    }

    fn row(&self, connection: &Connection, turn: &str, model: &str, at: Time) -> Sql<i64> {
        let sql = "INSERT INTO turns (item, session, harness, turn, model, day, began_at, at)
                   VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?7)
                   ON CONFLICT DO UPDATE SET at = max(at, ?7) RETURNING id";
        let (item, session) = (self.item.to_string(), self.agent.owner.to_string());
        let parameters = (item, session, &self.agent.harness, turn, model, at.day(), at.millis());
        connection.prepare_cached(sql)?.query_row(parameters, |row| row.get(0))
    }
}

/// Each harness has positions of its own kind.
fn meter_key(agent: &Agent) -> String {
    format!("{} {}", agent.name, agent.harness)
}

/// Its tokens, its cost and its turn's row.
fn known_charge(connection: &Connection, key: &str) -> Sql<Option<(Tokens, Option<f64>, i64)>> {
    let sql =
        "SELECT input, output, cache_read, cache_write, cost, turn FROM charges WHERE key = ?";
    Ok(all(connection, sql, [key], |row| Ok((tokens(row)?, row.get(4)?, row.get(5)?)))?.pop())
}

fn columns(tokens: Tokens) -> [i64; 4] {
    [tokens.input, tokens.output, tokens.cache_read, tokens.cache_write].map(u64::cast_signed)
}

/// From a row's first four columns.
fn tokens(row: &rusqlite::Row) -> Sql<Tokens> {
    Ok(Tokens {
        input: count_column(row, 0)?,
        output: count_column(row, 1)?,
        cache_read: count_column(row, 2)?,
        cache_write: count_column(row, 3)?,
    })
}

fn turn_row(row: &rusqlite::Row) -> Sql<TurnRow> {
    Ok(TurnRow {
        tokens: tokens(row)?,
        cost: row.get(4)?,
        millis: count_column(row, 5)?,
        item: parsed_column(row, 7)?,
        session: parsed_column(row, 8)?,
        harness: row.get(9)?,
        turn: row.get(10)?,
        model: row.get(11)?,
        day: row.get(12)?,
        began_at: Time::from_millis(row.get(13)?),
    })
}
