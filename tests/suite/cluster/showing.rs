//! What a member shows of the cluster: when all is well, when another is lost, and when it is cut off.

use serde_json::{Value, json};

use crate::support::cluster::{Cluster, Member, Role};
use crate::support::github::Item;
use crate::support::nats::Nats;
use crate::support::*;

fn view(on: &Member) -> Value {
    on.cli(&["cluster", "status", "--format", "json"]).json()
}

/// These fields of each row.
fn columns(rows: &Value, fields: &[&str]) -> Value {
    let cells = |row: &Value| Value::from_iter(fields.iter().map(|it| row.pointer(it).cloned()));
    rows.as_array().unwrap().iter().map(cells).collect()
}

fn observed(on: &Member) -> Vec<String> {
    let name = |it: &Value| {
        format!("{} {}", it["kind"].as_str().unwrap(), it["subject"].as_str().unwrap())
    };
    on.status()["observations"].as_array().unwrap().iter().map(name).collect()
}

fn metric(on: &Member, sample: &str) -> String {
    let (page, name) = (on.get("/metrics").ok().body, format!("the_loop_cluster_{sample} "));
    let value = page.lines().find_map(|line| line.strip_prefix(&name));
    value.unwrap_or_else(|| panic!("no {sample} in {page}")).to_owned()
}

fn alerts(on: &Member) -> Value {
    columns(&on.events("alert.raised").into(), &["/kind", "/subject"])
}

fn begin(cluster: &Cluster) -> Item {
    let item = cluster.github.labelled_issue("octo/app", "alice");
    cluster.github.comment(&item, "alice", "the-loop start [agent:hold all]");
    item
}

#[test]
fn every_surface_shows_the_members_the_owners_a_loss_and_an_outage() {
    let role = Role { polls: true, cap: Some(1), ..Role::WORKER };
    let url = format!("http://127.0.0.1:{}/", free_port());
    let overlay = format!("alerts: {{url: '{url}', afterSeconds: 1}}");
    let mut cluster = Cluster::new(Nats::one());
    for (name, role) in [("a", role), ("b", Role { receives: true, ..role })] {
        let member = cluster.add(name, role);
        if name == "a" {
            member.cli(&["cluster", "status"]).exits(1).says("cluster join");
            assert_eq!(member.status().get("cluster"), None);
        }
        member.configure(&overlay);
        member.join();
    }
    let (a, b) = (&cluster["a"], &cluster["b"]);
    b.configure("routing: {queue: {priorityLabels: [urgent]}}");
    a.start();
    let first = begin(&cluster);
    cluster.wait_for_prompt(&first, "");
    b.start();
    let second = begin(&cluster);
    assert_eq!(cluster.wait_for_prompt(&second, "").0.name, "b");
    let third = begin(&cluster);

    // Either member says the same of all three, and knows what the other's agent does.
    let expected =
        json!([["active", "working", null], ["active", "working", null], ["active", null, 1]]);
    for member in [a, b] {
        let list = || member.cli(&["sessions", "list", "--format", "json"]).ok().json();
        wait_for("two agents and a queue", || {
            columns(&list(), &["/status", "/agent/state", "/queuePosition"]) == expected
        });
        wait_for("the items' records", || {
            columns(&view(member)["items"], &["/state"])
                == json!([["active"], ["active"], ["queued"]])
        });
        let report = member.get("/api/v1/report").ok().json();
        let rows = columns(&report, &["/ref", "/section", "/owner"]);
        assert_eq!(rows[0], json!([first.to_string(), "working", "a"]));
        assert_eq!(rows[1], json!([second.to_string(), "working", "b"]));
        assert_eq!((&rows[2][0], &rows[2][1]), (&json!(third.to_string()), &json!("queued")));
        assert!(report[1]["summary"].as_str().unwrap().contains("on `b`"), "{report}");
        assert_eq!(member.get("/api/v1/work-items").ok().json().as_array().unwrap().len(), 3);
    }
    a.cli(&["report"]).ok().says("Retry failed uploads (on b)");
    a.cli(&["sessions", "list"]).ok().says("OWNER");
    wait_for("b to stand by", || b.cli(&["status"]).ok().stdout.contains("a reads octo/app"));
    wait_for("a to hear of it", || view(a)["members"][1]["standsByFor"]["octo/app"] == "a");
    let members = &a.get("/api/v1/cluster").ok().json()["members"];
    assert_eq!(
        columns(
            members,
            &["/name", "/state", "/role", "/cap", "/active", "/standsByFor/octo~1app"]
        ),
        json!([["a", "live", "worker", 1, 1, null], ["b", "live", "worker", 1, 1, "a"]])
    );
    let health = b.get("/api/v1/health").json();
    assert_eq!((&health["status"], &health["cluster"]["polledBy"]), (&json!("ok"), &json!(["a"])));
    assert_eq!(metric(a, r#"member_items{member="b",kind="active"}"#), "1");
    assert_eq!(metric(a, "up"), "1");
    assert_eq!(members[0]["reads"], json!(["alerts", "octo/app"]));
    assert!(observed(a).contains(&"settings-differ routing.queue".to_owned()));

    // With a drained, nobody can take what b leaves behind.
    a.cli(&["cluster", "drain", "a", "--no-wait"]).ok();
    b.configure("cluster: {leaseSeconds: 6}");
    for member in [a, b] {
        wait_for("the short lease and the drain", || {
            columns(&view(member)["members"], &["/state", "/leaseSeconds"])
                == json!([["draining", 60], ["live", 6]])
        });
    }
    b.cut_off();
    cluster.send_webhooks(|_, _| true);
    cluster.github.comment(&second, "alice", "Stored on b.");

    wait_for("b to store it", || metric(b, "relay_backlog") != "0");
    wait_for("b to be degraded", || b.get("/api/v1/health").json()["status"] == "degraded");
    b.cli(&["status"]).exits(1).says("its lease has run out").says("stale:").says("relay:");
    let seen = view(b);
    assert_eq!(
        (&seen["current"], &seen["members"][0]["leaseSecondsLeft"]),
        (&json!(false), &Value::Null)
    );
    assert_eq!(seen["members"][0]["state"], "draining");
    assert_eq!(metric(b, "up"), "0");

    wait_for("b to be lost", || view(a)["members"][1]["state"] == "lost");
    a.cli(&["status"]).ok().says("member-lost b").says("member-drained a").says("worker-missing");
    a.cli(&["report"]).ok().says("its owner b is lost");
    a.cli(&["doctor"]).says("b: it has been out of the cluster");
    assert_eq!(metric(a, r#"member_state{member="b",state="lost"}"#), "1");
    wait_for("a's alert", || alerts(a).as_array().unwrap().contains(&json!(["member-lost", "b"])));
    wait_for("b's alert", || alerts(b) == json!([["cluster-unavailable", "cluster"]]));
    wait_for("the cause", || view(b)["detail"].as_str().unwrap().contains(&b.urls()[0]));

    // The mirror is all that it takes.
    cluster.nats.kill_all();
    a.kill_daemons();
    let shown = || a.cli(&["cluster", "status"]);
    wait_for("the lock to go", || shown().stdout.contains("its cluster service does not run"));
    shown().exits(1).says("octo/app#2  b");
}
