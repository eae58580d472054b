//! Commands around a start that is parked, and around a reset.

use super::lane::{Lane, ROUTING};
use crate::core::decide::{Input, Request};
use crate::model::{Outcome, Refusal};

fn say(lane: &mut Lane, words: &str) -> Outcome {
    lane.tick();
    lane.take(lane.comment("alice", words))
}

#[test]
fn a_resume_overrules_a_pause_that_came_while_the_start_was_parked() {
    let mut lane = Lane::new(&ROUTING.replace("graph: {enabled: false}", "graph: {enabled: true}"));
    lane.is_tracker_down = true;
    say(&mut lane, "the-loop start");
    lane.park();
    say(&mut lane, "the-loop pause");
    lane.is_tracker_down = false;
    say(&mut lane, "the-loop resume");
    assert!(lane.item.is_active());
}

#[test]
fn a_start_from_before_a_reset_is_void() {
    let mut lane = Lane::new(ROUTING);
    say(&mut lane, "the-loop start");
    let late = lane.comment("alice", "the-loop start");
    lane.tick();
    assert!(lane.apply(&Input::Request(Request::Reset)));
    assert_eq!(lane.take(late), Outcome::Refused(Refusal::Superseded));
    assert!(lane.item.is_forgotten());
}
