//! A process that dies in the middle of a command leaves it done, or not begun.

use std::fs;
use std::process::Command;

use super::*;

/// Where a process is killed.
#[derive(Clone, Copy, Debug)]
enum Death {
    At(&'static str),
    /// When it first runs this program.
    Calling(&'static str),
}

impl Death {
    fn strike(self, w: &World, command: &mut Command) {
        match self {
            Self::At(point) => drop(command.env("THE_LOOP_CRASH_AT", point)),
            Self::Calling(program) => w.intercept(program, "rm \"$0\"; kill -KILL $PPID; exit 1"),
        }
        run(command).exits(KILLED);
    }
}

fn working(w: &World) -> Item {
    let item = w.github.labelled_issue("octo/app", "alice");
    tell(w, &item, "the-loop start");
    item
}

#[test]
fn a_kill_during_a_resume_strands_no_held_comment() {
    let w = World::new();
    let item = working(&w);
    for death in
        [Death::Calling("tmux"), Death::At("decided"), Death::At("stepped"), Death::At("published")]
    {
        let words = format!("held across {death:?}");
        w.github.comment(&item, "alice", "the-loop pause");
        tell(&w, &item, &words);
        w.github.comment(&item, "alice", "the-loop resume");
        death.strike(&w, w.command("the-loop-poller").arg("--once"));

        w.poll_until(&words, || inbox(&w).is_empty());
        assert_eq!(w.agent.count(&words), 1, "{death:?}");
    }
}

fn is_ended_or_untouched_after(verb: &str, first: Death) {
    let w = World::new();
    use_workspaces(&w);
    for death in [first].into_iter().chain(STEP_POINTS.map(Death::At)) {
        let item = working(&w);
        let name = item.to_string();
        death.strike(&w, w.command("the-loop").args(["sessions", verb, &name]));
        settle(&w);
        let is_untouched = session(&w, &item)["status"] == "active";

        let words = format!("said after {death:?}");
        tell(&w, &item, &words);
        assert_eq!(w.agent.starts_for(&name).len(), 1, "{death:?}: the comment started an agent");
        assert_eq!(w.agent.count(&words), usize::from(is_untouched), "{death:?}");
        assert_eq!(w.agent.lives(&name), is_untouched, "{death:?}");
    }
}

#[test]
fn a_reset_that_is_cut_short_leaves_the_item_ended_or_untouched() {
    is_ended_or_untouched_after("reset", Death::Calling("git"));
}

#[test]
fn a_close_that_is_cut_short_leaves_the_item_ended_or_untouched() {
    is_ended_or_untouched_after("close", Death::Calling("tmux"));
}

#[test]
fn a_record_that_was_edited_by_hand_is_read_back_in() {
    let w = World::new();
    let item = working(&w);
    tell(&w, &item, "the-loop pause");
    let mut edited = record(&w, "local", &item);
    let status = &mut edited["sessions"][item.to_string()]["status"];
    assert_eq!(*status, "paused");
    *status = json!("active");
    edited["notes"] = json!("mine");
    fs::write(record_path(&w, "local", &item), edited.to_string()).unwrap();

    assert_eq!(session(&w, &item)["status"], "active");
    tell(&w, &item, "after the edit");
    assert_eq!(w.agent.count("after the edit"), 1);
    tell(&w, &item, "the-loop pause");
    assert_eq!(record(&w, "local", &item)["notes"], "mine");
}
