//! What `init`, `doctor` and `status` make of a machine where the sandbox works, or doesn't.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use super::*;
use crate::agents::arm;
use crate::init::{fresh_world, init, settings};
use crate::support::github::TOKEN;
use crate::support::services::{observed, observed_in, systemctl};

const REFUSED: &str = "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1";
const OLD: &str = "#!/bin/sh\n[ $1 = --version ] && exec echo bubblewrap 0.4.1
echo 'bwrap: Unknown option --perms' >&2; exit 1";

fn first_run(w: &World, args: &[&str]) -> Output {
    fs::remove_dir_all(&w.root).ok();
    run(init(w, &["octo/app", "--no-start"]).args(args).env("GH_TOKEN", TOKEN)).ok()
}

/// Each finding of this check, as `grade: detail; fix`.
fn findings(w: &World, check: &str) -> String {
    let all = w.cli(&["doctor", "--format", "json"]).json();
    let line = |it: &Value| format!("{}: {}; {}\n", it["grade"], it["detail"], it["fix"]);
    let lines = all.as_array().unwrap().iter().filter(|it| it["check"] == check).map(line);
    lines.collect::<String>().replace('"', "")
}

/// A PATH with all that the world has but bubblewrap.
fn path_without_bubblewrap(w: &World) -> String {
    let folder = w.dir.join("no-bwrap");
    fs::create_dir_all(&folder).unwrap();
    for program in
        fs::read_dir("/usr/bin").unwrap().flatten().filter(|it| it.file_name() != "bwrap")
    {
        symlink(program.path(), folder.join(program.file_name())).unwrap();
    }
    format!("{}:{}:{}", w.bin.display(), binary("").display(), folder.display())
}

#[test]
fn init_turns_the_sandbox_on_and_the_prompts_off_unless_told_not_to() {
    let w = fresh_world();
    for file in [".claude/CLAUDE.md", ".claude/settings.json", ".claude/skills/a/SKILL.md"] {
        fs::create_dir_all(w.home.join(file).parent().unwrap()).unwrap();
        fs::write(w.home.join(file), "").unwrap();
    }
    first_run(&w, &[]).says("may read ~/.claude/CLAUDE.md").says("Run: the-loop login claude");
    let written = settings(&w);
    let read = ["CLAUDE.md", "skills"].map(|name| w.home.join(".claude").join(name));
    assert_eq!(written["routing"]["sandbox"]["enabled"], true);
    assert_eq!(written["routing"]["sandbox"]["read"], json!(read));
    assert_eq!(written["harnesses"][0]["args"], json!(["--dangerously-skip-permissions"]));
    w.cli(&["config", "check", "--strict"]).ok();
    run(&mut init(&w, &["--no-sandbox"])).exits(1).says("`routing.sandbox.enabled` to false");
    run(&mut init(&w, &["--harness", "codex"])).exits(1).says("make codex the default");

    first_run(&w, &["--harness", "codex"]).says("Run: the-loop login codex");
    let args = json!(["-a", "never", "-s", "danger-full-access"]);
    assert_eq!(settings(&w)["harnesses"][0]["args"], args);

    fs::write(w.home.join(".gitconfig"), "[protocol]\nallow = never\n").unwrap();
    first_run(&w, &["--no-sandbox"]).says("gh auth setup-git");
    let written = settings(&w);
    assert_eq!(written["routing"]["sandbox"]["enabled"], false);
    assert!(written["harnesses"][0]["args"][0].as_str().unwrap().starts_with("--allowedTools"));
    assert_eq!(findings(&w, "sandbox"), "");
}

#[test]
fn where_no_sandbox_starts_init_says_why_and_keeps_the_prompts() {
    let w = fresh_world();
    for (bubblewrap, cause) in
        [(OLD, "bubblewrap 0.4.1 is older than 0.5"), (REFUSED, "namespaces")]
    {
        w.install("bwrap", bubblewrap);
        first_run(&w, &[]).says("will run unconfined").says(cause);
        let written = fs::read_to_string(&w.config).unwrap();
        assert!(written.contains("--allowedTools") && !written.contains("sandbox"), "{written}");
    }
    assert!(findings(&w, "sandbox").contains("But "));
}

