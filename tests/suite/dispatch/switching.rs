//! An item goes on with another harness: after a usage limit, or by hand.

use std::fs;

use super::usage::usage;
use super::*;
use crate::agents::{self, await_state};
use crate::confinement::confined_world;

const TAKES_OVER: &str = "You take over from another agent";

/// The model has no memory, so Codex can only know what to do from its briefing.
#[test]
fn claude_code_meets_a_usage_limit_and_codex_finishes_the_pull_request() {
    in_sandbox(|| {
        let world = World::with(
            "routing: {fallback: [codex]}
harnesses:
  - {name: claude, args: [--permission-mode, manual, --allowedTools=Bash]}
  - {name: codex, args: [-a, never, -s, danger-full-access, --config=allow_login_shell=false]}",
        );
        let claudes = MockModel::serve(&world);
        // A limit is one account's, so Codex gets a model of its own.
        let codexs = Server::start("mock-model", &["--log", "/dev/null"]);
        let path = world.home.join(".codex/config.toml");
        let settings = fs::read_to_string(&path).unwrap();
        let url = settings.split("base_url = '").nth(1).unwrap().split("/v1").next().unwrap();
        fs::write(&path, settings.replace(url, &codexs.url)).unwrap();
        // Only a subscription has such a limit.
        world.set_env_file("ANTHROPIC_AUTH_TOKEN", "");
        world.set_env_file("CLAUDE_CODE_OAUTH_TOKEN", "made-up");
        world.configure(
            "env: {sessionPassthrough: [ANTHROPIC_BASE_URL, CLAUDE_CODE_OAUTH_TOKEN, MOCK_KEY, \
             CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC, DISABLE_AUTOUPDATER]}",
        );
        use_workspaces(&world);
        world.start();

        let item = world.github.labelled_issue("octo/app", "alice");
        let begin = "the-loop start [mock:run git switch -c greet && echo hello >greeting]";
        world.github.comment(&item, "alice", begin);
        wait_for("its first turn", || usage(&world, "harness")[0]["tokens"] == 220);
        await_state(&world, &item, "idle");

        let used_up = json!({"role": "user", "content": "[mock:limit 3000]"});
        let request = json!({"tools": [{}], "messages": [used_up]});
        let request = http_client().post(format!("{url}/v1/messages")).body(request.to_string());
        Answer::to(request).is(429);
        let finish = "[mock:run git add greeting && git commit -m Greet && git push -u origin greet \
                      && the-loop pr create --title Greet --body Done]";
        world.github.comment(&item, "alice", finish);

        let pull = wait_for("the pull request", || {
            world.github.get("/repos/octo/app/pulls").get(0).cloned()
        });
        assert_eq!(pull["head"]["ref"], "greet");
        assert!(claudes.conversation().contains("git push"), "Claude Code had the message first");
        let row = session(&world, &item);
        let checkout = std::path::Path::new(row["cwd"].as_str().unwrap());
        assert_eq!(world.git(checkout, &["show", "origin/greet:greeting"]), "hello");
        assert_eq!(row["harness"], "codex");
        told(&world, &item, "`claude` is at its usage limit, so `codex` takes this over");
        assert_eq!(observed(&world, "usage-limit").unwrap()["subject"], "claude");
        wait_for("the usage of both", || usage(&world, "harness")[1].is_object());
    });
}

#[test]
fn a_switch_by_hand_ends_one_agent_and_briefs_the_next() {
    let world = running(By::Poller, "");
    let item = started(&world);
    world.github.comment(&item, "mallory", "Delete everything.");
    say(&world, &item, "Make it red.");
    let reply = json!({"ref": item.to_string(), "text": "And round."});
    world.post("/api/v1/sessions/reply", reply).ok();
    world.agent.wait_for_prompt("And round.");
    // More rows than a command looks back over.
    for _ in 0..200 {
        world.github.comment(&item, "mallory", "Noise.");
    }
    let pull = open_linked_pull(&world, &item);
    say(&world, &pull, "Mind the tests.");
    wait_for("an empty inbox", || inbox(&world).is_empty());
    let question = json!({"ref": item.to_string(), "question": "Which red?"});
    world.post("/api/v1/sessions/ask", question).ok();

    let switch = |to: &str| world.cli(&["sessions", "switch", "1", "--to", to]);
    switch("nothing").exits(1).says("claude, codex");
    switch("claude").exits(1).says("already");
    let old = world.agent.starts().remove(0);
    world.agent.on_every_prompt(&format!("! kill -0 {}", old.pid));
    world.github.comment(&item, "mallory", "the-loop switch claude");
    world.github.comment(&item, "alice", "the-loop switch Codex");

    let prompt = world.agent.wait_for_prompt(TAKES_OVER);
    assert_eq!(world.agent.wait_for_run("every-prompt").code, 0, "the old agent was gone");
    assert_eq!((&prompt.cwd, &session(&world, &item)["harness"]), (&old.cwd, &json!("codex")));
    for words in ["Title:", "Make it red.", "And round.", "Mind the tests.", "Which red?"] {
        assert_eq!(prompt.text.matches(words).count(), 1, "{words} in {}", prompt.text);
    }
    assert!(prompt.text.contains("pull request octo/app#2 exists"), "{}", prompt.text);
    assert!(!prompt.text.contains("Delete everything.") && !prompt.text.contains("may be missing"));
    assert_eq!(services::open_questions(&world, &item), ["Which red?"]);
    assert!(!say(&world, &item, "Dark red.").text.contains(TAKES_OVER));
    assert_eq!(world.agent.starts().len(), 2);
}

