//! Who may say what, and whether this instance listens. These need no fact but the item.

use crate::config::{Config, ScopeMode, SpawnPolicy};
use crate::core::item::Item;
use crate::model::keyword::{self, Command, Reading};
use crate::model::{
    Activity, DropReason, Kind, Origin, OutOfScope, Person, Refusal, ReviewState, marker, shown,
};

const ADDRESS: &str = "instance:";

/// What someone may do on an item, by the config as it is now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Stranger,
    /// May talk to its agent, and no more.
    Collaborator,
    Authorized,
}

/// The role of whoever did it.
pub fn role(config: &Config, item: Option<&Item>, activity: &Activity) -> Role {
    match activity.origin {
        Origin::Operator | Origin::Internal => Role::Authorized,
        _ => role_of(config, item, activity.actor.as_ref()),
    }
}

pub fn role_of(config: &Config, item: Option<&Item>, person: Option<&Person>) -> Role {
    match person.filter(|person| !person.id.is_empty()) {
        Some(person) if config.authorizes(person) => Role::Authorized,
        Some(person) if item.is_some_and(|item| item.record.has_collaborator(person)) => {
            Role::Collaborator
        }
        _ => Role::Stranger,
    }
}

/// Whether it passes the guards, and comes from someone who may talk to the item's agent.
pub fn is_heard(config: &Config, item: &Item, activity: &Activity) -> bool {
    screen(config, activity).is_none() && role(config, Some(item), activity) != Role::Stranger
}

pub fn reading(config: &Config, activity: &Activity) -> Reading {
    match (&activity.kind, activity.body()) {
        (Kind::Command(command), _) => Reading::Command(command.clone()),
        (Kind::Comment(_) | Kind::Review(_), Some(body)) => keyword::read(body, &config.keywords()),
        _ => Reading::Conversation,
    }
}

/// The command that it holds, if an authorized person gave it.
pub fn authorized_word(config: &Config, activity: &Activity) -> Option<String> {
    if role(config, None, activity) != Role::Authorized || screen(config, activity).is_some() {
        return None;
    }
    match reading(config, activity) {
        Reading::Command(command) => Some(command.word),
        _ => None,
    }
}

/// Whether it says more than the command and its arguments.
pub fn brings_words(activity: &Activity, command: &Command) -> bool {
    let (names_people, names_harness) =
        (command.word.ends_with("-collaborator"), command.word == "switch");
    let lines = command.rest.lines().skip(names_people.into());
    let is_word = |it: &&str| it.contains(char::is_alphanumeric) && !is_address(it);
    lines.flat_map(str::split_whitespace).filter(is_word).nth(names_harness.into()).is_some()
        || matches!(&activity.kind, Kind::Review(review)
            if review.state != ReviewState::Commented
                || review.comments.as_ref().is_some_and(|inline| !inline.is_empty()))
}

pub fn starts(config: &Config, word: &str) -> bool {
    matches!(word, "start" | "do" | "contribute" | "review")
        || config.routing.control.commands.contains_key(word)
}

/// Whether it would start the item, with a command or without one.
pub fn asks_to_start(config: &Config, item: &Item, activity: &Activity) -> bool {
    match authorized_word(config, activity) {
        Some(word) => starts(config, &word),
        None => {
            screen(config, activity).is_none()
                && (starts_unasked(config, item, activity)
                    || starts_by_label(config, item, activity))
        }
    }
}

/// The guards that need not even the item, so that what fails them costs nothing more.
pub fn screen(config: &Config, activity: &Activity) -> Option<DropReason> {
    if !activity.origin.is_tracker() {
        return None;
    }
    if !config.routing.enabled {
        return Some(DropReason::RoutingDisabled);
    }
    if activity.target.item().is_some_and(|item| !config.declares(&item.repo)) {
        return Some(DropReason::UndeclaredRepository);
    }
    let inline = match &activity.kind {
        Kind::Review(review) => review.comments.as_deref().unwrap_or_default(),
        _ => &[],
    };
    let mut bodies =
        activity.body().into_iter().chain(inline.iter().map(|comment| comment.body.as_str()));
    bodies.any(marker::is_own).then_some(DropReason::SelfAuthored)
}

/// Ingresses can report out of order. What happened before the last command, close or reset is void.
pub fn is_superseded(item: &Item, activity: &Activity) -> bool {
    let moment = activity.moment();
    let is_before_record =
        item.record.decided_at().max(item.reset_at).is_some_and(|at| moment.precedes(at.into()));
    activity.origin != Origin::Operator
        && (is_before_record || item.commanded.is_some_and(|last| moment.precedes(last)))
}

