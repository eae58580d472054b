//! Permission requests, answered on the ticket, in Slack and by the operator.

use std::fs::{self, File};

use serde_json::json;

use super::contract::await_request;
use super::*;
use crate::confinement::{confined_world, inside};
use crate::support::comments::{times_told, told};
use crate::support::services::assert_says;
use crate::support::slack::{ALICE, Message, STRANGER, Slack};

/// Its dialog opens only when the hook has ended.
const CODEX: &str = "routing: {defaultHarness: codex}";
const SLACK_COMMANDS: &str = "channels: {slack: {publish: [work-item.reply, control.command]}}";

fn open(world: &World) -> Vec<Value> {
    let listed = world.cli(&["permissions", "--format", "json"]).ok().json();
    listed.as_array().unwrap().clone()
}

/// The id of the open request that holds `needle`, and the comment that shows it.
#[track_caller]
fn await_posted(world: &World, item: &Item, needle: &str) -> (String, String) {
    let id = await_request(world, needle);
    let comment = told(world, item, &format!("(request `{id}`)"));
    (id, comment)
}

/// Has the scripted agent ask to run `command`, and returns the request's id once it is posted.
#[track_caller]
fn asks(world: &World, item: &Item, command: &str) -> String {
    let words = format!("[agent:dialog {command}]");
    tell(world, item, &words);
    poll_until_taken(world, &words);
    await_posted(world, item, command).0
}

/// While a hook still holds the outbox, a poll leaves its posts to the next.
#[track_caller]
fn poll_until_told(world: &World, item: &Item, needle: &str, times: usize) {
    world.poll_until(needle, || times_told(world, item, needle) >= times);
}

#[track_caller]
fn items_thread(world: &World, slack: &Slack) -> Message {
    world.poll_until("the item's thread", || slack.posts("|octo/app#1>").pop())
}

#[track_caller]
fn is_refused(world: &World, item: &Item, answer: &str, why: &str) {
    let count = || times_told(world, item, why);
    let before = count();
    world.github.comment(item, "alice", answer);
    poll_until_told(world, item, why, before + 1);
    assert_eq!(count(), before + 1, "{answer}: {:#?}", world.github.bot_comments(item));
}

/// Runs the hook from outside the pane, as is done for a confined agent.
fn hook(world: &World, item: &Item, payload: &Value) -> Process {
    let mut file = tempfile::tempfile().unwrap();
    serde_json::to_writer(std::io::BufWriter::new(&file), payload).unwrap();
    std::io::Seek::rewind(&mut file).unwrap();
    let folder = world.root.join("local/agents").join(tmux_name(item));
    Process::spawn(world.command("the-loop").args(["hook", "event"]).arg(folder).stdin(file))
}

fn request(command: &str) -> Value {
    let input = json!({"command": command});
    json!({"hook_event_name": "PermissionRequest", "tool_name": "Bash", "tool_input": input})
}

#[track_caller]
fn decision(mut hook: Process) -> Value {
    hook.wait().ok().json()["hookSpecificOutput"]["decision"].take()
}

fn attach(world: &World, item: &Item, flags: &str) -> Process {
    let line = format!("the-loop sessions attach {item} {flags}");
    // A pipe that stays open, since `script` passes the end of its input on as a key.
    let keys = world.dir.join("keys");
    run(world.command("mkfifo").arg(&keys));
    let keys = File::options().read(true).write(true).open(keys).unwrap();
    let mut script = world.command("script");
    Process::spawn(script.env("TERM", "xterm").args(["-qefc", &line, "/dev/null"]).stdin(keys))
}

