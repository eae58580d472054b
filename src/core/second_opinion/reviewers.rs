//! Keeps the running reviewers in step with what the items have asked for, so that an item which
//! ends has nothing to clear up.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::folder;
use crate::core::decide::Report;
use crate::core::engine::Engine;
use crate::core::item::{Brief, Item, Mark, SecondOpinion, Verdict, agent_name};
use crate::core::usage::{self, Clues};
use crate::core::{prompt, views};
use crate::model::{
    Agent, AgentState, Error, ErrorKind, Event, ItemRef, Prompt, Result, System, Target, Time,
    digest, nonce,
};
use crate::store::Store;
use crate::store::lock::Lock;
use crate::sys::sandbox;

const SPACE: &str = "reviewers-1";
const LONGEST_REVIEW: Duration = Duration::from_secs(3600);
/// How long an outage of the forge may put off a review.
const LONGEST_DELAY: Duration = Duration::from_secs(900);
/// A CLI seems to rest for a moment while it starts.
const SETTLING: Duration = Duration::from_secs(15);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reviewer {
    item: ItemRef,
    of: ItemRef,
    brief: Brief,
    agent: Agent,
    began: Time,
    is_second_try: bool,
}

pub fn is_any(store: &Store) -> Result<bool> {
    Ok(store.db().has_marked(Mark::any(&[Mark::Reviewing]))?
        || !store.db().scan::<serde::de::IgnoredAny>(SPACE)?.is_empty())
}

/// One process does this for each forge. A fault of one review stops no other.
pub fn follow(engine: &Engine, forge: System) -> Result<()> {
    if !is_any(engine)? {
        return Ok(());
    }
    let Some(_alone) = Lock::try_acquire(
        &engine.layout().lock(&format!("reviewers-{}", forge.name())),
        Duration::ZERO,
    )?
    else {
        return Ok(());
    };
    let mut outcome = Ok(());
    let config = engine.config();
    let is_here = |of: &ItemRef| config.code_of(&of.repo).system() == forge;
    let running = || {
        let all = engine.db().scan::<Reviewer>(SPACE)?.into_iter().map(|(_, reviewer)| reviewer);
        Result::<_>::Ok(all.filter(|reviewer| is_here(&reviewer.of)))
    };
    for reviewer in running()? {
        outcome = outcome.and(look_after(engine, reviewer));
    }
    let items: Vec<Item> = engine.db().marked_items(Mark::any(&[Mark::Reviewing]))?;
    let asked = items.iter().flat_map(|item| item.awaited_opinions().map(move |it| (item, it)));
    let mut asked = Vec::from_iter(asked.filter(|(_, (of, _))| is_here(of)));
    asked.sort_by_key(|(_, (_, brief))| brief.at);
    for (item, (of, brief)) in asked {
        // Reviewers hold no place, so under a cap they take turns.
        if !running()?.any(|other| config.has_caps() || other.of == *of) {
            outcome = outcome.and(begin(engine, item, (of, brief), false));
        }
    }
    outcome
}

fn begin(
    engine: &Engine,
    item: &Item,
    (of, brief): (&ItemRef, &Brief),
    is_second_try: bool,
) -> Result<()> {
    let config = engine.config();
    let recorded = || {
        let harness = config.reviewer().ok_or_else(|| Error::refused("no reviewer is set"))?;
        if is_spent(engine, item)? {
            return Err(Error::refused("the budget is used up"));
        }
        let agent = Agent {
            name: agent_name(&format!("review-{}", of.unique_slug())),
            owner: Target::Reviewer(of.clone()),
            harness: harness.name.clone(),
            conversation: format!("{}{}", Agent::PLACEHOLDER, nonce()),
            cwd: folder::make(engine, of, brief)?,
            args: harness.args.clone(),
            model: config.routing.review.model.clone().or(harness.default_model.clone()),
            effort: None,
        };
        let (item, of, brief) = (item.id().clone(), of.clone(), brief.clone());
        let reviewer = Reviewer { item, of, brief, agent, began: Time::now(), is_second_try };
        engine.db().put(SPACE, &reviewer.of.key(), &reviewer).map(|()| reviewer)
    };
    match recorded() {
        Ok(reviewer) => look_after(engine, reviewer),
        Err(error) if may_pass(&error, brief) => Err(error),
        Err(error) => report(engine, item.id(), (of, brief), Verdict::Failed(error.message)),
    }
}

fn may_pass(error: &Error, brief: &Brief) -> bool {
    error.kind == ErrorKind::Unavailable && Time::now().since(brief.at) < LONGEST_DELAY
}

