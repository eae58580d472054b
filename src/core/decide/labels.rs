//! What a live item's labels do: they order it, withdraw it, and choose its agent. The tracker
//! decides who may label, as it does for arming.

use super::effect::Task;
use super::ending::{self, Ending};
use super::guards;
use super::step::Step;
use crate::config::Config;
use crate::core::graph::Choices;
use crate::model::{Done, DropReason, Event, Outcome, Result, Row, Subject, text};

const PREFIX: &str = "the-loop:";
const KINDS: [&str; 3] = ["harness", "model", "effort"];

/// A label was added or removed, or the priority changed.
pub fn changed(step: &mut Step, row: &Row) -> Result<Outcome> {
    let (config, activity) = (step.config, &row.activity);
    let Some(seen) = activity.subject.as_ref().filter(|_| step.item.is_live()) else {
        return Ok(step.drop(activity, DropReason::AwaitingStart));
    };
    if that_count(config, &seen.labels) == that_count(config, &step.item.queue.labels)
        && seen.priority == step.item.queue.priority
    {
        step.item.queue.labels.clone_from(&seen.labels);
        return Ok(step.drop(activity, DropReason::NothingToSay));
    }
    // Webhooks come in any order, so only the tracker knows how they stand.
    let Some(now) = step.facts.subject(step.id)? else {
        return Ok(step.drop(activity, DropReason::WorkItemNotFound));
    };
    let missing = guards::missing_labels(config, &now.labels);
    let queue = &step.item.queue;
    let was_armed = guards::missing_labels(config, &queue.labels).is_empty();
    if let Some(label) = missing.first().filter(|_| was_armed && queue.pending.is_some()) {
        return withdraw(step, row, label);
    }
    take(step, now);
    Ok(Outcome::Done(Done::Recorded))
}

/// Notes the labels and the priority, and names each label that chooses what can't be had.
pub fn take(step: &mut Step, Subject { labels, priority, .. }: &Subject) {
    (step.item.queue.labels, step.item.queue.priority) = (labels.clone(), *priority);
    let Some(start) = step.item.queue.pending.clone() else {
        return;
    };
    for fault in read(step.config, labels, None).1 {
        step.comment_once(format!("choice:{start}:{fault}"), step.id, fault);
    }
}

fn that_count(config: &Config, labels: &[String]) -> Vec<String> {
    let routing = &config.routing;
    let known = || routing.auto_execute_labels.iter().chain(&routing.queue.priority_labels);
    let mut labels = Vec::from_iter(labels.iter().map(|label| label.to_ascii_lowercase()));
    labels.retain(|it| known().any(|own| own.eq_ignore_ascii_case(it)) || choice(it).is_some());
    labels.sort();
    labels
}

/// It is left with no last command, so that whatever started it can do so again.
fn withdraw(step: &mut Step, row: &Row, label: &str) -> Result<Outcome> {
    let config = step.config;
    ending::end(step, Some(row), Ending::usual(config))?;
    (step.item.record.control, step.item.commanded) = (None, Some(row.activity.moment()));
    let command =
        match config.routing.control.needs_start() && !config.routing.control.start_on_label {
            true => format!(" and comment `{}`", config.phrase("start")),
            false => String::new(),
        };
    let said = format!(
        "This is withdrawn from the queue, because its label {} was taken off. To queue it again, \
         put the label back{command}.",
        text::code_span(label, 100)
    );
    step.comment(step.id, said);
    step.task(Task::Log(step.about(Event::info("queue.withdrawn"), &row.activity)));
    Ok(Outcome::Done(Done::Stopped))
}

/// What the labels choose. `harness` is one that outranks theirs.
pub fn choices(config: &Config, labels: &[String], harness: Option<&str>) -> Choices {
    read(config, labels, harness).0
}

/// The harness that a label names, whether or not it is on offer here.
pub fn harness_named(labels: &[String]) -> Option<String> {
    labels.iter().filter_map(|label| choice(label)).find(|it| it.0 == "harness").map(|it| it.1)
}

/// The kind and the name in `the-loop: model opus`, or in `the-loop: model-opus`.
fn choice(label: &str) -> Option<(&'static str, String)> {
    let label = label.to_ascii_lowercase();
    let rest = label.strip_prefix(PREFIX)?.trim_start();
    KINDS.into_iter().find_map(|kind| {
        Some((kind, rest.strip_prefix(kind)?.strip_prefix([' ', '-'])?.trim().to_owned()))
    })
}

/// The choices, and a sentence for each that is ignored.
fn read(config: &Config, labels: &[String], harness: Option<&str>) -> (Choices, Vec<String>) {
    let mut faults = Vec::new();
    let mut pick = |kind: &str, offered: Vec<String>| {
        let mut names = Vec::from_iter(labels.iter().filter_map(|label| choice(label)));
        names.retain(|(own, _)| *own == kind);
        names.sort();
        names.dedup();
        let why = match &names[..] {
            [] => return None,
            [(_, name)] => match offered.iter().find(|it| it.eq_ignore_ascii_case(name)) {
                Some(found) => return Some(found.clone()),
                None => format!("The {kind} {} is not on offer", text::code_span(name, 60)),
            },
            _ => format!("More than one label chooses the {kind}"),
        };
        let offered = if offered.is_empty() { "none".to_owned() } else { offered.join(", ") };
        faults.push(format!("{why}, so I use the default. The choices are: {offered}."));
        None
    };
    let labelled = pick("harness", config.harnesses.iter().map(|it| it.name.clone()).collect());
    let harness = harness.map(str::to_owned).or(labelled);
    let runs_on = harness.as_ref().unwrap_or(&config.default_harness().name);
    let models = config.models.iter();
    let models = models.filter(|it| it.harnesses.is_empty() || it.harnesses.contains(runs_on));
    let model = pick("model", models.map(|it| it.name.clone()).collect());
    let effort = pick("effort", config.effort.iter().map(ToString::to_string).collect());
    (Choices { harness, model, effort, session_per_pr: None }, faults)
}
