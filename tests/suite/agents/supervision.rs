//! Work goes on by itself: after a death, an API error, a usage limit or a stall.

use super::*;

const NUDGE: &str = "no pull request, question or report";

/// The poller and the API as two daemons, either of which may be the one that looks.
fn watched(overlay: &str) -> World {
    let world = World::with(overlay);
    world.configure("service: {hostIngresses: false}");
    world.start();
    world
}

fn begin(world: &World, labels: &[&str], words: &str) -> Item {
    let labels = [&[github::LABEL], labels].concat();
    let item = world.github.open_issue("octo/app", "alice", "Task", "", &labels);
    world.github.comment(&item, "alice", &format!("the-loop start {words}"));
    item
}

/// How often the item's agent has been told this.
fn heard(world: &World, item: &Item, words: &str) -> usize {
    let prompts = world.agent.prompts_for(&item.to_string());
    prompts.iter().map(|prompt| prompt.text.matches(words).count()).sum()
}

fn asked(world: &World, item: &Item, words: &str) -> String {
    wait_for(words, || {
        let mut comments = world.github.bot_comments(item).into_iter();
        comments.find(|body| body.contains("@alice") && body.contains(words))
    })
}

fn await_note(world: &World, item: &Item, words: &str) {
    wait_for(words, || {
        world.cli(&["inbox", "list", &item.to_string()]).ok().stdout.contains(words)
    });
}

/// An agent has a prompt a moment before its row says so.
fn await_empty_lane(world: &World, item: &Item) {
    let rows = || world.cli(&["inbox", "list", &item.to_string(), "--format", "json"]).ok().json();
    wait_for("an empty lane", || rows() == serde_json::json!([]));
}

fn order_of_starts(world: &World) -> Vec<String> {
    world.agent.starts().into_iter().map(|start| start.item).collect()
}

#[test]
fn a_killed_agent_and_a_rebooted_one_go_on_before_the_queue_moves() {
    let world = watched("routing: {maxSessions: 1}");
    let release = world.home.join("release");
    let hold = format!("until test -e {}; do sleep 0.05; done", release.display());
    world.agent.on_every_prompt(&hold);
    let first = begin(&world, &[], "");
    world.agent.wait_for_prompt("octo/app#1");
    let second = begin(&world, &[], "");
    wait_for("the queue", || world.cli(&["sessions", "list"]).stdout.contains("octo/app#2"));

    await_empty_lane(&world, &first);
    let pid = Pid::from_raw(world.agent.starts()[0].pid).unwrap();
    kill_process_group(pid, Signal::KILL).unwrap();
    wait_for("the resume", || heard(&world, &first, GO_ON) == 1);

    await_empty_lane(&world, &first);
    world.cli(&["stop"]).ok();
    world.tmux(&["kill-server"]).ok();
    await_state(&world, &first, "dead");
    world.start();
    wait_for("the resume after the reboot", || heard(&world, &first, GO_ON) == 2);
    std::fs::write(release, "").unwrap();
    world.agent.wait_for_prompt("octo/app#2");

    assert_eq!(order_of_starts(&world), [&first, &first, &first, &second].map(Item::to_string));
    assert!(world.agent.starts()[1..3].iter().all(|start| start.resumed));
    assert_eq!(world.agent.count(GO_ON), 2);
}

#[test]
fn under_cron_the_third_death_asks_a_person_and_a_resume_starts_afresh() {
    let world = World::new();
    let item = started(&world);
    world.agent.on_every_prompt("kill -KILL $PPID");
    tell(&world, &item, "Now this.");
    world.poll_until("it to be given up", || !world.events("agent.gave_up").is_empty());
    assert!(asked(&world, &item, "3 times in a row").contains("`the-loop resume`"));
    assert!(observed(&world, "agent-stalled").is_some());
    world.poll_once().ok();
    assert_eq!((world.agent.starts().len(), world.agent.count(GO_ON)), (3, 2));

    world.agent.on_every_prompt("true");
    tell(&world, &item, "the-loop resume");
    await_state(&world, &item, "idle");
    assert_eq!((world.agent.count(GO_ON), observed(&world, "agent-stalled")), (3, None));
}

