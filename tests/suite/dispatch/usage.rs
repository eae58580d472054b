//! What is recorded of each turn, and how it is shown.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use super::*;
use crate::agents::{self, await_state, kill_agent, pane};
use crate::support::github::LABEL;

pub fn usage(world: &World, by: &str) -> Value {
    world.cli(&["usage", "--by", by, "--format", "json"]).ok().json()
}

/// With no daemon running: polls until exactly this many tokens are recorded.
#[track_caller]
fn await_recorded(world: &World, tokens: impl Fn() -> u64) {
    world.poll_until(&format!("{} tokens to be recorded", tokens()), || {
        usage(world, "item")[0]["tokens"] == tokens()
    });
}

#[test]
fn claude_codes_tokens_are_those_that_the_model_served() {
    in_sandbox(|| tokens_are_those_served("{name: claude, args: [--permission-mode, manual]}"));
}

#[test]
fn codexs_tokens_are_those_that_the_model_served() {
    in_sandbox(|| {
        tokens_are_those_served("{name: codex, default: true, args: [-a, never, -s, read-only]}");
    });
}

/// Each poll is a process of its own, which knows only what the last one stored.
fn tokens_are_those_served(harness: &str) {
    let world = World::with(&format!("harnesses: [{harness}]"));
    let model = MockModel::serve(&world);
    // A CLI writes nothing down of its own errands, such as making up a title.
    let requests = || {
        let log = fs::read_to_string(&model.log).unwrap();
        let requests = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        Vec::from_iter(requests.filter(|it| it["side"] == false))
    };
    let answered = || Vec::from_iter(requests().into_iter().filter(|it| !is_slow(it)));
    let served = || 110 * answered().len() as u64;
    let say = |item: &Item, words: &str| {
        world.github.comment(item, "alice", words);
        world.poll_until(words, || {
            requests().iter().any(|it| it["new"].to_string().contains(words))
        });
    };
    let item = agents::started(&world);
    say(&item, "[mock:run echo hello]");
    await_state(&world, &item, "idle");
    await_recorded(&world, || 330);

    kill_agent(&world, &pane(&item));
    say(&item, "[mock:delegate Count the files]");
    // The call, the subagent's answer, and the answer that follows the call.
    wait_for("the subagent", || served() >= 660);
    if harness.contains("claude") {
        model.hears(&world, "<task-notification>");
    }
    await_state(&world, &item, "idle");
    await_recorded(&world, served);

    say(&item, "[mock:sleep 600]");
    world.configure("routing: {budget: {itemTokens: 600}}");
    world.poll_until("the interruption", || world.events("budget.interrupted").len() == 1);
    await_state(&world, &item, "idle");
    world.poll_until("it to sleep", || session(&world, &item)["agent"]["state"] == "asleep");
    world.cli(&["sessions", "resume", &item.to_string()]).ok();
    let said = model.hears(&world, "A budget cut your last turn short");
    assert_eq!(said.matches("[mock:sleep 600]").count(), 1, "what was interrupted is not lost");
    await_state(&world, &item, "idle");
    await_recorded(&world, served);

    world.cli(&["sessions", "reset", &item.to_string()]).ok();
    let by_model = usage(&world, "model");
    assert_eq!(by_model.as_array().unwrap().len(), 1, "{by_model}");
    assert_eq!(by_model[0]["key"], answered()[0]["model"]);
    assert_eq!(by_model[0]["input"], served() / 110 * 100);
    assert_eq!(by_model[0]["output"], served() / 110 * 10);
    assert_eq!(by_model[0]["cost"], Value::Null);
}

/// The request that is interrupted, and so never answered.
fn is_slow(request: &Value) -> bool {
    let last = request["user"].as_array().unwrap().last().unwrap().as_str().unwrap();
    last.contains("[mock:sleep") && !request["new"].to_string().contains("A budget cut")
}

fn transcript(world: &World, item: &Item) -> PathBuf {
    let start = world.agent.starts_for(&item.to_string()).remove(0);
    let folder = start.cwd.to_str().unwrap().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    world.home.join(format!(".claude/projects/{folder}/{}.jsonl", start.conversation))
}

fn answer(id: &str, model: &str, input: u64, cached: u64) -> String {
    let usage = json!({"input_tokens": input, "cache_read_input_tokens": cached});
    let message = json!({"id": id, "model": model, "usage": usage});
    format!("{}\n", json!({"type": "assistant", "message": message}))
}

