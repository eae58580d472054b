//! What a confined agent may fetch, with submodules and LFS.

use std::fs;

use super::checkouts::started;
use super::confined_world;
use super::pushes::{upstream, work};
use crate::support::github::TOKEN;
use crate::support::*;

/// The ordinary way is then a port on the sandbox's own loopback, where nothing listens.
const NO_PROXY: &str = "export https_proxy=http://127.0.0.1:9 HTTPS_PROXY=http://127.0.0.1:9";

fn add_submodule(w: &World, parent: &str, url: &str, path: &str) {
    let add = format!("git -c protocol.file.allow=always submodule -q add {url} {path}");
    upstream(w, parent, &format!("{add}; git commit -qm {path}; git push -q"));
}

fn has_mirror(w: &World, repo: &str) -> bool {
    w.dir.join("checkouts/.confined/mirrors/github.com").join(repo).exists()
}

#[test]
fn submodules_of_the_default_branch_can_be_fetched_and_nothing_else_gets_a_credential() {
    let w = confined_world();
    for repo in ["octo/inner", "octo/app-secrets", "stranger/own"] {
        w.remote(repo);
    }
    add_submodule(&w, "octo/lib", "git@github.com:octo/inner.git", "inner");
    add_submodule(&w, "stranger/tool", "../own.git", "own");
    add_submodule(&w, "stranger/tool", "../../octo/app-secrets.git", "secrets");
    add_submodule(&w, "octo/app", "../lib.git", "lib");
    add_submodule(&w, "octo/app", "https://github.com/stranger/tool", "tool");
    // The pinned commit is then on no branch.
    upstream(
        &w,
        "octo/inner",
        "git push -q origin HEAD:refs/pull/1/head; git commit -q --amend -m New; git push -qf",
    );
    w.configure("routing: {workspace: {setup: 'git submodule update --init --recursive lib'}}");
    let (issue, checkout) = started(&w);
    assert!(checkout.join("lib/inner/README.md").exists());
    work(&w, &issue, "git submodule update --init tool; git -C tool submodule update --init own")
        .ok();
    work(&w, &issue, "cd lib; commit work; git push origin HEAD:refs/heads/fix")
        .exits(128)
        .says("can only be fetched");

    let named = "git config -f .gitmodules submodule.s.url ../app-secrets.git; commit other";
    work(
        &w,
        &issue,
        &format!("git reset -q; {named}; git push origin HEAD:refs/heads/fix; git fetch"),
    )
    .ok();
    for url in [
        "https://github.com/octo/app-secrets",
        "the-loop::https://github.com/octo/app/../app-secrets",
    ] {
        work(&w, &issue, &format!("{NO_PROXY}; git ls-remote {url}")).exits(128).says("127.0.0.1");
    }
    assert!(has_mirror(&w, "stranger/own") && !has_mirror(&w, "octo/app-secrets"));
    w.wait_event("git.refused", |event| event["repository"].to_string().contains("app-secrets"));
}

