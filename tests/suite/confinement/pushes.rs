//! What a confined agent may push, with plain git and no credential.

use std::fs;

use super::checkouts::{as_person, start, started};
use super::{confined_world, inside, standing_agent};
use crate::agents::tell;
use crate::support::*;

/// `commit FILE [TEXT]` writes and commits a file.
pub const COMMIT: &str = r#"commit() {
    mkdir -p "$(dirname "$1")"; printf "${2:-$1}\n" > "$1"; git add -A; git commit -qm "$1"
}"#;

#[track_caller]
pub fn work(w: &World, agent: impl ToString, script: &str) -> Output {
    inside(w, agent, &format!("{COMMIT}\n{script}"))
}

#[track_caller]
pub fn upstream(w: &World, repo: &str, script: &str) -> String {
    as_person(w, repo, &format!("{COMMIT}\n{script}"))
}

fn forge_refs(w: &World) -> String {
    w.git(&w.remote("octo/app"), &["for-each-ref"])
}

#[test]
fn an_agent_fetches_rebases_and_pushes_its_branch_and_comes_back_to_it() {
    let w = confined_world();
    w.git(&w.dir, &["config", "--global", "user.name", "Ann \"the\" O\\Perator"]);
    let (issue, checkout) = started(&w);
    w.git(&w.dir, &["config", "--global", "commit.gpgSign", "true"]);
    work(&w, &issue, "git switch -qc fix; commit one; git push -u origin fix").ok();
    w.git(&w.dir, &["config", "--global", "--unset", "commit.gpgSign"]);
    let last = || w.git(&w.remote("octo/app"), &["log", "--format=%an: %s", "-1", "fix"]);
    assert_eq!(last(), "Ann \"the\" O\\Perator: one");

    upstream(&w, "octo/app", "commit news; git push -q origin main main:refs/pull/9/head");
    work(&w, &issue, "git fetch; git rebase origin/main; git push --force-with-lease").ok();
    work(&w, &issue, "git fetch origin pull/9/head; git log -1 --format=%s FETCH_HEAD")
        .ok()
        .says("news");
    upstream(&w, "octo/app", "git switch -q fix; commit theirs; git push -q");
    work(&w, &issue, "commit two; git push").exits(1).says("[rejected]");
    work(&w, &issue, "git pull --rebase; git push").ok();
    assert!(last().ends_with("two"));
    assert_eq!(w.events("git.pushed").len(), 3);

    tell(&w, &issue, "the-loop stop");
    assert!(!checkout.exists());
    start(&w, &issue);
    work(&w, &issue, "commit three; git push").ok();
    assert!(last().ends_with("three"));
}

#[test]
fn every_other_push_is_refused_with_its_reason_and_leaves_nothing() {
    let w = confined_world();
    upstream(&w, "octo/app", "git tag v1; commit theirs; git push -q origin v1 HEAD:theirs");
    let ((issue, _), (other, _)) = (started(&w), started(&w));
    work(&w, &other, "commit other; git push origin HEAD:refs/heads/others").ok();
    work(&w, &issue, "git switch -qc own; commit own; git push origin own; commit more").ok();
    w.git(&w.dir, &["config", "--global", "receive.maxInputSize", "64k"]);
    let hook = "#!/bin/sh\n! grep -q guarded || { echo Ask the release team >&2; exit 1; }\n";
    w.install("hook", hook);
    fs::copy(w.bin.join("hook"), w.remote("octo/app").join("hooks/pre-receive")).unwrap();
    let before = forge_refs(&w);
    let big = "head -c 9000000 /dev/urandom > big; commit small";
    let tries = [
        ("git push origin HEAD:main", "main is the default branch"),
        ("git push -f origin HEAD:theirs", "theirs is someone else's branch"),
        ("git push -f origin HEAD:others", "others is someone else's branch"),
        ("git push origin HEAD:refs/tags/v2", "only branches"),
        ("git push origin HEAD:refs/pull/1/head", "only branches"),
        ("git push origin HEAD:refs/heads/v1", "name of a tag"),
        ("git push origin HEAD:refs/heads/refs/heads/main", "no plain name"),
        ("git push origin HEAD:refs/heads/--mirror", "no plain name"),
        ("git push origin :own", "delete nothing"),
        ("git push origin own own:main", "one branch at a time"),
        ("git push origin HEAD:refs/heads/guarded", "remote: Ask the release team"),
        (&format!("{big}; git push origin own"), "larger than 64 KiB"),
        ("git push origin HEAD:main", "main is the default branch"),
    ];
    for (count, (push, reason)) in tries.iter().enumerate() {
        work(&w, &issue, push).exits(1).says(reason);
        assert!(w.events("git.refused").len() > count, "{push}");
    }
    assert_eq!(forge_refs(&w), before);
    for (head, reason) in [
        ("theirs", "someone else's branch"),
        ("octo:others", "someone else's branch"),
        ("absent", "push it first"),
        ("stranger:own", "gets no credential"),
    ] {
        let propose = format!("the-loop pr create --head {head} --title Work --body Work");
        work(&w, &issue, &propose).exits(1).says(reason);
    }
    let refused = work(&w, &issue, "git rev-parse HEAD~").ok().stdout;
    work(&w, &other, &format!("git fetch; git cat-file -e {refused}")).exits(1);
    assert_eq!(fs::read_dir(w.dir.join("checkouts/.confined/incoming")).unwrap().count(), 0);
}