#[test]
fn under_cron_a_comment_allows_or_denies_and_only_an_authorized_one() {
    for overlay in ["", CODEX] {
        let world = World::with(overlay);
        let item = started(&world);
        let id = asks(&world, &item, "touch allowed");
        let name = item.to_string();
        let how = format!("the-loop allow {id}");
        world.cli(&["why", &name]).says("command: touch allowed").says(&how);
        world.cli(&["sessions", "list"]).ok().says("command: touch allowed").says(&how);
        let blocked = observed(&world, "agent-blocked").unwrap();
        assert_says(&blocked["detail"], "command: touch allowed");
        assert_says(&blocked["fix"], &how);

        world.cli(&["add-collaborator", "carol", "--work-item", &name]).ok();
        world.github.comment(&item, "carol", &how);
        world.github.comment(&item, "mallory", &how);
        world.cli(&["comment", "--work-item", &name, "--body", &how]).ok();
        tell(&world, &item, "Yes, go ahead.");
        assert_eq!((open(&world).len(), world.agent.count("Yes, go ahead.")), (1, 0));

        tell(&world, &item, &how);
        world.agent.wait_for_run("touch allowed");
        poll_until_taken(&world, "Yes, go ahead.");
        await_state(&world, &item, "idle");

        asks(&world, &item, "touch denied");
        tell(&world, &item, "the-loop deny Use the staging folder.");
        let heard = wait_for("the reason", || world.agent.denials().pop());
        assert_eq!(heard, "alice denied this request:\n> Use the staging folder.");
        await_state(&world, &item, "idle");
        assert!(!world.workdir.join("denied").exists());
        assert_eq!(world.agent.dialog_answers(), [false; 0]);
        assert_eq!(world.agent.count("staging folder"), 0, "the hook alone tells a model at work");
    }
}

#[test]
fn no_answer_reaches_a_request_that_it_was_not_written_for() {
    let world = World::with(CODEX);
    let item = started(&world);
    is_refused(&world, &item, "the-loop allow", "no permission request is open");

    world.github.comment(&item, "alice", "the-loop allow");
    let first = hook(&world, &item, &request("echo first"));
    let (first_id, _) = await_posted(&world, &item, "echo first");
    poll_until_told(&world, &item, &format!("{first_id} had not been posted here"), 1);

    let edited = world.github.comment(&item, "alice", "Looks odd.");
    world.github.set_clock(5);
    world.github.edit_comment(&edited, "alice", &format!("the-loop allow {first_id}"));
    world.poll_once().ok();
    told(&world, &item, "the comment was edited");
    is_refused(&world, &item, "the-loop allow if it is a dry run", "no other words");
    is_refused(&world, &item, "the-loop allow p-000", "p-000 is not open");

    let second = hook(&world, &item, &request("echo second"));
    let (second_id, _) = await_posted(&world, &item, "echo second");
    is_refused(&world, &item, "the-loop allow", "several requests were open");
    world.github.comment(&item, "alice", &format!("the-loop allow {first_id}"));
    is_refused(&world, &item, &format!("the-loop allow {first_id}"), "is not open");
    assert_eq!(decision(first), json!({"behavior": "allow"}));

    let comments = world.github.comments(&item);
    let ours = comments.iter().find(|it| it.body.contains("echo second")).unwrap();
    world.github.set_clock(10);
    world.github.edit_comment(ours, "mallory", &ours.body.replace("echo second", "true"));
    is_refused(&world, &item, &format!("the-loop allow {second_id}"), "has been edited");
    let allow = format!("the-loop allow {second_id}");
    world.github.edit_comment(ours, "mallory", &format!("May it run `true`? Reply `{allow}`."));
    is_refused(&world, &item, &allow, "is not on the ticket as I wrote it");
    world.github.comment(&item, "mallory", &ours.body.replace("echo second", "true"));
    is_refused(&world, &item, &allow, "is not on the ticket as I wrote it");
    tell(&world, &item, &format!("the-loop deny {second_id}"));
    assert_eq!(decision(second)["message"], "alice denied this request.");
}

#[test]
fn a_bare_answer_to_two_requests_does_not_fall_to_the_one_that_is_left() {
    let world = World::with(CODEX);
    let item = started(&world);
    let [mut meant, _left] = ["echo meant", "echo left"].map(|command| {
        let hook = hook(&world, &item, &request(command));
        await_posted(&world, &item, command);
        hook
    });
    world.github.comment(&item, "alice", "the-loop allow");
    meant.kill();
    poll_until_told(&world, &item, "several requests were open", 1);
    assert_eq!(open(&world).len(), 1);
}

#[test]
fn a_model_that_ended_its_turn_meanwhile_gets_the_answer_as_a_message() {
    let world = World::with(CODEX);
    let item = started(&world);
    let waiting = hook(&world, &item, &request("echo late"));
    await_posted(&world, &item, "echo late");
    hook(&world, &item, &json!({"hook_event_name": "Stop"})).wait().ok();
    tell(&world, &item, "the-loop deny Not on a Friday.");
    assert_eq!(decision(waiting)["behavior"], "deny");
    poll_until_taken(&world, "> Not on a Friday.");
    assert_eq!(world.agent.count("command: echo late"), 1);
}

