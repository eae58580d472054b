//! Checkouts that move between two workspace roots with one remote.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use serde_json::json;

use super::{Bench, Released, STRATEGIES};
use crate::core::workspaces::{
    Authorship, Packed, Whereabouts, claims, expect, leave, pack, whereabouts,
};
use crate::model::{ErrorKind, ItemRef, Result};

const ITEM: &str = "octo/app#1";
const WHERE: &str = "git branch --show-current; git log -1 --format=%s; git status --porcelain";

fn item() -> ItemRef {
    ITEM.parse().unwrap()
}

fn machines(first: &str, second: &str) -> (Bench, Bench) {
    let (a, b) = (Bench::new(first), Bench::new(second));
    fs::remove_dir_all(b.dir.join("remotes")).unwrap();
    symlink(a.dir.join("remotes"), b.dir.join("remotes")).unwrap();
    (a, b)
}

impl Bench {
    fn whereabouts(&self) -> Whereabouts {
        let sent = serde_json::to_string(&whereabouts(&self.config, &item()).unwrap()).unwrap();
        serde_json::from_str(&sent).unwrap()
    }

    fn bundle(&self) -> PathBuf {
        self.dir.join("moving/bundle")
    }

    fn pack(&self) -> Result<Option<Packed>> {
        pack(&self.config, &self.store, &item(), &self.bundle())
    }

    fn leave(&self, was_packed: bool) -> Released {
        leave(&self.config, &self.store, &item(), was_packed).unwrap()
    }

    /// As when `dead` has died.
    fn take_from(&self, dead: &Bench) {
        expect(&self.config, &self.store, &item(), &dead.whereabouts(), None).unwrap();
    }

    /// As in a drain, with each step repeated.
    fn hand_to(&self, next: &Bench) {
        let (from, packed, bundle) = (self.whereabouts(), self.pack().unwrap(), self.bundle());
        let packed: Packed = serde_json::from_value(json!(packed.unwrap())).unwrap();
        for _ in 0..2 {
            expect(&next.config, &next.store, &item(), &from, Some((&packed, &bundle))).unwrap();
            assert!(!matches!(self.leave(true), Released::Kept { .. }));
        }
        assert!(!bundle.exists());
    }

    fn set_aside(&self) -> PathBuf {
        let events = self.events();
        let event = events.lines().rfind(|line| line.contains("workspace.set_aside")).unwrap();
        serde_json::from_str::<serde_json::Value>(event).unwrap()["path"].as_str().unwrap().into()
    }
}

#[test]
fn pushed_work_goes_there_and_back_and_what_stayed_behind_is_kept() {
    for strategy in STRATEGIES {
        let (a, b) = machines(strategy, strategy);
        let stale = a.prepare(ITEM);
        a.sh(
            &stale,
            "git switch -qc fix; commit one; git push -q origin fix; commit lost; echo x > draft
             git -c sequence.editor='echo break >>' rebase -qi HEAD~ 2>&1",
        );
        assert_eq!(a.whereabouts().branch.as_deref(), Some("fix"));
        a.upstream("commit later; git push -q origin main");

        b.take_from(&a);
        assert_eq!(b.whereabouts(), a.whereabouts());
        let checkout = b.prepare(ITEM);
        assert_eq!(b.sh(&checkout, WHERE), "fix\none");
        b.sh(&checkout, "git rebase -q origin/main; commit two; git push -qf");
        assert!(matches!(a.leave(false), Released::Kept { .. }));

        a.take_from(&b);
        a.take_from(&b);
        assert_eq!((b.pack().unwrap(), b.leave(false)), (None, Released::Removed));
        assert_eq!(a.prepare(ITEM), stale);
        assert_eq!(a.sh(&stale, &format!("{WHERE}; cat later")), "fix\ntwo\nlater");
        let kept = a.sh(&a.set_aside(), &format!("git rebase --continue 2> /dev/null; {WHERE}"));
        assert!(kept.starts_with("fix") && kept.ends_with("\nlost\n?? draft"), "{kept}");
        a.sh(&stale, "echo x > new");
        assert_eq!(a.sh(&a.prepare(ITEM), WHERE), "fix\ntwo\n?? new");
    }
}

#[test]
fn a_branch_is_found_by_its_commit_and_not_once_it_is_merged() {
    let (a, b) = machines("", "");
    a.sh(&a.prepare(ITEM), "commit one; git push -q origin HEAD:refs/heads/fix");
    b.take_from(&a);
    let checkout = b.prepare(ITEM);
    assert_eq!(b.sh(&checkout, WHERE), "fix\none");

    // The checkout of the earlier stay is deleted, with a commit that only its record holds.
    let stale = a.prepare(ITEM);
    a.sh(&stale, "commit lost");
    fs::remove_dir_all(&stale).unwrap();
    b.sh(&checkout, "git push -q origin fix:main");
    a.take_from(&b);
    assert_eq!(a.sh(&a.prepare(ITEM), WHERE), "one");
    assert_eq!(a.sh(&stale, "git log -1 --format=%s --branches='*-kept-*'"), "lost");
}

