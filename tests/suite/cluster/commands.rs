//! A command given on any member reaches the item's owner.

use std::fs;

use serde_json::{Value, json};

use crate::support::cluster::{Cluster, Role};
use crate::support::nats::Nats;
use crate::support::*;

fn with_a_door() -> Cluster {
    let cluster =
        Cluster::running(Nats::one(), &[("door", Role::RECEIVER), ("bench", Role::WORKER)], "");
    wait_for("the door to know of the worker", || {
        cluster["door"].get("/api/v1/events?instance=bench").status == 200
    });
    cluster
}

#[test]
fn an_ingress_steers_a_workers_item_by_every_surface() {
    let cluster = with_a_door();
    let (door, bench) = (&cluster["door"], &cluster["bench"]);
    let item = cluster.github.open_issue("octo/app", "alice", "Mend it", "", &[]);
    let name = &item.to_string();
    let status = || door.get(&format!("/api/v1/sessions/one?ref={name}")).json()["status"].take();
    let reply =
        |on: &str, text| door.post("/api/v1/sessions/reply", json!({"ref": on, "text": text}));

    door.cli(&["sessions", "start", name]).ok().says("started");
    assert_eq!(cluster.wait_for_prompt(&item, "Mend it").0.name, "bench");
    door.cli(&["sessions", "pause", name]).ok().says("paused");
    assert!(reply(name, "Too soon.").is(400).body.contains("is paused"));

    for line in [
        &["sessions", "switch", name, "--to", "nothing"][..],
        &["graph", "status", name],
        &["sessions", "reset", name, "--dry-run"],
        &["sessions", "restart", name, "--dry-run", "--format", "json"],
    ] {
        let [there, here] = [door, bench].map(|member| member.cli(line));
        assert_eq!((there.code, there.stdout, there.stderr), (here.code, here.stdout, here.stderr));
    }
    door.cli(&["why", name]).ok().says("paused");
    door.cli(&["events", "--work-item", name]).ok().says("session.paused");
    door.cli(&["inbox", "list", "--all"]).ok().says("1 on bench");
    door.cli(&["inbox", "drop", "1"]).exits(2).says("--member");
    door.cli(&["inbox", "retry", "999", "--member", "bench"]).exits(1).says("no row 999");
    door.cli(&["sessions", "attach", name]).exits(1).says("is with the member bench");
    door.cli(&["sessions", "reset", "--all", "--dry-run"]).ok().says("this member, door");

    let resumed = door.call_tool("control_session", json!({"ref": name, "verb": "resume"})).json();
    assert_eq!(resumed["result"]["structuredContent"]["effect"], "resumed", "{resumed}");
    let rows = door.get("/api/v1/events?type=session.resumed").ok().json();
    assert_eq!((&rows[0]["instance"], &rows[1]), (&json!("bench"), &Value::Null));

    // Its own lane is nobody's, and it stands for its work item.
    let pull = &cluster.github.open_pull("octo/app", "alice", "fix", "").to_string();
    door.cli(&["sessions", "link-pr", name, "--pull-request", pull]).ok().says("now linked");
    reply(pull, "Look. [agent:dialog true]").ok();
    let id = wait_for("the permission request", || {
        door.cli(&["permissions", "--format", "json"]).json()[0]["id"].as_str().map(str::to_owned)
    });
    wait_for("the door to allow it", || door.cli(&["allow", &id]).code == 0);
    door.cli(&["sessions", "pause", pull]).ok().says("paused");
    assert_eq!(status(), "paused");

    // An item's agent on this member gets no further than this member.
    let in_pane = |program: &str, args: &[&str]| {
        run(door.command(program).args(args).env("THE_LOOP_WORK_ITEM", name))
    };
    in_pane("the-loop", &["sessions", "resume", name]).exits(1).says("belongs to the member bench");
    let (url, body) =
        (door.url("/api/v1/sessions/control"), json!({"ref": name, "verb": "resume"}));
    in_pane(
        "curl",
        &[
            "-s",
            "--noproxy",
            "*",
            "-H",
            "content-type: application/json",
            "-d",
            &body.to_string(),
            &url,
        ],
    )
    .says("belongs to the member bench");
    assert_eq!(status(), "paused");

    let refused = door.post("/api/v1/config", json!({"instance": "bench", "patch": {}})).is(400);
    assert!(refused.body.contains("does not do save_config for another member"));
    door.get("/api/v1/events?instance=nobody").is(404);
    let line = bench.dir.join("line");
    for arguments in [json!(["restart"]), json!(["sandbox", "run", name, "--", "true"])] {
        fs::write(&line, json!({"arguments": arguments, "lane": name}).to_string()).unwrap();
        let asked = format!("the-loop sessions asked < {line:?}");
        run(bench.command("sh").args(["-c", &asked])).exits(1).says("no command about");
    }

    door.cli(&["sessions", "stop", name]).ok().says("stopped");
    assert_eq!(status(), "closed");

    let drain = |body| door.post("/api/v1/cluster/drain", body);
    assert_eq!(drain(json!({"member": "bench"})).ok().json()["draining"], true);
    wait_for("no worker to be left", || {
        door.cli(&["sessions", "pause", "octo/app#9"]).stderr.contains("no live worker can take")
    });
    drain(json!({"member": "nobody"})).is(404);
}

#[test]
fn an_owner_that_is_out_of_reach_is_named_and_still_obeys_its_own_operator() {
    let cluster = with_a_door();
    let (door, bench) = (&cluster["door"], &cluster["bench"]);
    let item = cluster.github.open_issue("octo/app", "alice", "Mend it", "", &[]);
    let name = &item.to_string();
    door.cli(&["sessions", "start", name]).ok();
    cluster.wait_for_prompt(&item, "Mend it");

    bench.kill_daemons();
    wait_for("NATS to miss the owner", || {
        door.cli(&["why", name]).stderr.contains("not listening")
    });
    let unheard = door.cli(&["sessions", "stop", name]).exits(1).says("is with the member bench");
    assert!(!unheard.stderr.contains("may or may not"), "{}", unheard.stderr);
    let read = door.get(&format!("/api/v1/work-items/one?ref={name}")).is(502);
    assert_eq!(read.json()["instance"], "bench");
    assert_eq!(door.get("/api/v1/inbox").ok().headers["the-loop-instances-unreachable"], "bench");

    cluster.nats.kill_all();
    door.cli(&["why", name]).exits(1).says("is with the member bench");
    bench.cli(&["sessions", "stop", name]).ok().says("the cluster has not stored it yet");
    wait_for("the agent to end", || !bench.agent.lives(name));
}
