//! Checkouts as the programs make them. Healing and removal are tested beside the code.

use std::fs;
use std::io::{BufRead, BufReader};
use std::net::TcpListener;

use crate::support::github::TOKEN;
use crate::support::*;

/// A world whose GitHub is an Enterprise host that serves git only to the token.
fn enterprise() -> (World, Server, String) {
    let w = World::new();
    let remotes = w.remote("octo/app").join("../..").canonicalize().unwrap();
    let server = Server::start("git-over-https", &[remotes.to_str().unwrap(), TOKEN]);
    let host = server.url.trim_start_matches("https://").to_owned();
    let (work, trace) = (w.dir.join("checkouts"), w.dir.join("trace"));
    w.configure(&format!(
        "integrations: {{github: {{host: '{host}'}}}}\nrouting: {{workspace: {{root: '{}'}}}}",
        work.display()
    ));
    for (key, value) in [
        ("protocol.https.allow", "always"),
        ("http.sslCAInfo", remotes.join("cert.pem").to_str().unwrap()),
        ("credential.helper", "store"),
        // Records the argv of git and of everything that it starts.
        ("trace2.normalTarget", trace.to_str().unwrap()),
    ] {
        w.git(&w.dir, &["config", "--global", key, value]);
    }
    (w, server, host)
}

#[test]
fn a_private_enterprise_repository_is_cloned_and_the_token_is_left_nowhere() {
    in_sandbox(|| {
        let (w, _server, host) = enterprise();
        w.cli(&["units", "install"]).ok();
        w.start();
        let start_one = |count| {
            let issue = w.github.labelled_issue("octo/app", "alice");
            w.github.comment(&issue, "alice", "the-loop start");
            wait_for("an agent", || w.agent.starts().into_iter().nth(count)).cwd
        };
        let checkout = start_one(0);
        assert!(checkout.join("README.md").exists());
        assert_eq!(
            w.git(&checkout, &["remote", "get-url", "origin"]),
            format!("https://{host}/octo/app.git")
        );

        // A hook that an agent leaves in the shared clone must not see the next fetch's token.
        let hook = w.dir.join(format!("checkouts/{host}/octo/app/.git/hooks/post-checkout"));
        fs::write(w.dir.join("hook"), "#!/bin/sh\nenv > leaked\n").unwrap();
        run(w.command("install").arg("-D").arg("hook").arg(hook)).ok();
        assert!(start_one(1).join("README.md").exists());

        assert!(fs::read_to_string(w.dir.join("trace")).unwrap().contains("remote-https"));
        let mut search = w.command("grep");
        search
            .args(["-rlF", "-D", "skip", TOKEN, "checkouts", "trace"])
            .arg(&w.home)
            .arg(w.root.join("logs"));
        run(&mut search).exits(1);
        assert!(!run(w.command("journalctl").arg("--user")).ok().stdout.contains(TOKEN));
    });
}

#[test]
fn stop_keeps_unpushed_work_and_says_where() {
    let w = World::with("routing: {workspace: {root: checkouts}}");
    w.remote("octo/app");
    let issue = w.github.labelled_issue("octo/app", "alice");
    let say = |text| {
        w.github.comment(&issue, "alice", text);
        w.poll_once().ok();
    };
    say("the-loop start");
    let checkout = wait_for("an agent", || w.agent.starts().pop()).cwd;
    w.git(&checkout, &["commit", "--allow-empty", "-qm", "Work"]);

    say("the-loop stop");
    assert_eq!(w.git(&checkout, &["log", "-1", "--format=%s"]), "Work");
    let comments = w.github.bot_comments(&issue).join("\n");
    assert!(
        comments.contains(checkout.to_str().unwrap()) && comments.contains("1 unpushed commit"),
        "{comments}"
    );

    w.git(&checkout, &["push", "-q", "origin", "HEAD:refs/heads/work"]);
    say("the-loop cleanup");
    assert!(!checkout.exists());
}

