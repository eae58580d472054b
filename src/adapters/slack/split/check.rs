//! Posts heartbeats, and counts those that come back.

use std::time::{Duration, Instant};

use super::tally::{Check, SplitResult, Tally, forget};
use crate::adapters::slack::adapter::Slack;
use crate::adapters::slack::blocks::Post;
use crate::adapters::slack::failure::Failure;
use crate::adapters::slack::link;
use crate::model::{Event, Result, Time, nonce};
use crate::store::{Store, file};

const HEARTBEAT: &str = "the-loop doctor heartbeat ";
/// The nonces that a check awaits, each with whether it has come back.
const BEATS: &str = "slack.beats";
const RECHECK: Duration = Duration::from_millis(20);

/// The listener's own check, added to the tally.
pub fn check(slack: &Slack) -> Result<()> {
    let (store, read) = (slack.store(), &slack.settings().read);
    let path = store.layout().slack_split();
    if read.split_check_beats == 0 {
        return forget(store.layout());
    }
    let window = Duration::from_secs(read.split_window_seconds);
    let check = measure(slack, read.split_check_beats, window)?;
    // Without a link, the listener has begun to stand by meanwhile.
    if slack.stop.is_requested() || link::read(store)?.is_none() {
        return Ok(());
    }
    let mut tally: Tally = file::read_json_or_set_aside(&path)?.unwrap_or_default();
    tally.interval_seconds = read.catch_up_seconds;
    let event = tally.add(check);
    file::write_json(&path, &tally)?;
    event.into_iter().for_each(|event| store.emit(event));
    Ok(())
}

/// Posts heartbeats, counts those that this instance's listener hears, and deletes them.
pub fn measure(slack: &Slack, beats: u32, window: Duration) -> Result<Check> {
    let store = slack.store();
    let link_before = link::read(store)?;
    let nonces: Vec<String> = (0..beats).map(|_| nonce()).collect();
    let mut check = Check {
        beats,
        window_seconds: window.as_secs_f64(),
        other_connections: link_before.as_ref().map_or(0, |link| link.others),
        ..Check::default()
    };
    let mut posted = Vec::new();
    let outcome = send(slack, &nonces, &mut check.channel, &mut posted)
        .and_then(|()| Ok(await_echoes(slack, &nonces, window)?));
    for ts in posted {
        let deleted = slack.client.delete(&check.channel, &ts).map_err(Into::into);
        store.report(deleted, || Event::warning("channel.heartbeat_left"));
    }
    for nonce in &nonces {
        store.db().delete(BEATS, nonce)?;
    }
    check.checked_at = Time::now();
    match outcome {
        Err(failure) => check.reason = failure.error.message,
        Ok(echoed) if echoed == beats => (check.result, check.echoed) = (SplitResult::Ok, echoed),
        Ok(_)
            if link_before.as_ref().is_some_and(|link| !link.connected)
                || link::read(store)? != link_before =>
        {
            check.reason = "the listener was not connected throughout".to_owned();
        }
        Ok(echoed) => (check.result, check.echoed) = (SplitResult::SplitSuspected, echoed),
    }
    Ok(check)
}

fn send(
    slack: &Slack,
    nonces: &[String],
    channel: &mut String,
    posted: &mut Vec<String>,
) -> Result<(), Failure> {
    *channel = slack.central_channel()?;
    for nonce in nonces {
        slack.store().db().put(BEATS, nonce, &false)?;
        let beat = Post::plain(&format!("{HEARTBEAT}{nonce}"));
        posted.push(slack.post_paced(channel, "", &beat)?.ts);
    }
    Ok(())
}

fn await_echoes(slack: &Slack, nonces: &[String], window: Duration) -> Result<u32> {
    let began = Instant::now();
    loop {
        let mut echoed = 0;
        for nonce in nonces {
            echoed += u32::from(slack.store().db().get(BEATS, nonce)? == Some(true));
        }
        let is_over = echoed as usize == nonces.len() || began.elapsed() >= window;
        if is_over || slack.pulse.rest(&slack.stop, RECHECK) {
            return Ok(echoed);
        }
    }
}

/// Notes a bot's message if it is a heartbeat that a check here awaits.
pub fn note_echo(store: &Store, text: &str) -> Result<()> {
    if let Some(nonce) = text.strip_prefix(HEARTBEAT)
        && store.db().get::<bool>(BEATS, nonce)?.is_some()
    {
        store.db().put(BEATS, nonce, &true)?;
        store.emit(Event::debug("channel.heartbeat").with("nonce", nonce));
    }
    Ok(())
}
