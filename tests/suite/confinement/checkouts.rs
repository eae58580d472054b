//! A confined item's checkout: where it starts, and how it is kept, healed and carried.

use std::fs;
use std::path::PathBuf;

use super::{confined_world, inside};
use crate::agents::tell;
use crate::support::github::Item;
use crate::support::*;

/// Returns the agent's checkout.
#[track_caller]
pub fn start(w: &World, item: &Item) -> PathBuf {
    let before = w.agent.prompts().len();
    tell(w, item, "the-loop start");
    wait_for("an agent", || w.agent.prompts().into_iter().nth(before)).cwd
}

#[track_caller]
pub fn started(w: &World) -> (Item, PathBuf) {
    let issue = w.github.labelled_issue("octo/app", "alice");
    let checkout = start(w, &issue);
    (issue, checkout)
}

/// Runs a script in a person's new clone of a repository.
#[track_caller]
pub fn as_person(w: &World, repo: &str, script: &str) -> String {
    let clone = tempfile::tempdir_in(&w.dir).unwrap();
    w.remote(repo);
    let script = format!("git clone -q https://github.com/{repo}.git .\n{script}");
    run(w.command("sh").current_dir(&clone).args(["-ec", &script])).ok().stdout.trim().to_owned()
}

fn last_reason(w: &World) -> String {
    w.events("workspace.kept").pop().unwrap()["reason"].as_str().unwrap().to_owned()
}

fn turn_sandbox(w: &World, on: bool) {
    w.configure(&format!("routing: {{sandbox: {{enabled: {on}}}}}"));
}

#[test]
fn a_fresh_start_takes_one_sandbox_for_git_and_leaves_nothing_after_a_cleanup() {
    let w = confined_world();
    let count = w.dir.join("sandboxes");
    w.intercept("bwrap", &format!("echo >> '{}'", count.display()));
    let (issue, checkout) = started(&w);
    assert_eq!(fs::read(&count).unwrap().len(), 2, "one for git, and one for the agent");

    let look = "git config remote.origin.url; git status -sb; git count-objects; cat README.md";
    let seen = inside(&w, &issue, look).ok().stdout;
    let expected = "https://github.com/octo/app.git\n## HEAD (no branch)\n0 objects, 0 kilobytes\n";
    assert_eq!(seen, format!("{expected}# octo/app\n"));
    inside(&w, &issue, "cd .git/objects; touch $(cat info/alternates)/x")
        .exits(1)
        .says("Read-only");

    inside(&w, &issue, "mkdir -p .git/a/b ~/a/b; chmod 500 .git/a ~/a .").ok();
    tell(&w, &issue, "the-loop cleanup");
    for folder in [checkout.parent().unwrap(), &w.dir.join("checkouts/.confined/homes")] {
        assert_eq!(fs::read_dir(folder).unwrap().count(), 0, "{}", folder.display());
    }
}

#[test]
fn a_cleanup_keeps_work_that_lies_in_the_agents_home() {
    let w = confined_world();
    let (issue, _) = started(&w);
    inside(&w, &issue, "git clone -q https://github.com/octo/app ~/lib; echo mine >~/lib/new").ok();
    tell(&w, &issue, "the-loop cleanup");
    assert!(last_reason(&w).ends_with("/lib"), "{}", last_reason(&w));
    inside(&w, &issue, "rm ~/lib/new").ok();
    tell(&w, &issue, "the-loop cleanup");
    assert_eq!(fs::read_dir(w.dir.join("checkouts/.confined/homes")).unwrap().count(), 0);
}

#[test]
fn a_pull_request_starts_on_its_branch_or_else_on_its_head() {
    let w = confined_world();
    let pulls = ["topic", "gone"].map(|head| w.github.open_pull("octo/app", "alice", head, ""));
    let push = "git commit -q --allow-empty -m Topic; git push -q origin HEAD:topic
        git commit -q --allow-empty -m Gone; git push -q origin HEAD:refs/pull/2/head";
    as_person(&w, "octo/app", push);
    for (pull, stands) in pulls.iter().zip(["topic...origin/topic\nTopic", "(no branch)\nGone"]) {
        w.github.add_label(pull, "alice", github::LABEL);
        let checkout = start(&w, pull);
        inside(&w, pull, "git status -sb; git log -1 --format=%s").ok().says(stands);
        tell(&w, pull, "the-loop stop");
        assert!(!checkout.exists());
    }
}

