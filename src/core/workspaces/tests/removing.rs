use std::fs;

use super::{Bench, Released, STRATEGIES};

const ITEM: &str = "octo/app#1";

#[test]
fn a_checkout_is_kept_until_all_its_work_is_pushed() {
    for strategy in STRATEGIES {
        let bench = Bench::new(strategy);
        let checkout = bench.prepare(ITEM);
        for (work, why) in [
            (
                "git config status.showUntrackedFiles no; echo x > draft",
                "it has 1 uncommitted file (draft)",
            ),
            ("git add draft; echo y >> README", "it has 2 uncommitted files (README, …)"),
            ("git commit -qam Work", "it has 1 unpushed commit"),
            ("git switch -qc fix; git push -q origin fix; commit more", "it has 1 unpushed commit"),
        ] {
            bench.sh(&checkout, work);
            assert_eq!(bench.kept(ITEM, &checkout), why);
        }
        bench.sh(&checkout, "git push -q origin fix; touch ignored; mkdir -p docs/specs/issue-1; touch docs/specs/issue-1/work-item-state.json");
        assert_eq!(bench.release(ITEM, &checkout), Released::Removed);
        assert_eq!(
            bench.sh(&bench.dir, "find work -name '*octo-app-1*' -o -path '*/heads/fix'"),
            ""
        );
        assert_eq!(bench.release(ITEM, &checkout), Released::Removed);
    }
}

#[test]
fn a_squashed_and_deleted_branch_counts_as_pushed_if_the_remote_says_so() {
    let bench = Bench::new("");
    let checkout = bench.prepare(ITEM);
    bench.sh(&checkout, "git switch -qc fix; commit work; git push -q origin fix fix:refs/pull/2/head; git push -q origin :fix");
    bench.sh(&bench.dir, "mv remotes offline");
    assert!(bench.kept(ITEM, &checkout).contains("may hold work"));
    bench.sh(&bench.dir, "mv offline remotes");
    assert_eq!(bench.release(ITEM, &checkout), Released::Removed);
}

#[test]
fn work_that_the_current_branch_does_not_show_is_kept_too() {
    let submodule = "git submodule -q add https://github.com/octo/app.git lib; git commit -qm Lib; git push -q origin HEAD:refs/heads/lib
                     cd lib; git switch -qc side; commit inner; git switch -q main";
    let bench = Bench::new("strategy: clone");
    let cases = [
        ("git switch -qc side; commit work; git switch -q main", "1 unpushed commit"),
        ("echo x >> README; git stash -q", "a stash"),
        ("git worktree add -q ignored", "a worktree of its own"),
        (submodule, "in a submodule"),
    ];
    for (number, (work, why)) in (1..).zip(cases) {
        let item = format!("octo/app#{number}");
        let checkout = bench.prepare(&item);
        bench.sh(&checkout, work);
        assert!(bench.kept(&item, &checkout).contains(why), "{work}");
    }
}

#[test]
fn commits_that_were_switched_away_from_are_kept_but_amended_ones_are_not() {
    let bench = Bench::new("");
    for (item, work) in [(ITEM, "commit work"), ("octo/app#2", "git switch -qc side; commit work")]
    {
        let checkout = bench.prepare(item);
        bench.sh(&checkout, &format!("{work}; git switch -q --detach origin/main"));
        assert_eq!(bench.kept(item, &checkout), "it has 1 unpushed commit");
    }
    let checkout = bench.prepare("octo/app#3");
    bench.sh(
        &checkout,
        "commit draft; git switch -qc fix; git commit -q --amend -m Better; git push -q origin fix",
    );
    assert_eq!(bench.release("octo/app#3", &checkout), Released::Removed);
}

#[test]
fn the_commits_of_a_deleted_worktree_are_kept_and_named() {
    let bench = Bench::new("");
    let checkout = bench.prepare(ITEM);
    let commit = bench.sh(&checkout, "commit work; git rev-parse HEAD");
    fs::remove_dir_all(&checkout).unwrap();
    assert!(bench.kept(ITEM, &checkout).ends_with(&commit));
    assert!(bench.prepare(ITEM).join("work").exists());
}

#[test]
fn no_other_folder_is_ever_removed() {
    let bench = Bench::new("");
    let other = bench.prepare("octo/app#2");
    for dir in [
        other,
        bench.dir.join("work/github.com/octo/app"),
        bench.dir.join("seeds/octo/app"),
        bench.dir.clone(),
    ] {
        assert_eq!(bench.release(ITEM, &dir), Released::NotOurs);
        assert!(dir.exists());
    }
    let linked = bench.dir.join("work/.worktrees/github.com/octo/app/github-octo-app-1");
    std::os::unix::fs::symlink(bench.dir.join("seeds/octo/app"), &linked).unwrap();
    assert_eq!(bench.release(ITEM, &linked), Released::NotOurs);
    assert_eq!(bench.release_wherever(ITEM), Released::NotOurs);
}

#[test]
fn a_checkout_is_found_without_its_path_and_is_cleaned_once() {
    for [strategy, other] in [STRATEGIES, [STRATEGIES[1], STRATEGIES[0]]] {
        let mut bench = Bench::new(strategy);
        assert_eq!(bench.release_wherever(ITEM), Released::NotOurs);
        assert!(!bench.dir.join("work").exists());

        let checkout = bench.prepare(ITEM);
        bench.reconfigure(other);
        fs::write(checkout.join("draft"), "").unwrap();
        assert!(
            matches!(bench.release_wherever(ITEM), Released::Kept { path, .. } if path == checkout)
        );
        fs::remove_file(checkout.join("draft")).unwrap();
        assert_eq!(bench.release_wherever(ITEM), Released::Removed);
        assert!(!checkout.exists());

        assert_eq!(bench.release_wherever(ITEM), Released::NotOurs);
        assert_eq!(bench.release(ITEM, &checkout), Released::Removed);
        assert_eq!(bench.events().matches("workspace.cleaned").count(), 1);
    }
}