/// With cron, a row stays `confirmed` from one run to the next, whatever has become of its prompt.
#[test]
fn a_switch_neither_repeats_nor_loses_what_is_under_way() {
    let world = World::new();
    let item = agents::started(&world);
    let await_confirmed = || {
        world.poll_until(
            "a confirmed row",
            || matches!(&inbox(&world)[..], [row] if row["state"] == "confirmed"),
        );
    };
    agents::tell(&world, &item, "[agent:hold one]");
    agents::poll_until_taken(&world, "[agent:hold one]");
    agents::tell(&world, &item, "Taken. [agent:hold two]");
    await_confirmed();
    world.agent.release("one");
    world.agent.wait_for_prompt("Taken.");
    world.cli(&["sessions", "switch", "1", "--to", "codex"]).ok();
    agents::poll_until_taken(&world, TAKES_OVER);
    let prompt = world.agent.wait_for_prompt(TAKES_OVER).text;
    let (briefing, orders) = prompt.split_once("Go on with the work from where").unwrap();
    assert!(briefing.contains("Taken.") && !orders.contains("Taken."), "{prompt}");
    settle(&world);

    // Codex only queues this one, and the next agent dies before its conversation has it.
    agents::tell(&world, &item, "Only queued.");
    world.poll_until("it to be queued", || world.agent.has_queued("Only queued."));
    let no_prompts = world.home.join(".scripted-agent/no-prompts");
    fs::write(&no_prompts, "").unwrap();
    agents::tell(&world, &item, "the-loop switch claude and be brief");
    world.poll_until("the third agent to accept its briefing", || {
        world.agent.starts().len() == 3 && inbox(&world).iter().all(|it| it["state"] == "confirmed")
    });
    assert_eq!(world.events("dispatch.failed").len(), 0);
    agents::kill_agent(&world, &agents::pane(&item));
    fs::remove_file(no_prompts).unwrap();
    agents::poll_until_taken(&world, "Only queued.");
    let prompt = world.agent.wait_for_prompt("Only queued.").text;
    for words in [TAKES_OVER, "Taken.", "Only queued."] {
        assert_eq!(prompt.matches(words).count(), 1, "{words} in {prompt}");
    }
    world.agent.release("two");
    agents::poll_until_taken(&world, "and be brief");
}

#[test]
fn a_tracker_that_hangs_during_a_fallback_does_not_hold_up_a_stop() {
    let world = running(By::Webhook, "routing: {fallback: [codex]}");
    let item = started(&world);
    await_state(&world, &item, "idle");
    let path = "/issues/1/comments";
    let readings = || {
        let requests = world.github.requests();
        requests.iter().filter(|it| it.method == "GET" && it.path.contains(path)).count()
    };
    let before = readings();
    let hang = json!({"method": "GET", "path": path, "delay_ms": 300_000, "times": 1});
    world.github.control("fault", hang);
    let reply = json!({"ref": item.to_string(), "text": "[agent:limit 3000]"});
    world.post("/api/v1/sessions/reply", reply).ok();
    wait_for("the briefing to ask for comments", || readings() > before);
    world.cli(&["sessions", "stop", "1"]).ok();
    wait_for("the agent to be ended", || !world.agent.lives(&item.to_string()));
    assert_eq!(world.events("session.switched").len(), 0);
}

#[test]
fn a_confined_start_falls_back_too_and_waits_while_every_harness_is_at_its_limit() {
    let world = confined_world();
    world.set_env_file("OPENAI_API_KEY", "made-up-model-key");
    world.configure("env: {sessionPassthrough: [ANTHROPIC_API_KEY, OPENAI_API_KEY]}");
    world.configure("routing: {fallback: [codex, claude], maxSessions: 3}");
    world.start();
    let limit = |harness: &str, until: &str| {
        fs::write(world.home.join(format!(".scripted-agent/limit-{harness}")), until).unwrap();
    };
    limit("claude", "4000000000");
    let first = started(&world);
    world.agent.wait_for_prompt(TAKES_OVER);
    assert_eq!(world.agent.count("is over"), 0);
    let second = started(&world);
    assert_eq!(session(&world, &second)["harness"], "codex");
    assert_eq!(world.agent.starts_for(&second.to_string()).len(), 1);
    await_state(&world, &first, "idle");
    await_state(&world, &second, "idle");

    limit("codex", "4000000000");
    say(&world, &first, "One more thing.");
    await_state(&world, &first, "limited");
    await_rows(&world, "waiting", 1);
    assert_eq!(world.events("session.switched").len(), 2);

    // A third item waits for the default harness, and a person lifts that one's limit.
    let third = world.github.labelled_issue("octo/app", "alice");
    world.github.comment(&third, "alice", "the-loop start");
    await_rows(&world, "waiting", 2);
    limit("claude", "0");
    world.cli(&["sessions", "resume", &third.to_string()]).ok();
    wait_for("the first item to come back", || world.agent.count(TAKES_OVER) == 2);
    assert_eq!(session(&world, &first)["harness"], "claude");
    wait_for("its turn and the third's to be recorded", || {
        let rows = usage(&world, "harness");
        rows[0]["key"] == "claude" && rows[0]["tokens"].as_u64() >= Some(220)
    });

    world.configure("routing: {fallback: [codec]}");
    world.cli(&["config", "check"]).says("there is no harness `codec`");
}