#[test]
fn the_real_bubblewrap_is_understood_when_user_namespaces_are_off() {
    let w = confined_world();
    // This limit belongs to the new namespace alone.
    let script = "echo 0 >/proc/sys/user/max_user_namespaces && exec the-loop doctor";
    let mut doctor = w.command("unshare");
    run(doctor.args(["--map-root-user", "sh", "-c", script]))
        .exits(1)
        .says("user.max_user_namespaces is 0")
        .says("sudo sysctl --system");
}

#[test]
fn init_finds_what_only_the_children_of_systemd_meet() {
    in_sandbox(|| {
        let w = fresh_world();
        let folder = w.home.join(".config/systemd/user/service.d");
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("strict.conf"), "[Service]\nRestrictNamespaces=yes\n").unwrap();
        systemctl(&w, &["daemon-reload"]).ok();
        first_run(&w, &[]).says("will run unconfined").says("namespace");
    });
}

#[test]
fn doctor_suggests_the_sandbox_and_then_needs_no_push_credentials() {
    let w = World::with("routing: {workspace: {root: checkouts}}");
    fs::write(w.home.join(".gitconfig"), "[protocol]\nallow = never\n").unwrap();
    assert!(findings(&w, "sandbox").starts_with("advice: routing.sandbox.enabled: true"));
    assert!(findings(&w, "push").starts_with("problem"));
    w.configure("routing: {sandbox: {enabled: false}}\nharnesses: [{name: codex, args: [--yolo]}]");
    let found = findings(&w, "sandbox");
    assert!(found.starts_with("warning: prompts are off") && !found.contains("advice"), "{found}");

    w.configure("routing: {sandbox: {enabled: true}}");
    assert_eq!(findings(&w, "sandbox"), "ok: agents are confined; \n");
    assert_eq!(findings(&w, "push"), "");
    assert!(findings(&w, "identity").starts_with("warning"));
    assert!(findings(&w, "login").ends_with("never get yours; the-loop login claude\n"));
    w.configure("harnesses: [{name: codex, default: true, args: [--sandbox=workspace-write]}]");
    assert!(findings(&w, "sandbox").contains("warning: Codex's own sandbox can't start"));
}

#[test]
fn a_broken_sandbox_starts_no_agent_and_is_named_everywhere() {
    for (bubblewrap, cause) in
        [(Some(OLD), "0.4.1 is older"), (None, "bubblewrap is not on the PATH")]
    {
        let w = confined_world();
        w.configure("routing: {delivery: {maxAttempts: 1}}");
        assert!(observed(&w, "sandbox-broken").is_none());
        let path = match bubblewrap {
            Some(program) => {
                w.install("bwrap", program);
                w.path()
            }
            None => path_without_bubblewrap(&w),
        };
        let run =
            |program: &str, args: &[&str]| run(w.command(program).env("PATH", &path).args(args));
        run("the-loop", &["status"]).says("no agent can start").says(cause);
        run("the-loop", &["doctor"]).exits(1).says(cause).says("fix: sudo apt install bubblewrap");

        let item = arm(&w);
        wait_for("the cause on the ticket", || {
            run("the-loop-poller", &["--once"]);
            w.github.bot_comments(&item).iter().any(|body| body.contains(cause))
        });
        let created = run("the-loop", &["standing", "create", "helper", "--prompt", "Hello."]);
        wait_for("the standing session's failure", || {
            let status = run("the-loop", &["status", "--format", "json"]).json();
            format!("{created} {:?}", observed_in(&status, "agent-dead")).contains(cause)
        });
        assert_eq!(w.agent.starts().len(), 0);
    }
}

#[test]
fn the_config_check_warns_of_a_path_that_holds_a_login_or_runs_as_the_operator() {
    let w = confined_world();
    for (paths, warning) in [
        ("read: [~/.claude]", Some("your own claude login")),
        ("read: [~/.codex/auth.json]", Some("your own codex login")),
        ("read: ['~']", Some("your own claude login")),
        ("write: [~/.codex]", Some("your own codex login")),
        ("write: [~/.claude/skills]", Some("would run in your own claude")),
        ("write: [~/.claude.json]", Some("would run in your own claude")),
        ("read: [~/.claude/skills, ~/.codex/AGENTS.md], write: [~/.cache/x]", None),
    ] {
        w.configure("routing: {sandbox: {read: [], write: []}}");
        w.configure(&format!("routing: {{sandbox: {{{paths}}}}}"));
        let checked = w.cli(&["config", "check", "--strict"]);
        match warning {
            Some(warning) => checked.exits(1).says(warning),
            None => checked.ok(),
        };
    }
}
