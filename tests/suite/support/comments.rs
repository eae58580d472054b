//! What the product has said on the local GitHub.

use super::github::Item;
use super::{World, wait_for};

/// Waits for a comment of ours on `item` that holds `needle`.
#[track_caller]
pub fn told(world: &World, item: &Item, needle: &str) -> String {
    wait_for(&format!("a comment with {needle:?}"), || {
        world.github.bot_comments(item).into_iter().find(|body| body.contains(needle))
    })
}

/// How many of our comments on `item` hold `needle`.
pub fn times_told(world: &World, item: &Item, needle: &str) -> usize {
    world.github.bot_comments(item).iter().filter(|body| body.contains(needle)).count()
}