#[test]
fn an_api_error_is_tried_again_in_either_harness() {
    let world = watched("routing: {limits: {retryAfterSeconds: 1}}");
    let items = [&[][..], &["the-loop: harness codex"]]
        .map(|labels| begin(&world, labels, "[agent:later echo went-on] [agent:error]"));
    for item in &items {
        wait_for("the retry", || heard(&world, item, GO_ON) == 1);
        await_state(&world, item, "idle");
    }
    world.agent.wait_for_run("went-on");
    assert_eq!((world.agent.starts().len(), world.events("agent.failed").len()), (2, 2));
}

#[test]
fn a_usage_limit_holds_its_own_harness_until_a_person_lifts_it() {
    let world = watched("routing: {maxSessions: 1}");
    let limited = begin(&world, &[], "[agent:hold limit] [agent:limit 3000]");
    world.agent.wait_for_prompt("octo/app#1");
    let queued = begin(&world, &[], "");
    await_note(&world, &queued, "a free place");
    world.agent.release("limit");
    await_state(&world, &limited, "limited");
    let until = world.wait_event("agent.limited", |_| true)["until"].as_str().unwrap().to_owned();
    await_note(&world, &queued, &until);
    world.github.comment(&limited, "alice", "Make it red.");

    let other = begin(&world, &["the-loop: harness codex"], "");
    wait_for("the other harness", || heard(&world, &other, "octo/app#3") > 0);
    world.cli(&["why", "octo/app#1"]).says(&until);
    assert!(observed(&world, "usage-limit").unwrap()["detail"].as_str().unwrap().contains(&until));
    assert_eq!((observed(&world, "agent-blocked"), world.agent.count("Make it red.")), (None, 0));

    std::fs::remove_file(world.home.join(".scripted-agent/limit-claude")).unwrap();
    world.cli(&["sessions", "resume", "octo/app#2"]).ok();
    wait_for("the queue to go on", || heard(&world, &queued, "octo/app#2") > 0);
    assert_eq!([GO_ON, "Make it red."].map(|words| heard(&world, &limited, words)), [1, 1]);
    assert_eq!(order_of_starts(&world), [&limited, &other, &queued].map(Item::to_string));
}

#[test]
fn work_goes_on_at_the_reset_or_at_a_guess_with_no_cap_too() {
    let world = watched("routing: {limits: {retryAfterSeconds: 1}}");
    let told = begin(&world, &["the-loop: harness codex"], "[agent:limit 15]");
    let untold = begin(&world, &[], "[agent:limit 1 untold]");
    world.wait_event("agent.limited", |event| event["harness"] == "codex");
    let late = begin(&world, &["the-loop: harness codex"], "");
    for item in [&told, &untold] {
        wait_for("it to go on", || heard(&world, item, GO_ON) == 1);
    }
    wait_for("the start", || heard(&world, &late, "octo/app#3") > 0);
    [&told, &untold, &late].into_iter().for_each(|item| await_state(&world, item, "idle"));
    assert_eq!((world.agent.count(GO_ON), world.events("agent.limited").len()), (2, 2));
}

#[test]
fn only_an_agent_with_nothing_to_show_is_nudged_and_then_flagged() {
    let world = watched("routing: {limits: {nudgeAfterSeconds: 1}}");
    let busy = ["ask --question Which?", "comment --body Done."].map(|verb| {
        let item = begin(&world, &[], &format!("[agent:run the-loop {verb}]"));
        assert_eq!(world.agent.wait_for_run(verb).code, 0);
        item
    });
    let silent = begin(&world, &[], "");
    asked(&world, &silent, "even after a reminder");
    assert_eq!([&silent, &busy[0], &busy[1]].map(|item| heard(&world, item, NUDGE)), [1, 0, 0]);
    assert_eq!(observed(&world, "agent-stalled").unwrap()["subject"], silent.to_string());
}

