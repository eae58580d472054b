//! Cutting an agent's turn short, ending the agent, and forgetting it.

use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process_group};

use super::handle::TmuxAgent;
use super::scope;
use crate::adapters::tmux::client::Pane;
use crate::adapters::tmux::files::{Record, typing_lock};
use crate::model::{Context, Error, Result};
use crate::store::file;
use crate::store::lock::Lock;
use crate::sys::sandbox;

const AFTER_KILL: Duration = Duration::from_secs(10);

impl TmuxAgent<'_> {
    /// Between turns, Escape would open a menu. No key is known for a declared harness.
    pub fn interrupt(&self) -> Result<()> {
        if self.harness.format().is_none() || !self.folder.exists() {
            return Ok(());
        }
        let _typing = Lock::acquire(&typing_lock(&self.folder), Duration::from_secs(2))?;
        match self.look()? {
            Some((pane, _)) if self.status(Some(&pane))?.in_turn => pane.escape(),
            _ => Ok(()),
        }
    }

    /// Ends the CLI, with SIGTERM and after the grace period SIGKILL. Its conversation stays.
    /// It takes no lock and writes nothing, so that it works on a full disk.
    pub fn end(&self, keep_pane: bool) -> Result<()> {
        if let Some((pane, _)) = self.look()? {
            if !pane.dead {
                pane.keep()?;
                let grace = self.config.routing.sessions.harness_kill_grace_seconds;
                let grace = Duration::try_from_secs_f64(grace).unwrap_or_default();
                if !self.ends_on(&pane, Signal::TERM, grace)?
                    && !self.ends_on(&pane, Signal::KILL, AFTER_KILL)?
                {
                    let (owner, pid) = (&self.agent.owner, pane.pid);
                    return Err(Error::failed(format!(
                        "the agent of {owner} (pid {pid}) outlived SIGKILL"
                    )));
                }
            }
            if !keep_pane {
                pane.remove_session()?;
            }
        }
        scope::stop(Record::read(&self.folder)?.and_then(|record| record.scope).as_deref())
    }

    /// Ends the agent and removes its pane and our notes on it. The CLI's transcript is not ours,
    /// unless it is in a home that we made.
    pub fn forget(&self) -> Result<()> {
        self.check_name()?;
        self.end(false)?;
        // An item's home goes with its checkout, which may be kept for work that lies there.
        let is_standing = self.agent.owner.item().is_none();
        if let Some(folders) = self.config.confined_folders().filter(|_| is_standing) {
            sandbox::remove_tree(&folders.home(&self.agent.owner))?;
        }
        let removed = file::absent_is_none(std::fs::remove_dir_all(&self.folder));
        removed.map(drop).map_err(|error| file::io_error("remove", &self.folder, &error))
    }

    fn ends_on(&self, pane: &Pane, signal: Signal, patience: Duration) -> Result<bool> {
        // A pane's process leads its own group.
        match Pid::from_raw(pane.pid).map(|group| kill_process_group(group, signal)) {
            None | Some(Ok(()) | Err(Errno::SRCH)) => {}
            Some(failed) => {
                failed.context(|| format!("signal the agent of {}", self.agent.owner))?
            }
        }
        let began = Instant::now();
        let mut pause = Duration::from_millis(2);
        while self.look()?.is_some_and(|(now, _)| !now.dead && now.pid == pane.pid) {
            if began.elapsed() >= patience {
                return Ok(false);
            }
            std::thread::sleep(pause);
            pause = (pause * 2).min(Duration::from_millis(100));
        }
        Ok(true)
    }
}
