//! One check: find the troubles, decide what is news, and send it.

use std::time::Duration;

use super::review::review;
use super::settings::{are_on, go_to_channel, interval};
use super::{troubles, web, wording};
use crate::adapters::slack::Slack;
use crate::config::Config;
use crate::core::engine::Engine;
use crate::model::{Event, Pulse, Result, Stop, Time};
use crate::ops::alert_ledger::{Alert, Ledger, State};
use crate::ports::channel::{Attempt, Channel};
use crate::store::{Store, file, lock};

/// The last check before a machine goes quiet must not lose to one that is just ending.
const LOCK_PATIENCE: Duration = Duration::from_secs(3);
/// What finding the troubles may take.
const SEARCH_DEADLINE: Duration = Duration::from_secs(30);

/// Looks for troubles and says what has changed. Any process may call it at any time, a dead
/// daemon's `ExecStopPost=` included.
pub fn check(engine: &Engine, channel: &dyn Channel, pulse: &Pulse) -> Result<()> {
    let (config, layout) = (&engine.config(), engine.layout());
    if !are_on(config) {
        return Ok(());
    }
    pulse.expect(SEARCH_DEADLINE);
    file::create_dir(layout.root())?;
    let Some(_checking) = lock::on_folder(layout.root(), LOCK_PATIENCE)? else {
        return Ok(());
    };
    let before = Ledger::load(layout)?;
    let mut ledger = before.clone();
    let found = troubles::find(engine);
    for mut alert in review(&mut ledger.incidents, &found, interval(config), Time::now()) {
        alert.ended = alert.state == State::Resolved && troubles::has_ended(engine, &alert.what);
        engine.emit(event(&alert));
        if go_to_channel(config) && alert.what.kind != troubles::BACKLOG {
            ledger.for_channel.push(alert.clone());
        }
        ledger.for_url.push(alert);
    }
    // Saved first: a process that dies while sending must not raise the alert anew.
    let decided = ledger.clone();
    decided.save_if_changed(layout, &before)?;
    send_to_url(config, engine, pulse, &mut ledger);
    let sent = send_to_channel(engine, channel, pulse, &mut ledger.for_channel);
    ledger.save_if_changed(layout, &decided)?;
    sent
}

fn event(Alert { state, what, .. }: &Alert) -> Event {
    let event = match state {
        State::Firing => Event::warning("alert.raised"),
        State::Resolved => Event::info("alert.cleared"),
    };
    event.with("kind", &what.kind).with("subject", &what.subject).with("detail", &what.detail)
}

fn send_to_channel(
    engine: &Engine,
    channel: &dyn Channel,
    pulse: &Pulse,
    waiting: &mut Vec<Alert>,
) -> Result<()> {
    let config = &engine.config();
    if !go_to_channel(config) {
        waiting.clear();
    }
    while let Some(alert) = waiting.first() {
        let key = &format!("alert:{}:{:?}", alert.id, alert.state);
        let notice = &wording::notice(config, alert);
        if file::probe(&engine.layout().local_dir()).is_ok() {
            channel.post(notice, Attempt { key, at: alert.at, may_be_posted: true }, engine)?;
        } else {
            let slack = Slack::new(config.clone(), engine.store().clone());
            let posted = slack.watched(&Stop::default(), pulse).post_unrecorded(notice, key);
            posted.map_err(|failure| failure.error)?;
        }
        waiting.remove(0);
    }
    Ok(())
}

fn send_to_url(config: &Config, store: &Store, pulse: &Pulse, ledger: &mut Ledger) {
    while let (Some(url), Some(alert)) = (&config.alerts.url, ledger.for_url.first()) {
        if let Err(error) = web::post(config, pulse, url, alert) {
            if ledger.url_error != error.message {
                store.emit(Event::error("alert.undelivered").because(&error));
            }
            return ledger.url_error = error.message;
        }
        ledger.for_url.remove(0);
    }
    (ledger.for_url, ledger.url_error) = Default::default();
}
