//! The dashboard in headless Chromium, against the real suite under systemd.

mod access;
mod cluster;
mod looks;
mod night;
mod outcomes;
mod partial;
mod review;
mod standing;
mod talking;

use crate::support::browser::Browser;
use crate::support::github::{Item, LABEL};
use crate::support::*;

const NONE: [&str; 0] = [];

/// A world whose items get a checkout.
fn world_with_checkouts(overlay: &str) -> World {
    let world = World::with(overlay);
    world.remote("octo/app");
    let root = world.dir.join("checkouts");
    world.configure(&format!("routing: {{workspace: {{root: {root:?}}}}}"));
    world
}

/// Installs and starts the units. The first request starts the API.
fn serve(world: &World) {
    world.cli(&["units", "install"]).ok();
    world.start();
}

fn served_page(world: &World) -> Browser {
    serve(world);
    Browser::open(world)
}

/// Opens a labelled issue and comments on it as `alice`.
fn begin(world: &World, title: &str, comment: &str) -> Item {
    let item = world.github.open_issue("octo/app", "alice", title, "Details follow.", &[LABEL]);
    world.github.comment(&item, "alice", comment);
    item
}

fn place_of(item: &Item) -> String {
    format!("item/github:octo%2Fapp%23{}", item.number)
}

/// Goes to an item's screen, and waits for it to be in this state.
#[track_caller]
fn show(page: &Browser, item: &Item, state: &str) {
    page.visit(&place_of(item));
    page.sees(&format!(".heading:has(a[href$='/{}']) .pill", item.number), state);
}

/// Sends words through the screen's one box, and waits for the page to have the answer.
#[track_caller]
fn send(page: &Browser, words: &str) {
    page.fill("textarea", words);
    page.press("Control+Enter");
    page.holds("textarea", "");
}

/// A refresh that is under way when a session is removed may still ask for its conversation.
fn complaints_after_a_removal(page: &Browser) -> Vec<String> {
    let mut complaints = page.complaints();
    complaints.retain(|it| !(it.starts_with("404") && it.contains("/sessions/transcript")));
    complaints
}

/// A marker that has the scripted agent ask a question.
fn asking(question: &str) -> String {
    format!("[agent:run the-loop ask --work-item \"$THE_LOOP_WORK_ITEM\" --question '{question}']")
}