pub fn objection_to_start(config: &Config, item: &Item, activity: &Activity) -> Option<Refusal> {
    let (routing, repo) = (&config.routing, &item.id().repo);
    if !config.declares(repo) {
        return Some(Refusal::UndeclaredRepository(repo.clone()));
    }
    if activity.subject.as_ref().is_some_and(|subject| subject.closed) {
        return Some(Refusal::ItemClosed);
    }
    if item.is_live() || activity.origin == Origin::Operator {
        return None;
    }
    let labels = activity.subject.as_ref().map_or(&[][..], |subject| &subject.labels);
    let missing = missing_labels(config, labels);
    match routing.spawn_on_unmatched {
        SpawnPolicy::Never => Some(Refusal::NeverSpawns),
        SpawnPolicy::Labeled if !missing.is_empty() => Some(Refusal::LabelsMissing(missing)),
        _ => None,
    }
}

/// The arming labels that are not among these.
pub fn missing_labels(config: &Config, labels: &[String]) -> Vec<String> {
    let mut missing = config.routing.auto_execute_labels.clone();
    missing.retain(|wanted| !labels.iter().any(|label| label.eq_ignore_ascii_case(wanted)));
    missing
}

/// Whether the config lets this begin the work without a start command.
pub fn starts_unasked(config: &Config, item: &Item, activity: &Activity) -> bool {
    let may_begin = match &activity.kind {
        Kind::Labeled(labelling) if labelling.may_be_renamed => false,
        Kind::Opened | Kind::Labeled(_) => activity.target.item() == Some(item.id()),
        _ => activity.body().is_some(),
    };
    may_begin
        && !is_confined_agents_doing(config, activity)
        && !config.routing.control.needs_start()
        && role(config, None, activity) == Role::Authorized
        && activity.origin.is_tracker()
        && activity.subject.is_some()
        && !activity.is_edited()
        && item.record.control.is_none()
        && !item.is_live()
        && !is_superseded(item, activity)
        && out_of_scope(config, item, activity, activity.body().unwrap_or("")).is_none()
        && objection_to_start(config, item, activity).is_none()
}

/// Whether an authorized person has just given an open issue a label that is enough to start it.
/// Pull requests are left out, since the-loop labels those itself.
pub fn starts_by_label(config: &Config, item: &Item, activity: &Activity) -> bool {
    let (Kind::Labeled(labelling), Some(subject)) = (&activity.kind, &activity.subject) else {
        return false;
    };
    let control = &config.routing.control;
    // One that would have started it unasked is owed the reason why it did not.
    (control.start_on_label || (labelling.may_be_renamed && !control.needs_start()))
        && config.routing.arms(&labelling.label)
        && missing_labels(config, &subject.labels).is_empty()
        && !subject.is_pull_request
        && activity.target.item() == Some(item.id())
        && activity.origin.is_tracker()
        && role(config, None, activity) == Role::Authorized
        && !item.is_live()
        && !is_superseded(item, activity)
        && out_of_scope(config, item, activity, "").is_none()
        && objection_to_start(config, item, activity).is_none()
}

/// The token may be an authorized person's. A confined agent can open and label a ticket with it,
/// but can't arm one; its pull request is armed for its own item's sake.
fn is_confined_agents_doing(config: &Config, activity: &Activity) -> bool {
    let (Kind::Opened | Kind::Labeled(_), Some(subject)) = (&activity.kind, &activity.subject)
    else {
        return false;
    };
    let is_armed_by_hand = !subject.is_pull_request
        && missing_labels(config, &subject.labels).len() < config.routing.auto_execute_labels.len();
    marker::opener(&subject.body).is_some() && !is_armed_by_hand
}

/// Whether `text` names another instance, or this one takes no such item.
pub fn out_of_scope(
    config: &Config,
    item: &Item,
    activity: &Activity,
    text: &str,
) -> Option<OutOfScope> {
    let is_addressed = match &addressees(text)[..] {
        [] => activity.origin == Origin::Operator,
        [name] if name == address(config) => true,
        [_] => return Some(OutOfScope::AddressedElsewhere),
        _ => return Some(OutOfScope::AmbiguousAddress),
    };
    match config.instance.scope.mode {
        _ if item.is_managed(config) => None,
        ScopeMode::Open => None,
        ScopeMode::Addressed => (!is_addressed).then_some(OutOfScope::Unaddressed),
        ScopeMode::Locked => Some(OutOfScope::InstanceLocked),
    }
}

/// Any member may be the one that decides, so a cluster has one address for all.
fn address(config: &Config) -> &String {
    if config.cluster.is_on() { &config.cluster.name } else { &config.instance.name }
}

/// Whether the word says which instance a command is for, and so is none of its arguments.
pub fn is_address(word: &str) -> bool {
    word.to_ascii_lowercase().starts_with(ADDRESS)
}

/// The distinct names written as `instance:NAME`.
fn addressees(text: &str) -> Vec<String> {
    let text = shown::prose(text).to_ascii_lowercase();
    let named = text.split_whitespace().filter_map(|word| word.strip_prefix(ADDRESS));
    let mut names: Vec<String> =
        named.map(|name| name.trim_end_matches(['.', ',', ';', '!']).to_owned()).collect();
    names.retain(|name| !name.is_empty());
    names.sort();
    names.dedup();
    names
}
