//! A permission request's wait for its answer, which ends as soon as the terminal has a better claim.

use std::thread::sleep;
use std::time::{Duration, Instant};

use super::handle::TmuxAgent;
use crate::adapters::tmux::client::Pane;
use crate::adapters::tmux::files::journal::{Journal, Phase};
use crate::adapters::tmux::files::{Record, WaitingHook, announce_dialog};
use crate::adapters::tmux::harness::Input;
use crate::model::permission::{self, Answer};
use crate::model::{AgentState, AgentStatus, ErrorKind, Result, Time};
use crate::store::lock::Lock;

const BETWEEN_READS: Duration = Duration::from_millis(50);
const BETWEEN_LOOKS: Duration = Duration::from_millis(400);
/// A dialog that is due and has not been seen after this long was answered before the first look.
const DIALOG_DUE: Duration = Duration::from_secs(10);
/// A minute less than the CLIs give the hook. One that they kill can't hold back a delivery's Enter.
const LONGEST_WAIT: Duration = Duration::from_secs(86_400 - 60);

/// While this lives, its agent is blocked and is typed nothing.
pub struct Wait<'a> {
    agent: TmuxAgent<'a>,
    hook: WaitingHook,
    lock: Lock,
    began: Instant,
    /// Whether the CLI shows its dialog without waiting for the hook.
    expects_dialog: bool,
    has_seen_dialog: bool,
    /// Looks in a row that found the dialog gone. One may fall between two dialogs.
    misses: u32,
}

impl<'a> TmuxAgent<'a> {
    /// `None` if the agent is dead, or the wait would keep a person at its terminal from answering.
    pub fn begin_wait(self, tool: String, call: String, is_main: bool) -> Result<Option<Wait<'a>>> {
        // A CLI that an earlier release launched kills the hook before anyone can answer.
        if !Record::read(&self.folder)?.is_some_and(|record| record.hooks_may_wait) {
            return Ok(None);
        }
        let Some((pane, _)) = self.look()?.filter(|(pane, _)| !pane.dead) else {
            return Ok(None);
        };
        let expects_dialog = is_main && self.harness.asks_beside_its_hook();
        if !expects_dialog && pane.has_typist()? {
            return Ok(None);
        }
        let (id, since) = (permission::fresh_id(), Time::now());
        let hook = WaitingHook { id, since, pid: pane.pid, tool, call };
        Ok(Some(Wait {
            lock: hook.begin(&self.folder)?,
            agent: self,
            hook,
            began: Instant::now(),
            expects_dialog,
            has_seen_dialog: false,
            misses: 0,
        }))
    }

    /// Its status, if the process that now runs in the pane waits for an answer.
    pub(super) fn asking(&self, pane: Option<&Pane>) -> Result<Option<AgentStatus>> {
        let mut hooks = WaitingHook::all(&self.folder)?;
        hooks.retain(|hook| Some(hook.pid) == pane.and_then(Pane::live_pid));
        let Some(first) = hooks.iter().min_by_key(|hook| hook.since) else {
            return Ok(None);
        };
        // Codex gives its model control back after half a minute, and that may end the turn.
        let phase = Journal::read(&self.folder)?.turn().phase;
        Ok(Some(AgentStatus {
            since: Some(first.since),
            detail: format!("it asks for permission to use {}", first.tool),
            in_turn: !matches!(phase, Phase::Idle | Phase::Failed(_)),
            asks: hooks.iter().map(|hook| hook.id.clone()).collect(),
            ..AgentStatus::new(AgentState::Blocked)
        }))
    }

    pub fn answer_permission(&self, id: &str, answer: &Answer) -> Result<()> {
        let hook = WaitingHook::all(&self.folder)?.into_iter().find(|hook| hook.id == id);
        hook.map_or(Ok(()), |hook| hook.give(&self.folder, answer))
    }
}

impl Wait<'_> {
    pub fn id(&self) -> &str {
        &self.hook.id
    }

    /// `None` leaves the request to the terminal.
    pub fn answer(&mut self) -> Result<Option<Answer>> {
        let mut next_look = Instant::now();
        loop {
            let mut is_over = self.lock.is_lost() || self.began.elapsed() > LONGEST_WAIT;
            if Instant::now() >= next_look {
                is_over |= self.is_for_the_terminal()?;
                next_look = Instant::now() + BETWEEN_LOOKS;
            }
            match self.hook.take_answer(&self.agent.folder)? {
                None if !is_over => sleep(BETWEEN_READS),
                answer => return Ok(answer),
            }
        }
    }

    /// Ends the wait with no answer.
    pub fn give_way(self) -> Result<()> {
        let pid = self.agent.look()?.and_then(|(pane, _)| pane.live_pid());
        let is_past = self.expects_dialog || self.has_seen_dialog || self.lock.is_lost();
        match pid == Some(self.hook.pid) && !is_past {
            true => announce_dialog(&self.agent.folder, self.hook.tool.clone()),
            false => Ok(()),
        }
    }

    fn is_for_the_terminal(&mut self) -> Result<bool> {
        match self.look() {
            // A server that hangs for a while says nothing of the request.
            Err(error) if error.kind == ErrorKind::Unavailable => Ok(false),
            seen => seen,
        }
    }

    fn look(&mut self) -> Result<bool> {
        let (harness, pid) = (&self.agent.harness, Some(self.hook.pid));
        let Some((pane, screen)) = self.agent.look()?.filter(|(it, _)| it.live_pid() == pid) else {
            return Ok(true);
        };
        let was_due =
            self.has_seen_dialog || (self.expects_dialog && self.began.elapsed() > DIALOG_DUE);
        match harness.view(&screen, harness.signal(&pane).as_ref()).input {
            Input::Dialog(_) => (self.has_seen_dialog, self.misses) = (true, 0),
            // A yes in the dialog leaves the hook running, and the tool may take long.
            Input::Empty | Input::Draft if was_due => self.misses += 1,
            _ if !self.expects_dialog && !self.has_seen_dialog => return pane.has_typist(),
            _ => {}
        }
        Ok(self.misses >= 2)
    }
}