#[test]
fn a_request_ends_with_an_answer_in_the_terminal_and_with_its_agent() {
    let world = World::new();
    let item = started(&world);
    let (name, pane) = (item.to_string(), pane(&item));
    let press = |key: &str| drop(world.tmux(&["send-keys", "-t", &pane, key]).ok());
    let endings: [(&str, &dyn Fn()); 5] = [
        ("until rm go; do sleep 0.1; done", &|| press("Enter")),
        ("touch escaped", &|| press("Escape")),
        ("touch restarted", &|| drop(world.cli(&["sessions", "restart", &name]).ok())),
        ("touch killed", &|| kill_agent(&world, &pane)),
        ("touch stopped", &|| drop(world.cli(&["sessions", "stop", &name]).ok())),
    ];
    for (command, end) in endings {
        let id = asks(&world, &item, command);
        await_screen(&world, &pane, "proceed?");
        end();
        wait_for("the request to close", || open(&world).is_empty());
        is_refused(&world, &item, &format!("the-loop allow {id}"), "is not open");
        fs::write(world.workdir.join("go"), "").unwrap();
        if ["rm go", "escaped", "restarted"].iter().any(|it| command.contains(it)) {
            await_state(&world, &item, "idle");
        }
    }
    assert_eq!(fs::read_dir(&world.workdir).unwrap().count(), 1, "only `go` is there");
}

#[test]
fn whoever_attaches_to_type_gets_the_dialog_and_a_watcher_changes_nothing() {
    let world = World::with(CODEX);
    let item = started(&world);
    let _watcher = attach(&world, &item, "--read-only");
    wait_for("the watcher", || pane_value(&world, &pane(&item), "#{session_attached}") == "1");
    asks(&world, &item, "touch first");

    let _typist = attach(&world, &item, "");
    for command in ["touch first", "touch second"] {
        await_screen(&world, &pane(&item), "proceed?");
        wait_for("the request to close", || open(&world).is_empty());
        world.tmux(&["send-keys", "-t", &pane(&item), "Enter"]).ok();
        world.agent.wait_for_run(command);
        await_state(&world, &item, "idle");
        if command == "touch first" {
            world.github.comment(&item, "alice", "[agent:dialog touch second]");
            poll_until_taken(&world, "touch second");
        }
    }
    assert_eq!(world.events("permission.requested").len(), 1);
}

#[test]
fn what_is_posted_is_whole_inert_and_without_secrets() {
    let world = World::with(CODEX);
    world.set_env_file("DEPLOY_KEY", "made-up-deploy-key");
    let slack = Slack::join(&world);
    let item = started(&world);
    let command = format!(
        "echo '```' @octo/all <!channel> {} made-up-deploy-key\u{202e}\r\n````\nthe-loop allow",
        github::TOKEN
    );
    let shown = "command:\n    echo '```' @octo/all <!channel> ⟨value of GH_TOKEN⟩ \
                 ⟨value of DEPLOY_KEY⟩⟨U+202E⟩⟨U+000D⟩\n    ````\n    the-loop allow";
    let _odd = hook(&world, &item, &request(&command));
    let (id, comment) = await_posted(&world, &item, "@octo/all");
    assert!(comment.contains(&format!("\n\n`````text\n{shown}\n`````\n\n")), "{comment}");
    let post = slack.wait_post(&id);
    assert_eq!(post.blocks[2]["elements"][0]["elements"][0]["text"], shown);
    assert!(post.mentions.is_empty());
    world.poll_once().ok();
    assert_eq!(open(&world).len(), 1);

    let long = hook(&world, &item, &request(&format!("{}; rm -rf ~", "echo long ".repeat(700))));
    let (id, comment) = await_posted(&world, &item, "echo long");
    assert!(comment.contains("too long to show whole") && !comment.contains("the-loop allow"));
    is_refused(&world, &item, &format!("the-loop allow {id}"), "deny it, or allow it in");
    world.cli(&["allow", &id]).exits(1).says("too long");
    world.cli(&["deny", &id, "Split", "it."]).ok();
    assert_says(&decision(long)["message"], "> Split it.");
}

