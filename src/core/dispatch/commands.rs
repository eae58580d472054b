//! Obeying a control word that has passed the guards.

use super::{act, breaker, closing, decide, gaps, inbox, prompt, step};
use crate::core::engine::Engine;
use crate::core::sessions::{self, Approval, Ending, Kept};
use crate::core::{graph, workspaces};
use crate::model::keyword::Command;
use crate::model::{
    Activity, Error, ErrorKind, Event, ItemRef, Kind, Origin, PullHead, Result, Subject,
};
use crate::store::db::Row;
use crate::store::records::{Control, SessionStatus};

pub fn obey(engine: &Engine, row: &mut Row, item: &ItemRef, command: &Command) -> Result<()> {
    let word = command.word.as_str();
    let mut kept = Vec::new();
    let outcome = match word {
        "pause" => pause(engine, item, control(engine, row, item, word)).map(|()| "paused"),
        "resume" => resume(engine, row, item),
        "stop" => stop(engine, row, item, word, Ending::stop(engine), &mut kept),
        "cleanup" => stop(engine, row, item, word, Ending::CLEANUP, &mut kept),
        "add-collaborator" => {
            sessions::grant(engine, item, &command.rest, &actor(engine, row), source(row))
                .map(|()| "granted")
        }
        "remove-collaborator" => sessions::revoke(engine, item, &command.rest).map(|()| "revoked"),
        _ => start(engine, row, item, word),
    };
    let effect = match outcome {
        Err(error) if error.kind == ErrorKind::Refused => {
            return act::refuse(engine, row, word, "refused", &error.message);
        }
        other => other?,
    };
    engine.emit(
        step::about(Event::info("control.command"), row)
            .with("command", word)
            .with("effect", effect),
    );
    if row.session.is_none() {
        step::react(engine, row, &engine.config().routing.reactions.completed)?;
        closing::finish(engine, row, item, effect, &kept)?;
    }
    Ok(())
}

fn start(engine: &Engine, row: &mut Row, item: &ItemRef, word: &str) -> Result<&'static str> {
    let config = engine.config();
    graph::check_word(engine, item, word)?;
    let subject = subject_to_approve(engine, row, item)?;
    let earlier =
        Approval::load(engine, item)?.filter(|_| sessions::agent_of(engine, item).is_ok());
    let mut text = prompt::words(&config, &row.activity);
    if earlier.is_some_and(|earlier| earlier.differs_from(&subject)) {
        text = format!(
            "{text}\n\n{} now reads:\n\n{}",
            item.short(),
            prompt::ticket(&config, &subject)
        );
    }
    Approval::of(subject.clone(), row.activity.at).save(engine, item)?;
    gaps::begin(engine, row, item, &subject)?;
    let control = control(engine, row, item, word);
    engine.items().update(item, |record| {
        record.lifecycle.get_or_insert_default().started_at = Some(control.requested_at);
        (record.control, record.ended, record.title) = (Some(control), None, subject.title.clone());
        Ok(())
    })?;
    sessions::open(engine, item)?;
    go_on(engine, item)?;
    if let Some(pull) = row.activity.target.item().filter(|on| *on != item) {
        sessions::link(engine, item, pull)?;
    }
    if config.routing.graph.enabled {
        arm(engine, item, subject.head.as_ref(), word, &row.activity)?;
    }
    // The item's own agent gets a start, wherever it was written.
    act::queue_for_item(engine, row, item, text)?;
    row.session = Some(item.into());
    Ok("started")
}

/// Gives the item a checkout and puts it on its graph, which keeps its state there.
fn arm(
    engine: &Engine,
    item: &ItemRef,
    head: Option<&PullHead>,
    word: &str,
    cause: &Activity,
) -> Result<()> {
    let checkout = workspaces::prepare(&engine.config(), engine, item, head, &|| false)?;
    graph::arm(engine, item, &checkout, word, cause)?;
    sessions::open(engine, item)?;
    engine.sessions().update(item, |record| {
        let unplaced = record.endpoint_mut(item).filter(|own| own.harness_session_id.is_empty());
        unplaced.into_iter().for_each(|own| own.cwd.clone_from(&checkout));
        Ok(())
    })
}