#[test]
fn a_setup_that_outlives_its_daemon_ends_before_the_next_begins() {
    in_sandbox(|| {
        let w = World::new();
        w.remote("octo/app");
        let setup = format!(
            "cd {}; trap \"\" TERM; exec 9> lock; flock -n 9 || touch overlap; echo >> runs; \
             until test -e go; do sleep 0.1; done",
            w.dir.display()
        );
        w.configure(&format!("routing: {{workspace: {{root: checkouts, setup: '{setup}'}}}}"));
        w.cli(&["units", "install"]).ok();
        w.start();
        let issue = w.github.labelled_issue("octo/app", "alice");
        w.github.comment(&issue, "alice", "the-loop start");
        let runs = || fs::read(w.dir.join("runs")).map_or(0, |lines| lines.len());
        wait_for("the setup", || runs() == 1);

        services::signal(services::pid_of(&w, "poller"), Signal::KILL);
        wait_for("the next setup", || runs() > 1);
        fs::write(w.dir.join("go"), "").unwrap();
        w.agent.wait_for_prompt("octo/app#1");
        assert!(!w.dir.join("overlap").exists());
    });
}

#[test]
fn a_start_after_a_stop_is_on_the_agents_branch_and_one_after_a_reset_is_not() {
    let w = World::with("routing: {workspace: {root: checkouts}}");
    w.remote("octo/app");
    let issue = w.github.labelled_issue("octo/app", "alice");
    let say = |text| {
        w.github.comment(&issue, "alice", text);
        w.poll_once().ok();
    };
    let start = |nth| {
        say("the-loop start");
        wait_for("an agent", || w.agent.prompts().into_iter().nth(nth)).cwd
    };
    let checkout = start(0);
    w.git(&checkout, &["switch", "-qc", "fix"]);
    w.git(&checkout, &["commit", "--allow-empty", "-qm", "Work"]);
    w.git(&checkout, &["push", "-q", "origin", "fix"]);
    say("the-loop stop");
    assert!(!checkout.exists());
    assert_eq!(w.git(&start(1), &["branch", "--show-current"]), "fix");
    let commit = w.git(&checkout, &["rev-parse", "--short", "HEAD"]);
    w.agent.wait_for_prompt(&format!("It is on the branch `fix`, at commit {commit}."));

    w.cli(&["sessions", "reset", &issue.to_string()]).ok();
    w.github.set_clock(2);
    assert_eq!(w.git(&start(2), &["log", "-1", "--format=%s"]), "Begin");
    wait_for("the third prompt", || w.agent.prompts().len() == 3);
    assert_eq!(w.agent.count("checkout was made again"), 1);
}

#[test]
fn a_checkout_that_a_restart_made_again_is_told_of_once_in_the_next_prompt() {
    let w = World::with("routing: {workspace: {root: checkouts}}");
    w.remote("octo/app");
    let issue = w.github.labelled_issue("octo/app", "alice");
    let say = |text| {
        w.github.comment(&issue, "alice", text);
        w.poll_once().ok();
    };
    say("the-loop start");
    let checkout = w.agent.wait_for_prompt("octo/app#1").cwd;
    crate::agents::await_state(&w, &issue, "idle");
    fs::remove_dir_all(checkout).unwrap();
    w.cli(&["sessions", "restart", "--all"]).ok();
    w.start();

    w.github.comment(&issue, "alice", "Carry on");
    assert!(w.agent.wait_for_prompt("Carry on").text.contains("It is on no branch, at commit"));
    w.github.comment(&issue, "alice", "Once more");
    w.agent.wait_for_prompt("Once more");
    assert_eq!(w.agent.count("checkout was made again"), 1);
}

