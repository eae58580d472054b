//! Carries out the decision on one new row, which ends up finished, queued or still new.

use std::time::Duration;

use super::decide::{self, Decision, Facts, Voice};
use super::{checks, closing, commands, gaps, handover, inbox, prompt, route, step};
use crate::core::engine::Engine;
use crate::core::graph;
use crate::core::sessions::{self, Approval};
use crate::model::keyword::Reading;
use crate::model::{
    Activity, Error, ErrorKind, Event, ItemRef, Kind, Level, Notice, Origin, Result, Subject,
    Target,
};
use crate::store::db::{Row, RowState};

pub fn handle(engine: &Engine, row: &mut Row) -> Result<()> {
    let before = row.clone();
    // A step that fails half way is repeated from its beginning.
    decide_and_act(engine, row).inspect_err(|_| *row = before)
}

fn decide_and_act(engine: &Engine, row: &mut Row) -> Result<()> {
    let Target::Item(item) = row.lane.clone() else {
        return handle_standing(engine, row);
    };
    if gaps::fill(engine, row)? {
        return Ok(());
    }
    let config = engine.config();
    if let Some(reason) = decide::screen(&config, &row.activity) {
        block(engine, row, reason);
        return Ok(());
    }
    route::route(engine, row, &item)?;
    if row.state == RowState::Done {
        return Ok(());
    }
    let (record, session) = (engine.items().get(&item)?, engine.sessions().get(&item)?);
    if handover::keep(engine, &record, &session)? {
        // The row stays new, so that what was missed before it is fetched first.
        return Ok(());
    }
    let facts = Facts { config: &config, record: &record, session: &session };
    let voice = decide::voice_of(&config, Some(&record), &row.activity);
    if voice != Voice::Stranger && !complete(engine, row, voice)? {
        ignore(engine, row, "work-item-not-found");
        return Ok(());
    }
    if voice != Voice::Stranger && is_tampered_with(engine, row)? {
        block(engine, row, "edited-by-outsider");
        return Ok(());
    }
    match decide::decide(&facts, &row.activity) {
        Decision::Block(reason) => block(engine, row, reason),
        Decision::Ignore(reason) => ignore(engine, row, reason),
        Decision::Refuse { word, reason, why } => refuse(engine, row, &word, reason, &why)?,
        // The row stays new, so that the lane is read again with them in it.
        Decision::Obey(command)
            if decide::starts(&config, &command.word) && gaps::recall_overtakers(engine, row)? => {}
        Decision::Obey(command)
            if command.word == "add-collaborator"
                && handover::precedes(engine, &item, &row.activity)? =>
        {
            let why = "it is from before I took this item over, and may have been revoked since; \
                       write it again if it still holds";
            refuse(engine, row, &command.word, "superseded", why)?
        }
        Decision::Obey(command) => commands::obey(engine, row, &item, &command)?,
        Decision::Deliver { authorized } => converse(engine, row, &item, authorized)?,
        Decision::Check => checks::judge(engine, row, &item)?,
        Decision::Edit { authorized } => edit(engine, row, &item, authorized)?,
        Decision::Close { merged, authorized } => {
            closing::close(engine, row, &item, merged, authorized)?
        }
        Decision::ClosePull { merged } => closing::close_pull(engine, row, &item, merged)?,
        Decision::ReopenPull => closing::reopen_pull(engine, row, &item)?,
        Decision::Reopen => closing::reopen(engine, row, &item)?,
    }
    Ok(())
}

fn handle_standing(engine: &Engine, row: &mut Row) -> Result<()> {
    let config = engine.config();
    match decide::voice_of(&config, None, &row.activity) {
        Voice::Authorized => {
            queue(engine, row, row.lane.clone(), prompt::words(&config, &row.activity))
        }
        _ => {
            block(engine, row, "unauthorized-actor");
            Ok(())
        }
    }
}