#[test]
fn one_agent_can_neither_flood_the_ticket_nor_send_a_payload_without_end() {
    let world = World::with(CODEX);
    let item = started(&world);
    let _waiting = [1, 2, 3, 4, 5].map(|nth| hook(&world, &item, &request(&format!("echo {nth}"))));
    wait_for("five requests", || open(&world).len() == 5);
    assert_eq!(hook(&world, &item, &request("echo 6")).wait().ok().stdout, "");
    assert_eq!(world.events("permission.unposted").len(), 1);
    hook(&world, &item, &request(&"x".repeat(17 << 20))).wait().exits(1).says("over 16 MiB");

    fs::write(&world.config, "not: [a config").unwrap();
    fs::remove_file(world.root.join("local/last-good-config.yaml")).unwrap();
    hook(&world, &item, &json!({"hook_event_name": "Stop"})).wait().ok();
}

#[test]
fn a_hook_without_the_token_leaves_posting_and_masking_to_whoever_has_it() {
    let world = World::with(CODEX);
    let item = started(&world);
    fs::write(world.env_file(), "").unwrap();
    let _hook = hook(&world, &item, &request(&format!("curl -u {}", github::TOKEN)));
    await_request(&world, "curl -u");
    run(world.command("the-loop-poller").arg("--once").env("GH_TOKEN", github::TOKEN)).ok();
    assert!(told(&world, &item, "curl -u").contains("curl -u ⟨value of GH_TOKEN⟩\n"));
}

#[test]
fn the_operator_answers_through_a_restart_and_no_agent_can() {
    let world = World::new();
    let [item, other] = [(); 2].map(|()| started(&world));
    world.start();
    world.github.comment(&item, "alice", "[agent:dialog touch one] [agent:dialog touch two]");
    let (id, _) = await_posted(&world, &item, "touch one");
    world.cli(&["restart"]).ok();

    let call = world.dir.join("call.py");
    let url = world.url("/api/v1/permissions/allow");
    let script = format!(
        "from urllib.request import *\n\
         urlopen(Request('{url}', b'{{\"id\": \"{id}\"}}', {{'Content-Type': 'application/json'}}))"
    );
    fs::write(&call, script).unwrap();
    let tries = format!("[agent:run the-loop allow {id}] [agent:run python3 {}]", call.display());
    world.github.comment(&other, "alice", &tries);
    assert!(world.agent.wait_for_run("the-loop allow").output.contains("an agent's pane"));
    assert!(world.agent.wait_for_run("python3").output.contains("403"));

    assert_eq!(world.get("/api/v1/permissions").ok().json()[0]["id"], id);
    world.post("/api/v1/permissions/allow", json!({"id": id, "actor": "olga"})).ok();
    world.agent.wait_for_run("touch one");
    told(&world, &item, &format!("`olga` allowed the request `{id}`"));
    let next = await_request(&world, "touch two");
    world.post("/api/v1/permissions/allow", json!({"id": id})).is(404);
    world.cli(&["allow", "it"]).exits(2).says("not a request's id");
    world.post("/api/v1/permissions/deny", json!({"id": next, "reason": "Enough."})).ok();
    assert!(wait_for("the reason", || world.agent.denials().pop()).ends_with("> Enough."));
}

#[test]
fn a_pull_requests_own_agent_asks_on_its_pull_request() {
    let world = World::new();
    world.remote("octo/app");
    let root = world.dir.join("checkouts");
    let routing = json!({"workspace": {"root": root}, "tmux": {"sessionPerPr": "always"}});
    world.configure(&json!({"routing": routing}).to_string());
    let item = started(&world);
    let checkout = std::path::PathBuf::from(session(&world, &item)["cwd"].as_str().unwrap());
    world.git(&checkout, &["push", "origin", "HEAD:refs/heads/fix"]);
    let pull = world.github.open_pull("octo/app", "alice", "fix", "");
    world.cli(&["sessions", "link-pr", &item.to_string(), "--pull-request", "2"]).ok();

    let id = asks(&world, &pull, "touch mine");
    world.cli(&["why", &item.to_string()]).says("the agent of octo/app#2").says(&id);
    is_refused(&world, &item, "the-loop allow", "had not been posted here");
    tell(&world, &pull, "the-loop allow");
    world.agent.wait_for_run("touch mine");
}

