//! An authorized person's control words. The last one wins, in whatever order they arrive.

use super::effect::Task;
use super::ending::{self, Ending};
use super::step::Step;
use super::{budgets, gaps, guards, permissions, sessions, start, supervision, switching, talk};
use crate::core::prompt;
use crate::model::keyword::Command;
use crate::model::{Activity, Done, Event, Outcome, Refusal, Result, Row, RowState, shown};
use crate::store::records::{Collaborator, Control, SessionStatus};

/// Obeys the command unless something speaks against it.
pub fn consider(step: &mut Step, row: &Row, command: &Command) -> Result<Outcome> {
    match objection(step, row, command)? {
        Some(refusal) => Ok(step.refuse(&row.activity, &command.word, refusal)),
        None if step.config.allows_by(&command.word).is_some() => {
            permissions::hear(step, &row.activity, command)
        }
        None if command.word == "execute" => talk::converse(step, &row.activity, true),
        None => obey(step, row, command),
    }
}

fn objection(step: &Step, row: &Row, command: &Command) -> Result<Option<Refusal>> {
    let (config, item, activity) = (step.config, &step.item, &row.activity);
    let word = command.word.as_str();
    let halts_a_start = || match word {
        "stop" | "cleanup" => ending::is_starting(step, Some(row)),
        _ => Ok(false),
    };
    if let Some(why) = guards::out_of_scope(config, item, activity, &command.rest)
        && (why.names_another() || !halts_a_start()?)
    {
        return Ok(Some(Refusal::OutOfScope(why)));
    }
    let has_remains =
        item.sessions.own().is_some() || item.record.ended.is_some() || !item.kept.is_empty();
    Ok(match word {
        _ if activity.is_edited() => Some(Refusal::Edited),
        "add-collaborator" if item.handover.is_some() && activity.at < *step.facts.begun()? => {
            Some(Refusal::OldGrant)
        }
        "add-collaborator" | "remove-collaborator" => None,
        "execute" if item.is_live() => None,
        _ if config.allows_by(word).is_some() => None,
        _ if guards::is_superseded(item, activity) => Some(Refusal::Superseded),
        _ if guards::starts(config, word) => guards::objection_to_start(config, item, activity),
        "resume" => None,
        "switch" if item.sessions.is_live() => None,
        "pause" | "stop" if item.is_live() => None,
        "cleanup" if has_remains || item.is_managed(config) => None,
        _ if halts_a_start()? => None,
        "pause" | "stop" | "cleanup" | "execute" | "switch" => {
            Some(Refusal::NoSession(config.phrase("start")))
        }
        _ => Some(Refusal::UnknownCommand),
    })
}

pub fn obey(step: &mut Step, row: &Row, command: &Command) -> Result<Outcome> {
    let (activity, word) = (&row.activity, command.word.as_str());
    let obeyed = match word {
        "pause" => pause(step, row)?,
        "resume" => resume(step, row)?,
        "stop" => stop(step, row, word, Ending::usual(step.config))?,
        "cleanup" => stop(step, row, word, Ending::CLEANUP)?,
        "switch" if !guards::starts(step.config, word) => {
            switching::by_hand(step, activity, &command.rest)?
        }
        "add-collaborator" => grant(step, activity, &command.rest),
        "remove-collaborator" => revoke(step, &command.rest),
        _ => start::start(step, row, word, control(step, activity, word))?,
    };
    let done = match obeyed {
        Ok(done) => done,
        Err(refusal) => return Ok(step.refuse(activity, word, refusal)),
    };
    let event = step.about(Event::info("control.command"), activity);
    let event = event.with("command", word).with("effect", done.name());
    if done.is_ending() {
        step.task(Task::Log(event));
    } else {
        step.log(event);
    }
    // A start is done when its agent has it.
    if done != Done::Started {
        step.react(activity, &step.config.routing.reactions.completed);
    }
    if done == Done::Started || done.is_ending() || !guards::brings_words(activity, command) {
        return Ok(Outcome::Done(done));
    }
    let text = prompt::words(step.config, activity);
    if step.item.is_live() {
        talk::ensure_session(step)?;
        return Ok(talk::queue(step, activity, &step.item.listener(activity.target.item()), text));
    }
    // A resume has set a parked start going, and these wait behind it.
    if done == Done::Resumed {
        step.tell(step.id, text);
    }
    Ok(Outcome::Done(done))
}

type Obeyed = Result<Result<Done, Refusal>>;

fn pause(step: &mut Step, row: &Row) -> Obeyed {
    ending::void_overtaken_commands(step, row)?;
    gaps::recall_overtakers(step, row)?;
    sessions::open(step)?;
    step.item.sessions.set_status(SessionStatus::Paused);
    record(step, &row.activity, "pause");
    step.log(Event::info("session.paused").item(step.id));
    Ok(Ok(Done::Paused))
}

