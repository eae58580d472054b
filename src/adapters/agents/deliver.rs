//! Typing a prompt into a running agent exactly once, and finding out what became of one.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::{Duration, Instant};

use super::Seat;
use super::journal::{Event, Journal, Phase};
use crate::adapters::harness::{Input, View};
use crate::adapters::tmux::Pane;
use crate::core::engine::Engine;
use crate::model::{Agent, Prompt, Result, Time, crash_point};
use crate::ports::driver::{Sending, Trace};
use crate::store::file;
use crate::store::lock::Lock;

/// How long after a prompt the screen and the transcript may still be catching up with it.
const SETTLING: Duration = Duration::from_millis(400);
/// How long after its hook a permission dialog may take to appear.
const DIALOG_OPENING: Duration = Duration::from_secs(3);
/// A prompt that is still in the input line after this long has missed its Enter.
const ENTER_MISSED: Duration = Duration::from_secs(2);
/// Claude Code may drop a few lines from the end of its transcript.
const OFFSET_MARGIN: u64 = 64 << 10;
/// How far back to look for a prompt whose sending was not noted.
const RECENT: u64 = 2 << 20;
const EARLIER_PROMPT: &str = "it has not taken up the previous prompt yet";

/// Held from the look at the screen until Enter. The hook that opens a dialog waits for it.
pub(super) fn typing_lock(folder: &Path) -> PathBuf {
    folder.join("typing.lock")
}

/// Pastes and submits a prompt. Called again with the same marker, it finishes a delivery that
/// was cut short and repeats nothing.
pub fn send(engine: &Engine, agent: &Agent, prompt: &Prompt) -> Result<Sending> {
    let seat = Seat::new(engine, agent);
    seat.check_name()?;
    loop {
        let sending = seat.attempt(prompt)?;
        let is_settling = || -> Result<bool> {
            let journal = Journal::read(&seat.folder)?;
            Ok(journal.latest().is_some_and(|latest| is_within(latest.at, SETTLING)))
        };
        if !matches!(sending, Sending::NotReady(_)) || !is_settling()? {
            return Ok(sending);
        }
        sleep(Duration::from_millis(10));
    }
}

pub fn trace(engine: &Engine, agent: &Agent, marker: &str) -> Result<Trace> {
    let seat = Seat::new(engine, agent);
    let journal = Journal::read(&seat.folder)?;
    if seat.is_recorded(&journal, marker)? {
        return Ok(Trace::Recorded);
    }
    let pane = seat.look()?.map(|(pane, _)| pane);
    let is_sent = pane.as_ref().is_some_and(|pane| pane.marks.is_sent(marker));
    Ok(match pane.filter(|pane| !pane.dead) {
        _ if is_sent && seat.harness.format().is_none() => Trace::Recorded,
        Some(_) if journal.confirms(marker) => Trace::Confirmed,
        Some(_) if is_sent => Trace::Sent,
        Some(pane) if pane.marks.is_pasted(marker) => Trace::Pasted,
        Some(_) if journal.offset_of(marker).is_none() => Trace::Absent,
        // Absent leads to a resend, so read again, from the start and after the look at the pane.
        _ if seat.has_recorded(marker, 0)? => Trace::Recorded,
        _ => Trace::Absent,
    })
}

/// Waits until the CLI has accepted the prompt; `false` at the deadline or when it dies.
pub fn await_confirmation(
    engine: &Engine,
    agent: &Agent,
    marker: &str,
    deadline: Instant,
) -> Result<bool> {
    let seat = Seat::new(engine, agent);
    let has_hooks = seat.has_hooks();
    let mut pause = Duration::from_millis(1);
    let mut next_look = Instant::now() + SETTLING;
    loop {
        let journal = Journal::read(&seat.folder)?;
        let is_due = Instant::now() >= next_look.min(deadline);
        if journal.confirms(marker)
            || ((is_due || !has_hooks) && seat.is_recorded(&journal, marker)?)
        {
            return Ok(true);
        }
        if is_due {
            if Instant::now() >= deadline || !seat.mend_missed_enter()? {
                return Ok(false);
            }
            next_look = Instant::now() + SETTLING;
        }
        sleep(pause);
        pause = (pause + Duration::from_millis(1)).min(Duration::from_millis(25));
    }
}

/// A live pane at one moment.
struct Sight {
    pane: Pane,
    view: View,
    journal: Journal,
}

impl Sight {
    fn dialog(&self) -> Option<String> {
        let turn = self.journal.turn();
        match (&self.view.input, turn.phase) {
            (Input::Dialog(question), _) => Some(format!("it is at a dialog: {question}")),
            (_, Phase::Permission(tool)) if is_within(turn.heard_at, DIALOG_OPENING) => {
                Some(format!("it asks for permission to use {tool}"))
            }
            _ => None,
        }
    }
}

