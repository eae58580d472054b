//! An item changes hands, with its branch, its gates and its budget.

use crate::support::cluster::{Cluster, Member, Role};
use crate::support::github::Item;
use crate::support::nats::Nats;
use crate::support::*;

const WORK: &str = "git switch -qc work && echo pushed > pushed && git add pushed && git commit -qm Pushed \
                    && git push -qu origin work && echo kept > unpushed && git add unpushed \
                    && git commit -qm Unpushed && echo draft > untracked";
const LOOK: &str = "git branch --show-current; git log --format=%s -2; git status --short";

fn two_workers(lease: u64, overlay: &str) -> Cluster {
    let worker = Role { lease, ..Role::WORKER };
    let members = [("a", worker), ("b", worker), ("door", Role::RECEIVER)];
    Cluster::running(Nats::one(), &members, overlay)
}

fn other<'a>(cluster: &'a Cluster, than: &Member) -> &'a Member {
    &cluster[if than.name == "a" { "b" } else { "a" }]
}

/// Has the item's agent on that member run a script. A marker would be run again from a briefing.
fn run_in_turn(cluster: &Cluster, member: &Member, item: &Item, script: &str) -> String {
    let (done, turns) = (member.home.join(".scripted-agent/ran"), member.agent.prompts().len());
    let script = format!(
        "grep -q 'Run {turns} on {}.' || exit 0\n({script}) > {done:?}.part 2>&1\nmv {done:?}.part {done:?}",
        member.name
    );
    member.agent.on_every_prompt(&script);
    cluster.github.comment(item, "alice", &format!("Run {turns} on {}.", member.name));
    let output = wait_for("the script", || std::fs::read_to_string(&done).ok());
    std::fs::remove_file(done).unwrap();
    member.agent.on_every_prompt("");
    output
}

fn moved(cluster: &Cluster, item: &Item, from: &Member, to: &Member) -> String {
    let opening = format!("This has moved from `{}` to `{}`", from.name, to.name);
    wait_for(&opening, || {
        cluster.github.bot_comments(item).into_iter().find(|it| it.contains(&opening))
    })
}

#[test]
fn a_drain_waits_for_the_turn_and_takes_unpushed_work_along_there_and_back() {
    let cluster = two_workers(60, "routing: {budget: {itemTokens: 10000}}");
    let (github, item) = (&cluster.github, cluster.github.labelled_issue("octo/app", "alice"));
    github.comment(&item, "alice", "the-loop start");
    let (first, prompt) = cluster.wait_for_prompt(&item, "the-loop start");
    let second = other(&cluster, first);
    assert_eq!(run_in_turn(&cluster, first, &item, WORK), "");
    github.comment(&item, "alice", "Take your time. [agent:spend 4500] [agent:hold turn]");
    first.agent.wait_for_prompt("Take your time.");
    second.agent.release("turn");

    cluster["door"].cli(&["cluster", "drain", &first.name, "--no-wait"]).ok();
    github.comment(&item, "alice", "Said meanwhile.");
    wait_for("it to be held", || first.cli(&["inbox", "list"]).ok().stdout.contains("handed over"));
    assert!(first.agent.lives(&item.to_string()));
    first.agent.release("turn");
    cluster["door"].cli(&["cluster", "drain", &first.name]).ok();

    let (heard_by, briefing) = cluster.wait_for_prompt(&item, "Said meanwhile.");
    assert_eq!(heard_by.name, second.name);
    for part in ["You take over", "Take your time.", "all its commits and changed files"] {
        assert!(briefing.text.contains(part), "{briefing:?}");
    }
    assert!(!briefing.text.contains("may be a repeat"));
    assert!(moved(&cluster, &item, first, second).contains("files that were not pushed"));
    assert_eq!(
        run_in_turn(&cluster, second, &item, LOOK),
        "work\nUnpushed\nPushed\n?? untracked\n"
    );
    wait_for("the old checkout to go", || !prompt.cwd.exists());
    assert!(!first.agent.lives(&item.to_string()));
    // The briefing has made it spend as much again.
    wait_for("the warning", || {
        github.bot_comments(&item).iter().any(|it| it.contains("most of its budget: 9,"))
    });

    run_in_turn(&cluster, second, &item, "git commit -q --amend -m Amended");
    cluster["door"].cli(&["cluster", "resume", &first.name]).ok();
    cluster["door"].cli(&["cluster", "drain", &second.name]).ok();
    moved(&cluster, &item, second, first);
    assert_eq!(first.agent.starts().len(), 1, "an agent at rest is not launched by a move");
    assert_eq!(run_in_turn(&cluster, first, &item, LOOK), "work\nAmended\nPushed\n?? untracked\n");
    let statuses =
        github.comments(&item).into_iter().filter(|it| it.body.contains("the-loop:status"));
    assert_eq!(statuses.count(), 1);
}

#[test]
fn a_dead_workers_confined_agent_goes_on_from_its_pushed_branch_and_a_gate_still_holds() {
    let overlay = "routing: {graph: {enabled: true}, sandbox: {enabled: true, write: [~/.scripted-agent]}}\n\
                   env: {sessionPassthrough: [ANTHROPIC_API_KEY]}";
    let (worker, mut cluster) = (Role { lease: 6, ..Role::WORKER }, Cluster::new(Nats::one()));
    for (name, role) in [("a", worker), ("door", Role::RECEIVER), ("b", worker)] {
        let member = cluster.add(name, role);
        member.set_env_file("ANTHROPIC_API_KEY", "made-up-model-key");
        member.configure(overlay);
        member.join();
    }
    let (first, second, github) = (&cluster["a"], &cluster["b"], &cluster.github);
    cluster.send_webhooks(|_, _| true);
    [first, &cluster["door"]].into_iter().for_each(|member| drop(member.start()));
    let [working, gated] = [1, 2].map(|_| github.labelled_issue("octo/app", "alice"));
    for item in [&working, &gated] {
        github.comment(item, "alice", "the-loop start");
        wait_for("the gate", || {
            github.bot_comments(item).iter().any(|it| it.contains("Waiting for you"))
        });
    }
    github.comment(&working, "alice", "the-loop execute");
    let checkout = cluster.wait_for_prompt(&working, "the-loop start").1.cwd;
    assert_eq!(run_in_turn(&cluster, first, &working, WORK), "");
    github.comment(&working, "alice", "Go on. [agent:hold turn]");
    first.agent.wait_for_prompt("Go on.");
    second.agent.release("turn");
    second.start();
    second.await_lease();
    first.kill();

    let briefing = second.agent.wait_for_prompt("Go on with the work").text;
    assert!(briefing.contains("Only what was pushed"), "{briefing}");
    let said = moved(&cluster, &working, first, second);
    assert!(said.contains("branch `work`") && said.contains("work that was not pushed"), "{said}");
    let push = "git log --format=%s -1; git commit -q --allow-empty -m More && git push -q";
    assert_eq!(run_in_turn(&cluster, second, &working, push), "Pushed\n");
    assert!(cluster.starts_for(&gated).is_empty());
    github.comment(&gated, "alice", "the-loop execute");
    assert_eq!(cluster.wait_for_prompt(&gated, "the-loop start").0.name, "b");

    first.start();
    let left = first.wait_event("cluster.left", |it| it["work_item"] == working.to_string());
    assert_eq!(left["kept"][0], checkout.to_str().unwrap());
    assert!(checkout.join("unpushed").exists());
    assert_eq!(first.agent.starts().len(), 1);
}
