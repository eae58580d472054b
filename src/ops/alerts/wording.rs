//! An alert in words.

use crate::config::Config;
use crate::model::{Notice, Observation, short_age};
use crate::ops::alert_ledger::{Alert, State};

pub fn sentence(config: &Config, alert: &Alert) -> String {
    let Observation { kind, subject, detail, fix } = &alert.what;
    let instance = format!("the-loop {}", config.instance.name);
    let who = format!("{} on {}", instance.trim_end(), host_name());
    match alert.state {
        State::Firing => format!("{who}: {subject}: {detail}\nFix: {fix}"),
        State::Resolved if alert.ended => {
            format!("{who}: the session of {subject} has ended, and {kind} with it")
        }
        State::Resolved => {
            let lasted = short_age(alert.at.since(alert.since));
            format!("{who}: {subject} has recovered from {kind} after {lasted}")
        }
    }
}

pub fn notice(config: &Config, alert: &Alert) -> Notice {
    let event_type = match alert.state {
        State::Firing => "alert.raised",
        State::Resolved => "alert.cleared",
    };
    Notice {
        event_type: event_type.to_owned(),
        text: sentence(config, alert),
        source: "the-loop".to_owned(),
        ..Notice::default()
    }
}

pub fn host_name() -> String {
    let name = std::fs::read_to_string("/proc/sys/kernel/hostname");
    name.map_or("this machine".to_owned(), |name| name.trim().to_owned())
}