impl Seat<'_> {
    fn lock_typing(&self) -> Result<Lock> {
        Lock::acquire(&typing_lock(&self.folder), Duration::from_secs(30))
    }

    fn sight(&self) -> Result<Option<Sight>> {
        let Some((pane, screen)) = self.look()?.filter(|(pane, _)| !pane.dead) else {
            return Ok(None);
        };
        let (view, journal) = (self.harness.view(&screen), Journal::read(&self.folder)?);
        Ok(Some(Sight { pane, view, journal }))
    }

    fn attempt(&self, prompt: &Prompt) -> Result<Sending> {
        let marker = prompt.marker();
        let _typing = self.lock_typing()?;
        let Some(sight) = self.sight()? else {
            return Ok(Sending::Dead);
        };
        if sight.pane.marks.is_sent(marker) {
            if sight.journal.offset_of(marker).is_none() {
                Journal::add(&self.folder, Event::Sent { marker: marker.to_owned(), offset: 0 })?;
            }
            return Ok(Sending::Sent);
        }
        if sight.pane.marks.is_pasted(marker) {
            return self.submit(sight, marker);
        }
        if let Some(reason) = self.obstacle(&sight)? {
            return Ok(Sending::NotReady(reason));
        }
        if !self.paste(&sight.pane, prompt)? {
            return Ok(changed());
        }
        crash_point("pasted");
        sleep(self.harness.pause_before_enter());
        match self.sight()? {
            Some(sight) if sight.pane.marks.is_pasted(marker) => self.submit(sight, marker),
            Some(_) => Ok(changed()),
            None => Ok(Sending::Dead),
        }
    }

    /// Why nothing new may be pasted now.
    fn obstacle(&self, sight: &Sight) -> Result<Option<String>> {
        let on_screen = match (sight.dialog(), &sight.view.input) {
            (Some(dialog), _) => dialog,
            (None, Input::Hidden) => "it shows no input line".to_owned(),
            _ if self.press_missed_enter(sight)? => return Ok(Some(EARLIER_PROMPT.to_owned())),
            (None, Input::Draft) => "its input line holds text that was not submitted".to_owned(),
            _ => {
                return Ok(self.awaits_earlier_prompt(sight)?.then(|| EARLIER_PROMPT.to_owned()));
            }
        };
        if !sight.journal.turn().obstructed {
            Journal::add(&self.folder, Event::Obstructed)?;
        }
        Ok(Some(on_screen))
    }

    /// Claude Code lets a new prompt overtake a queued one, so only one is ever on its way.
    fn awaits_earlier_prompt(&self, sight: &Sight) -> Result<bool> {
        let Some(latest) = sight.journal.latest() else {
            return Ok(false);
        };
        if self.harness.format().is_none() {
            let is_starting = sight.journal.turn().phase == Phase::Starting;
            return Ok(is_starting && is_within(latest.at, Duration::from_secs(1)));
        }
        let patience = Duration::from_secs(self.config.routing.delivery.confirm_seconds);
        let may_still_come = is_within(latest.at, patience) || sight.view.busy;
        Ok(may_still_come && !self.is_recorded(&sight.journal, latest.marker)?)
    }

    fn paste(&self, pane: &Pane, prompt: &Prompt) -> Result<bool> {
        let write = || -> std::io::Result<_> {
            let mut text = tempfile::Builder::new().prefix("paste-").tempfile_in(&self.folder)?;
            text.write_all(prompt.text().as_bytes())?;
            Ok(text)
        };
        let text =
            write().map_err(|error| file::io_error("write a prompt in", &self.folder, &error))?;
        pane.paste(prompt.marker(), self.harness.lead_in(), text.path())
    }

    fn submit(&self, sight: Sight, marker: &str) -> Result<Sending> {
        if let Some(dialog) = sight.dialog() {
            return Ok(Sending::NotReady(dialog));
        }
        // A declared harness's `ready` describes an empty line, which this no longer is.
        if sight.view.input == Input::Hidden && self.harness.format().is_some() {
            return Ok(changed());
        }
        let size = self.transcript_size()?;
        if !sight.pane.submit()? {
            return Ok(changed());
        }
        crash_point("submitted");
        Journal::add(&self.folder, Event::Sent { marker: marker.to_owned(), offset: size })?;
        Ok(Sending::Sent)
    }

    /// `false` if the agent is dead.
    fn mend_missed_enter(&self) -> Result<bool> {
        let _typing = self.lock_typing()?;
        let sight = self.sight()?;
        sight.map_or(Ok(false), |sight| self.press_missed_enter(&sight).map(|_| true))
    }

    /// Presses Enter only on seeing a prompt of ours left in the input line, with no dialog
    /// about and nobody at the keyboard.
    fn press_missed_enter(&self, sight: &Sight) -> Result<bool> {
        let Sight { pane, view, journal } = sight;
        if view.input != Input::Draft || pane.attached || sight.dialog().is_some() {
            return Ok(false);
        }
        let is_ours = match journal.latest() {
            _ if pane.marks.is_half_done() => true,
            Some(latest)
                if !is_within(latest.at, ENTER_MISSED) && !journal.confirms(latest.marker) =>
            {
                let patience = Duration::from_secs(self.config.routing.delivery.confirm_seconds);
                is_within(latest.at, patience) && !self.is_recorded(journal, latest.marker)?
            }
            _ => false,
        };
        Ok(is_ours && pane.submit()?)
    }

    /// Without a transcript, having been sent is all that can be known.
    fn is_recorded(&self, journal: &Journal, marker: &str) -> Result<bool> {
        let offset = journal.offset_of(marker);
        match self.harness.format() {
            Some(_) => {
                let from = match offset {
                    Some(offset) => offset.saturating_sub(OFFSET_MARGIN),
                    None => self.transcript_size()?.saturating_sub(RECENT),
                };
                self.has_recorded(marker, from)
            }
            None => Ok(offset.is_some()),
        }
    }
}

fn changed() -> Sending {
    Sending::NotReady("its pane changed during the delivery".to_owned())
}

/// False for a time in the future, so that a clock set back can't prolong a wait.
pub(super) fn is_within(at: Time, span: Duration) -> bool {
    let now = Time::now();
    at <= now && now.since(at) < span
}
