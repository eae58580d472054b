//! The table of operations. An entry here is a REST route, a part of the contract and, where it
//! says `.tool()`, an MCP tool.
//!
//! No tool forces or skips a gate, edits the config, restarts, or speaks for a person.

pub mod events;
mod health;
mod service;
mod standing;

use std::sync::LazyLock;

use super::operation::Operation;
use crate::app::App;
use crate::model::{Result, Target};

pub fn all() -> &'static [Operation] {
    static ALL: LazyLock<Vec<Operation>> = LazyLock::new(|| {
        let groups = [
            health::operations,
            service::operations,
            events::operations,
            standing::operations,
        ];
        groups.iter().flat_map(|group| group()).collect()
    });
    &ALL
}

/// A work item in any spelling, or `standing:NAME`.
pub fn parse_target(app: &App, text: &str) -> Result<Target> {
    match text.parse() {
        Ok(Target::Standing(name)) => Ok(Target::Standing(name)),
        _ => app.parse_item(text).map(Target::Item),
    }
}

/// The Python release's clients send an empty text for "not given".
fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.is_empty())
}

/// Who is named in the record when the caller names nobody.
fn actor(named: &Option<String>) -> &str {
    given(named).unwrap_or("operator")
}
