//! Carries out the decision on one new row, which ends up finished, queued or still new.

use std::time::Duration;

use super::decide::{self, Decision, Facts, Voice};
use super::{checks, closing, commands, gaps, handover, inbox, prompt, route, step};
use crate::app::App;
use crate::graph;
use crate::model::keyword::Reading;
use crate::model::{
    Activity, Error, ErrorKind, Event, ItemRef, Kind, Level, Notice, Origin, Result, Subject,
    Target,
};
use crate::sessions::{self, Approval};
use crate::store::db::{Row, RowState};

pub fn handle(app: &App, row: &mut Row) -> Result<()> {
    let before = row.clone();
    // A step that fails half way is repeated from its beginning.
    decide_and_act(app, row).inspect_err(|_| *row = before)
}

fn decide_and_act(app: &App, row: &mut Row) -> Result<()> {
    let Target::Item(item) = row.lane.clone() else {
        return handle_standing(app, row);
    };
    if gaps::fill(app, row)? {
        return Ok(());
    }
    let config = app.config();
    if let Some(reason) = decide::screen(&config, &row.activity) {
        block(app, row, reason);
        return Ok(());
    }
    route::route(app, row, &item)?;
    if row.state == RowState::Done {
        return Ok(());
    }
    let (record, session) = (app.items().get(&item)?, app.sessions().get(&item)?);
    if handover::keep(app, &record, &session)? {
        // The row stays new, so that what was missed before it is fetched first.
        return Ok(());
    }
    let facts = Facts { config: &config, record: &record, session: &session };
    let voice = decide::voice_of(&config, Some(&record), &row.activity);
    if voice != Voice::Stranger && !complete(app, row, voice)? {
        ignore(app, row, "work-item-not-found");
        return Ok(());
    }
    if voice != Voice::Stranger && is_tampered_with(app, row)? {
        block(app, row, "edited-by-outsider");
        return Ok(());
    }
    match decide::decide(&facts, &row.activity) {
        Decision::Block(reason) => block(app, row, reason),
        Decision::Ignore(reason) => ignore(app, row, reason),
        Decision::Refuse { word, reason, why } => refuse(app, row, &word, reason, &why)?,
        // The row stays new, so that the lane is read again with them in it.
        Decision::Obey(command)
            if decide::starts(&config, &command.word) && gaps::recall_overtakers(app, row)? => {}
        Decision::Obey(command)
            if command.word == "add-collaborator"
                && handover::precedes(app, &item, &row.activity)? =>
        {
            let why = "it is from before I took this item over, and may have been revoked since; \
                       write it again if it still holds";
            refuse(app, row, &command.word, "superseded", why)?
        }
        Decision::Obey(command) => commands::obey(app, row, &item, &command)?,
        Decision::Deliver { authorized } => converse(app, row, &item, authorized)?,
        Decision::Check => checks::judge(app, row, &item)?,
        Decision::Edit { authorized } => edit(app, row, &item, authorized)?,
        Decision::Close { merged, authorized } => {
            closing::close(app, row, &item, merged, authorized)?
        }
        Decision::ClosePull { merged } => closing::close_pull(app, row, &item, merged)?,
        Decision::ReopenPull => closing::reopen_pull(app, row, &item)?,
        Decision::Reopen => closing::reopen(app, row, &item)?,
    }
    Ok(())
}

fn handle_standing(app: &App, row: &mut Row) -> Result<()> {
    let config = app.config();
    match decide::voice_of(&config, None, &row.activity) {
        Voice::Authorized => {
            queue(app, row, row.lane.clone(), prompt::words(&config, &row.activity))
        }
        _ => {
            block(app, row, "unauthorized-actor");
            Ok(())
        }
    }
}

/// Reads from GitHub what the ingress didn't see and the decision needs. False if it is gone.
fn complete(app: &App, row: &mut Row, voice: Voice) -> Result<bool> {
    let Some(on) = row.activity.target.item().cloned() else {
        return Ok(true);
    };
    if let Kind::Review(review) = &mut row.activity.kind
        && review.comments.is_none()
    {
        match app.github().review(&on, review.id) {
            Ok(whole) => *review = whole,
            Err(error) if error.kind == ErrorKind::NotFound => return Ok(false),
            Err(error) => return Err(error),
        }
    }
    let config = app.config();
    if let Reading::Command(command) = decide::reading(&config, &row.activity)
        && voice == Voice::Authorized
        && decide::starts(&config, &command.word)
        && row.activity.subject.is_none()
        && config.declares(&on.repo)
    {
        row.activity.subject = app.github().subject(&on)?;
        return Ok(row.activity.subject.is_some());
    }
    Ok(true)
}

/// Anyone with write access can edit a comment, which then still bears its author's name.
fn is_tampered_with(app: &App, row: &Row) -> Result<bool> {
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
    let is_trusted =
        |editor: String| editor.eq_ignore_ascii_case(author) || app.config().authorizes(&editor);
    match app.github().comment_editor(&on.repo, &comment.node_id) {
        Err(error) if error.kind == ErrorKind::NotFound => Ok(true),
        editor => Ok(!editor?.is_some_and(is_trusted)),
    }
}

fn block(app: &App, row: &mut Row, reason: &'static str) {
    let level = if reason == "self-authored" { Level::Debug } else { Level::Warning };
    app.emit(step::about(Event::new(level, "routing.dropped"), row).with("reason", reason));
    step::finish(row, format!("dropped: {reason}"));
}

