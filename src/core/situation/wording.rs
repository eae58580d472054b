//! Situations as sentences, in Markdown. Outside text appears only in code spans.

use super::kinds::{Call, Debt, Situation};
use crate::config::Config;
use crate::core::item::{
    ChecksState, Item, Pull, PullStage, Receipt, ReviewStanding, SecondOpinion, Verdict,
};
use crate::model::ItemRef;
use crate::model::permission;
use crate::model::text::code_span;

/// Of the checks or the files that one sentence names.
const MOST_NAMED: usize = 20;

impl Situation {
    pub fn heading(&self) -> &'static str {
        match self {
            Self::Starting => "Starting",
            Self::Working | Self::Resting(_) | Self::Reviewing(_) => "Working",
            Self::Queued | Self::Blocked(_) => "Queued",
            Self::Limited(_) | Self::NextDay | Self::Retrying { .. } | Self::Checking(_) => {
                "Waiting"
            }
            Self::Ready => "Ready for review",
            Self::Needs(Call::Paused) => "Paused",
            Self::Needs(_) => "Needs a person",
            Self::Stopped => "Stopped",
            Self::Closed => "Closed",
            Self::Merged => "Merged",
        }
    }

    /// What it does, what it waits for, or why it needs a person.
    pub fn summary(&self, item: &Item, config: &Config) -> String {
        self.summary_on(&config.instance.name, item, config)
    }

    /// The same for an item of that instance.
    pub fn summary_on(&self, instance: &str, item: &Item, config: &Config) -> String {
        match self {
            Self::Starting => "Its checkout and its agent are being made ready.".into(),
            Self::Working => {
                let harness = item.sessions.own().map_or("", |own| &own.harness);
                working_in_words(harness, instance, item.id())
            }
            Self::Resting(debt) => {
                format!("The agent has stopped with {debt}, and will be nudged.")
            }
            Self::Queued => "This is queued until a place is free, and goes on by itself.".into(),
            Self::Blocked(blockers) => format!(
                "This waits for {}. It goes on by itself once each blocker is closed, or has a \
                 green pull request from my work on it.",
                names(blockers, ", ")
            ),
            Self::Limited(limit) => format!("This waits for {limit}, and goes on by itself."),
            Self::NextDay => "The day's budget is used up. This goes on by itself tomorrow.".into(),
            Self::Retrying { at: Some(at), error } => {
                format!(
                    "The agent's turn failed with {}. It tries again at {at}.",
                    shown(config, error)
                )
            }
            Self::Retrying { at: None, error } => {
                format!(
                    "A message did not get to the agent, and is tried again: {}",
                    shown(config, error)
                )
            }
            Self::Checking(pull) => {
                match item.pulls.get(pull).and_then(|it| it.following.error.as_ref()) {
                    Some(error) => {
                        format!("This waits for news of {}: {}", pull.short(), shown(config, error))
                    }
                    None => format!("This waits for the checks of {}.", pull.short()),
                }
            }
            Self::Reviewing(of) => {
                format!("Another agent is giving a second opinion on {}.", of.short())
            }
            Self::Ready => {
                let pulls = Vec::from_iter(item.followed_pulls().map(|(id, _)| id.clone()));
                format!("This waits for a review of {}.", names(&pulls, ", "))
            }
            Self::Needs(call) => call.summary(config),
            Self::Stopped => "No agent is at work here.".into(),
            Self::Closed => "It was closed with nothing merged.".into(),
            Self::Merged => "Its work is merged.".into(),
        }
    }

    /// What a person is to do, if anything.
    pub fn action(&self, item: &ItemRef, config: &Config) -> Option<String> {
        match self {
            Self::Needs(call) => Some(call.action(item, config)),
            Self::Ready => Some("Merge it, or ask for changes in a review.".into()),
            Self::Stopped => Some(format!("Comment `{}` to go on.", config.phrase("start"))),
            _ => None,
        }
    }
}

