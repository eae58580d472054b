use std::fs;

use super::{Bench, Released, STRATEGIES};
use crate::store::file::with_suffix;

#[test]
fn each_item_gets_the_current_default_branch_in_its_documented_place() {
    let places = [
        "work/.worktrees/github.com/octo/app/github-octo-app-1",
        "work/.work-items/github-octo-app-1/github.com/octo/app",
    ];
    for (strategy, place) in STRATEGIES.into_iter().zip(places) {
        let bench = Bench::new(strategy);
        let first = bench.prepare("octo/app#1");
        assert_eq!(first, bench.dir.join(place));
        assert_eq!(
            bench.sh(&first, "git status --porcelain; git config remote.origin.url"),
            "https://github.com/octo/app.git"
        );

        bench.upstream("git switch -qc trunk; commit later; git push -q origin trunk");
        bench.sh(&bench.dir, "git -C remotes/octo/app.git symbolic-ref HEAD refs/heads/trunk");
        assert!(bench.prepare("octo/app#2").join("later").exists());
        assert_eq!(bench.prepare("Octo/APP#1"), first);
        assert!(!first.join("later").exists(), "a checkout in use is never moved");
    }
}

#[test]
fn colliding_slugs_stay_apart() {
    for strategy in STRATEGIES {
        let bench = Bench::new(strategy);
        let [one, two] = ["a-b/c", "a/b-c"].map(|name| {
            bench.add_remote(name);
            let checkout = bench.prepare(&format!("{name}#1"));
            assert_eq!(bench.sh(&checkout, "cat README"), name);
            checkout
        });
        assert_eq!(bench.release("a-b/c#1", &two), Released::NotOurs);
        assert_eq!(bench.release("a-b/c#1", &one), Released::Removed);
        assert!(two.join("README").exists());
    }
}

#[test]
fn items_started_together_share_one_clone() {
    let bench = &Bench::new("");
    std::thread::scope(|scope| {
        for number in [1, 1, 2, 3, 4] {
            scope.spawn(move || {
                assert!(bench.prepare(&format!("octo/app#{number}")).join("README").exists())
            });
        }
    });
    assert_eq!(
        bench.sh(&bench.dir.join("work/github.com/octo/app"), "git worktree list").lines().count(),
        5
    );
}

#[test]
fn a_pull_request_gets_its_branch_or_else_its_head() {
    for strategy in STRATEGIES {
        let bench = Bench::new(strategy);
        bench.upstream("commit ours; git push -q origin HEAD:refs/heads/fix/x; commit theirs; git push -q origin HEAD:refs/pull/8/head HEAD:refs/pull/9/head");
        let ours = bench.prepare_pull("octo/app#7", "fix/x", "octo/app");
        assert_eq!(bench.sh(&ours, "commit more; git push -q; git branch --show-current"), "fix/x");

        let fork = bench.prepare_pull("octo/app#8", "main", "stranger/app");
        let deleted = bench.prepare_pull("octo/app#9", "--gone", "octo/app");
        for checkout in [fork, deleted] {
            assert_eq!(bench.sh(&checkout, "git branch --show-current; cat theirs"), "theirs");
        }
    }
}

#[test]
fn a_branch_is_never_taken_from_another_checkout_or_reset_over_its_commits() {
    let bench = Bench::new("");
    let issue = bench.prepare("octo/app#1");
    bench.sh(&issue, "git switch -qc fix; commit pushed; git push -q origin fix; commit local");
    let beside = bench.prepare_pull("octo/app#2", "fix", "octo/app");
    assert_eq!(bench.sh(&beside, "git branch --show-current; git log -1 --format=%s"), "pushed");

    bench.sh(&issue, "git switch -q --detach");
    let after = bench.prepare_pull("octo/app#3", "fix", "octo/app");
    assert_eq!(bench.sh(&after, "git branch --show-current; git log -1 --format=%s"), "fix\nlocal");
}

