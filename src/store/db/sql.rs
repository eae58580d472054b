//! Small helpers around SQLite's calls.

use std::str::FromStr;

use rusqlite::Connection;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::model::{Error, Time};

pub type Sql<T> = rusqlite::Result<T>;

pub fn all<T>(
    connection: &Connection,
    sql: &str,
    parameters: impl rusqlite::Params,
    each: impl FnMut(&rusqlite::Row) -> Sql<T>,
) -> Sql<Vec<T>> {
    connection.prepare_cached(sql)?.query_map(parameters, each)?.collect()
}

pub fn execute(
    connection: &Connection,
    sql: &str,
    parameters: impl rusqlite::Params,
) -> Sql<usize> {
    connection.prepare_cached(sql)?.execute(parameters)
}

pub fn exists(connection: &Connection, sql: &str, parameters: impl rusqlite::Params) -> Sql<bool> {
    connection.prepare_cached(sql)?.exists(parameters)
}

pub fn to_json(value: &impl Serialize) -> Sql<String> {
    serde_json::to_string(value)
        .map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))
}

pub fn json_column<T: DeserializeOwned>(row: &rusqlite::Row, column: usize) -> Sql<T> {
    serde_json::from_str(row.get_ref(column)?.as_str()?).map_err(|error| unreadable(column, error))
}

pub fn parsed_column<T: FromStr<Err = Error>>(row: &rusqlite::Row, column: usize) -> Sql<T> {
    row.get_ref(column)?.as_str()?.parse().map_err(|error: Error| unreadable(column, error))
}

pub fn optional_column<T: FromStr<Err = Error>>(
    row: &rusqlite::Row,
    column: usize,
) -> Sql<Option<T>> {
    row.get_ref(column)?.as_str_or_null()?.map(|_| parsed_column(row, column)).transpose()
}

pub fn count_column(row: &rusqlite::Row, column: usize) -> Sql<u64> {
    row.get(column).map(i64::cast_unsigned)
}

pub fn time_column(row: &rusqlite::Row, column: usize) -> Sql<Option<Time>> {
    Ok(row.get::<_, Option<i64>>(column)?.map(Time::from_millis))
}

pub fn unreadable(
    column: usize,
    error: impl Into<Box<dyn std::error::Error + Send + Sync>>,
) -> rusqlite::Error {
    rusqlite::Error::FromSqlConversionFailure(column, rusqlite::types::Type::Text, error.into())
}