#[test]
fn a_name_is_owned_by_one_agent_and_only_while_the_branch_is_the_one_that_it_made() {
    let w = confined_world();
    let items = [started(&w).0, started(&w).0];
    // Each has seen the name free before either sends its commit.
    let race = r#"commit "$THE_LOOP_WORK_ITEM"; mkdir -p .git/hooks; cat > .git/hooks/pre-push <<'END'
#!/bin/sh
cd ~/.scripted-agent; touch "ready-${THE_LOOP_WORK_ITEM#*#}"
until test -e ready-1 -a -e ready-2; do sleep 0.02; done
END
        chmod +x .git/hooks/pre-push; git push origin HEAD:refs/heads/fix && echo won || true"#;
    let won = std::thread::scope(|scope| {
        let racers = items.each_ref().map(|item| scope.spawn(|| work(&w, item.to_string(), race)));
        racers.map(|racer| racer.join().unwrap().ok().stdout.contains("won"))
    });
    assert_ne!(won[0], won[1]);
    let (winner, loser) = (&items[usize::from(won[1])], &items[usize::from(won[0])]);
    let again = "git commit -q --allow-empty -m Again; git push -f origin HEAD:fix";
    work(&w, loser, again).exits(1).says("someone else's");
    work(&w, winner, again).ok();

    upstream(&w, "octo/app", "git merge -q origin/fix; git push -q origin main :fix");
    upstream(&w, "octo/app", "commit theirs; git push -q origin HEAD:fix");
    work(&w, winner, again).exits(1).says("someone else's");
}

#[test]
fn a_kill_between_the_forge_and_the_record_leaves_the_branch_its_makers() {
    let w = confined_world();
    let (issue, _) = started(&w);
    let push = "git commit -q --allow-empty -m Work; git push origin HEAD:refs/heads/fix";
    let mut doomed = w.command("the-loop");
    doomed.args(["sandbox", "run", &issue.to_string(), "--", "sh", "-c", &format!("! ({push})")]);
    run(doomed.env("THE_LOOP_CRASH_AT", "pushed")).ok();
    assert!(forge_refs(&w).contains("refs/heads/fix"));
    work(&w, &issue, push).ok();
    assert_eq!(fs::read_dir(w.dir.join("checkouts/.confined/incoming")).unwrap().count(), 0);
}

#[test]
fn a_pull_requests_branch_is_open_to_its_own_item_while_that_is_open() {
    let w = confined_world();
    upstream(&w, "octo/app", "commit theirs; git push -q origin HEAD:topic HEAD:linked");
    let pull = w.github.open_pull("octo/app", "alice", "topic", "");
    w.github.add_label(&pull, "alice", github::LABEL);
    start(&w, &pull);
    work(&w, &pull, "commit mine; git push").ok();

    let (issue, _) = started(&w);
    let linked = w.github.open_pull("octo/app", "alice", "linked", "");
    let push = "git commit -q --allow-empty -m Work; git push -f origin HEAD:linked";
    work(&w, &issue, push).exits(1).says("someone else's");
    w.cli(&["sessions", "link-pr", &issue.to_string(), "--pull-request", &linked.to_string()]).ok();
    work(&w, &issue, push).ok();
    work(&w, &issue, "git push -f origin HEAD:topic").exits(1).says("someone else's");
    w.github.close(&linked, "alice");
    work(&w, &issue, push).exits(1).says("someone else's");
}