fn look_after(engine: &Engine, mut reviewer: Reviewer) -> Result<()> {
    let item = engine.items().get(&reviewer.item)?;
    if !item.awaited_opinions().any(|asked| asked == (&reviewer.of, &reviewer.brief)) {
        return dismiss(engine, &reviewer);
    }
    let progress = launch(engine, &mut reviewer).and_then(|()| look(engine, &item, &reviewer));
    let asked = (&reviewer.of, &reviewer.brief);
    let verdict = match progress {
        Ok(Progress::Working) => return Ok(()),
        // As after a reboot.
        Ok(Progress::Died(_)) if !reviewer.is_second_try => {
            return dismiss(engine, &reviewer).and_then(|()| begin(engine, &item, asked, true));
        }
        Ok(Progress::Died(how)) => Verdict::Failed(format!("the reviewer has ended: {how}")),
        Ok(Progress::Done(verdict)) => verdict,
        Err(error) if may_pass(&error, &reviewer.brief) => return Err(error),
        Err(error) => Verdict::Failed(error.message),
    };
    report(engine, &reviewer.item, asked, verdict)?;
    dismiss(engine, &reviewer)
}

/// Its record comes first, and a repeat after a crash starts no second agent.
fn launch(engine: &Engine, reviewer: &mut Reviewer) -> Result<()> {
    let Reviewer { item, of, brief, agent, .. } = reviewer;
    if !agent.conversation.starts_with(Agent::PLACEHOLDER) {
        return Ok(());
    }
    let ticket = prompt::ticket(&engine.config(), &views::approved_subject(engine, item)?);
    let text = prompt::review::briefing(item, &ticket, brief.stay.as_ref().map(|it| &*it.node));
    let marker = format!("loop-{}", &digest(&agent.conversation)[..16]);
    agent.conversation = engine.driver().launch(agent, Some(&Prompt::new(&marker, &text)))?;
    let started = Event::info("review.started").item(&*item).with("of", &*of);
    engine.emit(started.with("harness", &agent.harness).with("tmux_target", &agent.name));
    engine.db().put(SPACE, &reviewer.of.key(), reviewer)
}

enum Progress {
    Working,
    Died(String),
    Done(Verdict),
}

fn look(engine: &Engine, item: &Item, reviewer: &Reviewer) -> Result<Progress> {
    let Reviewer { agent, began, .. } = reviewer;
    let (status, now) = (engine.driver().status(agent)?, Time::now());
    let clues = Clues { status: Some(&status), prompted_at: Some(*began), looked_at: None };
    engine.meter(&item.id().into(), agent, clues)?;
    let has_stopped = !status.in_turn || status.is_at_dialog || status.is_silent;
    if has_stopped && let Some(verdict) = folder::verdict(&agent.cwd)? {
        return Ok(Progress::Done(verdict));
    }
    let has_settled = now.since(status.since.unwrap_or(*began).max(*began)) > SETTLING;
    let why = match status.state {
        AgentState::Dead => return Ok(Progress::Died(status.detail)),
        _ if is_spent(engine, item)? => "the budget is used up".to_owned(),
        _ if now.since(*began) > LONGEST_REVIEW => "the reviewer took over an hour".to_owned(),
        _ if !has_stopped || !has_settled => return Ok(Progress::Working),
        state => {
            format!("the reviewer wrote no findings, and is {} {}", state.name(), status.detail)
        }
    };
    Ok(Progress::Done(Verdict::Failed(why.trim_end().to_owned())))
}

fn is_spent(engine: &Engine, item: &Item) -> Result<bool> {
    let config = engine.config();
    let used = usage::of_item(engine.db(), &config, item.id())?.amounts();
    let share = item.allowance.share(&config, used);
    Ok(share.is_some_and(|share| share.is_spent()) || engine.is_day_spent()?)
}

fn report(
    engine: &Engine,
    item: &ItemRef,
    (of, brief): (&ItemRef, &Brief),
    mut verdict: Verdict,
) -> Result<()> {
    let config = engine.config();
    if let Verdict::Findings(text) | Verdict::Failed(text) = &mut verdict {
        *text = config.without_home(&config.without_secrets(text));
    }
    let harness = config.reviewer().map(|it| it.name.clone()).unwrap_or_default();
    let opinion = SecondOpinion { commit: brief.commit.clone(), harness, verdict };
    engine.record(item, Report::Reviewed { of: of.clone(), brief: brief.clone(), opinion })
}

fn dismiss(engine: &Engine, Reviewer { item, of, agent, .. }: &Reviewer) -> Result<()> {
    engine.forget_agent(&item.into(), agent)?;
    sandbox::remove_tree(&agent.cwd)?;
    engine.db().delete(SPACE, &of.key())
}