/// Reads from GitHub what the ingress didn't see and the decision needs. False if it is gone.
fn complete(engine: &Engine, row: &mut Row, voice: Voice) -> Result<bool> {
    let Some(on) = row.activity.target.item().cloned() else {
        return Ok(true);
    };
    if let Kind::Review(review) = &mut row.activity.kind
        && review.comments.is_none()
    {
        match engine.github().review(&on, &review.id) {
            Ok(whole) => *review = whole,
            Err(error) if error.kind == ErrorKind::NotFound => return Ok(false),
            Err(error) => return Err(error),
        }
    }
    let config = engine.config();
    if let Reading::Command(command) = decide::reading(&config, &row.activity)
        && voice == Voice::Authorized
        && decide::starts(&config, &command.word)
        && row.activity.subject.is_none()
        && config.declares(&on.repo)
    {
        row.activity.subject = engine.github().subject(&on)?;
        return Ok(row.activity.subject.is_some());
    }
    Ok(true)
}

/// Anyone with write access can edit a comment, which then still bears its author's name.
fn is_tampered_with(engine: &Engine, row: &Row) -> Result<bool> {
    let Activity {
        kind: Kind::Comment(comment),
        target: Target::Item(on),
        actor: Some(author),
        ..
    } = &row.activity
    else {
        return Ok(false);
    };
    if !comment.edited {
        return Ok(false);
    }
    let is_trusted = |editor: String| {
        on.person(&editor) == *author || engine.config().authorizes(&on.person(&editor))
    };
    match engine.github().comment_editor(&on.repo, &comment.node_id) {
        Err(error) if error.kind == ErrorKind::NotFound => Ok(true),
        editor => Ok(!editor?.is_some_and(is_trusted)),
    }
}

fn block(engine: &Engine, row: &mut Row, reason: &'static str) {
    let level = if reason == "self-authored" { Level::Debug } else { Level::Warning };
    engine.emit(step::about(Event::new(level, "routing.dropped"), row).with("reason", reason));
    step::finish(row, format!("dropped: {reason}"));
}

pub fn ignore(engine: &Engine, row: &mut Row, reason: &str) {
    let level = if row.activity.body().is_some() { Level::Info } else { Level::Debug };
    engine.emit(step::about(Event::new(level, "dispatch.dropped"), row).with("reason", reason));
    step::finish(row, format!("dropped: {reason}"));
}

/// Says why where the command was given. The operator reads it from the row instead.
pub fn refuse(engine: &Engine, row: &mut Row, word: &str, reason: &str, why: &str) -> Result<()> {
    let config = engine.config();
    if let Some(on) = row
        .activity
        .target
        .item()
        .filter(|_| !why.is_empty() && row.activity.origin != Origin::Operator)
    {
        let reply = format!("I did not run `{}`: {why}.", decide::phrase(&config, word));
        step::comment(engine, &format!("refused:{}", row.activity.key), on, reply)?;
        step::react(engine, row, &config.routing.reactions.error)?;
    }
    engine.emit(
        step::about(Event::warning("control.rejected"), row)
            .with("command", word)
            .with("reason", reason),
    );
    step::finish(row, format!("refused: {}", if why.is_empty() { reason } else { why }));
    Ok(())
}

fn converse(engine: &Engine, row: &mut Row, item: &ItemRef, authorized: bool) -> Result<()> {
    let config = engine.config();
    if let Reading::Ambiguous(words) = decide::reading(&config, &row.activity) {
        engine.emit(step::about(Event::warning("control.ambiguous"), row).with("commands", &words));
        let reply = format!(
            "That holds several commands ({}), so I ran none and passed it on as a message. Send one at a time.",
            words.join(", ")
        );
        if let Some(on) = row.activity.target.item().filter(|_| authorized) {
            step::comment(engine, &format!("refused:{}", row.activity.key), on, reply)?;
        }
    }
    commands::take_over(engine, row, item)?;
    let may_answer = authorized
        && !row.activity.is_edited()
        && !matches!(row.activity.kind, Kind::Message { answers_gate: false, .. });
    let verdict = if may_answer { graph::hear(engine, item, &row.activity)? } else { None };
    let mut text = prompt::words(&config, &row.activity);
    text.extend(verdict.map(|verdict| format!("\n\n{verdict}")));
    if let (true, Some(body)) = (row.activity.origin.is_tracker(), row.activity.body()) {
        let mut notice = Notice::new("comment.human", item, body);
        (notice.source, notice.url) =
            ("github".to_owned(), row.activity.url().unwrap_or_default().to_owned());
        notice.actor.insert("github".to_owned(), row.activity.actor_id().into());
        step::notify(engine, &row.activity.key, notice)?;
    }
    queue_for_item(engine, row, item, text)
}

