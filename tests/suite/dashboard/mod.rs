//! The dashboard in headless Chromium, against the real suite.

mod flows;
mod looks;

use crate::support::github::{Item, LABEL};
use crate::support::*;

const NONE: [&str; 0] = [];

/// A world whose items get a checkout and follow their process graph.
fn world_with_graphs() -> World {
    let world = World::new();
    world.remote("octo/app");
    let root = world.dir.join("checkouts");
    world.configure(&format!(
        "routing: {{graph: {{enabled: true}}, workspace: {{root: {root:?}}}}}"
    ));
    world
}

/// Opens a labelled issue and comments on it as `alice`.
fn begin(world: &World, title: &str, comment: &str) -> Item {
    let item = world.github.open_issue("octo/app", "alice", title, "Details follow.", &[LABEL]);
    world.github.comment(&item, "alice", comment);
    item
}

/// A marker that has the scripted agent ask a question.
fn asking(question: &str) -> String {
    format!("[agent:run the-loop ask --work-item \"$THE_LOOP_WORK_ITEM\" --question '{question}']")
}
