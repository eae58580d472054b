//! One queue for all workers, and each activity at its item's owner.

use crate::support::cluster::{Cluster, Member, Role};
use crate::support::github::{Item, LABEL};
use crate::support::nats::Nats;
use crate::support::*;

fn start(cluster: &Cluster, body: &str, labels: &[&str], words: &str) -> Item {
    let item =
        cluster.github.open_issue("octo/app", "alice", "Task", body, &[&[LABEL], labels].concat());
    cluster.github.comment(&item, "alice", &format!("the-loop start {words}"));
    item
}

fn launched<'a>(cluster: &'a Cluster, item: &Item) -> &'a Member {
    cluster.wait_for_prompt(item, "the-loop start").0
}

#[test]
fn a_worker_with_room_takes_the_first_in_the_queue_that_it_can_work_on() {
    let worker = Role { cap: Some(1), ..Role::WORKER };
    let members = [("a", Role { receives: true, ..worker }), ("b", worker), ("lib", Role::WORKER)];
    let overlay = "routing: {queue: {priorityLabels: [P0]}}";
    let mut cluster = Cluster::new(Nats::one());
    for (name, role) in members {
        let member = cluster.add(name, role);
        member.configure(overlay);
        member.join();
    }
    std::fs::remove_file(cluster["a"].bin.join("codex")).unwrap();
    cluster["lib"].configure("repositories: [octo/lib]");
    cluster.send_webhooks(|_, _| true);
    cluster.start();
    let busy = [1, 2].map(|_| start(&cluster, "", &[], "[agent:hold first]"));
    let mut owners = busy.each_ref().map(|item| launched(&cluster, item).name.as_str());
    owners.sort();
    assert_eq!(owners, ["a", "b"]);

    let labels = [&["the-loop: harness codex"][..], &[], &[], &["P0"], &[]];
    let [codex, old, young, urgent, withdrawn] = labels.map(|labels| {
        let item = start(&cluster, "", labels, "");
        cluster.github.await_status(&item, "This is queued");
        item
    });
    cluster.github.comment(&young, "alice", "Words for the queue.");
    cluster.github.comment(&withdrawn, "alice", "the-loop stop");
    cluster.github.await_status(&withdrawn, "Stopped");

    cluster["a"].agent.release("first");
    assert!(cluster.wait_for_prompt(&young, "Words for the queue.").0.name == "a");
    let on_a = Vec::from_iter(cluster["a"].agent.starts().into_iter().skip(1).map(|it| it.item));
    assert_eq!(on_a, [&urgent, &old, &young].map(Item::to_string));

    cluster["b"].agent.release("first");
    assert_eq!(launched(&cluster, &codex).name, "b");
    cluster["b"].wait_event("session.spawned", |it| it["harness"] == "codex");
    for item in [&codex, &old, &young, &urgent] {
        cluster.github.await_status(item, "is working on");
        let said = cluster.github.comments(item).into_iter().filter(|it| it.author != "alice");
        assert_eq!(said.count(), 1, "{item} has its status comment, and no other");
    }
    assert!(cluster.starts_for(&withdrawn).is_empty() && cluster["lib"].agent.starts().is_empty());
}

#[test]
fn blockers_pull_requests_and_the_days_budget_reach_across_members() {
    let worker = Role { cap: Some(1), ..Role::WORKER };
    // The pull request's own lane falls to the third worker, which has no session at all.
    let members = [("a", worker), ("b", worker), ("c", Role { receives: true, ..worker })];
    let cluster = Cluster::running(Nats::one(), &members, "routing: {budget: {dayTokens: 10000}}");
    let github = &cluster.github;
    let blocker = start(&cluster, "", &[], "[agent:spend 6000] [agent:hold first]");
    let first = launched(&cluster, &blocker);
    let waiter = start(&cluster, "Blocked by #1", &[], "");
    github.await_status(&waiter, "This waits for octo/app#1");

    first.push_file("feature", "schema.sql", "CREATE");
    let pull = github.open_pull("octo/app", "alice", "feature", "Closes #1");
    github.comment(&pull, "alice", "On the pull request.");
    github.check_run(&pull, "test", "success", "");
    let (second, prompt) = cluster.wait_for_prompt(&waiter, "the-loop start");
    assert_ne!(second.name, first.name);
    assert!(prompt.cwd.join("schema.sql").exists(), "{prompt:?}");
    first.agent.release("first");
    assert_eq!(cluster.wait_for_prompt(&blocker, "On the pull request.").0.name, first.name);

    github.comment(&waiter, "alice", "[agent:spend 6000]");
    for member in [first, second] {
        wait_for("the day to be spent", || {
            member.cli(&["usage"]).ok().stdout.contains("today: 12,")
        });
    }
    let late = start(&cluster, "", &[], "");
    github.await_status(&late, "goes on by itself tomorrow");
    assert!(cluster.starts_for(&late).is_empty());
}

#[test]
fn one_member_polls_and_the_next_goes_on_where_it_stopped() {
    let poller = Role { works: false, polls: true, ..Role::WORKER };
    let members = [("p", poller), ("q", poller), ("worker", Role::WORKER)];
    let cluster = Cluster::running(Nats::one(), &members, "");
    let item = start(&cluster, "", &[], "");
    launched(&cluster, &item);
    cluster.github.comment(&item, "alice", "Before.");
    cluster.wait_for_prompt(&item, "Before.");
    let has_polled = |name: &&str| {
        let forwarded = cluster[*name].events("poll.comment_forwarded");
        !forwarded.is_empty()
    };
    let (active, standing_by): (Vec<_>, Vec<_>) = ["p", "q"].into_iter().partition(has_polled);
    assert_eq!((active.len(), standing_by.len()), (1, 1));

    cluster[active[0]].configure("polling: {enabled: false}");
    cluster[active[0]].wait_event("poller.stopped", |_| true);
    cluster.github.comment(&item, "alice", "After.");
    cluster.wait_for_prompt(&item, "After.");
    assert_eq!(cluster[standing_by[0]].events("poll.comment_forwarded").len(), 1);
    assert_eq!(cluster["worker"].agent.count("Before."), 1);
}

#[test]
fn a_queued_item_of_a_drained_worker_waits_at_a_full_one_and_then_starts() {
    let role = Role { cap: Some(1), ..Role::WORKER };
    let members = [("one", Role { polls: true, ..role }), ("two", role)];
    let cluster = Cluster::running(Nats::one(), &members, "");
    let begin = |words| start(&cluster, "", &[], words);
    let (first, second) = (begin("[agent:hold all]"), begin("[agent:hold all]"));
    launched(&cluster, &first);
    launched(&cluster, &second);
    let third = begin("");
    let owner = wait_for("the third to be queued", || {
        let view = cluster["one"].cli(&["cluster", "status", "--format", "json"]).json();
        let row = &view["items"][2];
        (row["state"] == "queued").then(|| row["owner"].as_str().unwrap().to_owned())
    });
    let stays = &cluster[if owner == "one" { "two" } else { "one" }];
    stays.cli(&["cluster", "drain", &owner, "--now"]).ok();

    cluster.members.iter().for_each(|member| member.agent.release("all"));
    for item in [&first, &second] {
        cluster.github.comment(item, "alice", "the-loop stop");
    }
    assert_eq!(launched(&cluster, &third).name, stays.name);
}