impl Call {
    pub fn summary(&self, config: &Config) -> String {
        match self {
            Self::Paused => "It is paused, and new comments are held.".into(),
            Self::Budget(share) => format!(
                "This item has used up its budget: {share}. Its agent is stopped, its work is \
                 kept, and new comments are held."
            ),
            Self::Parked(why) => {
                format!("A message could not be delivered: {}", shown(config, why))
            }
            Self::Unconfirmed => "The agent has not said that it took a message.".into(),
            Self::Cycle(cycle) => {
                let round = [&cycle[..], &cycle[..1]].concat();
                format!("Its blockers form a cycle: {}.", names(&round, " waits for "))
            }
            Self::Permission { .. } => "The agent asks for permission to use a tool.".into(),
            Self::Question(text) => format!("The agent asks: {}", code_span(text, 200)),
            Self::Gate(gate) => format!("It is at the gate {}.", code_span(&gate.node, 100)),
            Self::Escalated => "A phase of its loop keeps failing.".into(),
            Self::Dialog(what) => {
                format!("The agent is stuck in its terminal: {}", shown(config, what))
            }
            Self::GaveUp(error) => {
                format!("The agent keeps failing, last with {}.", shown(config, error))
            }
            Self::Stalled(debt) => format!("The agent has stopped with {debt}."),
            Self::Checks(pull) => {
                format!("The agent is not mending the failed checks of {}.", pull.short())
            }
            Self::Reported => {
                "The agent has stopped before the work is done; its last comment says why.".into()
            }
            Self::UnreadableChecks(pull) => {
                format!("The token may not read the checks of {}.", pull.short())
            }
            Self::Finished => "The agent's work is through, but the ticket is still open.".into(),
            Self::Idle => "No agent is in a turn.".into(),
        }
    }

    pub fn action(&self, item: &ItemRef, config: &Config) -> String {
        let (resume, name) = (config.phrase("resume"), item.short());
        match self {
            Self::Paused => format!("Comment `{resume}` to go on."),
            Self::Budget(_) => format!("Comment `{resume}` to allow it as much again."),
            Self::Parked(_) => format!("Mend the cause, then comment `{resume}`."),
            Self::Unconfirmed | Self::Dialog(_) => {
                format!("Run `the-loop sessions attach {name}`.")
            }
            Self::Cycle(_) => {
                "Remove one of these dependencies, or close one of the issues.".into()
            }
            Self::Permission { id } => match [true, false].map(|it| config.answer_phrase(it)) {
                [Some(allow), Some(deny)] => format!("Comment `{allow} {id}` or `{deny} {id}`."),
                _ => format!(
                    "Run `the-loop allow {id}` or `the-loop deny {id}` on the operator's machine."
                ),
            },
            Self::Question(_) => "Answer in a comment.".into(),
            Self::Gate(gate) => gate.answer.clone(),
            Self::Escalated => {
                format!("Say in a comment what to do; `the-loop why {name}` says more.")
            }
            Self::GaveUp(_) | Self::Stalled(_) => {
                format!("Comment with what it should do, or just `{resume}`.")
            }
            Self::Checks(_) => "Mend them, or tell the agent how in a comment.".into(),
            Self::UnreadableChecks(_) => {
                "Look at them yourself; `the-loop doctor` names the missing right.".into()
            }
            Self::Reported | Self::Finished | Self::Idle => {
                "Comment with what the agent should do next, or close the ticket.".into()
            }
        }
    }
}

/// What the agent has stopped with.
impl std::fmt::Display for Debt {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Result => f.write_str("no pull request, question or report"),
            Self::Phase(_) => f.write_str("its phase not completed"),
            Self::Conflict(pull) => write!(f, "{} in conflict with its base", pull.short()),
            Self::Checks(pull) => write!(f, "a check of {} that has not passed", pull.short()),
            Self::Draft(pull) => write!(f, "{} still a draft", pull.short()),
        }
    }
}

/// `instance` is empty for one without a name.
pub fn working_in_words(harness: &str, instance: &str, on: &ItemRef) -> String {
    let place = if instance.is_empty() { String::new() } else { format!(" on `{instance}`") };
    format!("A {harness} session{place} is working on {}.", on.short())
}

