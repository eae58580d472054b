//! From `init` to a pull request with the real CLIs, and nobody at the terminal.

use std::fs;

use super::login::give_key;
use super::login_real::Vendors;
use super::*;
use crate::init::init;

const WORK: &str = "git switch -c greet && echo hello >greeting && make test && git add greeting \
    && git commit -m Greet && git fetch && git rebase origin/main && git push -u origin greet \
    && the-loop pr create --title Greet --body Done";

fn opens_a_pull_request(harness: &str, models_host: &str) {
    let vendors = Vendors::new();
    let w = &vendors.w;
    // `init` is to find the token in the environment alone.
    w.set_env_file("GH_TOKEN", "");
    let (remote, own) = (w.remote("octo/app"), w.dir.join("operators-clone"));
    w.git(&w.dir, &["clone", "-q", remote.to_str().unwrap(), own.to_str().unwrap()]);
    let push_to_main = |name: &str, text: &str| {
        fs::write(own.join(name), text).unwrap();
        w.git(&own, &["add", "."]);
        w.git(&own, &["commit", "-qm", &format!("Add {name}")]);
        w.git(&own, &["push", "-q"]);
    };
    push_to_main("Makefile", "test:\n\tgrep hello greeting && touch .git/tested\n");

    run(init(w, &["octo/app", "--harness", harness]).env("GH_TOKEN", github::TOKEN)).ok();
    give_key(w, harness, "sk-made-up").ok();
    let item = w.github.labelled_issue("octo/app", "alice");
    vendors.hears(models_host, "octo/app#1");
    await_state(w, &item, "idle");

    push_to_main("NEWS", "Since the agent began.\n");
    let words = json!({"ref": item.to_string(), "text": format!("[mock:run {WORK}]")});
    Answer::to(http_client().post("http://127.0.0.1:4114/api/v1/sessions/reply").json(&words)).ok();
    let pull =
        wait_for("its pull request", || w.github.get("/repos/octo/app/pulls").get(0).cloned());
    assert_eq!(pull["head"]["ref"], "greet");
    let history = w.git(&remote, &["log", "--format=%s", "greet"]);
    assert_eq!(history, "Greet\nAdd NEWS\nAdd Makefile\nBegin");
    inside(w, &item, "test -e .git/tested").ok();

    await_state(w, &item, "idle");
    assert_eq!(session(w, &item)["agent"]["confined"], true);
    w.cli(&["status", "--strict"]).ok().says("the-loop-poller.service active");
}

#[test]
fn claude_code_opens_a_pull_request() {
    in_sandbox(|| opens_a_pull_request("claude", "api.anthropic.com"));
}

#[test]
fn codex_opens_a_pull_request() {
    in_sandbox(|| opens_a_pull_request("codex", "api.openai.com"));
}
