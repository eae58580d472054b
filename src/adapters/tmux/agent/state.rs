//! An agent's state: what its hooks and its CLI say, and its screen where those leave a doubt.

use std::time::Duration;

use super::handle::TmuxAgent;
use crate::adapters::tmux::client::Pane;
use crate::adapters::tmux::files::journal::{Journal, Phase, Turn, is_within};
use crate::adapters::tmux::harness::{Format, Input, Signal, View};
use crate::model::{AgentState, AgentStatus, Failure, FailureKind, Result, Time, short_age, text};

/// A working CLI animates its screen. tmux reports a pane's output to the second.
const QUIET: Duration = Duration::from_secs(3);
const LONGEST_START: Duration = Duration::from_secs(60);
/// How a CLI that handles SIGTERM exits. Its screen then has no last words.
const TERMINATED: i32 = 128 + 15;
const TRANSCRIPT_TAIL: u64 = 32 << 10;

impl TmuxAgent<'_> {
    pub fn status(&self, pane: Option<&Pane>) -> Result<AgentStatus> {
        let typed_at = Journal::typed_at(&self.folder)?;
        let status = self.asking(pane)?.map_or_else(|| self.state(pane), Ok)?;
        let is_attached = pane.is_some_and(|pane| pane.attached);
        let limit = Duration::from_secs(self.config.routing.limits.silence_seconds);
        let may_be_silent = status.state == AgentState::Working
            && status.since.is_some_and(|at| !is_within(at, limit));
        let is_silent = may_be_silent && self.overlong_silence()?.is_some();
        Ok(AgentStatus { typed_at, is_attached, is_silent, confined: self.is_confined(), ..status })
    }

    fn state(&self, pane: Option<&Pane>) -> Result<AgentStatus> {
        let journal = Journal::read(&self.folder)?;
        let mut turn = journal.turn();
        // A CLI whose hooks have stopped working has taken its first prompt all the same.
        if turn.phase == Phase::Starting
            && !is_within(turn.last_entry_at, QUIET)
            && let Some(latest) = journal.latest()
            && self.has_recorded(latest.marker, journal.offset_of(latest.marker).unwrap_or(0))?
        {
            turn.phase = Phase::Working;
        }
        if turn.phase == Phase::Working
            && !is_within(turn.last_entry_at, Duration::from_secs(1))
            && let Some((error, is_limit)) =
                self.in_tail(|it, lines| it.unreported_failure(lines))?
        {
            (turn.phase, turn.since) = (Phase::Failed(error), Some(turn.last_entry_at));
            turn.is_limit = is_limit;
        }
        let failure = self.failure(&turn)?;
        let Some(pane) = pane.filter(|pane| !pane.dead) else {
            let was_in_turn = matches!(turn.phase, Phase::Working | Phase::Permission(_));
            return Ok(AgentStatus { failure, ..death(pane, was_in_turn && self.has_hooks())? });
        };
        let mut facts = Facts {
            has_hooks: self.has_hooks(),
            shows_busy: self.harness.format().is_some(),
            active_at: pane.active_at,
            now: Time::now(),
            signal: self.harness.signal(pane),
            view: None,
            turn,
        };
        if facts.needs_screen() {
            facts.view = Some(self.harness.view(&pane.screen()?, facts.signal.as_ref()));
        }
        let is_at_dialog = matches!(facts.view, Some(View { input: Input::Dialog(_), .. }));
        Ok(AgentStatus { failure, is_at_dialog, ..facts.status() })
    }

    fn failure(&self, turn: &Turn) -> Result<Option<Failure>> {
        let Phase::Failed(error) = &turn.phase else { return Ok(None) };
        let kind = match turn.is_limit {
            true => FailureKind::Limit { resets_at: self.in_tail(|it, all| it.limit_reset(all))? },
            false => FailureKind::Error,
        };
        Ok(Some(Failure { kind, error: error.clone(), at: turn.since.unwrap_or_default() }))
    }

    /// Looks for something in the last lines of its transcript.
    fn in_tail<T>(
        &self,
        find: impl FnOnce(&dyn Format, &mut dyn Iterator<Item = String>) -> Option<T>,
    ) -> Result<Option<T>> {
        let (Some(format), Some(path)) = (self.harness.format(), self.transcript_path()?) else {
            return Ok(None);
        };
        let from = self.home.size(&path).saturating_sub(TRANSCRIPT_TAIL);
        Ok(find(format, &mut self.home.lines(&path, from)?))
    }
}