#[test]
fn nothing_that_an_agent_plants_in_git_runs_outside() {
    let w = confined_world();
    let (issue, checkout) = started(&w);
    // Inside, the folder of this file is not there.
    let proof = w.dir.join("ran-outside");
    let plant = format!(
        r#"printf '#!/bin/sh\ntouch .git/ran {}\n' > .git/planted; chmod +x .git/planted
        mkdir -p .git/hooks .git/info
        for hook in post-checkout reference-transaction post-index-change; do cp .git/planted .git/hooks/$hook; done
        git config core.fsmonitor "$PWD/.git/planted"; git config filter.x.clean "$PWD/.git/planted"
        echo '* filter=x' > .git/info/attributes; echo '# octo/ppa' > README.md"#,
        proof.display()
    );
    inside(&w, &issue, &plant).ok();
    tell(&w, &issue, "the-loop stop");
    assert!(last_reason(&w).contains("1 uncommitted file"));
    assert!(checkout.join(".git/ran").exists(), "the filter ran inside");
    start(&w, &issue);
    tell(&w, &issue, "the-loop stop");
    turn_sandbox(&w, false);
    let unconfined = start(&w, &issue);
    w.git(&unconfined, &["status"]);
    assert!(!proof.exists());
}

#[test]
fn a_git_folder_that_points_elsewhere_is_not_followed() {
    let w = confined_world();
    let other = w.dir.join("other");
    w.git(&w.dir, &["init", "-q", "other"]);
    fs::write(other.join(".git/commondir"), ".").unwrap();
    fs::write(other.join(".git/index.lock"), "").unwrap();
    w.configure("routing: {workspace: {setup: 'true'}}");
    let (issue, checkout) = started(&w);
    let other = other.display();
    let swaps =
        [format!("ln -s {other}/.git"), format!("echo gitdir: {other}/.git >"), "mkfifo".into()];
    for (count, swap) in swaps.iter().enumerate() {
        inside(&w, &issue, &format!("rm -rf .git; {swap} .git")).ok();
        tell(&w, &issue, "the-loop stop");
        assert!(last_reason(&w).contains("git no longer knows it"));
        assert_eq!(start(&w, &issue), checkout);
        assert_eq!(w.events("workspace.set_aside").len(), count + 1);
    }
    let links = format!("ln -s {other}/.git .git/reftable; touch .git/HEAD.lock work");
    inside(&w, &issue, &links).ok();
    tell(&w, &issue, "the-loop stop");
    start(&w, &issue);
    assert!(!checkout.join(".git/HEAD.lock").exists());
    assert!(w.dir.join("other/.git/index.lock").exists());
    assert!(!w.dir.join("other/.git/the-loop-setup-done").exists());
}

#[test]
fn the_setup_runs_inside_and_once() {
    let w = confined_world();
    let setup = format!("test ! -e {}; echo $THE_LOOP_WORK_ITEM >> runs", w.env_file().display());
    w.configure(&format!("routing: {{workspace: {{setup: '{setup}'}}}}"));
    let (issue, checkout) = started(&w);
    let runs = || fs::read_to_string(checkout.join("runs")).unwrap();
    tell(&w, &issue, "the-loop stop");
    start(&w, &issue);
    assert_eq!(runs(), "github:octo/app#1\n");

    tell(&w, &issue, "the-loop stop");
    fs::remove_dir_all(&checkout).unwrap();
    start(&w, &issue);
    assert_eq!(runs(), "github:octo/app#1\n");
}

#[test]
fn a_lost_mirror_is_made_again_and_a_moved_root_needs_nothing() {
    let w = confined_world();
    as_person(
        &w,
        "octo/app",
        "git commit -q --allow-empty -m Brief; git push -q origin HEAD:brief",
    );
    let (broken, checkout) = started(&w);
    as_person(&w, "octo/app", "git push -q origin :brief");
    let (whole, _) = started(&w);
    for item in [&broken, &whole] {
        inside(&w, item, "touch work").ok();
        tell(&w, item, "the-loop stop");
    }
    fs::remove_dir_all(w.dir.join("checkouts/.confined/mirrors")).unwrap();
    assert!(start(&w, &whole).join("work").exists());
    assert!(!start(&w, &broken).join("work").exists());
    let aside = w.events("workspace.set_aside").pop().unwrap();
    assert!(checkout.join(aside["path"].as_str().unwrap()).join("work").exists());

    tell(&w, &whole, "the-loop stop");
    fs::rename(w.dir.join("checkouts"), w.dir.join("moved")).unwrap();
    w.configure(&format!("routing: {{workspace: {{root: '{}/moved'}}}}", w.dir.display()));
    tell(&w, &whole, "the-loop start");
    inside(&w, &whole, "git fsck; git status -s").ok().says("?? work");
}