#[test]
fn a_deleted_worktree_comes_back_with_its_commits() {
    let bench = Bench::new("");
    let [detached, on_branch] = ["octo/app#1", "octo/app#2"].map(|item| bench.prepare(item));
    bench.sh(&detached, "commit one; git worktree lock .");
    bench.sh(&on_branch, "git switch -qc fix; commit two");
    fs::remove_dir_all(detached).unwrap();
    fs::remove_dir_all(on_branch).unwrap();
    bench.prepare("octo/app#3");

    assert_eq!(bench.sh(&bench.prepare("octo/app#1"), "cat one"), "one");
    assert_eq!(
        bench.sh(&bench.prepare("octo/app#2"), "git branch --show-current; cat two"),
        "fix\ntwo"
    );
}

#[test]
fn files_that_git_has_lost_track_of_are_set_aside() {
    let damages = [
        "rm -r work/github.com/octo/app/.git/worktrees",
        "rm -rf work/github.com",
        "rm -rf work/github.com/octo/app/.git",
    ];
    for damage in damages {
        let bench = Bench::new("");
        let checkout = bench.prepare("octo/app#1");
        bench.sh(&checkout, "echo precious > draft");
        bench.sh(&bench.dir, damage);
        assert!(bench.kept("octo/app#1", &checkout).contains("only copy"));

        assert_eq!(bench.prepare("octo/app#1"), checkout);
        assert_eq!(
            bench.sh(&checkout, "git status --porcelain; cat README ../*~kept-*/draft"),
            "octo/app\nprecious"
        );
        assert!(bench.events().contains("github-octo-app-1~kept-"));
    }
}

#[test]
fn a_moved_root_and_a_changed_strategy_keep_their_checkouts() {
    let mut bench = Bench::new("");
    bench.sh(&bench.prepare("octo/app#1"), "echo precious > draft");
    bench.sh(&bench.dir, "mv work elsewhere; ln -s elsewhere work; sed -i 's#/work/#/old/#' elsewhere/.worktrees/*/*/*/*/.git");
    bench.reconfigure("strategy: clone");
    assert_eq!(bench.sh(&bench.prepare("octo/app#1"), "git status --porcelain"), "?? draft");
}

#[test]
fn a_half_made_checkout_is_made_again() {
    for strategy in STRATEGIES {
        let bench = Bench::new(strategy);
        let checkout = bench.prepare("octo/app#1");
        fs::remove_file(checkout.join("README")).unwrap();
        fs::write(with_suffix(&checkout, "~scrap"), "").unwrap();
        assert!(bench.prepare("octo/app#1").join("README").exists());
        assert_eq!(fs::read_dir(checkout.parent().unwrap()).unwrap().count(), 1);
    }
}

#[test]
fn a_repository_that_cannot_be_cloned_says_why_and_works_once_it_can() {
    for strategy in STRATEGIES {
        let bench = Bench::new(strategy);
        let error = || bench.try_prepare("octo/new#1", &|| false).unwrap_err().message;
        assert!(error().contains("git clone https://github.com/octo/new.git failed"));
        bench.sh(&bench.dir, "git init -q --bare remotes/octo/new.git");
        assert!(error().contains("push a first commit"));
        bench.add_remote("octo/new");
        assert!(bench.prepare("octo/new#1").join("README").exists());
    }
}

#[test]
fn setup_runs_until_it_succeeds_once_in_each_checkout() {
    let mut bench = Bench::new("");
    fs::write(bench.dir.join(".env"), "PASSED=yes\nWITHHELD=no\nGH_TOKEN=no").unwrap();
    bench.reconfigure(
        r#"setup: 'echo "$THE_LOOP_WORK_ITEM $PASSED$WITHHELD$GH_TOKEN" >> ignored; ls ../go'"#,
    );
    let error = bench.try_prepare("octo/app#1", &|| false).unwrap_err().message;
    assert!(error.starts_with("routing.workspace.setup in ") && error.contains("../go"), "{error}");

    bench.sh(&bench.dir, "touch work/.worktrees/github.com/octo/app/go");
    bench.prepare("octo/app#1");
    let runs = || fs::read_to_string(bench.prepare("octo/app#1").join("ignored")).unwrap();
    assert_eq!(runs(), "github:octo/app#1 yes\n".repeat(2));
    fs::remove_dir_all(bench.prepare("octo/app#1")).unwrap();
    assert_eq!(runs(), "github:octo/app#1 yes\n");
}
