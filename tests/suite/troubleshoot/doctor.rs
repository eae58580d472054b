use std::fs::{self, Permissions};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::github::TOKEN;
use crate::support::services::{drop_in, unit_folder};
use crate::support::*;

/// What is not ok. Each of those must come with a fix that a shell can read.
fn complaints(w: &World) -> Vec<Value> {
    let report = w.cli(&["doctor", "--format", "json"]);
    assert!(!report.stdout.contains(TOKEN));
    let mut found = report.json().as_array().unwrap().clone();
    found.retain(|finding| finding["grade"] != "ok");
    for fix in found.iter().map(|finding| finding["fix"].as_str().unwrap()) {
        assert!(!fix.is_empty(), "{report}");
        run(w.command("sh").args(["-n", "-c", fix])).ok();
    }
    assert_eq!(report.code == 1, found.iter().any(|it| it["grade"] == "problem"), "{report}");
    found
}

fn fix_for(found: &[Value], check: &str, words: &str) -> Option<String> {
    let fits = |it: &&Value| it["check"] == check && it["detail"].as_str().unwrap().contains(words);
    Some(found.iter().find(fits)?["fix"].as_str()?.to_owned())
}

#[track_caller]
fn expect(found: &[Value], check: &str, words: &str) -> String {
    fix_for(found, check, words).unwrap_or_else(|| panic!("no {check}: {words} in {found:#?}"))
}

/// Runs the fix of each finding as it is printed, after which the finding must be gone.
#[track_caller]
fn mend(w: &World, wanted: &[(&str, &str)]) {
    let found = complaints(w);
    for (check, words) in wanted {
        run(w.command("sh").args(["-c", &expect(&found, check, words)])).ok();
    }
    let found = complaints(w);
    for (check, words) in wanted {
        assert_eq!(fix_for(&found, check, words), None, "{check}: {words}");
    }
}

#[test]
fn the_printed_fixes_mend_what_was_found() {
    let w = World::new();
    fs::set_permissions(w.env_file(), Permissions::from_mode(0o644)).unwrap();
    fs::set_permissions(&w.root, Permissions::from_mode(0o777)).unwrap();
    fs::remove_dir(&w.workdir).unwrap();
    complaints(&w);
    assert!(w.github.requests().iter().all(|request| request.method == "GET"));
    assert!(!w.root.join("local").exists(), "doctor wrote to the state root");
    mend(
        &w,
        &[
            ("file modes", "can read"),
            ("file modes", "can change"),
            ("label", "no label"),
            ("harness", "spawnWorkdir"),
            ("running", "down: service, poller"),
        ],
    );
    let report = w.cli(&["doctor"]).ok().says("as loop-bot").says("0 problem(s)");
    for check in ["config", "token", "repository", "label", "tmux", "git", "harness", "port"] {
        assert!(report.stdout.contains(&format!("ok       {check} ")), "{report}");
    }
    w.cli(&["doctor", "--strict"]).exits(1).says("MiB free").says("fix: the-loop units install");
}

#[test]
fn each_fault_is_named_and_none_hides_another() {
    let w = World::with(
        "repositories: [octo/app, octo/gone, octo/quiet, octo/closed]\npoling: {}\n\
         routing: {authorizedUsers: [], workspace: {root: checkouts}}",
    );
    w.remote("octo/app");
    w.github.control("repo", json!({"name": "octo/quiet", "has_issues": false}));
    w.github.add_repo("octo/closed");
    w.github.fail("/repos/octo/closed/issues", 403);
    fs::remove_file(w.bin.join("claude")).unwrap();
    w.install("tmux", "#!/bin/sh\necho tmux 2.9a\n");
    let taken = TcpListener::bind(("127.0.0.1", w.webhook_port)).unwrap();
    w.configure("webhooks: {ghWebhook: {enabled: true, secretEnv: UNSET_SECRET}}");

    let found = complaints(&w);
    assert!(expect(&found, "config", "poling").contains(" +"));
    expect(&found, "config", "nobody is heard");
    assert!(expect(&found, "service", "UNSET_SECRET").ends_with(".env"));
    expect(&found, "repository", "octo/gone doesn't exist");
    expect(&found, "repository", "Issues are off in octo/quiet");
    expect(&found, "repository", "octo/closed: reading its issues: GitHub 403");
    expect(&found, "clone", "octo/quiet.git");
    assert_eq!(fix_for(&found, "clone", "octo/app.git"), None);
    expect(&found, "tmux", "2.9a is older");
    expect(&found, "harness", "claude is not on the PATH");
    expect(&found, "port", &taken.local_addr().unwrap().to_string());

    let stale = run(w.command("the-loop").env("GH_TOKEN", "a-stale-token").arg("doctor"));
    stale.says("GitHub 401").says("fix: unset GH_TOKEN\n");
    let config = w.config.to_str().unwrap();
    w.cli(&["-c", config, "doctor"]).says(&format!("&& the-loop -c {config} start"));
    w.set_env_file("GH_TOKEN", &format!("{TOKEN}\u{200b}"));
    expect(&complaints(&w), "token", "invisible");
    w.set_env_file("GH_TOKEN", "a-revoked-token");
    expect(&complaints(&w), "token", "GitHub 401");
    w.github.outage();
    assert!(expect(&complaints(&w), "token", "GitHub").starts_with("curl "));
    fs::write(&w.config, "polling:\n  intervalSeconds: soon\n").unwrap();
    assert!(expect(&complaints(&w), "config", "polling.intervalSeconds").contains(" +2 "));
}

