//! Typing a prompt into a running agent exactly once, and finding out what became of one.

use std::io::Write;
use std::thread::sleep;
use std::time::{Duration, Instant};

use super::handle::TmuxAgent;
use super::state::says_idle;
use crate::adapters::tmux::client::Pane;
use crate::adapters::tmux::files::journal::{Event, Journal, Phase, is_within};
use crate::adapters::tmux::files::typing_lock;
use crate::adapters::tmux::harness::{Input, View};
use crate::model::{Prompt, Result, crash_point};
use crate::ports::driver::{Sending, Trace};
use crate::store::file;
use crate::store::lock::Lock;

/// How long after a prompt the screen and the transcript may still be catching up with it.
const SETTLING: Duration = Duration::from_millis(400);
/// How long a CLI may take to draw a paste.
const REDRAWING: Duration = Duration::from_secs(1);
/// How long after its hook a permission dialog may take to appear.
const DIALOG_OPENING: Duration = Duration::from_secs(3);
/// A prompt that is still in the input line after this long has missed its Enter.
const ENTER_MISSED: Duration = Duration::from_secs(2);
/// Claude Code may drop a few lines from the end of its transcript.
const OFFSET_MARGIN: u64 = 64 << 10;
/// How far back to look for a prompt whose sending was not noted.
const RECENT: u64 = 2 << 20;
const EARLIER_PROMPT: &str = "it has not taken up the previous prompt yet";

/// A live pane at one moment.
struct Snapshot {
    pane: Pane,
    view: View,
    journal: Journal,
    /// Whether the CLI says that no turn is under way.
    is_idle: bool,
    /// What it asks permission for while a hook waits. The dialog may open at any moment.
    asks_for: Option<String>,
}

impl Snapshot {
    fn dialog(&self) -> Option<String> {
        let turn = self.journal.turn();
        match (&self.view.input, turn.phase) {
            (Input::Dialog(question), _) => Some(format!("it is at a dialog: {question}")),
            (_, Phase::Permission(tool)) if is_within(turn.last_entry_at, DIALOG_OPENING) => {
                Some(format!("it asks for permission to use {tool}"))
            }
            _ => self.asks_for.clone(),
        }
    }

    /// Why Enter must not be pressed.
    fn hindrance(&self) -> Option<String> {
        self.dialog().or_else(|| self.doubt().map(str::to_owned))
    }

    /// A screen that we don't know is typed to only when no dialog can be about to open, and no
    /// person can have opened an editor or begun a draft.
    fn doubt(&self) -> Option<&'static str> {
        match self.view.input {
            Input::Unknown if !self.is_idle => Some("its screen is unfamiliar, and it is not idle"),
            Input::Unknown if self.pane.attached => {
                Some("its screen is unfamiliar, and someone is attached to it")
            }
            _ => None,
        }
    }
}

