//! What `sessions list` and `status` say about an agent.

use super::*;
use crate::support::services::{assert_says, signal};

#[track_caller]
fn assert_observed(world: &World, kind: &str, words: &str) {
    wait_for(&format!("{kind} to say {words:?}"), || {
        observed(world, kind).is_some_and(|found| found["detail"].as_str().unwrap().contains(words))
    });
}

#[test]
fn the_state_follows_the_agent_from_work_to_death() {
    let world = World::with("routing: {limits: {silenceSeconds: 1}}");
    let item = started(&world);
    assert_eq!(session(&world, &item)["tokens"], 110);

    tell(&world, &item, "[agent:hold a]");
    assert_eq!(session(&world, &item)["agent"]["state"], "working");
    assert_observed(&world, "agent-silent", "no progress");
    world.agent.release("a");
    await_state(&world, &item, "idle");
    assert_eq!(observed(&world, "agent-silent"), None);

    tell(&world, &item, "[agent:error]");
    assert_observed(&world, "agent-blocked", "529 overloaded");
    tell(
        &world,
        &item,
        "[agent:run the-loop ask --work-item $THE_LOOP_WORK_ITEM --question Which?]",
    );
    await_state(&world, &item, "waiting");
    assert_eq!(session(&world, &item)["agent"]["detail"], "Which?");
    tell(&world, &item, "The left one.");
    await_state(&world, &item, "idle");

    tell(&world, &item, "[agent:exit]");
    assert_observed(&world, "agent-dead", "");
    world.cli(&["sessions", "list"]).ok().says("dead");
}

#[test]
fn status_sees_that_an_idle_agents_session_was_renamed() {
    let world = World::new();
    let item = started(&world);
    world.tmux(&["rename-session", "-t", &pane(&item), "mine"]).ok();
    assert_observed(&world, "agent-dead", "no pane");
    assert_eq!(world.status()["sessionEnvironment"]["running"], 0);

    world.tmux(&["rename-session", "-t", "=mine:", &tmux_name(&item)]).ok();
    assert_eq!(observed(&world, "agent-dead"), None);
    assert_eq!(world.status()["sessionEnvironment"]["running"], 1);
}

#[test]
fn status_sees_idle_agents_die() {
    let world = World::new();
    let (killed, removed) = (started(&world), started(&world));
    assert_eq!(world.status()["sessionEnvironment"]["running"], 2);

    let aside = world.dir.join("tmux.sock");
    std::fs::rename(world.tmux_socket(), &aside).unwrap();
    assert_observed(&world, "agent-dead", "no pane");
    std::fs::rename(aside, world.tmux_socket()).unwrap();

    world.tmux(&["kill-session", "-t", &pane(&removed)]).ok();
    assert_observed(&world, "agent-dead", "no pane");
    kill_agent(&world, &pane(&killed));
    assert_eq!(world.status()["sessionEnvironment"]["running"], 0);
}

#[test]
fn a_delivery_waits_for_a_dialog_and_for_a_persons_draft() {
    let world = World::new();
    let item = started(&world);
    let press = |keys: &str| world.tmux(&["send-keys", "-t", &pane(&item), keys]).ok();
    tell(&world, &item, "[agent:dialog]");
    assert_observed(&world, "agent-blocked", "permission to use Bash");
    tell(&world, &item, "After the dialog.");
    answer_dialog(&world, &pane(&item), "Escape");
    poll_until_taken(&world, "After the dialog.");
    assert_eq!(world.agent.dialog_answers(), [false]);

    await_state(&world, &item, "idle");
    press("/half a command");
    wait_for("the draft", || pane_value(&world, &pane(&item), "#{cursor_x}") != "2");
    tell(&world, &item, "After the draft.");
    assert_observed(&world, "agent-blocked", "not submitted");
    press("C-u");
    poll_until_taken(&world, "After the draft.");
    assert_eq!(world.agent.count("half a command"), 0);
}

/// A stopped process. It goes on when dropped, since a failing test asks tmux for its panes.
struct Frozen(i32);

impl Frozen {
    fn new(pid: i32) -> Self {
        signal(pid, Signal::STOP);
        Self(pid)
    }
}

impl Drop for Frozen {
    fn drop(&mut self) {
        signal(self.0, Signal::CONT);
    }
}

#[test]
fn a_hung_tmux_is_named_everywhere_and_hides_nothing_else() {
    let world = World::with("service: {hostIngresses: false}");
    world.configure("standingSessions: {sessions: [{name: begun}, {name: never}]}");
    let item = started(&world);
    world.cli(&["standing", "start", "begun"]).ok();
    let _api = world.start_api();
    let server = pane_value(&world, &pane(&item), "#{pid}");
    let frozen = Frozen::new(server.parse().unwrap());

    world.cli(&["status"]).says("the tmux server did not answer within 3 s");
    let listed = world.get("/api/v1/sessions").ok().json();
    assert_eq!(listed[0]["agent"]["state"], "blocked");
    assert_says(&listed[0]["agent"]["detail"], "tmux server did not answer");
    world.cli(&["doctor"]).exits(1).says(&format!("kill -CONT {server}"));
    world.cli(&["standing", "list"]).ok().says("begun");
    let standing = world.get("/api/v1/standing-sessions").ok().json();
    assert_eq!([&standing[0]["agentState"], &standing[1]["status"]], ["blocked", "absent"]);
    let metrics = world.get("/metrics").ok().body;
    assert!(metrics.contains(r#"sessions{state="blocked"} 2"#), "{metrics}");
    let mut ask = world.command("the-loop");
    ask.env("THE_LOOP_WORK_ITEM", item.to_string()).args(["ask", "--question", "Anyone?"]);
    run(&mut ask).ok().says("question posted");

    drop(frozen);
    await_state(&world, &item, "waiting");
}
