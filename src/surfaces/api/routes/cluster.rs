//! The members of a cluster, and who owns what.

use crate::core::engine::Engine;
use crate::core::views::cluster;
use crate::surfaces::api::operation::{Nothing, Operation, get};

pub fn operations() -> Vec<Operation> {
    let summary = "Show the cluster's members, their load and leases, and who owns each busy item.";
    let view = |engine: &Engine, Nothing {}| cluster::required(engine);
    vec![get("/cluster", "get_cluster", summary).answers(view).tool()]
}