/// Whether the CLI says, in whatever way it has, that it is ready for a prompt.
pub(super) fn says_idle(turn: &Turn, signal: Option<&Signal>, has_hooks: bool) -> bool {
    match (signal, &turn.phase) {
        (Some(signal), _) => *signal == Signal::Ready,
        (None, Phase::Idle | Phase::Failed(_)) => has_hooks,
        // That hook comes a little before the input line.
        (None, Phase::Resuming) => turn.opened && !is_within(turn.last_entry_at, QUIET),
        (None, _) => false,
    }
}

fn death(pane: Option<&Pane>, died_in_turn: bool) -> Result<AgentStatus> {
    let dead = AgentStatus { died_in_turn, ..AgentStatus::new(AgentState::Dead) };
    let Some(pane) = pane else {
        return Ok(AgentStatus { detail: "it has no pane".to_owned(), ..dead });
    };
    let mut detail = match pane.exit_status {
        Some(status) => format!("it exited with status {status}"),
        None if pane.killed => "it was ended by a signal".to_owned(),
        None => "it has exited".to_owned(),
    };
    let has_left = pane.has_left();
    if pane.has_failed() && !has_left && pane.exit_status != Some(TERMINATED) {
        let screen = pane.last_words()?;
        if let Some(words) = screen.last_lines().next() {
            detail = format!("{detail}: {}", text::one_line(words, 200));
        }
    }
    Ok(AgentStatus { since: pane.died_at.or(Some(pane.active_at)), detail, has_left, ..dead })
}

struct Facts {
    turn: Turn,
    has_hooks: bool,
    /// Whether we can tell from its screen that it is working.
    shows_busy: bool,
    active_at: Time,
    now: Time,
    signal: Option<Signal>,
    view: Option<View>,
}

impl Facts {
    fn is_quiet(&self) -> bool {
        self.now.since(self.active_at.max(self.turn.last_entry_at)) >= QUIET
    }

    fn says(&self, signal: Signal) -> bool {
        self.signal == Some(signal)
    }

    fn is_reported_lately(&self) -> bool {
        self.now.since(self.turn.last_entry_at) < QUIET
    }

    /// Whether it neither shows an input line nor says that it would take a prompt.
    fn lacks_input(&self) -> bool {
        match self.view.as_ref().map(|view| &view.input) {
            Some(Input::Hidden) => true,
            Some(Input::Unknown) => !says_idle(&self.turn, self.signal.as_ref(), self.has_hooks),
            _ => false,
        }
    }

    fn needs_screen(&self) -> bool {
        let doubtful = match self.turn.phase {
            Phase::Starting | Phase::Resuming | Phase::Permission(_) => true,
            // A dialog that no hook announces may blink, so output proves no work.
            Phase::Working => !self.says(Signal::Busy) && !self.is_reported_lately(),
            Phase::Idle | Phase::Failed(_) => false,
        };
        doubtful || self.says(Signal::Waiting) || self.turn.obstructed || !self.has_hooks
    }