#[test]
fn a_waiting_agent_sleeps_until_a_message_or_an_attach() {
    let world = watched("routing: {limits: {sleepAfterSeconds: 1}}");
    let item = begin(&world, &[], "");
    world.wait_event("agent.asleep", |_| true);
    assert!(!world.agent.lives(&item.to_string()));
    world.cli(&["sessions", "list"]).ok().says("asleep");
    world.cli(&["sessions", "restart", "--all"]).says("it is asleep");
    assert_eq!(observed(&world, "agent-dead"), None);

    world.github.comment(&item, "alice", "Wake up.");
    world.agent.wait_for_prompt("Wake up.");
    wait_for("it to sleep again", || world.events("agent.asleep").len() == 2);

    // With no daemon, nothing ends it before the person is there.
    world.cli(&["stop"]).ok();
    let mut attach = world.command("tmux");
    attach.arg("-S").arg(world.dir.join("terminal.sock")).args(["-f", "/dev/null", "new", "-d"]);
    run(attach.arg("the-loop sessions attach octo/app#1")).ok();
    wait_for("the attach", || pane_value(&world, &pane(&item), "#{session_attached}") == "1");
    await_state(&world, &item, "idle");
    let other = begin(&world, &[], "");
    world.start();
    world.wait_event("agent.asleep", |event| event["work_item"] == other.to_string());
    assert!(world.agent.lives(&item.to_string()));
    let starts = world.agent.starts_for(&item.to_string());
    assert_eq!(Vec::from_iter(starts.iter().map(|start| start.resumed)), [false, true, true]);
    assert_eq!(world.agent.count(GO_ON), 0);
}

/// Returns the world and its model once the real CLI has gone on after a limit of a few seconds.
fn go_on_after_a_limit(harness: &str) -> (World, MockModel, Item) {
    let world = World::with(&format!("routing: {{defaultHarness: {harness}}}"));
    let model = MockModel::serve(&world);
    // Only a subscription has such a limit. With a key, the CLI keeps trying by itself.
    world.set_env_file("ANTHROPIC_AUTH_TOKEN", "");
    world.set_env_file("CLAUDE_CODE_OAUTH_TOKEN", "made-up");
    world.configure(
        "env: {sessionPassthrough: [ANTHROPIC_BASE_URL, CLAUDE_CODE_OAUTH_TOKEN, MOCK_KEY, \
         CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC, DISABLE_AUTOUPDATER]}",
    );
    world.start();
    let item = begin(&world, &[], "[mock:limit 15]");
    // A guess would take an hour, so this is the reset that the CLI was told.
    wait_for("it to go on", || model.conversation().contains("A usage limit cut"));
    await_state(&world, &item, "idle");
    assert_eq!(model.conversation().matches(GO_ON).count(), 1);
    (world, model, item)
}

#[test]
fn real_claude_code_goes_on_after_a_usage_limit_and_after_a_kill() {
    in_sandbox(|| {
        let (world, model, item) = go_on_after_a_limit("claude");
        world.github.comment(&item, "alice", "Take your time. [mock:sleep 300]");
        wait_for("the long turn", || model.conversation().contains("Take your time."));
        wait_for("its transcript", || {
            world.cli(&["inbox", "list", "--format", "json"]).json() == serde_json::json!([])
        });
        kill_process_group(Pid::from_raw(pane_pid(&world, &pane(&item))).unwrap(), Signal::KILL)
            .unwrap();
        wait_for("it to go on", || model.conversation().contains("You were ended"));
        await_state(&world, &item, "idle");
        assert_eq!(model.conversation().matches("Take your time.").count(), 1);
    });
}

#[test]
fn real_codex_goes_on_after_a_usage_limit() {
    in_sandbox(|| drop(go_on_after_a_limit("codex")));
}
