//! What to do with one activity. Values in, a decision out: all guards are here.

use crate::config::{Config, ScopeMode, SpawnPolicy};
use crate::model::keyword::{self, Command, Reading};
use crate::model::{Activity, ItemRef, Kind, Origin, ReviewState, System, marker};
use crate::store::records::{ItemRecord, SessionRecord, SessionStatus};

/// All that is known of the work item in whose lane the activity is.
pub struct Facts<'a> {
    pub config: &'a Config,
    pub record: &'a ItemRecord,
    pub session: &'a SessionRecord,
}

#[derive(Debug, PartialEq)]
pub enum Decision {
    /// A guard stopped it.
    Block(&'static str),
    /// It passed the guards, and there is nothing to do.
    Ignore(&'static str),
    /// An authorized person's command can't be obeyed; `why` is said to them unless it is empty.
    Refuse {
        word: String,
        reason: &'static str,
        why: String,
    },
    Obey(Command),
    /// Words for the agent. Only an authorized person's can answer a gate.
    Deliver {
        authorized: bool,
    },
    Check,
    Edit {
        authorized: bool,
    },
    Close {
        merged: bool,
        authorized: bool,
    },
    ClosePull {
        merged: bool,
    },
    ReopenPull,
    Reopen,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Voice {
    Stranger,
    Collaborator,
    Authorized,
}

/// Whose words these are, by the config as it is now.
pub fn voice(
    config: &Config,
    record: Option<&ItemRecord>,
    origin: Origin,
    actor: Option<&str>,
) -> Voice {
    let is_slack = origin == Origin::Chat;
    let actor = match (origin, actor) {
        (Origin::Operator | Origin::Internal, _) => return Voice::Authorized,
        (_, None | Some("")) => return Voice::Stranger,
        (_, Some(actor)) => actor,
    };
    let is_authorized = match is_slack {
        true => config.user(&System::Slack.person(actor)).is_some(),
        false => config.authorizes(&System::GitHub.person(actor)),
    };
    if is_authorized {
        return Voice::Authorized;
    }
    let mut granted = record.into_iter().flat_map(ItemRecord::collaborators);
    match granted
        .any(|user| if is_slack { &user.slack } else { &user.login }.eq_ignore_ascii_case(actor))
    {
        true => Voice::Collaborator,
        false => Voice::Stranger,
    }
}

/// The [`voice`] of whoever did it.
pub fn voice_of(config: &Config, record: Option<&ItemRecord>, activity: &Activity) -> Voice {
    voice(config, record, activity.origin, activity.actor_id())
}

/// Every enabled keyword as `(word, phrase)`, the operator's own included.
pub fn keywords(config: &Config) -> Vec<(String, String)> {
    let control = &config.routing.control;
    control.phrases().filter(|_| control.enabled).collect()
}

/// What to type for a word.
pub fn phrase(config: &Config, word: &str) -> String {
    let known = keywords(config).into_iter().find(|(known, _)| known == word);
    known.map_or_else(|| format!("the-loop {word}"), |(_, phrase)| phrase)
}

pub fn reading(config: &Config, activity: &Activity) -> Reading {
    match (&activity.kind, activity.body()) {
        (Kind::Command(command), _) => Reading::Command(command.clone()),
        (Kind::Comment(_) | Kind::Review(_), Some(body)) => keyword::read(body, &keywords(config)),
        _ => Reading::Conversation,
    }
}

pub fn starts(config: &Config, word: &str) -> bool {
    matches!(word, "start" | "do" | "contribute" | "review")
        || config.routing.control.commands.contains_key(word)
}

/// The guards that need no record, so that what fails them costs nothing more.
pub fn screen(config: &Config, activity: &Activity) -> Option<&'static str> {
    if !activity.origin.is_tracker() {
        return None;
    }
    if !config.routing.enabled {
        return Some("routing-disabled");
    }
    if activity.target.item().is_some_and(|item| !config.declares(&item.repo)) {
        return Some("undeclared-repository");
    }
    let inline = match &activity.kind {
        Kind::Review(review) => review.comments.as_deref().unwrap_or_default(),
        _ => &[],
    };
    let mut bodies =
        activity.body().into_iter().chain(inline.iter().map(|comment| comment.body.as_str()));
    bodies.any(marker::is_own).then_some("self-authored")
}

pub fn decide(facts: &Facts, activity: &Activity) -> Decision {
    if let Some(reason) = screen(facts.config, activity) {
        return Decision::Block(reason);
    }
    let voice = voice_of(facts.config, Some(facts.record), activity);
    let authorized = voice == Voice::Authorized;
    let on_pull = activity.target.item() != Some(facts.item());
    match (&activity.kind, on_pull) {
        (Kind::Comment(_) | Kind::Review(_) | Kind::Message { .. } | Kind::Command(_), _) => {
            facts.words(activity, voice)
        }
        (Kind::Closed { merged }, true) => Decision::ClosePull { merged: *merged },
        (Kind::Closed { .. }, false) if !facts.is_managed() => Decision::Ignore("no-work-item"),
        (Kind::Closed { .. }, false) if facts.was_reopened_since(activity) => {
            Decision::Ignore("superseded")
        }
        (Kind::Closed { merged }, false) => Decision::Close { merged: *merged, authorized },
        (Kind::Reopened, true) => Decision::ReopenPull,
        (Kind::Reopened, false) if facts.record.ended.is_some() => Decision::Reopen,
        (Kind::Opened | Kind::Labeled, false) if authorized && facts.starts_unasked(activity) => {
            Decision::Obey(Command::new("start"))
        }
        _ if !facts.is_live() => Decision::Ignore("awaiting-start"),
        (Kind::Instruction { .. }, _) => Decision::Deliver { authorized: false },
        (Kind::Check(_), _) => Decision::Check,
        (Kind::Edited, false) => Decision::Edit { authorized },
        _ => Decision::Ignore("nothing-to-say"),
    }
}

impl Facts<'_> {
    fn item(&self) -> &ItemRef {
        &self.record.item
    }

    fn is_live(&self) -> bool {
        self.session.is_live() || self.record.is_started()
    }

    fn is_paused(&self) -> bool {
        self.session.own().is_some_and(|own| own.status == SessionStatus::Paused)
    }

    fn is_managed(&self) -> bool {
        self.is_live()
            || self.record.control.is_some()
            || self.config.instance.scope.work_items.contains(self.item())
    }

    /// Ingresses can report out of order. What happened before the last command or close is void.
    fn is_superseded(&self, activity: &Activity) -> bool {
        let latest = self.record.decided_at();
        activity.origin != Origin::Operator
            && latest.is_some_and(|latest| activity.at.seconds() < latest.seconds())
    }

    /// Only an open item can be started, so a later start shows that this close was undone.
    fn was_reopened_since(&self, close: &Activity) -> bool {
        let started = self.record.lifecycle.as_ref().and_then(|lifecycle| lifecycle.started_at);
        started.is_some_and(|started| close.at.seconds() < started.seconds())
    }

    fn words(&self, activity: &Activity, voice: Voice) -> Decision {
        let authorized = voice == Voice::Authorized;
        match reading(self.config, activity) {
            _ if voice == Voice::Stranger => Decision::Block("unauthorized-actor"),
            Reading::Command(command) if authorized => self.command(activity, command),
            Reading::Command(command) => refuse(&command, "unauthorized-actor", String::new()),
            _ if says_nothing(activity) => Decision::Ignore("nothing-to-say"),
            _ if self.is_live() => Decision::Deliver { authorized },
            _ if !authorized => Decision::Ignore("collaborator-no-spawn"),
            _ if self.starts_unasked(activity) => Decision::Obey(Command::new("start")),
            Reading::Ambiguous(words) if self.out_of_scope(activity, "").is_none() => {
                Decision::Refuse {
                    word: words[0].clone(),
                    reason: "ambiguous",
                    why: format!(
                        "the comment holds several commands ({}); send one at a time",
                        words.join(", ")
                    ),
                }
            }
            _ => Decision::Ignore("awaiting-start"),
        }
    }

    fn command(&self, activity: &Activity, command: Command) -> Decision {
        if let Some(reason) = self.out_of_scope(activity, &command.rest) {
            // Another instance may answer; only the operator, who asked this one, is told.
            let why = format!(
                "this instance does not take it ({reason}); see `instance.scope` in the config"
            );
            return refuse(
                &command,
                reason,
                if activity.origin == Origin::Operator { why } else { String::new() },
            );
        }
        let is_repeat =
            self.record.control.as_ref().is_some_and(|control| control.note == cause(activity));
        let start = phrase(self.config, "start");
        let objection = match command.word.as_str() {
            _ if is_repeat => None,
            _ if activity.is_edited() => Some((
                "edited",
                "the comment was edited; write the command in a new one".to_owned(),
            )),
            "add-collaborator" | "remove-collaborator" => None,
            "execute" if self.is_live() => return Decision::Deliver { authorized: true },
            _ if self.is_superseded(activity) => Some((
                "superseded",
                "a later command, or the item's closing, came first".to_owned(),
            )),
            word if starts(self.config, word) => self.objection_to_start(activity),
            "resume" if self.is_paused() || self.is_live() => None,
            "resume" => Some((
                "nothing-to-resume",
                format!("nothing is paused here; `{start}` begins the work"),
            )),
            "cleanup" if self.session.own().is_some() || self.is_managed() => None,
            "pause" | "stop" if self.is_live() => None,
            "pause" | "stop" | "cleanup" | "execute" => {
                Some(("no-session", format!("there is no session here; `{start}` begins one")))
            }
            _ => Some(("unknown-command", "there is no such command".to_owned())),
        };
        match objection {
            Some((reason, why)) => refuse(&command, reason, why),
            None => Decision::Obey(command),
        }
    }

    fn objection_to_start(&self, activity: &Activity) -> Option<(&'static str, String)> {
        let routing = &self.config.routing;
        if !self.config.declares(&self.item().repo) {
            return Some((
                "undeclared-repository",
                format!("{} is not under `repositories` in the config", self.item().repo),
            ));
        }
        if activity.subject.as_ref().is_some_and(|subject| subject.closed) {
            return Some(("item-closed", "the item is closed; reopen it first".to_owned()));
        }
        if self.is_live() || activity.origin == Origin::Operator {
            return None;
        }
        let labels = activity.subject.as_ref().map_or(&[][..], |subject| &subject.labels);
        let has = |wanted: &String| labels.iter().any(|label| label.eq_ignore_ascii_case(wanted));
        let missing: Vec<String> = routing
            .auto_execute_labels
            .iter()
            .filter(|label| !has(label))
            .map(|label| format!("`{label}`"))
            .collect();
        match routing.spawn_on_unmatched {
            SpawnPolicy::Never => Some(("spawn-policy", "`routing.spawnOnUnmatched` is `never` in the config, so only `the-loop sessions start` begins work".to_owned())),
            SpawnPolicy::Labeled if !missing.is_empty() => Some(("spawn-policy", format!("the item lacks the label {}; add it, then comment again", missing.join(" and ")))),
            _ => None,
        }
    }

    /// Whether the config lets an armed item begin without a start command.
    fn starts_unasked(&self, activity: &Activity) -> bool {
        !self.config.routing.control.needs_start()
            && activity.origin.is_tracker()
            && activity.subject.is_some()
            && !activity.is_edited()
            && self.record.control.is_none()
            && !self.is_live()
            && !self.is_superseded(activity)
            && self.out_of_scope(activity, activity.body().unwrap_or("")).is_none()
            && self.objection_to_start(activity).is_none()
    }

    fn out_of_scope(&self, activity: &Activity, text: &str) -> Option<&'static str> {
        let instance = &self.config.instance;
        let is_addressed = match &addressees(text)[..] {
            [] => activity.origin == Origin::Operator,
            [name] if *name == instance.name => true,
            [_] => return Some("addressed-elsewhere"),
            _ => return Some("ambiguous-address"),
        };
        match instance.scope.mode {
            _ if self.is_managed() => None,
            ScopeMode::Open => None,
            ScopeMode::Addressed => (!is_addressed).then_some("unaddressed"),
            ScopeMode::Locked => Some("instance-locked"),
        }
    }
}

/// What the control record notes of the activity that it came from.
pub fn cause(activity: &Activity) -> &str {
    activity.url().filter(|url| !url.is_empty()).unwrap_or(&activity.key)
}

fn refuse(command: &Command, reason: &'static str, why: String) -> Decision {
    Decision::Refuse { word: command.word.clone(), reason, why }
}

/// A review with no verdict, no text and no inline comment.
fn says_nothing(activity: &Activity) -> bool {
    matches!(&activity.kind, Kind::Review(review)
        if review.state == ReviewState::Commented
            && review.body.trim().is_empty()
            && review.comments.as_ref().is_some_and(Vec::is_empty))
}

/// The distinct names written as `instance:NAME`.
fn addressees(text: &str) -> Vec<String> {
    let text = text.to_ascii_lowercase();
    let named = text.split_whitespace().filter_map(|word| word.strip_prefix("instance:"));
    let mut names: Vec<String> =
        named.map(|name| name.trim_end_matches(['.', ',', ';', '!']).to_owned()).collect();
    names.retain(|name| !name.is_empty());
    names.sort();
    names.dedup();
    names
}

#[cfg(test)]
mod tests;
