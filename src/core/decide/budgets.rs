//! What follows when an item's budget, or the day's, runs low or out.
//!
//! An agent past a limit is interrupted, so that it can save its conversation, and then ended, so
//! that nothing which it has started in the background goes on. It resumes with its next message.

use std::time::Duration;

use super::effect::Task;
use super::input::Metered;
use super::step::Step;
use super::{instructions, watching};
use crate::config::Config;
use crate::core::item::{Allowance, Item};
use crate::core::situation::Call;
use crate::model::usage::Share;
use crate::model::{Agent, Event, ItemRef, Result, Time, Wait};

/// How long an interrupted agent may go on working.
const GRACE: Duration = Duration::from_secs(2);

impl Metered {
    /// Whether a step would change anything.
    pub fn is_news(&self, item: &Item, config: &Config, now: Time) -> bool {
        let (share, allowance) = (item.allowance.share(config, self.used), &item.allowance);
        let is_spent = share.is_some_and(|it| it.is_spent());
        is_spent != allowance.overrun.is_some()
            || share.is_some_and(|it| it.is_low()) != allowance.was_warned
            || !self.to_end(allowance, now).is_empty()
            || !self.to_interrupt(allowance).is_empty()
    }

    fn to_interrupt(&self, allowance: &Allowance) -> Vec<ItemRef> {
        let is_over = allowance.overrun.is_some() || self.day.is_some();
        let untold = self.busy.iter().filter(|of| !allowance.interrupted.contains_key(of));
        untold.filter(|_| is_over).cloned().collect()
    }

    fn to_end(&self, allowance: &Allowance, now: Time) -> Vec<ItemRef> {
        let is_due = |(of, at): &(&ItemRef, &Time)| {
            !self.busy.contains(of) || !(**at..**at + GRACE).contains(&now)
        };
        allowance.interrupted.iter().filter(is_due).map(|(of, _)| of.clone()).collect()
    }
}

pub fn metered(step: &mut Step, metered: &Metered) -> Result<()> {
    if !step.item.is_live() {
        return Ok(());
    }
    follow_share(step, step.item.allowance.share(step.config, metered.used))?;
    let allowance = &step.item.allowance;
    let (to_end, to_interrupt) =
        (metered.to_end(allowance, step.now), metered.to_interrupt(allowance));
    for of in to_end {
        end(step, &of, metered.busy.contains(&of));
    }
    for of in &to_interrupt {
        interrupt(step, of)?;
    }
    let is_for_the_day = !to_interrupt.is_empty() && step.item.allowance.overrun.is_none();
    if let Some((date, share)) = metered.day.as_ref().filter(|_| is_for_the_day) {
        let body = format!(
            "The day's budget is used up: {share}. I have interrupted the agent and kept its \
             work. New comments are held, and it goes on by itself tomorrow."
        );
        step.comment_once(format!("day-budget:{date}:{}", step.id.key()), step.id, body);
    }
    Ok(())
}

fn follow_share(step: &mut Step, share: Option<Share>) -> Result<()> {
    let (low, spent) = (share.filter(Share::is_low), share.filter(Share::is_spent));
    let was_warned = std::mem::replace(&mut step.item.allowance.was_warned, low.is_some());
    match (spent, step.item.allowance.overrun, low) {
        (Some(share), None, _) => {
            step.item.allowance.overrun = spent;
            let call = Call::Budget(share);
            let (summary, action) = (call.summary(step.config), call.action(step.id, step.config));
            step.call_for_help(step.id, format!("{summary} {action}"));
            step.log(about(step, Event::warning("budget.spent"), share));
        }
        // The limit was raised.
        (None, Some(_), _) => release(step)?,
        (None, None, Some(share)) if !was_warned => {
            let body = format!(
                "This item has used most of its budget: {share}. At the limit I interrupt the \
                 agent, keep its work and ask you."
            );
            step.comment(step.id, body);
            step.log(about(step, Event::warning("budget.low"), share));
        }
        _ => {}
    }
    Ok(())
}

fn about(step: &Step, event: Event, share: Share) -> Event {
    event.item(step.id).with("limit", share.key("item")).with("detail", share.to_string())
}

fn live_agent(step: &Step, of: &ItemRef) -> Option<Agent> {
    step.item.sessions.session(of).filter(|session| session.is_live())?.agent(of)
}

/// The message that sets it going again is queued at once, and held like any other.
fn interrupt(step: &mut Step, of: &ItemRef) -> Result<()> {
    let Some(agent) = live_agent(step, of) else { return Ok(()) };
    step.task(Task::Interrupt(agent));
    step.item.allowance.interrupted.insert(of.clone(), step.now);
    instructions::tell_once(step, of, instructions::AFTER_BUDGET)?;
    step.log_in_session(Event::warning("budget.interrupted"), of);
    Ok(())
}

/// One that would lose its conversation is spared if it has stopped.
fn end(step: &mut Step, of: &ItemRef, is_busy: bool) {
    step.item.allowance.interrupted.remove(of);
    let must_end = is_busy || watching::can_sleep(&step.item, of, step.config);
    if let Some(agent) = live_agent(step, of).filter(|_| must_end) {
        step.task(Task::EndAgent { agent, keep_screen: true, forget: false });
        step.item.supervision.entry(of.clone()).or_default().is_asleep = true;
    }
}

fn release(step: &mut Step) -> Result<()> {
    step.item.allowance.overrun = None;
    // What an interruption leaves in the input line would be in the way of the next message.
    for of in Vec::from_iter(step.item.allowance.interrupted.keys().cloned()) {
        end(step, &of, false);
    }
    for row in step.facts.backlog()?.iter().filter(|row| row.waits_for(&Wait::Budget)) {
        step.retry(row);
    }
    Ok(())
}

/// What `resume` does for an item at its limit. Says whether it was.
pub fn grant(step: &mut Step) -> Result<bool> {
    if step.item.allowance.overrun.is_none() {
        return Ok(false);
    }
    release(step)?;
    begin(step)?;
    step.log(Event::info("budget.granted").item(step.id));
    Ok(true)
}

/// What earlier attempts have used is not held against a session that gets its first agent.
pub fn begin_attempt(step: &mut Step) -> Result<()> {
    match step.item.sessions.own() {
        Some(own) if !own.was_launched() && own.last_event_at.is_none() => begin(step),
        _ => Ok(()),
    }
}

/// A whole allowance from now on.
fn begin(step: &mut Step) -> Result<()> {
    step.item.allowance = Allowance { before: *step.facts.used(step.id)?, ..Allowance::default() };
    Ok(())
}