/// Such as `open, checks passed, approved`.
pub fn pull_in_words(pull: &Pull) -> String {
    let stage = match pull.stage {
        PullStage::Merged => return "merged".into(),
        PullStage::Closed => return "closed without a merge".into(),
        PullStage::Open if pull.draft => "draft",
        PullStage::Open => "open",
    };
    let mut parts = vec![stage.to_owned()];
    parts.extend(
        pull.has_conflict().then(|| format!("conflicts with {}", code_span(&pull.base, 100))),
    );
    parts.push(match pull.checks.state {
        ChecksState::Pending => "checks pending".into(),
        ChecksState::Failed => format!("checks failed ({})", spans(&pull.checks.failed)),
        ChecksState::Passed => "checks passed".into(),
        ChecksState::Absent => "no checks".into(),
        ChecksState::Unreadable => "checks unreadable".into(),
    });
    parts.extend(match pull.review {
        ReviewStanding::Awaited => None,
        ReviewStanding::Approved => Some("approved".into()),
        ReviewStanding::ChangesRequested => Some("changes requested".into()),
    });
    for clash in &pull.clashes {
        parts.push(format!("will conflict with {} ({})", clash.pull.short(), spans(&clash.files)));
    }
    parts.join(", ")
}

/// A table.
pub fn receipt_in_words(receipt: &Receipt) -> String {
    let Receipt { head, started_by, harness, model, confined, checks, tokens, .. } = receipt;
    let or = |text: &Option<String>, missing: &str| {
        text.as_ref().map_or(missing.into(), |it| code_span(it, 100))
    };
    let rows = [
        ("Started by", or(started_by, "unknown")),
        ("Agent", code_span(harness, 100)),
        ("Model", or(model, "the agent's default")),
        ("Confined", confined.map_or("unknown", |is| if is { "yes" } else { "no" }).into()),
        ("Checks passed", if checks.is_empty() { "none ran".into() } else { spans(checks) }),
        ("Tokens", tokens.map_or("unknown".into(), |tokens| tokens.to_string())),
    ];
    let (opinion, findings) = receipt.second_opinion.as_ref().map(second_opinion).unzip();
    let rows = rows.into_iter().chain(opinion.map(|it| ("Second opinion", it)));
    let rows = rows.map(|(name, value)| format!("| {name} | {} |", value.replace('|', "\\|")));
    let (rows, findings) = (Vec::from_iter(rows).join("\n"), findings.unwrap_or_default());
    format!("| Receipt | {} |\n|---|---|\n{rows}{findings}", code_span(head, 64))
}

/// Its row in a receipt, and what follows the table.
fn second_opinion(SecondOpinion { harness, verdict, .. }: &SecondOpinion) -> (String, String) {
    let harness = code_span(harness, 100);
    match verdict {
        Verdict::Clean => (format!("{harness} found nothing"), String::new()),
        Verdict::Failed(why) => (format!("none: {}", code_span(why, 300)), String::new()),
        Verdict::Findings(text) => {
            // Our own hidden lines are believed in a comment from our account.
            let text = permission::fenced(&text.replace("<!--", "<! --"));
            (format!("{harness} has findings that remain"), format!("\n\n{text}"))
        }
    }
}

/// An error or a path of this machine, fit to be posted.
pub fn shown(config: &Config, words: &str) -> String {
    code_span(&config.without_home(words), 400)
}

fn names(items: &[ItemRef], between: &str) -> String {
    Vec::from_iter(items.iter().map(ItemRef::short)).join(between)
}

fn spans(names: &[String]) -> String {
    let named = Vec::from_iter(names.iter().take(MOST_NAMED).map(|name| code_span(name, 100)));
    match names.len().saturating_sub(MOST_NAMED) {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::config::ConfigSource;

    #[test]
    fn a_permission_request_is_never_to_be_answered_with_another_commands_keyword() {
        let action = |control: &str| {
            let source = ConfigSource::named(Path::new("/nowhere/cli-config.yaml")).unwrap();
            let yaml = format!("routing: {{control: {{{control}}}}}");
            let config = Config::from_bytes(&source, Some(yaml.as_bytes())).unwrap();
            Call::Permission { id: "p-1".into() }.action(&"octo/app#1".parse().unwrap(), &config)
        };
        assert_eq!(action(""), "Comment `the-loop allow p-1` or `the-loop deny p-1`.");
        let own = "commands: {allow: {graph: pdlc-adhoc-loop}}";
        assert!(action(own).starts_with("Run `the-loop allow p-1`"));
        let renamed = format!("{own}, keywords: {{allow: the-loop permit}}");
        assert!(action(&renamed).starts_with("Comment `the-loop permit p-1`"));
    }
}
