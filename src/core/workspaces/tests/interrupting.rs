//! Work that is cancelled, or that loses its owner.

use std::cell::Cell;
use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use super::{Bench, Released, STRATEGIES};
use crate::model::ErrorKind;

const ITEM: &str = "octo/app#1";

/// Stalls once, in a child that is not its group's leader. A later run fails if that child lives.
const STALL: &str = r#"cd "$(dirname "$0")"
if test -e child; then ! grep -qs '^State:.[^Z]' "/proc/$(cat child)/status"; exit; fi
sleep 60 & echo $! > child.new; mv child.new child; wait"#;

impl Bench {
    /// `prelude` runs in the shell of the setup, which then stalls.
    fn with_slow_setup(prelude: &str) -> Self {
        let mut bench = Self::new("");
        let script = bench.dir.join("stall");
        fs::write(&script, format!("{prelude}\n{STALL}")).unwrap();
        bench.reconfigure(&format!(r#"setup: 'sh "{}"'"#, script.display()));
        bench
    }

    fn slow_down_git(&self, verb: &str) {
        fs::write(self.dir.join("stall"), STALL).unwrap();
        let stall = format!(r#"case " $* " in *" {verb} "*) sh "${{0%/*}}/stall" || exit; esac"#);
        self.sh(&self.dir, &format!("sed -i '1a {stall}' git"));
    }

    fn is_stalled(&self) -> bool {
        self.dir.join("child").exists()
    }

    fn child(&self) -> i32 {
        fs::read_to_string(self.dir.join("child")).unwrap().trim().parse().unwrap()
    }

    #[track_caller]
    fn cancel_when_stalled(&self, item: &str) {
        let error = self.try_prepare(item, &|| self.is_stalled()).unwrap_err();
        assert_eq!(error.kind, ErrorKind::Refused, "{error}");
        assert!(!lives(self.child()));
    }

    /// Unwinding frees the locks and leaves the children, as the death of a daemon does.
    #[track_caller]
    fn die_when_stalled(&self, item: &str) {
        let die = || self.is_stalled() && resume_unwind(Box::new(()));
        assert!(catch_unwind(AssertUnwindSafe(|| self.try_prepare(item, &die))).is_err());
        assert!(lives(self.child()));
    }
}

fn lives(pid: i32) -> bool {
    fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

#[test]
fn nothing_begins_once_cancelled() {
    let bench = Bench::with_slow_setup("");
    assert_eq!(bench.try_prepare(ITEM, &|| true).unwrap_err().kind, ErrorKind::Refused);
    assert!(!bench.dir.join("work/github.com").exists());

    let is_checked_out = || bench.store.layout().event_log().exists();
    assert_eq!(bench.try_prepare(ITEM, &is_checked_out).unwrap_err().kind, ErrorKind::Refused);
    assert!(!bench.is_stalled());
}

#[test]
fn a_cancelled_setup_ends_whole_and_runs_again_next_time() {
    for prelude in ["", "trap '' TERM"] {
        let bench = Bench::with_slow_setup(&format!("echo run >> ignored; {prelude}"));
        bench.cancel_when_stalled(ITEM);
        assert_eq!(bench.sh(&bench.prepare(ITEM), "cat ignored"), "run\nrun");
    }
}

#[test]
fn a_cancelled_clone_ends_whole_and_is_made_next_time() {
    for strategy in STRATEGIES {
        let bench = Bench::new(strategy);
        bench.slow_down_git("clone");
        bench.cancel_when_stalled(ITEM);
        assert!(bench.prepare(ITEM).join("README").exists());
    }
}

#[test]
fn a_wait_for_a_lock_is_cancelled_and_leaves_the_holders_fetch_alone() {
    let bench = Bench::new("");
    bench.prepare("octo/app#3");
    bench.slow_down_git("fetch");
    let wait_then_cancel = || {
        if !bench.is_stalled() {
            return false;
        }
        for waiter in [ITEM, "octo/app#2"] {
            let asked = Cell::new(0);
            let error = bench.try_prepare(waiter, &|| asked.replace(asked.get() + 1) > 2);
            assert_eq!(error.unwrap_err().kind, ErrorKind::Refused);
            assert!(lives(bench.child()));
        }
        true
    };
    assert_eq!(bench.try_prepare(ITEM, &wait_then_cancel).unwrap_err().kind, ErrorKind::Refused);
    assert!(!lives(bench.child()));
}

#[test]
fn a_leftover_setup_ends_before_the_next_begins() {
    for prelude in ["", "trap '' TERM"] {
        let mut bench = Bench::with_slow_setup(prelude);
        bench.die_when_stalled(ITEM);
        let with_setup = std::mem::replace(&mut bench.config, super::configure(&bench.dir, ""));
        bench.prepare("octo/app#2");
        assert!(lives(bench.child()), "it is not in that checkout");
        bench.config = with_setup;
        bench.prepare(ITEM);
        assert!(!lives(bench.child()));
    }
}

#[test]
fn a_leftover_setup_ends_before_its_checkout_is_removed() {
    let bench = Bench::with_slow_setup("");
    bench.die_when_stalled(ITEM);
    assert_eq!(bench.release_wherever(ITEM), Released::Removed);
    assert!(!lives(bench.child()));
}

#[test]
fn a_leftover_clone_or_fetch_ends_before_the_next_into_its_folder() {
    for (strategy, verb, next) in [
        ("strategy: clone", "clone", ITEM),
        ("strategy: worktree", "clone", "octo/app#2"),
        ("strategy: worktree", "fetch", "octo/app#2"),
        ("strategy: worktree", "worktree add", ITEM),
    ] {
        let bench = Bench::new(strategy);
        if verb == "fetch" {
            bench.prepare("octo/app#3");
        }
        bench.slow_down_git(verb);
        bench.die_when_stalled(ITEM);
        assert!(bench.prepare(next).join("README").exists());
        assert!(!lives(bench.child()), "{strategy}, {verb}");
    }
}

#[test]
fn what_a_finished_setup_left_running_is_left_alone() {
    let mut bench = Bench::new("");
    let note = |name| bench.dir.join(name);
    let (child, leader, go) = (note("child"), note("leader"), note("go"));
    bench.reconfigure(&format!(
        r#"setup: 'test ! -e "{0}" || exit 0; echo $PPID > "{1}"; sleep 60 & echo $! > "{0}.new"; mv "{0}.new" "{0}"; until test -e "{2}"; do sleep 0.05; done'"#,
        child.display(),
        leader.display(),
        go.display()
    ));
    bench.die_when_stalled(ITEM);
    fs::write(go, "").unwrap();
    let leader = fs::read_to_string(leader).unwrap().trim().parse().unwrap();
    let began = Instant::now();
    while lives(leader) {
        assert!(began.elapsed() < Duration::from_secs(30), "the setup never finished");
        std::thread::sleep(Duration::from_millis(10));
    }

    bench.prepare(ITEM);
    assert_eq!(bench.release_wherever(ITEM), Released::Removed);
    assert!(lives(bench.child()));
    kill_process(Pid::from_raw(bench.child()).unwrap(), Signal::KILL).unwrap();
}
