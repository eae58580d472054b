//! The table of operations. An entry here is a REST route, a part of the contract and, where it
//! says `.tool()`, an MCP tool.
//!
//! No tool forces or skips a gate, edits the config, restarts, or speaks for a person.

mod answers;
mod cluster;
pub mod events;
mod graph;
mod health;
mod inbox;
mod markdown;
mod permissions;
mod report;
mod review;
mod service;
pub mod sessions;
mod standing;
mod tickets;
mod usage;

use std::sync::LazyLock;

use super::operation::Operation;

pub fn all() -> &'static [Operation] {
    static ALL: LazyLock<Vec<Operation>> = LazyLock::new(|| {
        let groups = [
            health::operations,
            service::operations,
            cluster::operations,
            events::operations,
            sessions::operations,
            report::operations,
            usage::operations,
            inbox::operations,
            permissions::operations,
            answers::operations,
            review::operations,
            markdown::operations,
            tickets::operations,
            standing::operations,
            graph::operations,
        ];
        groups.iter().flat_map(|group| group()).collect()
    });
    &ALL
}