#[test]
fn a_token_or_a_repository_that_will_not_let_it_write_is_named() {
    let w = World::with("repositories: [octo/app, octo/frozen, octo/theirs, octo/old]");
    w.github.control("repo", json!({"name": "octo/frozen", "archived": true}));
    w.github.control("repo", json!({"name": "octo/theirs", "may_push": false}));
    w.github.control("repo", json!({"name": "octo/old", "rename": "octo/new"}));
    let found = complaints(&w);
    assert_eq!(expect(&found, "repository", "is archived"), "gh repo unarchive octo/frozen");
    expect(&found, "repository", "may not write to octo/theirs");
    expect(&found, "repository", "octo/old is now called octo/new");
    assert_eq!(fix_for(&found, "repository", "octo/app"), None);

    let with_token = |scopes: &str, days_left: i64| {
        let expiry = jiff::Timestamp::now() + jiff::SignedDuration::from_hours(24 * days_left + 1);
        let headers = json!({
            "X-OAuth-Scopes": scopes,
            "GitHub-Authentication-Token-Expiration": expiry.strftime("%F %T UTC").to_string(),
        });
        w.github.control("settings", json!({"token_headers": headers}));
        complaints(&w)
    };
    expect(&with_token("gist, read:org", 90), "token", "lacks the scope `repo`");
    expect(&with_token("gist, repo", 2), "token", "expires in 2d");
    assert_eq!(fix_for(&with_token("gist, repo", 90), "token", ""), None);

    let refusing = |message: &str| {
        w.github.heal();
        w.github.control("fault", json!({"path": "/user", "status": 403, "message": message}));
        fix_for(&complaints(&w), "token", "")
    };
    assert_eq!(refusing("Resource not accessible by integration"), None);
    assert!(refusing("Sorry. Your account was suspended.").is_some());
}

#[test]
fn a_repository_without_pull_requests_passes() {
    let w = World::new();
    w.github.control("repo", json!({"name": "octo/app", "has_pull_requests": false}));
    let report = w.cli(&["doctor"]).stdout;
    assert!(report.contains("octo/app") && !report.contains("reading its pulls"), "{report}");
}

#[test]
fn a_revoked_slack_token_is_named() {
    let w = World::new();
    let _slack = slack::Slack::join(&w);
    w.configure("channels: {slack: {read: {mode: socket}}}");
    assert_eq!(fix_for(&complaints(&w), "slack", "invalid_auth"), None);
    w.set_env_file("THE_LOOP_SLACK_BOT_TOKEN", "xoxb-revoked");
    expect(&complaints(&w), "slack", "invalid_auth");
}