#[test]
fn requests_that_git_would_not_make_are_refused() {
    let w = confined_world();
    let (issue, _) = started(&w);
    let ask = |service: &str, then: &str| {
        let script = format!(
            r#"exec 3<> /dev/tcp/127.0.0.1/18118
            echo 'THE-LOOP/1 {{"request": "git", "repository": "octo/app"}}' >&3; read -r <&3
            echo '{service}' >&3; {then}; cat <&3"#
        );
        w.cli(&["sandbox", "run", &issue.to_string(), "--", "bash", "-ec", &script]).ok()
    };
    ask(r#"{"service": "download", "oid": "../../../HEAD", "size": 1}"#, ":").says("SHA-256");
    let object = format!(r#""service": "upload", "oid": "{}""#, "a".repeat(64));
    ask(&format!(r#"{{{object}, "size": 9000000000}}"#), ":").says("5 GiB at most");
    ask(&format!(r#"{{{object}, "size": 4}}"#), "read -r <&3; printf fake >&3")
        .says("is not the LFS object");
    let send = |text: &str| format!("read -rN4 <&3; printf '{:04x}{text}0000' >&3", text.len() + 4);
    ask(r#"{"service": "fetch"}"#, &send("command=object-info")).says("ERR only");
    ask(r#"{"service": "push"}"#, &send("HEAD --all refs/heads/x")).says("ERR this is no command");
    assert!(!w.dir.join("checkouts/.confined/mirrors/github.com/octo/app/lfs/objects/aa").exists());
}

/// One agent gets a person's file and pushes its own, which another agent then gets.
fn exchange_lfs_files(w: &World, as_person: impl Fn(&str)) {
    as_person(
        "git lfs install; git lfs track '*.bin'; echo theirs > a.bin; git add .; git commit -qm A; git push -q",
    );
    let (checkout, _) = (started(w).1, started(w));
    // Without a host, so that they are on the configured one.
    let (issue, other) = ("octo/app#1", "octo/app#2");
    assert_eq!(fs::read_to_string(checkout.join("a.bin")).unwrap(), "theirs\n");
    work(w, issue, "git switch -qc fix; commit b.bin mine; git push origin fix").ok();
    let seen =
        work(w, other, "git fetch -q; git switch -q fix; cat b.bin; git show HEAD:b.bin").ok();
    assert!(seen.stdout.starts_with("mine\nversion https://git-lfs"), "{}", seen.stdout);
}

#[test]
fn lfs_files_come_and_go() {
    let w = confined_world();
    w.configure("routing: {workspace: {cloneProtocol: ssh}}");
    exchange_lfs_files(&w, |script| drop(upstream(&w, "octo/app", script)));
}

#[test]
fn over_https_the_token_is_used_and_stays_outside() {
    let w = confined_world();
    let remotes = w.remote("octo/app").join("../..").canonicalize().unwrap();
    let server = Server::start("git-over-https", &[remotes.to_str().unwrap(), TOKEN]);
    let host = server.url.trim_start_matches("https://");
    w.configure(&format!("integrations: {{github: {{host: '{host}'}}}}"));
    let certificate = remotes.join("cert.pem");
    w.git(&w.dir, &["config", "--global", "protocol.https.allow", "always"]);
    w.git(&w.dir, &["config", "--global", "http.sslCAInfo", certificate.to_str().unwrap()]);
    exchange_lfs_files(&w, |script| {
        let origin = format!("https://x-access-token:{TOKEN}@{host}/octo/app.git");
        upstream(&w, "octo/app", &format!("git remote set-url origin {origin}; {script}"));
    });
    assert_eq!(fs::read_dir(remotes.join("lfs")).unwrap().count(), 2);
    run(w.command("grep").args(["-rlF", "-D", "skip", TOKEN]).arg(w.dir.join("checkouts")))
        .exits(1);

    w.set_env_file("GH_TOKEN", "revoked");
    work(&w, "octo/app#1", "git fetch").exits(128).says("Authentication failed");
    assert_eq!(w.events("git.failed").len(), 1);
}

#[test]
fn under_units_a_checkout_is_made_pushed_from_and_removed() {
    in_sandbox(|| {
        let w = confined_world();
        w.remote("octo/lib");
        add_submodule(&w, "octo/app", "../lib.git", "lib");
        w.configure("routing: {workspace: {setup: 'git submodule update --init'}}");
        w.cli(&["units", "install"]).ok();
        w.start();
        let issue = w.github.labelled_issue("octo/app", "alice");
        w.github.comment(&issue, "alice", "the-loop start");
        let checkout = w.agent.wait_for_prompt("octo/app#1").cwd;
        assert!(checkout.join("lib/README.md").exists());
        work(&w, &issue, "git switch -qc fix; commit work; git push origin fix").ok();
        w.github.comment(&issue, "alice", "the-loop stop");
        w.wait_event("workspace.cleaned", |_| true);
    });
}