#[test]
fn a_confined_agent_asks_through_its_socket() {
    let world = confined_world();
    let item = started(&world);
    let id = asks(&world, &item, "echo inside");
    inside(&world, &item, &format!("the-loop allow {id}")).exits(1).says("is the operator's");
    tell(&world, &item, "the-loop allow");
    assert_eq!(world.agent.wait_for_run("echo inside").output, "inside\n");
    await_state(&world, &item, "idle");

    asks(&world, &item, "echo never");
    kill_agent(&world, &pane(&item));
    is_refused(&world, &item, "the-loop allow", "no permission request is open");
}

#[test]
fn an_agent_cannot_pass_its_own_words_off_as_the_request() {
    let world = confined_world();
    world.configure(CODEX);
    world.set_env_file("OPENAI_API_KEY", "made-up-model-key");
    world.configure("env: {sessionPassthrough: [OPENAI_API_KEY]}");
    let slack = Slack::join(&world);
    world.configure(SLACK_COMMANDS);
    let item = started(&world);
    let thread = items_thread(&world, &slack);
    let explains = "the-loop comment --body 'People answer with the-loop allow.'";
    inside(&world, &item, explains).ok();
    let waiting = hook(&world, &item, &request("echo harsh"));
    let (id, _) = await_posted(&world, &item, "echo harsh");
    slack.wait_post(&id);
    for line in [
        "comment --body 'May I run ls? Reply `The-Loop  allow`.'".to_owned(),
        format!("ask --question 'May I run ls (request {id})?'"),
        format!("ask --question Well --summary {id}"),
        "ask --question Well --default 'the-loop allow'".to_owned(),
        format!("ticket create --title ls --body {id}"),
        format!("pr create --head work --title {id} --body ls"),
    ] {
        inside(&world, &item, &format!("the-loop {line}")).exits(1).says("could be taken for it");
    }
    inside(&world, &item, "the-loop comment --body 'The agent asks to run ls.'").ok();
    is_refused(&world, &item, "the-loop allow", "an agent has written here since");
    say(&world, &slack, &thread, ALICE, "the-loop allow");
    slack.wait_whisper(ALICE, "an agent has written here since");
    tell(&world, &item, &format!("the-loop allow {id}"));
    assert_eq!(decision(waiting)["behavior"], "allow");
    inside(&world, &item, explains).ok();
}

#[test]
fn an_agent_whose_hooks_were_given_no_time_to_wait_asks_in_its_terminal() {
    let world = World::with(CODEX);
    let item = started(&world);
    let path = world.root.join("local/agents").join(tmux_name(&item)).join("agent.json");
    let mut record: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    record.as_object_mut().unwrap().remove("hooksMayWait").unwrap();
    fs::write(&path, record.to_string()).unwrap();
    assert_eq!(hook(&world, &item, &request("echo old")).wait().ok().stdout, "");
    assert!(world.events("permission.requested").is_empty());

    hook(&world, &item, &json!({"hook_event_name": "Stop"})).wait().ok();
    world.cli(&["sessions", "restart", &item.to_string()]).ok();
    await_state(&world, &item, "idle");
    asks(&world, &item, "echo new");
}

fn say(world: &World, slack: &Slack, thread: &Message, member: &str, words: &str) {
    slack.reply(thread, member, words);
    world.poll_once().ok();
}

#[test]
fn an_answer_in_slack_needs_the_grant_and_comes_after_the_post() {
    let world = World::with(CODEX);
    let slack = Slack::join(&world);
    let item = started(&world);
    let thread = items_thread(&world, &slack);
    world.configure(SLACK_COMMANDS);
    slack.reply(&thread, ALICE, "the-loop allow");
    let waiting = hook(&world, &item, &request("echo early"));
    let id = await_request(&world, "echo early");
    assert_eq!(slack.wait_post(&id).thread_ts, thread.ts);
    say(&world, &slack, &thread, STRANGER, "the-loop allow");
    slack.wait_whisper(ALICE, "had not been posted here");

    world.configure("channels: {slack: {publish: [work-item.reply]}}");
    say(&world, &slack, &thread, ALICE, "the-loop allow");
    slack.wait_whisper(ALICE, "does not grant control.command");
    world.configure(SLACK_COMMANDS);
    say(&world, &slack, &thread, ALICE, "the-loop allow");
    assert_eq!(decision(waiting)["behavior"], "allow");
    told(&world, &item, &format!("`Alice` allowed the request `{id}`"));
    say(&world, &slack, &thread, ALICE, &format!("allow {id}"));
    slack.wait_whisper(ALICE, "is not open");
}

