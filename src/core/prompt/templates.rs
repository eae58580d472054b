//! The prompts that an operator can replace with a template of their own.

use std::path::Path;

use super::messages::ticket;
use crate::config::{Config, InteractionMode};
use crate::model::text::one_line;
use crate::model::{Error, ItemRef, Result, Row, Subject};

const BRIEFING: &str = include_str!("briefing.txt");

const ASK_ON_THE_TICKET: &str = "Nobody watches this terminal, so never wait for an answer in it. When you need a \
    decision, use `the-loop ask` and end your turn; the answer comes as a new message.";
const ASK_IN_THE_TERMINAL: &str =
    "The operator watches this terminal, so you may ask your questions here.";

const IN_A_SANDBOX: &str = "You run in a sandbox. Plain `git fetch` and `git push` work, but push only to a \
    new branch of your own, or to your pull request's. The network reaches the usual package registries and \
    little else. If you are refused something that the work needs, ask for it; do not look for a way around.";

/// Opens the conversation of the agent for `of`, which is `item` or one of its pull requests.
pub fn briefing(
    config: &Config,
    item: &ItemRef,
    of: &ItemRef,
    subject: &Subject,
    phase: Option<String>,
) -> Result<String> {
    let task = match (of == item, subject.is_pull_request) {
        (true, false) => format!(
            "Your work item is the issue {}. Do what it asks on a branch of its own, test your work, push it and open a pull request that closes the issue.",
            of.short()
        ),
        (true, true) => format!(
            "Your work item is the pull request {}. Do what the messages below ask of it.",
            of.short()
        ),
        (false, _) => format!(
            "You look after the pull request {}, a part of {}. Answer its reviews and mend its checks.",
            of.short(),
            item.short()
        ),
    };
    let (ticket, phase) = (ticket(config, subject), phase.unwrap_or_default());
    let task =
        if phase.is_empty() { task } else { format!("Your work item is {}. {phase}", of.short()) };
    let values = [
        ("task", task.as_str()),
        ("ticket", &ticket),
        ("payload_excerpt", &ticket),
        ("event_origin", &subject.url),
        ("graph_context", &phase),
    ];
    let template =
        config.routing.spawn_prompt_template.as_deref().map(read_template).transpose()?;
    let mut parts = vec![render(config, template.as_deref().unwrap_or(BRIEFING), of, &values)];
    if let Some(own) = config.settings_of(&of.repo) {
        let (repo, tests) = (config.code_of(&of.repo), own.test_command.as_ref());
        parts.extend(tests.map(|tests| format!("The tests of {repo} are run with:\n{tests}")));
        let told = own.instructions.as_ref();
        parts.extend(told.map(|told| format!("The operator's instructions for {repo}:\n{told}")));
    }
    Ok(parts.join("\n\n"))
}

/// The rows of one prompt, each through `routing.promptTemplate` if there is one.
pub fn batch(config: &Config, rows: &[Row]) -> Result<String> {
    let template = config.routing.prompt_template.as_deref().map(read_template).transpose()?;
    let part = |row: &Row| {
        let (text, activity) = (row.text.as_deref().unwrap_or_default(), &row.activity);
        let (Some(template), Some(item)) = (&template, row.lane.item()) else {
            return text.to_owned();
        };
        let (event, action) = activity.event_name();
        let delivery = one_line(&activity.delivery_id, 100);
        let values = [
            ("payload_excerpt", text),
            ("event", event),
            ("action", action),
            ("delivery_id", &delivery),
            ("event_source", activity.source()),
            ("event_origin", activity.url().unwrap_or_default()),
        ];
        render(config, template, item, &values)
    };
    Ok(rows.iter().map(part).collect::<Vec<_>>().join("\n\n"))
}

fn read_template(path: &Path) -> Result<String> {
    std::fs::read_to_string(path).map_err(|error| {
        Error::config(format!("cannot read the prompt template {}: {error}", path.display()))
    })
}

fn render(config: &Config, template: &str, item: &ItemRef, values: &[(&str, &str)]) -> String {
    let directive = match config.routing.interaction.mode {
        InteractionMode::WorkItem => ASK_ON_THE_TICKET,
        InteractionMode::Cli => ASK_IN_THE_TERMINAL,
    };
    let directive = match config.routing.sandbox.enabled {
        true => format!("{directive}\n\n{IN_A_SANDBOX}"),
        false => directive.to_owned(),
    };
    let (name, repository) = (item.to_string(), config.code_of(&item.repo).to_string());
    let always = [
        ("work_item", name.as_str()),
        ("repository", &repository),
        ("tickets", &item.repo.to_string()),
        ("interaction_directive", &directive),
    ];
    let blank =
        ["event", "action", "delivery_id", "event_source", "graph_context"].map(|name| (name, ""));
    substitute(template, &[values, &always, &blank].concat())
}

/// Replaces `$name` and `${name}` in one pass, so that a value is never read as a template.
/// `$$` is a dollar sign, and an unknown name stays as it is.
fn substitute(template: &str, values: &[(&str, &str)]) -> String {
    static VARIABLE: std::sync::LazyLock<regex_lite::Regex> = std::sync::LazyLock::new(|| {
        regex_lite::Regex::new(r"\$(\$|\w+|\{\w+\})").expect("the pattern is valid")
    });
    let value = |found: &regex_lite::Captures| match found[1].trim_matches(['{', '}']) {
        "$" => "$".to_owned(),
        name => values
            .iter()
            .find(|(known, _)| *known == name)
            .map_or(&found[0], |(_, value)| value)
            .to_owned(),
    };
    VARIABLE.replace_all(template, value).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_never_read_as_a_template() {
        let values = [("a", "$b"), ("b", "two")];
        assert_eq!(substitute("$a ${b}s $$5 $c $", &values), "$b twos $5 $c $");
    }
}
