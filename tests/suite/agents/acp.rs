//! Real agents that speak the Agent Client Protocol, confined, against the mock model.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use super::contract::tell_until_heard;
use super::*;
use crate::confinement::login::give_key;
use crate::confinement::{confined_world, inside};
use crate::init::{fresh_world, init, settings};
use crate::support::browser::Browser;
use crate::support::services::{pid_of, signal};

const INTERRUPTED: &str = "The turn was interrupted.";
const RESULT: &str = r#""kind":"result""#;
const COMMIT: &str = "git switch -c greet && echo hello >>greeting && git add greeting \
    && git commit -m Greet && until test -e .git/go; do sleep 0.1; done";
const PROPOSE: &str = "git push -u origin greet && the-loop pr create --title Greet --body Done";

pub fn press(world: &World, item: &Item, keys: &[&str]) {
    world.tmux(&[&["send-keys", "-t", &pane(item)], keys].concat()).ok();
}

pub fn transcript(world: &World, item: &Item) -> String {
    let record = world.root.join("local/agents").join(tmux_name(item)).join("agent.json");
    let record: Value = serde_json::from_slice(&fs::read(record).unwrap()).unwrap();
    fs::read_to_string(record["current"]["transcript"].as_str().unwrap()).unwrap()
}

/// Checks the file `sent` against the protocol's published schema.
#[track_caller]
pub fn kinds_of_valid_messages(world: &World) -> String {
    let schema = npm_package("@agentclientprotocol/sdk").join("schema/v1/schema.json");
    let mut check = world.command(pip_bin("python"));
    check.arg(tool("acp-conformance")).arg(schema).arg(world.dir.join("sent"));
    run(&mut check).ok().stdout.trim().to_owned()
}

/// The agent is named and nothing more. It has the mock model for a gateway, and no key yet.
fn world_with(harness: &str, gateway: &str) -> (World, MockModel) {
    let world = confined_world();
    let model = MockModel::start(&world);
    symlink(npm_bin(harness), world.bin.join(harness)).unwrap();
    world.set_env_file(gateway, model.url());
    world.configure(&format!(
        "{{env: {{sessionPassthrough: [{gateway}]}}, \
         routing: {{defaultHarness: {harness}, control: {{startOnLabel: true}}}}}}"
    ));
    (world, model)
}

#[test]
fn opencode_goes_from_a_label_to_a_pull_request_through_a_restart_and_a_kill() {
    in_sandbox(|| {
        let (world, model) = world_with("opencode", "ANTHROPIC_BASE_URL");
        world.configure("env: {sessionPassthrough: [ANTHROPIC_BASE_URL, ANTHROPIC_API_KEY]}");
        world.cli(&["units", "install"]).ok();
        world.start();
        let hears = |words: &str| wait_for(words, || model.conversation().contains(words));
        let task = format!("[mock:run {COMMIT}]");
        let item = world.github.open_issue("octo/app", "alice", "Greet", &task, &[github::LABEL]);
        hears("octo/app#1");
        await_screen(&world, &pane(&item), "git commit -m Greet");

        let (host, poller) = (pane_pid(&world, &pane(&item)), pid_of(&world, "poller"));
        world.cli(&["restart"]).ok();
        assert_ne!(pid_of(&world, "poller"), poller);
        assert_eq!(session(&world, &item)["agent"]["state"], "working");
        inside(&world, &item, "touch .git/go").ok();
        await_screen(&world, &pane(&item), "mock reply");
        await_state(&world, &item, "idle");
        world.github.comment(&item, "alice", "Think it over. [mock:sleep 600]");
        hears("Think it over.");
        assert_eq!(pane_pid(&world, &pane(&item)), host);

        world.github.comment(&item, "alice", "Said during the turn.");
        await_screen(&world, &pane(&item), "A prompt waits");
        let agent = run(world.command("pgrep").args(["-og", &host.to_string(), "opencode"])).ok();
        signal(agent.stdout.trim().parse().unwrap(), Signal::KILL);
        hears("Said during the turn.");
        await_state(&world, &item, "idle");
        world.github.comment(&item, "alice", &format!("[mock:run {PROPOSE}]"));
        let pulls = || world.github.get("/repos/octo/app/pulls");
        assert_eq!(
            wait_for("its pull request", || pulls().get(0).cloned())["head"]["ref"],
            "greet"
        );
        await_state(&world, &item, "idle");

        let said = model.conversation();
        for once in [COMMIT, "Think it over.", "Said during the turn.", PROPOSE] {
            assert_eq!(said.matches(once).count(), 1, "{once} in {said}");
        }
        assert!(said.matches(GO_ON).count() <= 1, "{said}");
        let remote = world.remote("octo/app");
        assert_eq!(world.git(&remote, &["show", "greet:greeting"]), "hello");
        assert_eq!(session(&world, &item)["agent"]["confined"], true);
        // One answer was cut short by the kill.
        wait_for("its tokens", || session(&world, &item)["tokens"] == 110 * (model.requests() - 1));
        let used = world.cli(&["usage", "--by", "model", "--format", "json"]).ok().json();
        assert!(used[0]["cost"].as_f64() > Some(0.0) && used[1].is_null(), "{used}");
        world.cli(&["status", "--strict"]).ok();

        let page = Browser::open(&world);
        page.visit("item/github:octo%2Fapp%231");
        page.sees(".turn.prompt", "Think it over.");
        page.sees("details.tool", "git push -u origin greet");
        page.sees(".turn.agent", "mock reply");
    });
}