fn resume(step: &mut Step, row: &Row) -> Obeyed {
    let parked = step.facts.backlog()?.iter().filter(|row| row.state == RowState::Parked);
    let parked = Vec::from_iter(parked);
    // A parked command that is tried again must not find itself overruled by this.
    let is_last_word = step.item.is_paused() || !parked.iter().any(|row| row.is_undecided());
    if is_last_word && !step.item.is_live() {
        return Ok(Err(Refusal::NothingToResume(step.config.phrase("start"))));
    }
    let was_granted = budgets::grant(step)?;
    if !supervision::resume(step)? && !was_granted && !step.item.is_paused() && parked.is_empty() {
        return Ok(Err(Refusal::NotPaused));
    }
    if is_last_word {
        record(step, &row.activity, "resume");
    }
    parked.into_iter().for_each(|row| step.retry(row));
    step.item.recent_prompts.clear();
    step.item.sessions.set_status(SessionStatus::Active);
    step.log(Event::info("session.resumed").item(step.id));
    Ok(Ok(Done::Resumed))
}

fn stop(step: &mut Step, row: &Row, word: &str, ending: Ending) -> Obeyed {
    ending::end(step, Some(row), ending)?;
    record(step, &row.activity, word);
    let (event, done) = match ending.record {
        true => (Event::info("session.cleaned"), Done::Cleaned),
        false => (Event::info("session.closed"), Done::Stopped),
    };
    step.task(Task::Log(event.item(step.id)));
    Ok(Ok(done))
}

fn grant(step: &mut Step, activity: &Activity, named: &str) -> Result<Done, Refusal> {
    for login in logins(&shown::prose(named))? {
        if !step.item.record.has_collaborator(&step.id.person(login)) {
            step.item.record.collaborators.get_or_insert_default().users.push(Collaborator {
                login: login.to_owned(),
                added_by: prompt::speaker(step.config, activity),
                added_at: step.now,
                source: source(activity).to_owned(),
                ..Collaborator::default()
            });
        }
    }
    Ok(Done::Granted)
}

fn revoke(step: &mut Step, named: &str) -> Result<Done, Refusal> {
    let named = shown::prose(named);
    let (logins, section) = (logins(&named)?, &mut step.item.record.collaborators);
    if let Some(section) = section {
        section.users.retain(|user| !logins.iter().any(|it| user.login.eq_ignore_ascii_case(it)));
    }
    section.take_if(|section| section.users.is_empty());
    Ok(Done::Revoked)
}

/// The logins in `text`, with or without their `@`.
fn logins(text: &str) -> Result<Vec<&str>, Refusal> {
    let words = text.lines().next().unwrap_or("").split([' ', '\t', ',']);
    let words: Vec<&str> =
        words.filter(|word| !word.is_empty() && !guards::is_address(word)).collect();
    // Among other words only mentions count, so that "please" is not taken for a login.
    let named = words.iter().filter(|word| words.len() == 1 || word.starts_with('@'));
    let logins: Vec<&str> =
        named.map(|word| word.trim_start_matches('@').trim_end_matches('.')).collect();
    let is_login = |login: &&str| {
        (1..=39).contains(&login.len())
            && login.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
    };
    match !logins.is_empty() && logins.iter().all(is_login) {
        true => Ok(logins),
        false => Err(Refusal::NoLogins),
    }
}

fn record(step: &mut Step, activity: &Activity, word: &str) {
    step.item.record.control = Some(control(step, activity, word));
    step.item.commanded = Some(activity.moment());
}

fn control(step: &Step, activity: &Activity, word: &str) -> Control {
    Control {
        item: step.id.to_string(),
        command: word.to_owned(),
        source: source(activity).to_owned(),
        actor: prompt::speaker(step.config, activity),
        requested_at: activity.at,
        note: activity.cause().to_owned(),
        instance: step.config.instance.name.clone(),
        ..Control::default()
    }
}

fn source(activity: &Activity) -> &'static str {
    if activity.origin.is_tracker() { "comment" } else { activity.source() }
}

#[cfg(test)]
mod tests {
    use super::logins;

    #[test]
    fn only_mentions_or_a_lone_word_are_logins() {
        assert_eq!(logins("@carol, @Dan please.\n@eve").unwrap(), ["carol", "Dan"]);
        assert_eq!(logins("carol instance:laptop").unwrap(), ["carol"]);
        assert_eq!(logins("Instance:laptop carol").unwrap(), ["carol"]);
        for text in ["", "carol please", "@org/team", "@"] {
            assert!(logins(text).is_err(), "{text}");
        }
    }
}
