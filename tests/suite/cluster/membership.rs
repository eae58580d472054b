//! A machine comes and goes with its items, and NATS itself may be lost.

use crate::support::cluster::{Cluster, Role};
use crate::support::nats::Nats;
use crate::support::*;

#[test]
fn a_machine_keeps_its_agent_through_joining_the_loss_of_nats_and_leaving() {
    let mut cluster = Cluster::new(Nats::one());
    cluster.add("a", Role { receives: true, ..Role::WORKER });
    cluster.send_webhooks(|_, _| true);
    let (a, github) = (&cluster["a"], &cluster.github);
    let item = github.labelled_issue("octo/app", "alice");
    let is_heard = |words: &str| {
        github.comment(&item, "alice", words);
        a.agent.wait_for_prompt(words);
    };
    a.start();
    is_heard("the-loop start");

    a.join();
    a.await_lease();
    is_heard("In the cluster.");
    github.deliver(&github.deliveries());

    cluster.nats.kill_all();
    cluster.nats.erase();
    cluster.nats.restart_all();
    wait_for("the cause", || a.cli(&["status"]).stdout.contains("cluster join"));
    github.comment(&item, "alice", "While it was gone.");
    a.join();
    a.agent.wait_for_prompt("While it was gone.");

    cluster.nats.kill_all();
    github.comment(&item, "alice", "Not relayed.");
    wait_for("the webhook", || github.webhooks_settled());
    a.configure("cluster: null");
    a.agent.wait_for_prompt("Not relayed.");
    is_heard("Alone again.");
    assert!(!a.root.join("local/run/lease.json").exists());
    assert_eq!((a.agent.starts().len(), a.agent.prompts().len()), (1, 5));
}

#[test]
fn a_live_item_outweighs_a_blank_record_and_is_paused_if_its_member_just_quits() {
    let members = [("a", Role::WORKER), ("b", Role::WORKER), ("door", Role::RECEIVER)];
    let cluster = Cluster::running(Nats::one(), &members, "");
    let item = cluster.github.labelled_issue("octo/app", "alice");
    cluster.github.comment(&item, "alice", "the-loop start");
    let (owner, _) = cluster.wait_for_prompt(&item, "the-loop start");
    let other = &cluster[if owner.name == "a" { "b" } else { "a" }];
    cluster.github.await_status(&item, "is working on");

    owner.cli(&["stop"]).ok();
    cluster.nats.kill_all();
    cluster.nats.erase();
    cluster.nats.restart_all();
    other.join();
    let comment = cluster.github.comment(&item, "alice", "To a cluster that has forgotten you.");
    other.wait_event("dispatch.dropped", |it| {
        it["gh_event"] == "issue_comment" && it["reason"] == "awaiting-start"
    });
    owner.start();
    owner.agent.wait_for_prompt(&comment.body);
    assert_eq!(cluster.starts_for(&item).len(), 1);

    owner.configure("cluster: null");
    owner.wait_event("session.paused", |_| true);
}

#[test]
fn a_second_machine_with_a_members_name_gets_no_lease() {
    let mut cluster = Cluster::running(Nats::one(), &[("a", Role::WORKER)], "");
    let twin = cluster.add("twin", Role::WORKER);
    twin.join();
    twin.configure("instance: {name: a}");
    twin.start();
    let failed = twin.wait_event("cluster.failed", |it| it["part"] == "renewing the lease");
    services::assert_says(&failed["error"], "an instance.name of its own");
    assert!(!twin.has_lease() && cluster["a"].has_lease());
}