    fn status(&self) -> AgentStatus {
        let turn = &self.turn;
        let is = |state, since| AgentStatus { since, ..AgentStatus::new(state) };
        if let Some(detail) = self.obstacle() {
            let since = match turn.phase {
                Phase::Permission(_) | Phase::Failed(_) => turn.since,
                Phase::Working if self.has_hooks => Some(turn.last_entry_at),
                _ => Some(self.active_at),
            };
            return AgentStatus {
                detail,
                in_turn: !matches!(turn.phase, Phase::Failed(_) | Phase::Idle),
                ..is(AgentState::Blocked, since)
            };
        }
        match turn.phase {
            Phase::Idle if self.has_hooks => is(AgentState::Idle, turn.since),
            Phase::Starting if self.has_hooks => is(AgentState::Starting, turn.since),
            Phase::Resuming if self.lacks_input() => is(AgentState::Starting, turn.since),
            Phase::Resuming => is(AgentState::Idle, turn.since),
            _ if self.is_working() => {
                let began = if self.has_hooks {
                    turn.since
                } else {
                    turn.since.map(|_| turn.last_entry_at)
                };
                is(AgentState::Working, began)
            }
            // No hook tells of Escape in Claude Code, or of anything in a harness without hooks.
            _ => is(AgentState::Idle, Some(self.active_at)),
        }
    }

    fn is_working(&self) -> bool {
        let Some(view) = &self.view else { return true };
        if !self.says(Signal::Ready) && (self.has_hooks || !self.shows_busy) {
            view.busy || !self.is_quiet()
        } else {
            view.busy || self.is_reported_lately()
        }
    }

    fn obstacle(&self) -> Option<String> {
        let turn = &self.turn;
        let age = self.now.since(turn.last_entry_at);
        let is_stuck = turn.obstructed && self.is_quiet();
        let input = self.view.as_ref().map(|view| &view.input);
        let lacks_input = self.lacks_input() && !self.says(Signal::Busy);
        Some(match (&turn.phase, input) {
            (Phase::Permission(tool), _)
                if lacks_input || matches!(input, Some(Input::Dialog(_))) =>
            {
                format!("it asks for permission to use {tool}")
            }
            (_, Some(Input::Dialog(question))) => format!("it is at a dialog: {question}"),
            (Phase::Failed(error), _) => format!("its last turn failed: {error}"),
            (Phase::Starting, _) if self.has_hooks => {
                let late = format!("it has not taken its first prompt in {}", short_age(age));
                return (age > LONGEST_START).then_some(late);
            }
            (Phase::Resuming, _) if lacks_input && age > LONGEST_START => {
                "it shows no input line".into()
            }
            (_, Some(Input::Draft)) if is_stuck => {
                "its input line holds text that was not submitted".into()
            }
            (Phase::Resuming, _) => return None,
            _ if lacks_input && is_stuck => "it shows no input line".into(),
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The state after `seconds` in which neither the hooks nor the pane said anything.
    fn after(seconds: i64, phase: Phase, input: Input, busy: bool) -> AgentState {
        let mut turn = Turn::default();
        turn.phase = phase;
        let facts = Facts {
            turn,
            has_hooks: true,
            shows_busy: true,
            active_at: Time::default(),
            now: Time::from_seconds(seconds),
            signal: None,
            view: Some(View { input, busy }),
        };
        facts.status().state
    }

    #[test]
    fn an_interrupted_turn_ends_although_no_hook_says_so() {
        assert_eq!(after(1, Phase::Working, Input::Empty, false), AgentState::Working);
        assert_eq!(after(9, Phase::Working, Input::Empty, true), AgentState::Working);
        assert_eq!(after(9, Phase::Working, Input::Empty, false), AgentState::Idle);
    }

    #[test]
    fn a_permission_blocks_only_while_its_dialog_is_open() {
        let asked = || Phase::Permission("Bash".into());
        assert_eq!(after(9, asked(), Input::Dialog("Proceed?".into()), false), AgentState::Blocked);
        assert_eq!(after(9, asked(), Input::Empty, true), AgentState::Working);
        assert_eq!(after(9, asked(), Input::Empty, false), AgentState::Idle);
    }

    #[test]
    fn a_start_that_never_ends_is_blocked() {
        assert_eq!(after(9, Phase::Starting, Input::Hidden, false), AgentState::Starting);
        assert_eq!(after(99, Phase::Starting, Input::Hidden, false), AgentState::Blocked);
    }
}