/// Queues the row for the agent of the pull request that it is on, if that has one, else the item's.
pub fn queue_for_item(engine: &Engine, row: &mut Row, item: &ItemRef, text: String) -> Result<()> {
    let record = engine.sessions().get(item)?;
    if !record.is_live() {
        sessions::open(engine, item)?;
    }
    let has_own_agent = |on: &&ItemRef| {
        record.endpoint(on).is_some_and(|pull| pull.is_live() && !pull.tmux_target.is_empty())
    };
    let session = row.activity.target.item().filter(has_own_agent).unwrap_or(item);
    queue(engine, row, session.into(), text)
}

fn queue(engine: &Engine, row: &mut Row, session: Target, text: String) -> Result<()> {
    // New words must not overtake parked ones, so those get another try with them.
    inbox::revive(engine, &row.lane, |parked| parked.session.as_ref() == Some(&session))?;
    step::react(engine, row, &engine.config().routing.reactions.started)?;
    (row.session, row.text, row.attempts) = (Some(session), Some(text), 0);
    step::wait(row, RowState::Queued, Duration::ZERO, "");
    engine.emit(step::about(Event::info("dispatch.queued"), row));
    Ok(())
}

/// An authorized author's edit is passed on. Any other is withheld until the next start.
fn edit(engine: &Engine, row: &mut Row, item: &ItemRef, authorized: bool) -> Result<()> {
    let config = engine.config();
    let edited = row
        .activity
        .subject
        .clone()
        .ok_or_else(|| Error::failed("an edit came without its text"))?;
    let Some(mut approval) =
        Approval::load(engine, item)?.filter(|approval| approval.differs_from(&edited))
    else {
        ignore(engine, row, "nothing-to-say");
        return Ok(());
    };
    // Webhooks can come late, and GitHub's times are whole seconds.
    let may_be_older = row.activity.at.seconds() <= approval.at.seconds();
    let is_outdated = |now: Subject| now.differs_from(&edited);
    if authorized && may_be_older && engine.github().subject(item)?.is_none_or(is_outdated) {
        ignore(engine, row, "superseded");
        return Ok(());
    }
    if authorized && approval.is_trusted(&config) {
        let text = format!(
            "{} was edited, and now reads:\n\n{}",
            item.short(),
            prompt::ticket(&config, &edited)
        );
        let text = Kind::Instruction { text };
        let told =
            Activity::keyed(format!("told:{}", row.activity.key), item, Origin::Internal, text);
        engine.accept(&[told], &[])?;
        Approval::of(edited, row.activity.at.max(approval.at)).save(engine, item)?;
        step::finish(row, "passed on");
        return Ok(());
    }
    approval.edited_by_outsider |= !authorized;
    approval.save(engine, item)?;
    let started = engine.items().get(item)?.control.map(|control| control.note).unwrap_or_default();
    let notice = format!(
        "The title or description has changed since the start. The agent keeps working from the text as it \
         stood; comment `{}` to approve the new text.",
        decide::phrase(&config, "start")
    );
    step::comment(engine, &format!("withheld:{}:{started}", item.key()), item, notice)?;
    engine.emit(step::about(Event::warning("work_item.edit_withheld"), row));
    step::finish(row, "withheld: edited after the start");
    Ok(())
}
