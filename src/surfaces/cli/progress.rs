//! A line on the terminal that shows that a slow command is still at work.

use std::io::{self, IsTerminal, Write};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::model::{Stop, locked};

/// Anything quicker needs no word of progress.
const NOTICEABLE: Duration = Duration::from_secs(1);
const FRAME: Duration = Duration::from_millis(200);
const ERASE: &str = "\r\x1b[K";

/// Whether the line is on the screen. Held while anything is printed.
static SHOWN: Mutex<bool> = Mutex::new(false);

/// Does `work`, and once that takes long says `what` it is and how long it has taken.
pub fn during<T>(what: Option<&str>, work: impl FnOnce() -> T) -> T {
    let is_dumb = std::env::var_os("TERM").is_some_and(|term| term == "dumb");
    let Some(what) = what.filter(|_| io::stderr().is_terminal() && !is_dumb) else {
        return work();
    };
    let done = Done::default();
    let stop = done.0.clone();
    std::thread::scope(move |scope| {
        scope.spawn(move || spin(what, &stop));
        let outcome = work();
        drop(done);
        outcome
    })
}

/// Ends the spinner even if the work panics.
#[derive(Default)]
struct Done(Stop);

impl Drop for Done {
    fn drop(&mut self) {
        self.0.request();
    }
}

fn spin(what: &str, done: &Stop) {
    let (began, mut pause) = (Instant::now(), NOTICEABLE);
    for glyph in ['-', '\\', '|', '/'].into_iter().cycle() {
        if done.wait(pause) {
            break;
        }
        let (mut shown, seconds) = (locked(&SHOWN), began.elapsed().as_secs());
        *shown = write!(io::stderr(), "{ERASE}{glyph} {what} ({seconds}s)").is_ok();
        pause = FRAME;
    }
    aside(|| ());
}

/// Takes the line away while something else is printed.
pub fn aside<T>(print: impl FnOnce() -> T) -> T {
    let mut shown = locked(&SHOWN);
    if *shown {
        *shown = write!(io::stderr(), "{ERASE}").is_err();
    }
    print()
}
