//! A label that is enough to start, under `routing.control.startOnLabel`.

use super::step::Step;
use super::{commands, labels};
use crate::core::item::ApprovedText;
use crate::model::keyword::Command;
use crate::model::{
    Activity, DropReason, Event, Kind, Labelling, Origin, Outcome, Result, Row, Subject, marker,
};

/// Starts the item, or tells whoever set the label what it still takes.
pub fn start(step: &mut Step, row: &Row) -> Result<Outcome> {
    let (config, activity) = (step.config, &row.activity);
    let (Kind::Labeled(labelling), Some(subject)) = (&activity.kind, &activity.subject) else {
        return labels::changed(step, row);
    };
    let Some(why) = objection(step, activity, labelling, subject)? else {
        return commands::obey(step, row, &Command::new("start"));
    };
    let how = match (config.routing.control.enabled, config.phrase("start")) {
        (true, phrase) if !phrase.is_empty() => format!("comment `{phrase}`"),
        _ => format!("run `the-loop sessions start {}`", step.id.short()),
    };
    let said = format!("The label did not start the work, because {why}. To start it, {how}.");
    let key = format!("label:{}:{}", step.id.key(), activity.at.seconds());
    step.comment_once(key, step.id, said);
    step.log_about(Event::info("control.label_declined").with("reason", why), activity);
    Ok(Outcome::Dropped(DropReason::AwaitingStart))
}

fn objection(
    step: &Step,
    activity: &Activity,
    labelling: &Labelling,
    subject: &Subject,
) -> Result<Option<&'static str>> {
    let (config, id) = (step.config, step.id);
    // The-loop labels what it is told to start, as the token's owner and perhaps late. That must
    // not undo a stop.
    if step.item.record.control.is_some() {
        return Ok(Some("the work on this was ended before"));
    }
    if labelling.may_be_renamed {
        return Ok(Some("it is new or was renamed, and may have been set under another name"));
    }
    if labelling.at_opening {
        if marker::is_own(&subject.body) {
            return Ok(Some("an agent set it"));
        }
        // The tracker names the author as the one who set a template's labels.
        let preset = step.facts.preset_labels(&id.repo)?;
        if preset.iter().any(|label| label.eq_ignore_ascii_case(&labelling.label)) {
            return Ok(Some("an issue template sets it"));
        }
    }
    if activity.origin == Origin::Webhook {
        return Ok(None);
    }
    let editors = step.facts.editors(id, &activity.at)?;
    if labelling.at_opening && editors.contains(&None) {
        return Ok(Some("the ticket was changed after it was opened, and it is not known by whom"));
    }
    let is_as_labelled = ApprovedText::allows_edits(config, subject, editors);
    Ok((!is_as_labelled).then_some("the title or description has been edited since"))
}