fn append(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let mut file = File::options().append(true).create(true).open(path).unwrap();
    file.write_all(text.as_bytes()).unwrap();
}

#[test]
fn nothing_in_a_transcript_counts_twice_or_lowers_what_is_recorded() {
    let world = World::new();
    let item = agents::started(&world);
    let path = transcript(&world, &item);
    let recorded = || {
        let listed = session(&world, &item)["tokens"].take();
        world.poll_once().ok();
        assert_eq!(usage(&world, "item")[0]["tokens"], listed, "the list reads ahead");
        listed
    };
    assert_eq!(recorded(), 110);

    let line = answer("a", "big", 1000, 70_000);
    let unfinished = answer("b", "big", 2000, 0);
    let (head, tail) = unfinished.split_at(20);
    append(&path, &format!("{line}{line}not json\n{head}"));
    assert_eq!(recorded(), 1110);
    append(&path, tail);
    let subagent = path.with_extension("").join("subagents/workflows/agent-1.jsonl");
    append(&subagent, &format!("{line}{}", answer("c", "small", 4000, 0)));
    assert_eq!(recorded(), 7110);

    // Shorter, with one answer shrunk, one grown and one new.
    let rewritten = [("a", 1), ("b", 2500), ("d", 10_000)];
    fs::write(&path, rewritten.map(|(id, input)| answer(id, "big", input, 0)).concat()).unwrap();
    fs::remove_file(&subagent).unwrap();
    assert_eq!(recorded(), 17_610);

    append(&path, &format!("{}\n", "x".repeat(9 << 20)));
    append(&path, &answer("e", "a\"} 1\n=name", u64::MAX, 0));
    await_recorded(&world, || 1_000_017_610);
    let models = usage(&world, "model");
    assert_eq!(models[0]["key"], "a___1__name");
    assert_eq!((&models[1]["key"], &models[1]["cacheRead"]), (&json!("big"), &json!(70_000)));
}

#[test]
fn usage_and_the_cost_of_a_merge_are_shown_everywhere_and_outlive_the_session() {
    let world = running(By::Poller, "");
    world.cli(&["usage"]).ok().says("nothing is recorded since 30d");
    let title = "=HYPERLINK(\"x\"), and;@more";
    let item = world.github.open_issue("octo/app", "alice", title, "", &[LABEL]);
    world.github.comment(&item, "alice", "the-loop start [agent:spend 499890]");
    wait_for("the first turn", || usage(&world, "item")[0]["tokens"] == 500_000);
    world.cli(&["usage"]).ok().says("500,000").says("unknown");

    world.configure("routing: {prices: {scripted: {input: 4, output: 1004}}}");
    let pull = open_linked_pull(&world, &item);
    world.github.merge(&pull, "alice");
    world.wait_event("work_item.ended", |_| true);
    assert_eq!(session(&world, &item), Value::Null);
    let merged = wait_for("the merge", || Some(usage(&world, "pr")).filter(|it| it[0].is_object()));
    assert_eq!((&merged[0]["key"], &merged[0]["cost"]), (&json!(pull.to_string()), &json!(2.01)));
    world.cli(&["report"]).ok().says("it took 500,000 tokens").says("cost $2.01");

    for (by, key) in [("repo", "octo/app"), ("harness", "claude"), ("model", "scripted")] {
        let rows = world.get(&format!("/api/v1/usage?by={by}&since=1h")).ok().json();
        assert!(rows[0]["key"].as_str().unwrap().ends_with(key), "{rows}");
        assert_eq!((&rows[0]["tokens"], &rows[0]["turns"]), (&json!(500_000), &json!(1)));
    }
    assert_eq!(world.get("/api/v1/usage?since=2999-01-01").ok().json(), json!([]));
    world.get("/api/v1/usage?by=colour").is(400);
    world.cli(&["usage", "--by", "colour"]).exits(2).says("possible values");
    let csv = world.cli(&["usage", "--format", "csv"]).ok().stdout;
    let row = format!("\"{item}\",\"'=HYPERLINK(\"\"x\"\"), and;'@more\",1,500000,499990,10,0,0,");
    assert!(
        csv.lines().nth(1).unwrap().starts_with(&row) && csv.ends_with(",2.01,2.01\n"),
        "{csv}"
    );
    for figure in [
        r#"the_loop_tokens_total{harness="claude",model="scripted",kind="input"} 499990"#,
        r#"the_loop_cost_dollars{harness="claude",model="scripted"} 2.01"#,
    ] {
        wait_for(figure, || world.get("/metrics").ok().body.contains(figure));
    }
}