#[test]
fn with_units_it_sees_what_they_see_and_not_what_the_shell_does() {
    in_sandbox(|| {
        let w = World::new();
        let without_the_agent = format!("{}:/usr/bin:/bin", binary("").display());
        run(w.command("the-loop").env("PATH", without_the_agent).args(["units", "install"])).ok();
        fs::write(w.env_file(), "").unwrap();
        let from_a_good_shell = run(w.command("the-loop").env("GH_TOKEN", TOKEN).arg("doctor"));
        from_a_good_shell
            .exits(1)
            .says("there is no GitHub token")
            .says("claude is not on the units' PATH")
            .says("fix: loginctl enable-linger");

        fs::write(w.home.join("token"), TOKEN).unwrap();
        drop_in(&w, "the-loop-poller.service", "LoadCredential=GH_TOKEN:%h/token");
        let found = complaints(&w);
        expect(&found, "token", "(in the-loop-api.service)");
        assert_eq!(fix_for(&found, "token", "poller"), None);
        drop_in(&w, "the-loop-api.service", &format!("Environment=GH_TOKEN={TOKEN}"));

        let socket = unit_folder(&w).join("the-loop-api.socket");
        fs::write(&socket, fs::read_to_string(&socket).unwrap() + "# older\n").unwrap();
        mend(&w, &[("harness", "units' PATH"), ("units", "out of date: the-loop-api.socket")]);
        w.cli(&["doctor"]).ok().says("as loop-bot").says("every enabled service runs");
        services::systemctl(&w, &["disable", "the-loop.target"]).ok();
        mend(&w, &[("units", "is disabled")]);
        fs::remove_file(unit_folder(&w).join("the-loop-poller.service")).unwrap();
        services::systemctl(&w, &["daemon-reload"]).ok();
        mend(&w, &[("units", "the-loop-poller.service")]);
        let left = run(w.command("sh").args(["-c", "ls $XDG_RUNTIME_DIR/systemd/user"]));
        assert_eq!(left.stdout, "");
    });
}

#[test]
fn a_folder_that_cannot_be_made_is_named_and_its_fix_leaves_the_system_alone() {
    in_sandbox(|| {
        let w = World::with(
            "state: {root: /var/lib/the-loop}\nrouting: {workspace: {root: /usr/share/checkouts}}",
        );
        let found = complaints(&w);
        for folder in ["/var/lib/the-loop", "/usr/share/checkouts"] {
            let fix = expect(&found, "file modes", &format!("{folder} cannot be written"));
            assert!(fix.starts_with("sudo install -d") && fix.ends_with(folder), "{fix}");
        }
        fs::set_permissions(w.env_file(), Permissions::from_mode(0o200)).unwrap();
        mend(&w, &[("config", "cannot be read")]);
    });
}

#[test]
fn it_asks_git_what_an_agent_would_get_and_blames_no_token_for_the_network() {
    in_sandbox(|| {
        let w = World::with("routing: {workspace: {root: checkouts}}");
        fs::write(w.home.join(".gitconfig"), "").unwrap();
        let set = |key, value| w.git(&w.dir, &["config", "--global", key, value]);
        // Like the helper of a `gh` that was never logged in.
        let helper =
            r#"!f() { test "$GH_TOKEN" && echo username=x && echo "password=$GH_TOKEN"; }; f"#;
        set("credential.helper", helper);
        // No name resolves in the sandbox, and this one resolves nowhere.
        set("url.https://nowhere.invalid/.insteadOf", "https://github.com/");
        let report = run(w.command("the-loop").env("GH_TOKEN", TOKEN).arg("doctor")).exits(1);
        assert!(!report.stdout.contains(TOKEN) && !report.stdout.contains("fix: unset GH_TOKEN"));
        report.says("problem  push").says("gh auth login").says("fix: git ls-remote");
        let found = complaints(&w);
        expect(&found, "clone", "check the host's name");
        expect(&found, "identity", "user.email");

        set("user.name", "Alice");
        set("user.email", "alice@example.invalid");
        set("credential.helper", "!f() { echo username=x; echo password=stored; }; f");
        let found = complaints(&w);
        assert_eq!(["push", "identity"].map(|check| fix_for(&found, check, "")), [None, None]);
        set("credential.helper", helper);
        set("url.git@github.com:.pushInsteadOf", "https://github.com/");
        assert_eq!(fix_for(&complaints(&w), "push", ""), None);
    });
}

#[test]
fn without_a_workspace_it_asks_for_the_shared_folders_origin() {
    let w = World::new();
    w.git(&w.workdir, &["init", "-q"]);
    let push_fix = |origin: &str| {
        w.git(&w.workdir, &["config", "remote.origin.url", origin]);
        fix_for(&complaints(&w), "push", "no credentials for https://nowhere.invalid/app.git")
    };
    assert!(push_fix("https://me@nowhere.invalid/app.git").unwrap().contains("gh auth login"));
    assert_eq!(push_fix("https://me:stored@nowhere.invalid/app.git"), None);
    assert_eq!(push_fix("git@nowhere.invalid:app.git"), None);
}