#[test]
fn under_units_the_proxy_and_the_ca_reach_git_and_the_setup() {
    in_sandbox(|| {
        let (w, _server, _) = enterprise();
        let certificate = w.git(&w.dir, &["config", "--global", "http.sslCAInfo"]);
        w.git(&w.dir, &["config", "--global", "--unset", "http.sslCAInfo"]);
        w.configure("routing: {workspace: {setup: 'printenv HTTPS_PROXY no_proxy ODD > seen'}}");
        w.configure("env: {sessionPassthrough: [ODD]}");
        w.cli(&["doctor"]).exits(1).says("name your CA's file").says("fix: git config");

        // One from the installing shell, one from the env file and one from a drop-in.
        let proxy = "http://me:100%25@127.0.0.1:9";
        run(w.command("the-loop").env("HTTPS_PROXY", proxy).args(["units", "install"])).ok();
        let odd = r#"a "b" \c $d `e` #f"#;
        let saved = fs::read_to_string(w.env_file()).unwrap();
        fs::write(w.env_file(), format!("{saved}\nno_proxy=127.0.0.1\nODD='{odd}'\n")).unwrap();
        let trust = format!("Environment=GIT_SSL_CAINFO={certificate}");
        services::drop_in(&w, "the-loop-poller.service", &trust);
        w.start();
        let issue = w.github.labelled_issue("octo/app", "alice");
        w.github.comment(&issue, "alice", "the-loop start");
        let checkout = wait_for("an agent", || w.agent.starts().pop()).cwd;
        let seen = fs::read_to_string(checkout.join("seen")).unwrap();
        assert_eq!(seen, format!("{proxy}\n127.0.0.1\n{odd}\n"));
        wait_for("the files of variables to go", || {
            !run(w.command("sh").args(["-c", "ls $XDG_RUNTIME_DIR"]))
                .stdout
                .contains("the-loop-env")
        });
    });
}

#[test]
fn the_env_files_proxy_and_ca_serve_our_own_calls_and_stay_out_of_the_units() {
    in_sandbox(|| {
        let (w, server, _) = enterprise();
        let set_api = |url: &str| {
            w.configure(&format!("integrations: {{github: {{api: {{baseUrl: '{url}'}}}}}}"));
        };
        // This server takes no API token, so its 401 shows that it was trusted.
        set_api(&server.url);
        w.cli(&["doctor"]).says("invalid peer certificate");
        w.set_env_file("SSL_CERT_FILE", "/nonexistent.pem");
        w.cli(&["doctor"]).says("lead to no certificate");
        w.set_env_file("SSL_CERT_FILE", &w.git(&w.dir, &["config", "--global", "http.sslCAInfo"]));
        w.cli(&["doctor"]).says("401");

        let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = format!("http://me:hunter2@{}", proxy.local_addr().unwrap());
        w.set_env_file("HTTPS_PROXY", &address);
        set_api("https://github.invalid");
        let units = |verb| {
            let shell = [("HTTPS_PROXY", &*address), ("http_proxy", "http://me:own@127.0.0.1:9")];
            run(w.command("the-loop").envs(shell).args(["units", verb])).ok()
        };
        let printed = units("print").says("http_proxy=http://(hidden)@127.0.0.1:9").stdout;
        assert!(!printed.contains("hunter2") && !printed.contains("me:own"));
        units("install");
        let unit = services::unit_folder(&w).join("the-loop-poller.service");
        let unit = fs::read_to_string(unit).unwrap();
        assert!(unit.contains("me:own") && !unit.contains("hunter2") && !unit.contains("SSL_CERT"));

        services::systemctl(&w, &["start", "--no-block", "the-loop-poller.service"]).ok();
        proxy.set_nonblocking(true).unwrap();
        let (call, _) = wait_for("a call to the proxy", || proxy.accept().ok());
        let lines = BufReader::new(call).lines().map(Result::unwrap);
        let head = Vec::from_iter(lines.take_while(|line| !line.is_empty())).join("\n");
        assert!(head.starts_with("CONNECT github.invalid:443"), "{head}");
        assert!(head.contains("Basic bWU6aHVudGVyMg=="), "{head}");
    });
}