#[test]
fn unpushed_work_is_handed_over_and_outlives_a_failed_clone() {
    let (a, b) = machines(STRATEGIES[0], STRATEGIES[1]);
    let first = a.prepare(ITEM);
    a.sh(
        &first,
        "git switch -qc side; commit aside; git switch -qc fix origin/main; commit one
         git push -q origin fix; commit two; echo x > draft; rm README",
    );
    let state = format!("{WHERE}; git for-each-ref; git for-each-ref refs/worktree");
    let before = a.sh(&first, &state);
    a.pack().unwrap().unwrap();
    assert_eq!(a.sh(&first, &state), before);
    a.hand_to(&b);
    assert!(!first.exists());

    fs::rename(b.dir.join("remotes"), b.dir.join("away")).unwrap();
    b.try_prepare(ITEM, &|| false).unwrap_err();
    fs::rename(b.dir.join("away"), b.dir.join("remotes")).unwrap();
    assert!(matches!(b.release_wherever(ITEM), Released::Kept { .. }));
    let second = b.prepare(ITEM);
    assert_eq!(b.sh(&second, WHERE), "fix\ntwo\n D README\n?? draft");

    b.sh(&second, "git stash -qu");
    assert_eq!(b.pack().unwrap_err().message, "it has a stash");
    assert!(!b.bundle().exists());
    b.sh(
        &second,
        "git switch -q side; git commit -q --amend -m reworded; git switch -q fix; git stash pop -q",
    );
    // On and back again, before a checkout is made there.
    b.hand_to(&a);
    a.hand_to(&b);
    b.hand_to(&a);
    let check = format!("{WHERE}; git log -1 --format=%s side");
    assert_eq!(a.sh(&a.prepare(ITEM), &check), "fix\ntwo\n D README\n?? draft\nreworded");
    assert_eq!(fs::read_dir(a.dir.join("work/.expected")).unwrap().count(), 0);
}

#[test]
fn what_another_machine_says_stays_data() {
    let bench = Bench::new("");
    let (config, store, commit) = (&bench.config, &bench.store, "a".repeat(40));
    let from = json!({"branch": "--orphan=x", "commit": "--all"});
    let from: Whereabouts = serde_json::from_value(from).unwrap();
    for (head, branch, files) in
        [("--help", "a", &*commit), (&commit, "a:refs/b", &commit), (&commit, "a", "../x")]
    {
        let work = json!({"head": head, "branch": branch, "branches": [], "files": files});
        let work: Packed = serde_json::from_value(work).unwrap();
        let error = expect(config, store, &item(), &from, Some((&work, &bench.bundle())));
        assert_eq!(error.unwrap_err().kind, ErrorKind::Invalid);
    }
    expect(config, store, &item(), &from, None).unwrap();
    assert_eq!(bench.whereabouts(), Whereabouts::default());

    let work = json!({"head": commit, "branch": "a", "branches": [], "files": commit});
    let (work, bundle) = (serde_json::from_value(work).unwrap(), bench.dir.join("damaged"));
    fs::write(&bundle, "no bundle").unwrap();
    expect(config, store, &item(), &from, Some((&work, &bundle))).unwrap();
    let error = bench.try_prepare(ITEM, &|| false).unwrap_err().message;
    assert!(error.contains("move the file away"), "{error}");
    bench.sh(&bench.dir, "mv work/.expected/*.bundle .");
    assert_eq!(bench.sh(&bench.prepare(ITEM), WHERE), "Begin");
}

#[test]
fn a_confined_agents_claims_move_with_it_and_its_head_grants_nothing() {
    let (a, b, item) = (Bench::new(""), Bench::new(""), item());
    let [here, there] = [&a, &b].map(|bench| bench.config.confined_folders().unwrap());
    let agent = here.name(&(&item).into());
    for (by, branch) in [(&*agent, "one"), (&agent, "two"), ("other", "theirs")] {
        claims::list(&here, by, &item.repo, branch).unwrap();
        let mut authorship = Authorship::read(&here, &item.repo, branch).unwrap();
        authorship.sending(by, None, &"a".repeat(40)).unwrap();
        authorship.answered(by, true).unwrap();
    }
    let checkout = here.work(&(&item).into());
    fs::create_dir_all(checkout.join(".git/objects")).unwrap();
    a.sh(&checkout, "echo 'ref: refs/heads/theirs' > .git/HEAD; echo refs/heads/read > ../outside");
    assert_eq!(a.whereabouts().branch.as_deref(), Some("theirs"));
    b.take_from(&a);
    let is_claimed = |branch| {
        let authorship = Authorship::read(&there, &item.repo, branch).unwrap();
        authorship.claimants().any(|claimant| *claimant == agent)
    };
    assert_eq!(["one", "two", "theirs"].map(is_claimed), [true, true, false]);
    assert_eq!(b.whereabouts(), a.whereabouts());

    a.sh(
        &checkout.join(".git"),
        "rm HEAD; truncate -s 20G HEAD; mkfifo BISECT_START
         mkdir rebase-merge; ln -s ../../../outside rebase-merge/head-name",
    );
    assert_eq!(a.whereabouts().branch, None);
}
