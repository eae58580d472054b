//! The units, against a real user manager and journald.

mod hardening;
mod install;
mod sockets;
mod supervision;

use crate::support::World;

const POLLER: &str = "the-loop-poller.service";
const API: &str = "the-loop-api.service";
const WEBHOOK: &str = "the-loop-gh-webhook.service";

/// A world whose units are installed but not started.
fn installed(overlay: &str) -> World {
    let w = World::with(overlay);
    w.cli(&["units", "install"]).ok();
    w
}
