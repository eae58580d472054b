//! The checklist on which a person chooses an item's phases and settings.

use std::collections::BTreeMap;

use crate::config::{Config, SessionPerPr};
use crate::core::graph::choices::Choices;
use crate::core::graph::definition::Graph;
use crate::core::graph::moves;
use crate::core::graph::state::{Declaration, State};
use crate::model::{Time, markdown, text};

pub const MARKER: &str = "<!-- the-loop:phase-selection -->";
pub const SESSIONS_PER_PR: [SessionPerPr; 3] =
    [SessionPerPr::Never, SessionPerPr::CrossRepository, SessionPerPr::Always];
const ON_PULL_REQUEST: &str = "outer-loop-on-pull-request";
/// Rows of the Python release's checklist that choose nothing here.
const FORMER_ROWS: [&str; 2] = ["claude-artifact", "explainer"];

/// Whether each token is ticked.
pub type Ticks = BTreeMap<String, bool>;

pub struct Row {
    pub token: String,
    pub ticked: bool,
    pub about: String,
}

pub fn phase_rows(graph: &Graph, state: &State) -> Vec<Row> {
    let open = (graph.nodes.iter()).filter(|node| moves::unskippable(graph, state, node).is_none());
    open.map(|node| Row {
        token: node.id.clone(),
        ticked: !node.unticked && !state.is_skipped(node),
        about: node.description.clone(),
    })
    .collect()
}

/// `missing` are the harnesses that are not installed.
pub fn setting_rows(config: &Config, suggested: &Choices, missing: &[String]) -> Vec<Row> {
    let row = |token: String, ticked, about: &str| Row { token, ticked, about: about.to_owned() };
    let about = "Review the specs on a draft pull request instead of here";
    let mut rows = vec![row(ON_PULL_REQUEST.into(), false, about)];
    if config.routing.workspace.root.is_some() {
        rows.extend(SESSIONS_PER_PR.map(|choice| {
            let about = match choice {
                SessionPerPr::Never => "One agent works on every pull request",
                SessionPerPr::CrossRepository => {
                    "A pull request in another repository gets its own agent"
                }
                SessionPerPr::Always => "Every pull request gets its own agent",
            };
            row(
                format!("pr-sessions-{choice}"),
                choice == config.routing.sessions.session_per_pr,
                about,
            )
        }));
    }
    let Choices { harness, model, effort, .. } = suggested;
    let harness = harness.as_ref().filter(|name| !missing.contains(name));
    for it in config.harnesses.iter().filter(|it| !missing.contains(&it.name)) {
        let ticked = harness.map_or(it.default, |name| *name == it.name);
        rows.push(row(format!("harness-{}", it.name), ticked, ""));
    }
    let can_run = |on: &[String]| on.is_empty() || on.iter().any(|name| !missing.contains(name));
    for it in config.models.iter().filter(|it| can_run(&it.harnesses)) {
        rows.push(row(format!("model-{}", it.name), model.as_ref() == Some(&it.name), &it.about));
    }
    for it in &config.effort {
        rows.push(row(format!("effort-{it}"), *effort == Some(it.to_string()), ""));
    }
    rows
}

pub fn render(rows: &[Row]) -> String {
    let lines = rows.iter().map(|row| {
        let mark = if row.ticked { 'x' } else { ' ' };
        let colon = if row.about.is_empty() { "" } else { " — " };
        format!("- [{mark}] `{}`{colon}{}\n", row.token, row.about)
    });
    lines.collect()
}

pub fn ticks_in(body: &str) -> Ticks {
    let token = |text: &str| {
        let word = text.split_whitespace().next()?;
        Some(word.trim_matches(['`', '*', ':']).to_owned())
    };
    let rows = markdown::checkboxes(body);
    rows.filter_map(|(ticked, text)| Some((token(&text)?, ticked))).collect()
}

/// The tokens in `execute without a, b and c`.
pub fn left_out(rest: &str) -> Vec<String> {
    let line = rest.lines().next().unwrap_or_default();
    let mut words = line.split([' ', ',', '`']).filter(|word| !word.is_empty());
    if !words.next().is_some_and(|word| word.eq_ignore_ascii_case("without")) {
        return Vec::new();
    }
    let tokens = words.filter(|word| *word != "and");
    tokens.map(|word| word.trim_end_matches('.').to_owned()).collect()
}

/// The state with these choices frozen into it, or why they can't be.
pub fn freeze(
    (config, graph, state): (&Config, &Graph, &State),
    ticks: &Ticks,
    by: &str,
    now: Time,
) -> Result<State, String> {
    let mut frozen = state.clone();
    let settings = setting_rows(config, &Choices::default(), &[]);
    let by_selection = Declaration {
        via: "selection".into(),
        by: format!("@{by}"),
        at: now.into(),
        ..Declaration::default()
    };
    // An unticked set goes last, so that it outranks its members' own ticks.
    let mut ticks_in_order: Vec<_> = ticks.iter().collect();
    ticks_in_order.sort_by_key(|(_, ticked)| !**ticked);
    for (token, &ticked) in ticks_in_order {
        let Some(nodes) = graph.expand(token) else {
            let is_known = settings.iter().any(|row| row.token == *token)
                || token.starts_with("pr-sessions-")
                || FORMER_ROWS.contains(&token.as_str())
                || graph.former_nodes.contains_key(token);
            if is_known {
                continue;
            }
            return Err(format!("{} is no phase or setting", text::code_span(token, 60)));
        };
        let declaration = Declaration { token: token.clone(), ..by_selection.clone() };
        for node in nodes {
            let id = node.id.clone();
            match (ticked, moves::unskippable(graph, state, node)) {
                (false, Some(why)) => return Err(why),
                (false, None) => frozen.skips.insert(id, declaration.clone()),
                (true, _) if node.opt_in => frozen.opt_ins.insert(id, declaration.clone()),
                (true, _) => frozen.skips.remove(&id),
            };
        }
    }
    moves::skip_empty_gates(graph, &mut frozen, &by_selection);
    choose_settings(config, &mut frozen, ticks)?;
    Ok(frozen)
}

fn choose_settings(config: &Config, state: &mut State, ticks: &Ticks) -> Result<(), String> {
    let only = |prefix: &str| {
        let ticked = ticks.iter().filter(|(_, ticked)| **ticked);
        match ticked.filter_map(|(token, _)| token.strip_prefix(prefix)).collect::<Vec<_>>()[..] {
            [] => Ok(String::new()),
            [choice] => Ok(choice.to_owned()),
            _ => Err(format!("more than one `{prefix}…` row is ticked")),
        }
    };
    let on_pull_request = ticks.get(ON_PULL_REQUEST) == Some(&true);
    state.surface = if on_pull_request { State::ON_PULL_REQUEST } else { "work-item" }.into();
    state.session_per_pr = only("pr-sessions-")?;
    (state.harness, state.model, state.effort) =
        (only("harness-")?, only("model-")?, only("effort-")?);
    let harness = config.harness(&state.harness).unwrap_or(config.default_harness());
    match config.models.iter().find(|model| model.name == state.model) {
        Some(model) if !model.harnesses.is_empty() && !model.harnesses.contains(&harness.name) => {
            Err(format!("{} does not offer the model {}", harness.name, model.name))
        }
        _ => Ok(()),
    }
}