#[test]
fn gemini_needs_only_a_key_and_in_the_sandbox_no_permission() {
    in_sandbox(|| {
        let (world, model) = world_with("gemini", "GOOGLE_GEMINI_BASE_URL");
        world.configure("harnesses: [{name: gemini, defaultModel: gemini-2.5-flash}]");
        let missing = observed(&world, "login-missing").unwrap();
        assert_eq!(missing["fix"], "the-loop login gemini --api-key");
        world.cli(&["login", "gemini"]).exits(2).says("--api-key");
        give_key(&world, "gemini", "made-up").ok();
        let item = world.github.open_issue(
            "octo/app",
            "alice",
            "Task",
            "[mock:status 400]",
            &[github::LABEL],
        );
        model.hears(&world, "octo/app#1");
        await_state(&world, &item, "blocked");

        tell_until_heard(&world, &model, &item, "[mock:run touch .git/unasked]");
        await_screen(&world, &pane(&item), "mock reply");
        inside(&world, &item, "test -e .git/unasked").ok();
        let said = model.conversation();
        assert_eq!(said.matches("[mock:status 400]").count(), 1, "it has the prompt that failed");

        let before = model.requests();
        tell(&world, &item, "[mock:run true] [mock:then 600]");
        model.hears(&world, "[mock:then 600]");
        wait_for("the command's result", || model.requests() == before + 2);
        // The host has heard of it too.
        wait_for("both results", || transcript(&world, &item).matches(RESULT).count() == 2);
        press(&world, &item, &["Escape"]);
        await_screen(&world, &pane(&item), INTERRUPTED);
        tell(&world, &item, "[mock:sleep 600]");
        let said = model.hears(&world, "[mock:sleep 600]");
        assert_eq!(said.matches("[mock:then 600]").count(), 1, "it has the interrupted prompt");

        world.configure("routing: {budget: {itemTokens: 220}}");
        world.poll_until("its budget to be spent", || !world.events("budget.spent").is_empty());
        wait_for("its interrupt", || transcript(&world, &item).matches(INTERRUPTED).count() == 2);
        world.cli(&["usage", "--by", "model"]).ok().says("gemini-2.5-flash").says("220");
    });
}

#[test]
fn opencode_signs_in_for_its_agents_alone() {
    let world = confined_world();
    world.configure("env: {sessionPassthrough: []}");
    world.cli(&["login", "opencode"]).says("add `{name: opencode}` under `harnesses`");
    world.configure("routing: {defaultHarness: opencode}");
    give_key(&world, "opencode", "whose?").exits(2).says("a key for each provider");
    let script = r#"#!/bin/sh
        test "$*" = "auth login" || exec cat
        mkdir "$XDG_DATA_HOME/opencode"
        echo '{"anthropic": {"type": "api", "key": "made-up"}}' >"$XDG_DATA_HOME/opencode/auth.json""#;
    world.install("opencode", script);
    world.set_env_file("ANTHROPIC_API_KEY", "for-claude");
    world.configure("env: {sessionPassthrough: [ANTHROPIC_API_KEY]}");
    let signed_in = world.cli(&["login", "opencode"]).ok().says("now have this login");
    assert!(!signed_in.to_string().contains("take it out"), "{signed_in}");
    world.cli(&["standing", "create", "first"]).ok();
    inside(&world, "standing:first", "cat ~/.local/share/opencode/auth.json").ok().says("made-up");
    assert!(!world.home.join(".local/share/opencode").exists());
    inside(&world, "standing:first", "printenv ANTHROPIC_API_KEY").ok().says("for-claude");
}

#[test]
fn init_takes_the_first_agent_that_it_finds_and_offers_the_others() {
    let world = fresh_world();
    for name in ["claude", "codex"] {
        fs::remove_file(world.bin.join(name)).unwrap();
    }
    for program in ["gemini", "cursor-agent"] {
        world.install(program, "#!/bin/sh");
    }
    let mut first = init(&world, &["octo/app", "--no-start"]);
    first.env("GH_TOKEN", github::TOKEN).env("GEMINI_API_KEY", "made-up");
    run(&mut first).ok().says("also found cursor").says("gemini agents have GEMINI_API_KEY");
    let harness = settings(&world)["harnesses"][0].take();
    assert_eq!((&harness["name"], &harness["default"]), (&json!("gemini"), &json!(true)));
    assert!(fs::read_to_string(&world.config).unwrap().contains("# - name: cursor"));
    world.cli(&["doctor"]).says("gemini runs gemini");
}
