//! Where a daemon's log lines go: the journal under systemd, else standard error.

use tracing_journald::{Priority, PriorityMappings};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use crate::store::EVENT_TARGET;
use crate::sys::systemd::notify;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Foreground,
    /// Standard error is cron's mail or a file that nothing trims, so events stay in their own log.
    Unattended,
}

pub fn start(mode: Mode) {
    let journal = notify::logs_to_journal().then(tracing_journald::layer).and_then(Result::ok).map(
        |journal| {
            let priorities = PriorityMappings {
                info: Priority::Informational,
                debug: Priority::Debug,
                ..PriorityMappings::new()
            };
            journal.with_field_prefix(None).with_priority_mappings(priorities)
        },
    );
    // That client logs each attempt to connect, and its adapter reports the outcome.
    let shown =
        Targets::new().with_default(LevelFilter::WARN).with_target("async_nats", LevelFilter::OFF);
    let shown = match mode {
        Mode::Unattended if journal.is_none() => shown.with_target(EVENT_TARGET, LevelFilter::OFF),
        _ => shown
            .with_target(EVENT_TARGET, LevelFilter::INFO)
            .with_target("the_loop", LevelFilter::INFO),
    };
    // An event's message already holds its fields.
    let message_only =
        tracing_subscriber::fmt::format::debug_fn(|line, field, value| match field.name() {
            "message" => write!(line, "{value:?}"),
            _ => Ok(()),
        });
    let stderr = tracing_subscriber::fmt::layer()
        .with_target(false)
        .fmt_fields(message_only)
        .with_writer(std::io::stderr);
    let stderr = journal.is_none().then_some(stderr);
    tracing_subscriber::registry().with(shown).with(journal).with(stderr).init();
}
