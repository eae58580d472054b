//! Sends rows as one prompt, launching the agent if need be.

use std::time::{Duration, Instant};

use super::attachments::with_images;
use super::follow;
use super::launch::{Launch, with_news_of_checkout};
use super::recipient::{Recipient, patience};
use crate::core::engine::{OpenLane, inbox};
use crate::core::prompt;
use crate::model::{Agent, AgentState, Prompt, Result, Row, RowState, Time, Wait, crash_point};
use crate::ports::driver::{Sending, Trace};

/// How long the sender itself waits for the agent's word. After that the sweep looks.
const CONFIRMATION_WAIT: Duration = Duration::from_secs(3);

pub fn send(to: &mut Recipient, batch: &mut [Row]) -> Result<()> {
    let engine = to.engine;
    let body = prompt::batch(&engine.config(), batch)?;
    let marker = batch[0].marker.clone().unwrap_or_else(Prompt::fresh_marker);
    // A checkout that is gone gets its images once it has been made again.
    let cwd = to.agent.as_ref().map(|agent| &agent.cwd).filter(|cwd| cwd.is_dir());
    let shown = cwd.map(|cwd| with_images(to, batch, &body, cwd, false)).transpose()?;
    let Some(mut open) = to.clear(batch)? else {
        return Ok(());
    };
    if let Some(agent) = to.agent.clone() {
        let body = with_news_of_checkout(to, &agent, shown.as_ref().unwrap_or(&body))?;
        mark_sending(&mut open, batch, &marker);
        open.commit()?;
        drop(open);
        if let Err(error) = engine.secure(to.lane) {
            return put_off(to, batch, &agent, &marker, Wait::Agent(error.message));
        }
        match engine.driver().send(&agent, &Prompt::new(&marker, &body))? {
            Sending::Sent => return sent(to, batch, &agent, &marker),
            Sending::NotReady(why) => return put_off(to, batch, &agent, &marker, Wait::Agent(why)),
            Sending::Dead if has_prompts_at_stake(to, &marker)? => {
                return put_off(to, batch, &agent, &marker, Wait::Turn);
            }
            Sending::Dead => {}
        }
    } else {
        drop(open);
    }
    // The rows keep their place under the cap while the checkout is made.
    for row in batch.iter_mut() {
        row.marker = None;
        row.wait(RowState::Queued, Wait::Launch, Duration::from_secs(2));
    }
    engine.db().save(batch)?;
    let launch = Launch::prepare(to, batch)?;
    let body = with_images(to, batch, &body, &launch.cwd, !launch.resumes)?;
    // Whoever accepted a stop meanwhile may have died before deciding it.
    inbox::decide_quickly(engine, to.lane)?;
    let Some(mut open) = to.clear(batch)? else {
        return Ok(());
    };
    // A restart may have revived it meanwhile.
    if let Some(agent) = &to.agent
        && engine.driver().status(agent)?.state != AgentState::Dead
    {
        drop(open);
        return put_off(to, batch, agent, &marker, Wait::Turn);
    }
    // Under the lock, so that a stop finds either no agent or one that it can end.
    let agent = launch.record(to, &mut open)?;
    mark_sending(&mut open, batch, &marker);
    open.commit()?;
    if let Err(error) = engine.secure(to.lane) {
        return put_off(to, batch, &agent, &marker, Wait::Agent(error.message));
    }
    let agent = launch.start(to, &mut open, agent, &batch[0], &marker, &body)?;
    drop(open);
    to.agent = Some(agent.clone());
    sent(to, batch, &agent, &marker)
}

fn mark_sending(open: &mut OpenLane, batch: &mut [Row], marker: &str) {
    for row in batch.iter_mut() {
        row.marker = Some(marker.to_owned());
        row.wait(RowState::Sending, Wait::Turn, Duration::ZERO);
    }
    open.save(batch);
}

/// Whether the dead agent held earlier prompts. They must be settled before it is replaced.
fn has_prompts_at_stake(to: &Recipient, marker: &str) -> Result<bool> {
    Ok(to.engine.db().decided(to.lane)?.iter().any(|row| {
        row.session.as_ref() == Some(to.session)
            && row.marker.as_deref().is_some_and(|other| other != marker)
            && row.state != RowState::Parked
    }))
}

/// The agent can't take it now. Unless a part is typed already, the batch is free to grow.
fn put_off(
    to: &Recipient,
    batch: &mut [Row],
    agent: &Agent,
    marker: &str,
    wait: Wait,
) -> Result<()> {
    let is_begun = to.engine.driver().trace(agent, marker)? != Trace::Absent;
    let state = if is_begun { RowState::Sending } else { RowState::Queued };
    let delay = patience(batch[0].accepted_at).min(Duration::from_secs(2));
    for row in batch.iter_mut() {
        row.marker.take_if(|_| !is_begun);
        row.wait(state, wait.clone(), delay);
    }
    to.engine.db().save(batch)
}

fn sent(to: &Recipient, batch: &mut [Row], agent: &Agent, marker: &str) -> Result<()> {
    for row in batch.iter_mut() {
        row.changed_at = Time::now();
        row.wait(RowState::Sent, Wait::Turn, patience(row.changed_at));
    }
    to.engine.db().save(batch)?;
    crash_point("recorded");
    to.engine.driver().await_confirmation(agent, marker, Instant::now() + CONFIRMATION_WAIT)?;
    follow::follow(to, batch).map(drop)
}
