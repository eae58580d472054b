//! Files each group as an issue, once, and so that no agent takes it up.

use std::time::Duration;

use super::group::Group;
use crate::config::{Config, SpawnPolicy};
use crate::core::access::{self, Right};
use crate::core::engine::Engine;
use crate::model::{Caller, Error, Event, Repo, Result, VERSION, marker, text};
use crate::store::lock::Lock;

/// A first run on an old log must not flood a repository.
const MOST_IN_ONE_RUN: usize = 5;
const LOCK_PATIENCE: Duration = Duration::from_secs(120);

/// Gives the first few groups that have no issue one each. False if the config asks for none.
pub fn file(engine: &Engine, caller: &Caller, groups: &mut [Group]) -> Result<bool> {
    let config = engine.config();
    access::require(&config, caller, Right::Work)?;
    let settings = &config.self_diagnosis;
    let Some(name) = settings.repo.as_ref().filter(|_| settings.enabled) else {
        return Ok(false);
    };
    let repo = Repo::parse(name, config.hosts())?;
    let labels = unarmed_labels(&config, &repo)?;
    let _one_at_a_time = Lock::acquire(&engine.layout().lock("diagnose"), LOCK_PATIENCE)?;
    let tracker = engine.tracker(&repo);
    let unfiled = groups.iter_mut().filter(|group| group.issue.is_none());
    for group in unfiled.take(MOST_IN_ONE_RUN) {
        let receipt = marker::receipt(&group.id);
        // An earlier run may have filed it without hearing the answer.
        let issue =
            match tracker.find_issue(&repo, &receipt, group.first_at - marker::CLOCK_SKEW)? {
                Some(issue) => issue,
                None => {
                    let title = text::shorten(&title(group), 200);
                    let body = format!("{}{receipt}\n", marker::sign(&body(group)));
                    let issue = tracker.create_issue(&repo, &title, &body, &labels)?;
                    engine
                        .emit(Event::info("ticket.created").item(&issue).with("group", &group.id));
                    issue
                }
            };
        group.note_issue(engine, issue)?;
    }
    Ok(true)
}

fn unarmed_labels(config: &Config, repo: &Repo) -> Result<Vec<String>> {
    let (routing, label) = (&config.routing, &config.self_diagnosis.label);
    let polled = config.polling.sources.iter().flat_map(|it| &it.labels);
    let mut arming = polled.chain(&routing.auto_execute_labels);
    if arming.any(|name| name.eq_ignore_ascii_case(label)) {
        return Err(Error::config(format!(
            "selfDiagnosis.label is \"{label}\", which sets an agent to work; choose another"
        )));
    }
    if config.declares(repo)
        && routing.spawn_on_unmatched == SpawnPolicy::Always
        && !routing.control.needs_start()
    {
        return Err(Error::config(format!(
            "every new issue in {repo} starts an agent; name another under selfDiagnosis.repo"
        )));
    }
    Ok(Vec::from_iter(Some(label.clone()).filter(|it| !it.is_empty())))
}

fn title(group: &Group) -> String {
    let title = format!("[self-diagnosed] {} {}", group.event, group.message);
    title.trim_end().to_owned()
}

fn body(group: &Group) -> String {
    let sources = Vec::from_iter(group.sources.iter().map(String::as_str)).join(", ");
    let rows = [
        ("Event", text::code_span(&group.event, 100)),
        ("Times", group.count.to_string()),
        ("Work items", group.work_items.to_string()),
        ("First", group.first_at.to_string()),
        ("Last", group.last_at.to_string()),
        ("Written by", text::code_span(&sources, 100)),
        ("Version", format!("{VERSION} on {}", std::env::consts::ARCH)),
    ];
    let rows = rows.map(|(name, value)| format!("| {name} | {value} |"));
    format!(
        "`the-loop diagnose` found this failure in its event log.\n\n    {}\n\n\
         | Group | {} |\n|---|---|\n{}",
        group.message,
        group.id,
        rows.join("\n")
    )
}