/// The Python release keeps no session for an item that waits at its first gate. Unless such an
/// item is put on its graph here, the next comment would start an agent with no gates.
pub fn take_over(engine: &Engine, row: &Row, item: &ItemRef) -> Result<()> {
    let config = engine.config();
    if !config.routing.graph.enabled || engine.sessions().get(item)?.own().is_some() {
        return Ok(());
    }
    let word = engine.items().get(item)?.control.map(|control| control.command);
    let word = word.as_deref().filter(|word| decide::starts(&config, word)).unwrap_or("start");
    let head = engine.github().subject(item)?.and_then(|subject| subject.head);
    let nothing_said = Kind::Instruction { text: String::new() };
    let cause = Activity::keyed(row.activity.key.clone(), item, Origin::Internal, nothing_said);
    arm(engine, item, head.as_ref(), word, &cause)
}

/// The item as its starter saw it. Read later than that, an outsider's text must be unchanged.
fn subject_to_approve(engine: &Engine, row: &Row, item: &ItemRef) -> Result<Subject> {
    let activity = &row.activity;
    let seen = activity.subject.clone().filter(|_| activity.target.item() == Some(item));
    let is_from_that_moment = seen.is_some() && activity.origin == Origin::Webhook;
    let mut subject = match seen {
        Some(subject) => subject,
        None => engine
            .github()
            .subject(item)?
            .ok_or_else(|| Error::refused(format!("{} does not exist", item.short())))?,
    };
    if subject.closed {
        return Err(Error::refused(format!("{} is closed; reopen it first", item.short())));
    }
    if subject.is_pull_request && subject.head.is_none() {
        subject.head = engine.github().pull_request(item)?.head;
    }
    let is_trusted = sessions::is_by_authorized(&engine.config(), &subject);
    if !is_trusted && !is_from_that_moment && engine.github().edited_since(item, activity.at)? {
        return Err(Error::refused(
            "the title or description was edited after your command; read it, then give the command again",
        ));
    }
    Ok(subject)
}

pub fn pause(engine: &Engine, item: &ItemRef, control: Control) -> Result<()> {
    sessions::open(engine, item)?;
    sessions::set_status(engine, item, SessionStatus::Paused)?;
    record(engine, item, control)?;
    engine.emit(Event::info("session.paused").item(item));
    Ok(())
}

fn resume(engine: &Engine, row: &Row, item: &ItemRef) -> Result<&'static str> {
    let was_paused =
        engine.sessions().get(item)?.own().is_some_and(|own| own.status == SessionStatus::Paused);
    let is_repeat = engine
        .items()
        .get(item)?
        .control
        .is_some_and(|control| control.note == decide::cause(&row.activity));
    if !was_paused && !is_repeat && inbox::revive(engine, &item.into(), |_| true)? == 0 {
        return Err(Error::refused("the session is not paused, and no message is parked"));
    }
    record(engine, item, control(engine, row, item, "resume"))?;
    go_on(engine, item)?;
    engine.emit(Event::info("session.resumed").item(item));
    Ok("resumed")
}

/// Lifts whatever held the item back.
fn go_on(engine: &Engine, item: &ItemRef) -> Result<()> {
    breaker::reset(engine, item)?;
    inbox::revive(engine, &item.into(), |_| true)?;
    sessions::set_status(engine, item, SessionStatus::Active)
}

fn stop(
    engine: &Engine,
    row: &Row,
    item: &ItemRef,
    word: &str,
    ending: Ending,
    kept: &mut Vec<Kept>,
) -> Result<&'static str> {
    record(engine, item, control(engine, row, item, word))?;
    *kept = sessions::end(engine, item, ending)?;
    let event =
        if ending.record { Event::info("session.cleaned") } else { Event::info("session.closed") };
    engine.emit(event.item(item));
    Ok(if ending.record { "cleaned" } else { "stopped" })
}

fn record(engine: &Engine, item: &ItemRef, control: Control) -> Result<()> {
    engine.items().update(item, |record| {
        record.control = Some(control);
        Ok(())
    })
}

fn control(engine: &Engine, row: &Row, item: &ItemRef, word: &str) -> Control {
    Control {
        item: item.to_string(),
        command: word.to_owned(),
        source: source(row).to_owned(),
        actor: actor(engine, row),
        requested_at: row.activity.at,
        note: decide::cause(&row.activity).to_owned(),
        instance: engine.config().instance.name.clone(),
        ..Control::default()
    }
}

fn source(row: &Row) -> &'static str {
    if row.activity.origin.is_tracker() { "comment" } else { row.activity.origin.name() }
}

fn actor(engine: &Engine, row: &Row) -> String {
    prompt::speaker(&engine.config(), &row.activity)
}