pub fn ignore(app: &App, row: &mut Row, reason: &str) {
    let level = if row.activity.body().is_some() { Level::Info } else { Level::Debug };
    app.emit(step::about(Event::new(level, "dispatch.dropped"), row).with("reason", reason));
    step::finish(row, format!("dropped: {reason}"));
}

/// Says why where the command was given. The operator reads it from the row instead.
pub fn refuse(app: &App, row: &mut Row, word: &str, reason: &str, why: &str) -> Result<()> {
    let config = app.config();
    if let Some(on) = row
        .activity
        .target
        .item()
        .filter(|_| !why.is_empty() && row.activity.origin != Origin::Operator)
    {
        let reply = format!("I did not run `{}`: {why}.", decide::phrase(&config, word));
        step::comment(app, &format!("refused:{}", row.activity.key), on, reply)?;
        step::react(app, row, &config.routing.reactions.error)?;
    }
    app.emit(
        step::about(Event::warning("control.rejected"), row)
            .with("command", word)
            .with("reason", reason),
    );
    step::finish(row, format!("refused: {}", if why.is_empty() { reason } else { why }));
    Ok(())
}

fn converse(app: &App, row: &mut Row, item: &ItemRef, authorized: bool) -> Result<()> {
    let config = app.config();
    if let Reading::Ambiguous(words) = decide::reading(&config, &row.activity) {
        app.emit(step::about(Event::warning("control.ambiguous"), row).with("commands", &words));
        let reply = format!(
            "That holds several commands ({}), so I ran none and passed it on as a message. Send one at a time.",
            words.join(", ")
        );
        if let Some(on) = row.activity.target.item().filter(|_| authorized) {
            step::comment(app, &format!("refused:{}", row.activity.key), on, reply)?;
        }
    }
    commands::take_over(app, row, item)?;
    let may_answer = authorized
        && !row.activity.is_edited()
        && !matches!(row.activity.kind, Kind::Message { answers_gate: false, .. });
    let verdict = if may_answer { graph::hear(app, item, &row.activity)? } else { None };
    let mut text = prompt::words(&config, &row.activity);
    text.extend(verdict.map(|verdict| format!("\n\n{verdict}")));
    if let (true, Some(body)) = (row.activity.origin.is_github(), row.activity.body()) {
        let mut notice = Notice::new("comment.human", item, body);
        (notice.source, notice.url) =
            ("github".to_owned(), row.activity.url().unwrap_or_default().to_owned());
        notice.actor.insert("github".to_owned(), row.activity.actor.clone().into());
        step::notify(app, &row.activity.key, notice)?;
    }
    queue_for_item(app, row, item, text)
}

/// Queues the row for the agent of the pull request that it is on, if that has one, else the item's.
pub fn queue_for_item(app: &App, row: &mut Row, item: &ItemRef, text: String) -> Result<()> {
    let record = app.sessions().get(item)?;
    if !record.is_live() {
        sessions::open(app, item)?;
    }
    let has_own_agent = |on: &&ItemRef| {
        record.endpoint(on).is_some_and(|pull| pull.is_live() && !pull.tmux_target.is_empty())
    };
    let session = row.activity.target.item().filter(has_own_agent).unwrap_or(item);
    queue(app, row, session.into(), text)
}

fn queue(app: &App, row: &mut Row, session: Target, text: String) -> Result<()> {
    // New words must not overtake parked ones, so those get another try with them.
    inbox::revive(app, &row.lane, |parked| parked.session.as_ref() == Some(&session))?;
    step::react(app, row, &app.config().routing.reactions.started)?;
    (row.session, row.text, row.attempts) = (Some(session), Some(text), 0);
    step::wait(row, RowState::Queued, Duration::ZERO, "");
    app.emit(step::about(Event::info("dispatch.queued"), row));
    Ok(())
}

/// An authorized author's edit is passed on. Any other is withheld until the next start.
fn edit(app: &App, row: &mut Row, item: &ItemRef, authorized: bool) -> Result<()> {
    let config = app.config();
    let edited = row
        .activity
        .subject
        .clone()
        .ok_or_else(|| Error::failed("an edit came without its text"))?;
    let Some(mut approval) =
        Approval::load(app, item)?.filter(|approval| approval.differs_from(&edited))
    else {
        ignore(app, row, "nothing-to-say");
        return Ok(());
    };
    // Webhooks can come late, and GitHub's times are whole seconds.
    let may_be_older = row.activity.at.seconds() <= approval.at.seconds();
    let is_outdated = |now: Subject| now.differs_from(&edited);
    if authorized && may_be_older && app.github().subject(item)?.is_none_or(is_outdated) {
        ignore(app, row, "superseded");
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
        app.accept(&[told], &[])?;
        Approval::of(edited, row.activity.at.max(approval.at)).save(app, item)?;
        step::finish(row, "passed on");
        return Ok(());
    }
    approval.edited_by_outsider |= !authorized;
    approval.save(app, item)?;
    let started = app.items().get(item)?.control.map(|control| control.note).unwrap_or_default();
    let notice = format!(
        "The title or description has changed since the start. The agent keeps working from the text as it \
         stood; comment `{}` to approve the new text.",
        decide::phrase(&config, "start")
    );
    step::comment(app, &format!("withheld:{}:{started}", item.key()), item, notice)?;
    app.emit(step::about(Event::warning("work_item.edit_withheld"), row));
    step::finish(row, "withheld: edited after the start");
    Ok(())
}
