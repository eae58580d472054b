//! A graph as its YAML file describes it.

mod catalog;
pub(super) mod gate;
mod graph;
mod hook;
mod validate;

pub use catalog::{
    PULL_REQUEST_LOOP, WORK_ITEM_LOOP, loop_for_word, loop_names, named, shipped, words_for,
};
pub use gate::GateKind;
pub use graph::{Actor, CLEANUP, Edge, Graph, Node, PASS, SKIPPED};
pub use hook::{Artifacts, Command, Hook};
pub use validate::is_plain_name;