#[test]
fn a_change_to_what_ci_runs_is_refused_and_one_that_people_made_is_not() {
    let w = confined_world();
    let ci = ".github/workflows/ci.yml";
    upstream(&w, "octo/app", &format!("commit {ci} '1\\n2\\n3\\n4\\n5'; git push -q"));
    let (issue, _) = started(&w);
    let push = "git push -f origin HEAD:refs/heads/fix";
    work(&w, &issue, &format!("git switch -qc fix; commit .github/CODEOWNERS; {push}")).ok();
    upstream(&w, "octo/app", &format!("commit {ci} 'one\\n2\\n3\\n4\\n5'; git push -q"));
    for change in [
        &format!("commit {ci}"),
        "commit .GitHub/Workflows/new.yml",
        "commit .github/actions/a/action.yml",
        "commit .gitea/workflows/a.yml",
        "ln -s docs .forgejo; commit other",
        "ln -s README.md .gitlab-ci.yml; commit other",
        &format!("git rm -q {ci}; commit other"),
        &format!("commit {ci}; git revert --no-edit HEAD"),
        &format!("git merge --no-commit origin/main; commit {ci}"),
        "git merge --no-edit -s ours origin/main",
    ] {
        let script = format!("git fetch -q; git reset -q --hard origin/fix; {change}; {push}");
        work(&w, &issue, &script).exits(1).says("routing.sandbox.allowWorkflowChanges");
    }
    let rebase = format!("git reset -q --hard origin/fix; git rebase origin/main; {push}");
    work(&w, &issue, &rebase).ok();
    // A person changes the file on the branch, and another does on the default branch.
    upstream(
        &w,
        "octo/app",
        &format!("git switch -q fix; commit {ci} 'one\\n2\\n3\\n4\\nfive'; git push -q"),
    );
    upstream(&w, "octo/app", &format!("commit {ci} 'uno\\n2\\n3\\n4\\n5'; git push -q"));
    work(
        &w,
        &issue,
        &format!("git pull origin fix; git fetch; git merge --no-edit origin/main; {push}"),
    )
    .ok();
    work(&w, &issue, &format!("git rebase origin/main; {push}")).ok();
    // A rebase repeats a version that the person has replaced since. It can't be the result.
    let other = ".github/workflows/other.yml";
    let twice = format!("git switch -q fix; commit {other} a; commit {other} b; git push -q");
    upstream(&w, "octo/app", &format!("commit news; git push -q; {twice}"));
    work(&w, &issue, &format!("git pull origin fix; git fetch; git rebase origin/main; {push}"))
        .ok();
    work(&w, &issue, &format!("commit {other} a; {push}")).exits(1).says("allowWorkflowChanges");

    w.configure("routing: {sandbox: {allowWorkflowChanges: true}}");
    work(&w, &issue, &format!("commit {ci}; {push}")).ok();
}

#[test]
fn any_agent_may_use_a_declared_repository_under_the_same_rules() {
    let w = confined_world();
    w.remote("octo/lib");
    w.github.add_repo("octo/lib");
    w.configure("repositories: [octo/app, octo/lib]");
    let agents = [started(&w).0.to_string(), standing_agent(&w, "helper")];
    for (agent, url) in
        agents.iter().zip(["https://github.com/octo/lib", "git@github.com:octo/lib.git"])
    {
        work(&w, agent, &format!("git clone --depth 1 {url} ~/lib; cd ~/lib; commit work")).ok();
        work(&w, agent, "cd ~/lib; git push").exits(1).says("default branch");
    }
    work(&w, &agents[1], "cd ~/lib; git push origin HEAD:fix").ok();
    work(&w, &agents[0], "cd ~/lib; commit more; git push -f origin HEAD:fix")
        .exits(1)
        .says("someone else's");
}

#[test]
fn nothing_leaves_a_member_that_has_no_lease() {
    let w = confined_world();
    let (issue, _) = started(&w);
    let before = forge_refs(&w);
    let servers = format!("servers: ['nats://127.0.0.1:{}']", w.webhook_port);
    w.configure(&format!("{{instance: {{name: a}}, cluster: {{{servers}}}}}"));
    let push = "git push origin HEAD:refs/heads/fix";
    work(&w, &issue, &format!("commit one; {push}")).exits(1).says("has no lease");
    work(&w, &issue, "git lfs track '*.bin'; commit a.bin; ! git lfs push origin HEAD").ok();
    let failures = w.events("git.failed");
    assert!(
        failures.len() > 1 && failures.iter().all(|it| it.to_string().contains("has no lease"))
    );
    assert_eq!(forge_refs(&w), before);
    assert!(!w.remote("octo/app").join("lfs/objects").exists());
}
