//! What a confined agent may write, and where. Other callers pass all of these.

use super::scope;
use crate::config::Config;
use crate::core::engine::Engine;
use crate::core::remote::Grant;
use crate::model::{Caller, Error, ItemRef, Repo, Result, Target, closing, marker, shown, text};

/// A summary or a suggested answer.
const LONGEST_LINE: usize = 2000;

/// As [`scope::owners`], for a write to `item`. A confined agent's own work item comes first.
pub fn owners(engine: &Engine, caller: &Caller, item: &ItemRef) -> Result<Vec<ItemRef>> {
    require_lease(engine, caller)?;
    let Caller::Confined(agent) = caller else {
        let owners = scope::owners(engine, item).or_else(|unmanaged| {
            // Whose it is says more than that it is not ours.
            let elsewhere =
                engine.db().linked_to(item, true)?.pop().unwrap_or_else(|| item.clone());
            let is_live = engine.items().anywhere(&elsewhere)?.is_live();
            Err(engine.may_act(&elsewhere.into()).err().filter(|_| is_live).unwrap_or(unmanaged))
        })?;
        return owners.iter().try_for_each(|it| engine.may_act(&it.into())).map(|()| owners);
    };
    let Some(agent) = agent.item() else {
        return Err(Error::refused(
            "a confined standing session writes to no work item; answer with `the-loop standing reply`",
        ));
    };
    if !is_own(engine, agent, item)? {
        return Err(Error::refused(format!(
            "a confined agent writes only to its own item, {}, and to that item's pull requests; {} is neither",
            agent.short(),
            item.short()
        )));
    }
    let (mut owners, own) = (scope::owners(engine, item)?, engine.items().work_item_of(agent)?);
    owners.sort_by_key(|owner| *owner != own);
    Ok(owners)
}

/// An agent whose item may have gone to another member writes nothing, confined or not.
pub fn require_lease(engine: &Engine, caller: &Caller) -> Result<()> {
    match caller {
        Caller::Agent(Some(agent)) => engine.may_act_for(&agent.into()),
        Caller::Confined(agent) => engine.may_act_for(agent),
        _ => Ok(()),
    }
}

fn is_own(engine: &Engine, agent: &ItemRef, item: &ItemRef) -> Result<bool> {
    Ok(item == agent || engine.items().owners_of(item)?.contains(agent))
}

/// Our hidden lines are believed in a comment from our account, as its checklist of phases is.
pub fn require_no_marker(caller: &Caller, what: &str, words: &str) -> Result<()> {
    let has_one = || marker::has_any(words) || marker::has_any(&text::clean(words));
    if matches!(caller, Caller::Confined(_)) && has_one() {
        return Err(Error::invalid(format!(
            "the {what} holds an HTML comment that begins with `the-loop:`, and those are the-loop's own; leave it out"
        )));
    }
    Ok(())
}

pub fn require_line(caller: &Caller, what: &str, words: Option<&str>) -> Result<()> {
    let words = words.unwrap_or_default();
    if matches!(caller, Caller::Confined(_)) && words.chars().count() > LONGEST_LINE {
        return Err(Error::invalid(format!(
            "the {what} is over {LONGEST_LINE} characters; shorten it"
        )));
    }
    require_no_marker(caller, what, words)
}

/// The description of a new ticket or pull request. A confined agent's says whose it is, since
/// the token may be that of a person whose new tickets start agents.
pub fn description(caller: &Caller, body: &str) -> Result<String> {
    require_no_marker(caller, "body", body)?;
    Ok(match caller {
        Caller::Confined(agent) => format!("{}\n\n{}", body.trim_end(), marker::opened_by(agent)),
        _ => body.to_owned(),
    })
}