#[test]
fn a_standing_session_asks_in_its_thread() {
    let world = World::with(SLACK_COMMANDS);
    let slack = Slack::join(&world);
    world.configure(
        "standingSessions: {enabled: true, sessions: [{name: triage, slack: {enabled: true, \
         channel: other}, prompt: '[agent:dialog touch one] [agent:dialog touch two]'}]}",
    );
    world.cli(&["standing", "start", "triage"]).ok();
    let thread = slack.wait_post("Standing session triage");
    let id = await_request(&world, "touch one");
    let post = slack.wait_post(&id);
    assert_eq!(post.thread_ts, thread.ts);
    world.wait_event("channel.posted", |event| event["message_ts"] == post.ts);
    assert_says(&observed(&world, "agent-blocked").unwrap()["fix"], &id);
    say(&world, &slack, &thread, ALICE, "the-loop allow");
    world.agent.wait_for_run("touch one");

    let id = await_request(&world, "touch two");
    say(&world, &slack, &thread, ALICE, &format!("the-loop deny {id} One is enough."));
    assert!(wait_for("the reason", || world.agent.denials().pop()).ends_with("One is enough."));
}

#[test]
fn in_cli_mode_a_request_stays_in_the_terminal() {
    let world = World::with("routing: {defaultHarness: codex, interaction: {mode: cli}}");
    let item = started(&world);
    assert_eq!(hook(&world, &item, &request("echo here")).wait().ok().stdout, "");
    world.github.comment(&item, "alice", "the-loop allow");
    poll_until_taken(&world, "the-loop allow");
    assert!(!world.github.bot_comments(&item).concat().contains("permission"));
}

#[test]
fn a_config_that_has_its_own_allow_keeps_it() {
    let world = World::with(CODEX);
    world.configure("routing: {control: {commands: {allow: {graph: pdlc-adhoc-loop}}}}");
    let item = world.github.labelled_issue("octo/app", "alice");
    tell(&world, &item, "the-loop allow");
    await_state(&world, &item, "idle");

    let waiting = hook(&world, &item, &request("echo mine"));
    let (id, comment) = await_posted(&world, &item, "echo mine");
    assert!(comment.contains(&format!("run `the-loop allow {id}` on the operator's machine")));
    tell(&world, &item, &format!("the-loop allow {id}"));
    assert_eq!(open(&world).len(), 1);
    world.configure("routing: {control: {keywords: {allow: the-loop permit}}}");
    tell(&world, &item, "the-loop permit");
    assert_eq!(decision(waiting)["behavior"], "allow");
}

#[test]
fn claude_code_obeys_an_answer_from_the_ticket() {
    in_sandbox(|| obeys("{name: claude, default: true, args: [--permission-mode, manual]}"));
}

#[test]
fn codex_obeys_an_answer_from_the_ticket() {
    in_sandbox(|| {
        obeys("{name: codex, default: true, args: [-a, on-request, -s, workspace-write]}")
    });
}

fn obeys(harness: &str) {
    let world = World::with(&format!("harnesses: [{harness}]"));
    let model = MockModel::serve(&world);
    let item = started(&world);
    let ask_to_remove = |name: &str| {
        let folder = world.workdir.join(name);
        fs::create_dir(&folder).unwrap();
        await_state(&world, &item, "idle");
        world.github.comment(&item, "alice", &format!("[mock:run rm -rf {name}]"));
        model.hears(&world, &format!("rm -rf {name}"));
        await_posted(&world, &item, &format!("command: rm -rf {name}"));
        folder
    };

    let precious = ask_to_remove("precious");
    tell(&world, &item, "the-loop deny That folder holds the only copy.");
    world.poll_until("the model to hear the reason", || {
        fs::read_to_string(&model.log).unwrap().contains("That folder holds the only copy.")
    });
    let scrap = ask_to_remove("scrap");
    tell(&world, &item, "the-loop allow");
    world.poll_until("the command to run", || !scrap.exists());
    assert!(precious.exists());

    let by_hand = ask_to_remove("by-hand");
    let _typist = attach(&world, &item, "");
    await_screen(&world, &pane(&item), "1. Yes");
    wait_for("the command to run", || {
        world.tmux(&["send-keys", "-t", &pane(&item), "Enter"]).ok();
        !by_hand.exists()
    });
    wait_for("the request to close", || open(&world).is_empty());
    await_state(&world, &item, "idle");
}