impl TmuxAgent<'_> {
    pub fn send(&self, prompt: &Prompt) -> Result<Sending> {
        self.check_name()?;
        loop {
            let sending = self.attempt(prompt)?;
            let is_settling = || -> Result<bool> {
                let journal = Journal::read(&self.folder)?;
                Ok(journal.latest().is_some_and(|latest| is_within(latest.at, SETTLING)))
            };
            if !matches!(sending, Sending::NotReady(_)) || !is_settling()? {
                return Ok(sending);
            }
            sleep(Duration::from_millis(10));
        }
    }

    pub fn trace(&self, marker: &str) -> Result<Trace> {
        let journal = Journal::read(&self.folder)?;
        if self.is_recorded(&journal, marker)? {
            return Ok(Trace::Recorded);
        }
        let pane = self.look()?.map(|(pane, _)| pane);
        let is_sent = pane.as_ref().is_some_and(|pane| pane.marks.is_sent(marker));
        Ok(match pane.filter(|pane| !pane.dead) {
            _ if is_sent && self.harness.format().is_none() => Trace::Recorded,
            Some(_) if journal.confirms(marker) => Trace::Confirmed,
            Some(_) if is_sent => Trace::Sent,
            Some(pane) if pane.marks.is_pasted(marker) => Trace::Pasted,
            Some(_) if journal.offset_of(marker).is_none() => Trace::Absent,
            // Absent leads to a resend, so read again, from the start and after the look at the pane.
            _ if self.has_recorded(marker, 0)? => Trace::Recorded,
            _ => Trace::Absent,
        })
    }

    pub fn await_confirmation(&self, marker: &str, deadline: Instant) -> Result<bool> {
        let has_hooks = self.has_hooks();
        let mut pause = Duration::from_millis(1);
        let mut next_look = Instant::now() + SETTLING;
        loop {
            let journal = Journal::read(&self.folder)?;
            let is_due = Instant::now() >= next_look.min(deadline);
            if journal.confirms(marker)
                || ((is_due || !has_hooks) && self.is_recorded(&journal, marker)?)
            {
                return Ok(true);
            }
            if is_due {
                if Instant::now() >= deadline || !self.mend_missed_enter()? {
                    return Ok(false);
                }
                next_look = Instant::now() + SETTLING;
            }
            sleep(pause);
            pause = (pause + Duration::from_millis(1)).min(Duration::from_millis(25));
        }
    }

    fn lock_typing(&self) -> Result<Lock> {
        Lock::acquire(&typing_lock(&self.folder), Duration::from_secs(30))
    }

    fn snapshot(&self) -> Result<Option<Snapshot>> {
        let Some((pane, screen)) = self.look()?.filter(|(pane, _)| !pane.dead) else {
            return Ok(None);
        };
        // Before the journal, to which a hook adds before it stops waiting.
        let asks_for = self.asking(Some(&pane))?.map(|status| status.detail);
        let (signal, journal) = (self.harness.signal(&pane), Journal::read(&self.folder)?);
        let view = self.harness.view(&screen, signal.as_ref());
        let is_idle = says_idle(&journal.turn(), signal.as_ref(), self.has_hooks());
        Ok(Some(Snapshot { pane, view, journal, is_idle, asks_for }))
    }

    fn attempt(&self, prompt: &Prompt) -> Result<Sending> {
        let marker = prompt.marker();
        let _typing = self.lock_typing()?;
        let Some(snapshot) = self.snapshot()? else {
            return Ok(Sending::Dead);
        };
        if snapshot.pane.marks.is_sent(marker) {
            if snapshot.journal.offset_of(marker).is_none() {
                Journal::add(&self.folder, Event::Sent { marker: marker.to_owned(), offset: 0 })?;
            }
            return Ok(Sending::Sent);
        }
        if snapshot.pane.marks.is_pasted(marker) {
            return self.submit(snapshot, marker);
        }
        if let Some(reason) = self.obstacle(&snapshot)? {
            return Ok(Sending::NotReady(reason));
        }
        if !self.paste(&snapshot.pane, prompt)? {
            return Ok(changed());
        }
        crash_point("pasted");
        sleep(self.harness.pause_before_enter());
        self.submit_once_drawn(marker)
    }

    /// A screen that is caught half drawn can look like a dialog. Giving up at once would leave the
    /// paste in the input line until the next try, which under cron is the next run.
    fn submit_once_drawn(&self, marker: &str) -> Result<Sending> {
        let (deadline, mut withheld) = (Instant::now() + REDRAWING, None);
        loop {
            let Some(snapshot) = self.snapshot()? else { return Ok(Sending::Dead) };
            if !snapshot.pane.marks.is_pasted(marker) {
                return Ok(changed());
            }
            let sending = match withheld {
                // A dialog may be half drawn too, so only the input line itself ends the doubt.
                Some(earlier) if snapshot.view.input != Input::Draft => earlier,
                _ => self.submit(snapshot, marker)?,
            };
            if sending == Sending::Sent || Instant::now() >= deadline {
                return Ok(sending);
            }
            withheld = Some(sending);
            sleep(Duration::from_millis(25));
        }
    }

    /// Why nothing new may be pasted now.
    fn obstacle(&self, snapshot: &Snapshot) -> Result<Option<String>> {
        let on_screen = match (snapshot.hindrance(), &snapshot.view.input) {
            (Some(hindrance), _) => hindrance,
            (None, Input::Hidden) => "it shows no input line".to_owned(),
            _ if self.press_missed_enter(snapshot)? => return Ok(Some(EARLIER_PROMPT.to_owned())),
            (None, Input::Draft) => "its input line holds text that was not submitted".to_owned(),
            _ => {
                return Ok(self
                    .awaits_earlier_prompt(snapshot)?
                    .then(|| EARLIER_PROMPT.to_owned()));
            }
        };
        if !snapshot.journal.turn().obstructed {
            Journal::add(&self.folder, Event::Obstructed)?;
        }
        Ok(Some(on_screen))
    }

    /// Claude Code lets a new prompt overtake a queued one, so only one is ever on its way.
    fn awaits_earlier_prompt(&self, snapshot: &Snapshot) -> Result<bool> {
        let Some(latest) = snapshot.journal.latest() else {
            return Ok(false);
        };
        if self.harness.format().is_none() {
            let is_starting = snapshot.journal.turn().phase == Phase::Starting;
            return Ok(is_starting && is_within(latest.at, Duration::from_secs(1)));
        }
        let patience = Duration::from_secs(self.config.routing.delivery.confirm_seconds);
        let may_still_come = is_within(latest.at, patience) || snapshot.view.busy;
        Ok(may_still_come && !self.is_recorded(&snapshot.journal, latest.marker)?)
    }

    fn paste(&self, pane: &Pane, prompt: &Prompt) -> Result<bool> {
        let write = || -> std::io::Result<_> {
            let mut text = tempfile::Builder::new().prefix("paste-").tempfile_in(&self.folder)?;
            text.write_all(self.text_of(prompt, &self.home).as_bytes())?;
            Ok(text)
        };
        let text =
            write().map_err(|error| file::io_error("write a prompt in", &self.folder, &error))?;
        pane.paste(prompt.marker(), self.harness.lead_in(), text.path())
    }

    fn submit(&self, snapshot: Snapshot, marker: &str) -> Result<Sending> {
        if let Some(hindrance) = snapshot.hindrance() {
            return Ok(Sending::NotReady(hindrance));
        }
        // A declared harness's `ready` describes an empty line, which this no longer is.
        if snapshot.view.input == Input::Hidden && self.harness.format().is_some() {
            return Ok(changed());
        }
        let size = self.transcript_size()?;
        if !snapshot.pane.submit()? {
            return Ok(changed());
        }
        crash_point("submitted");
        Journal::add(&self.folder, Event::Sent { marker: marker.to_owned(), offset: size })?;
        Ok(Sending::Sent)
    }

    /// `false` if the agent is dead.
    fn mend_missed_enter(&self) -> Result<bool> {
        let _typing = self.lock_typing()?;
        let snapshot = self.snapshot()?;
        snapshot.map_or(Ok(false), |snapshot| self.press_missed_enter(&snapshot).map(|_| true))
    }

    /// Presses Enter only on seeing a prompt of ours left in the input line, with no dialog
    /// about and nobody at the keyboard.
    fn press_missed_enter(&self, snapshot: &Snapshot) -> Result<bool> {
        let Snapshot { pane, view, journal, .. } = snapshot;
        if view.input != Input::Draft || pane.attached || snapshot.dialog().is_some() {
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