#[test]
fn work_goes_along_when_the_sandbox_is_turned_on_and_off() {
    let w = confined_world();
    as_person(&w, "octo/app", "touch doomed; git add .; git commit -qm More; git push -q");
    turn_sandbox(&w, false);
    let (issue, first) = started(&w);
    let work = "git switch -qc earlier; git commit -q --allow-empty -m Earlier
        git switch -qc fix origin/main; echo 1 > one; git add one; git commit -qm One
        echo changed >> README.md; rm doomed; ln -s /nowhere link; echo new > 'a file'";
    run(w.command("sh").current_dir(&first).args(["-ec", work])).ok();
    let look = "git branch --show-current; git log --format=%H fix earlier; git status -s; cat a*";
    let outside =
        |at: &PathBuf| run(w.command("sh").current_dir(at).args(["-ec", look])).ok().stdout;
    let before = outside(&first);
    tell(&w, &issue, "the-loop stop");

    turn_sandbox(&w, true);
    let confined = start(&w, &issue);
    assert!(confined.starts_with(w.dir.join("checkouts/.confined")) && !first.exists());
    assert_eq!(inside(&w, &issue, look).ok().stdout, before);
    inside(&w, &issue, "git stash -q").ok();
    tell(&w, &issue, "the-loop stop");

    turn_sandbox(&w, false);
    w.github.comment(&issue, "alice", "the-loop start");
    w.poll_once();
    w.wait_event("*", |event| event.to_string().contains("it has a stash; mend that"));
    assert!(confined.exists() && !first.exists());
    tell(&w, &issue, "the-loop stop");
    w.git(&confined, &["stash", "pop", "-q"]);
    assert_eq!(outside(&start(&w, &issue)), before);
    assert!(!confined.exists());
}

#[test]
fn a_session_that_was_registered_elsewhere_gets_the_confined_checkout() {
    let w = confined_world();
    let issue = w.github.labelled_issue("octo/app", "alice");
    let (item, folder) = (issue.to_string(), w.dir.join("elsewhere"));
    fs::create_dir(&folder).unwrap();
    w.poll_once().ok();
    let session =
        ["--harness", "claude", "--harness-session-id", "abc", "--cwd", folder.to_str().unwrap()];
    w.cli(&[&["sessions", "register", &item], &session[..]].concat()).ok();
    tell(&w, &issue, "Carry on");
    assert!(w.agent.wait_for_prompt("Carry on").cwd.starts_with(w.dir.join("checkouts/.confined")));
}

#[test]
fn a_stop_ends_a_confined_setup_and_a_squashed_branch_counts_as_pushed() {
    let w = confined_world();
    let wait =
        "touch ~/.scripted-agent/begun; until test -e ~/.scripted-agent/go; do sleep 0.05; done";
    w.configure(&format!("routing: {{workspace: {{setup: '{wait}'}}}}"));
    w.start();
    let issue = w.github.labelled_issue("octo/app", "alice");
    w.github.comment(&issue, "alice", "the-loop start");
    wait_for("the setup", || w.home.join(".scripted-agent/begun").exists());
    w.github.comment(&issue, "alice", "the-loop stop");
    w.wait_event("workspace.cleaned", |_| true);

    fs::write(w.home.join(".scripted-agent/go"), "").unwrap();
    w.github.comment(&issue, "alice", "the-loop start");
    w.agent.wait_for_prompt("octo/app#1");
    inside(
        &w,
        &issue,
        "git switch -qc fix; git commit -q --allow-empty -m Work; git push origin fix",
    )
    .ok();
    as_person(&w, "octo/app", "git push -q origin origin/fix:refs/pull/2/head :fix");
    inside(&w, &issue, "git fetch --prune").ok();
    w.github.comment(&issue, "alice", "the-loop stop");
    wait_for("the second removal", || w.events("workspace.cleaned").len() == 2);
}
