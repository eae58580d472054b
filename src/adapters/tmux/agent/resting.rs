//! Which agents are known to be between turns, without a call to tmux.

use std::collections::HashMap;
use std::path::PathBuf;

use crate::adapters::tmux::files::journal::Journal;
use crate::model::{Result, Time};

/// Far more than can live at once. Past it, starting afresh forgets those that have ended.
const REMEMBERED: usize = 4096;

/// By an agent's folder, the stamp that its journal had when it last said so.
#[derive(Default)]
pub struct Resting(HashMap<PathBuf, (Time, u64)>);

impl Resting {
    /// One `stat` for an agent that still rests: its next turn begins with an entry.
    pub fn includes(&mut self, folder: PathBuf) -> Result<bool> {
        // Before the entries, so that one which is added meanwhile shows at the next look.
        let Some(stamp) = Journal::stamp(&folder) else { return Ok(false) };
        if self.0.get(&folder) != Some(&stamp) {
            if !Journal::read(&folder)?.is_between_turns() {
                return Ok(false);
            }
            if self.0.len() >= REMEMBERED {
                self.0.clear();
            }
            self.0.insert(folder, stamp);
        }
        Ok(true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::adapters::tmux::files::journal::Event;

    #[test]
    fn only_a_hooks_word_counts_and_any_new_turn_ends_the_rest() {
        let (scratch, mut resting) = (tempfile::tempdir().unwrap(), Resting::default());
        let typed = || Event::Submitted { markers: Vec::new() };
        for (event, rests) in [
            (Event::Obstructed, false),
            (typed(), false),
            (Event::TurnEnded, true),
            (Event::Sent { marker: "one".into(), offset: 0 }, false),
            (typed(), false),
            (Event::Failed { error: "limit".into(), is_limit: true }, false),
            (typed(), false),
            (Event::TurnEnded, true),
            (Event::Relaunched, false),
        ] {
            Journal::add(scratch.path(), event.clone()).unwrap();
            let twice = [(); 2].map(|()| resting.includes(scratch.path().into()).unwrap());
            assert_eq!(twice, [rests; 2], "after {event:?}");
        }
    }
}