pub fn require_unarmed(config: &Config, caller: &Caller, labels: &[String]) -> Result<()> {
    // A tracker may take a label in another case or with other spaces or dashes for the same one.
    let folded =
        |label: &String| label.to_lowercase().replace(|c: char| c.is_whitespace() || c == '-', "");
    let polled = config.polling.sources.iter().flat_map(|source| &source.labels);
    let arming =
        Vec::from_iter(config.routing.auto_execute_labels.iter().chain(polled).map(folded));
    match labels.iter().find(|label| arming.contains(&folded(&text::clean(label)))) {
        Some(label) if matches!(caller, Caller::Confined(_)) => Err(Error::refused(format!(
            "the label {label:?} arms a ticket, and only a person may do that; leave it out"
        ))),
        _ => Ok(()),
    }
}

/// An agent may push to its pull request's branch, so proposing another's would make that its own.
pub fn require_own_branch(engine: &Engine, caller: &Caller, repo: &Repo, head: &str) -> Result<()> {
    let Caller::Confined(agent) = caller else { return Ok(()) };
    // The branch of `owner:branch` is in that owner's copy.
    let (owner, branch) = head.split_once(':').unwrap_or((repo.owner(), head));
    let holder = repo.beside(owner, repo.name())?;
    Grant::new(engine, &engine.config(), agent, &holder)?.require_own_branch(branch)
}

/// A new pull request is linked to the work item, where a pull request's own agent may not touch it.
pub fn require_work_items_agent(caller: &Caller, work_item: &ItemRef) -> Result<()> {
    match caller {
        Caller::Confined(agent) if agent.item() != Some(work_item) => Err(Error::refused(format!(
            "a pull request's own agent opens no other, as that would belong to {}; push to your \
             pull request's branch, or say in a comment what else is needed",
            work_item.short()
        ))),
        _ => Ok(()),
    }
}

/// A merge closes what these name. They may become a commit's message, where code counts too.
pub fn require_closing_own(
    engine: &Engine,
    caller: &Caller,
    repo: &Repo,
    texts: &[&str],
) -> Result<()> {
    let Caller::Confined(Target::Item(agent)) = caller else { return Ok(()) };
    for words in texts.iter().flat_map(|it| [text::clean(it), shown::prose(it)]) {
        for item in closing::items_among(engine.config().hosts(), repo, &words) {
            if !is_own(engine, agent, &item)? {
                return Err(Error::refused(format!(
                    "merging this would close {0}, which is not your item; write `See {0}` instead",
                    item.short()
                )));
            }
        }
    }
    Ok(())
}

/// A merge writes to the base, as a push does.
pub fn require_mergeable_base(
    engine: &Engine,
    caller: &Caller,
    pull: &ItemRef,
    base: &str,
) -> Result<()> {
    let Caller::Confined(agent) = caller else { return Ok(()) };
    if Grant::new(engine, &engine.config(), agent, &pull.repo)?.is_another_agents(base)? {
        return Err(Error::refused(format!(
            "{pull} may not be merged: its base, {base}, is another agent's branch; wait until \
             that is merged and the base has changed, or ask a person to merge"
        )));
    }
    Ok(())
}

/// `pr create` links the pull request that a branch has already, which would make it the caller's.
pub fn require_adoptable(
    engine: &Engine,
    caller: &Caller,
    pull: &ItemRef,
    head: &str,
) -> Result<()> {
    let Caller::Confined(agent) = caller else { return Ok(()) };
    if agent.item().map_or(Ok(false), |agent| is_own(engine, agent, pull))? {
        return Ok(());
    }
    // An earlier call may have opened it and died. Anyone can copy its mark, but only to a fork.
    let repo = &pull.repo;
    let body = engine.forge(repo)?.pull_request(pull)?.body;
    let is_in_fork =
        head.split_once(':').is_some_and(|(owner, _)| !owner.eq_ignore_ascii_case(repo.owner()));
    if marker::opener(&body).as_ref() == Some(agent) && !is_in_fork {
        return Ok(());
    }
    Err(Error::refused(format!(
        "{head} already has the pull request {}, which is not yours; propose a branch of your own",
        pull.short()
    )))
}
