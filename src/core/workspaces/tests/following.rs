//! Checkouts of a repository that moves on meanwhile.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use super::{Bench, Released, STRATEGIES};
use crate::core::workspaces::forget_branch;

const ITEM: &str = "octo/app#1";
const WHERE: &str = "git branch --show-current; git log -1 --format=%s";

#[test]
fn local_branches_follow_the_remote_unless_they_are_in_use_or_have_commits() {
    let bench = Bench::new("");
    bench.upstream("git push -q origin main:rewritten main:ahead main:busy");
    let first = bench.prepare(ITEM);
    bench
        .sh(&first, "git switch -q ahead; commit own; git switch -q rewritten; git switch -q busy");
    bench.upstream(
        "commit later; git push -q origin main main:ahead main:busy
         git switch -q --orphan anew; commit anew; git push -qf origin anew:rewritten",
    );

    let second = bench.prepare("octo/app#2");
    assert_eq!(bench.sh(&second, "git switch -q main; git switch -qc fix; cat later"), "later");
    let tips = "for name in rewritten ahead busy; do git log -1 --format=%s $name; done";
    assert_eq!(bench.sh(&second, tips), "anew\nown\nBegin");
    assert_eq!(bench.sh(&first, "git status --porcelain"), "");
}

#[test]
fn what_a_force_push_discarded_is_not_unpushed_work() {
    for strategy in STRATEGIES {
        let bench = Bench::new(strategy);
        let push = "git push -qf origin HEAD:refs/heads/fix";
        bench.upstream(&format!("commit first; {push}"));
        let checkout = bench.prepare_pull(ITEM, "fix", "octo/app");
        bench.upstream(&format!("git commit -q --amend -m second; {push}"));
        bench.sh(&checkout, "git fetch -q");
        assert_eq!(bench.release(ITEM, &checkout), Released::Removed);

        let checkout = bench.prepare_pull(ITEM, "fix", "octo/app");
        assert_eq!(bench.sh(&checkout, WHERE), "fix\nsecond");
        bench.upstream(&format!("git commit -q --amend -m third; {push}"));
        bench.sh(&checkout, "git fetch -q; commit own");
        assert_eq!(bench.kept(ITEM, &checkout), "it has 1 unpushed commit");
    }
}

#[test]
fn a_removed_checkout_comes_back_on_its_branch_until_that_is_done_with() {
    for strategy in STRATEGIES {
        let bench = Bench::new(strategy);
        let work = |item: &str, script: &str| {
            let checkout = bench.prepare(item);
            bench.sh(&checkout, script);
            assert_eq!(bench.release(item, &checkout), Released::Removed);
        };
        work(ITEM, "git switch -qc fix/one; commit work; git push -q origin fix/one");
        bench.upstream("git fetch -q; git switch -q fix/one; commit suggestion; git push -q");
        assert_eq!(bench.sh(&bench.prepare(ITEM), WHERE), "fix/one\nsuggestion");
        work(ITEM, "commit more; git push -q");
        forget_branch(&bench.config, &ITEM.parse().unwrap()).unwrap();
        assert_eq!(bench.sh(&bench.prepare(ITEM), WHERE), "Begin");

        let item = "octo/app#2";
        work(item, "commit detached; git push -q origin HEAD:refs/heads/two");
        assert_eq!(bench.sh(&bench.prepare(item), WHERE), "two\ndetached");
        work(item, ":");
        bench.upstream("git push -q origin :two");
        assert_eq!(bench.sh(&bench.prepare(item), WHERE), "Begin");

        work(item, "git switch -qc three; commit merged; git push -q origin three");
        bench.upstream("git fetch -q; git push -q origin origin/three:refs/heads/main");
        assert_eq!(bench.sh(&bench.prepare(item), WHERE), "merged");
    }
}

#[test]
fn a_lock_is_named_while_a_git_holds_it_and_removed_once_that_has_died() {
    let bench = Bench::new("");
    let first = bench.prepare(ITEM);
    let tip = bench.sh(&first, "git rev-parse HEAD");
    bench.upstream("commit later; git push -q origin main");
    let mut holder = Command::new(bench.dir.join("git"));
    holder.args(["update-ref", "--stdin"]).current_dir(&first);
    let mut holder = holder.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let orders = format!("start\nverify refs/remotes/origin/main {tip}\nprepare\n");
    holder.stdin.as_mut().unwrap().write_all(orders.as_bytes()).unwrap();
    let mut answers = BufReader::new(holder.stdout.as_mut().unwrap()).lines();
    assert!(answers.any(|line| line.unwrap() == "prepare: ok"));

    let error = bench.try_prepare("octo/app#2", &|| false).unwrap_err().message;
    holder.kill().unwrap();
    holder.wait().unwrap();
    assert!(error.contains(".git/refs/remotes/origin/main.lock"), "{error}");
    assert!(bench.prepare("octo/app#2").join("later").exists());
    assert!(bench.events().contains("workspace.unlocked"));

    fs::write(bench.sh(&first, "git rev-parse --absolute-git-dir") + "/index.lock", "").unwrap();
    assert_eq!(bench.sh(&bench.prepare(ITEM), "commit work; git log -1 --format=%s"), "work");
}
