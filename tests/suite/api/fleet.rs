use std::fs;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::{Stream, assert_shaped_like, column, log_event, start_item, without_poller};
use crate::support::*;

fn manager(settings: &str) -> World {
    without_poller(&format!("instance: {{name: hq, role: manager, manager: {{{settings}}}}}"))
}

/// A running worker that the manager has registered.
fn member(manager: &World, name: &str) -> (World, Process) {
    let world = without_poller(&format!("instance: {{name: {name}}}"));
    let api = world.start_api();
    manager.cli(&["instances", "register", name, &world.url("")]).ok();
    (world, api)
}

fn states(fleet: &Value) -> Vec<String> {
    column(&fleet["instances"], "state")
}

#[test]
fn a_manager_with_a_live_a_dead_and_hung_members_answers_status_within_the_deadline() {
    const DEADLINE: Duration = Duration::from_secs(5);
    let hq = manager("timeoutSeconds: 5, probeIntervalSeconds: 1");
    let (_laptop, _laptop_api) = member(&hq, "laptop");
    hq.cli(&["instances", "register", "dead", &format!("http://127.0.0.1:{}", free_port())]).ok();
    let (hung, hung_api) = member(&hq, "hung");
    // One after the other, these two would take twice the deadline.
    hq.cli(&["instances", "register", "hung-too", &hung.url("")]).ok();
    hung_api.signal(Signal::STOP);
    let _api = hq.start_api();

    let began = Instant::now();
    let status = hq.cli(&["status"]).ok();
    assert!(began.elapsed() < 2 * DEADLINE, "status took {:?}", began.elapsed());
    let status = status
        .says("instances   hq [manager] — this instance + 4 registered, 1 of 4 live")
        .says("(this instance)")
        .says("instance-unreachable hung:");
    let row = |name| {
        status
            .stdout
            .lines()
            .map(|line| line.split_whitespace().collect::<Vec<_>>())
            .find(|row| row[0] == name)
            .unwrap()
    };
    assert_eq!(
        [row("laptop")[2], row("dead")[2], row("hung")[2], row("hung")[3]],
        ["live", "unreachable", "unreachable", "—"]
    );
    assert!(hq.events("instance.unreachable").is_empty(), "status writes nothing");

    let health = hq.get("/api/v1/health").ok().json();
    assert_shaped_like(&health, "health-manager");
    assert_eq!(health["status"], "degraded");
    assert_eq!(states(&health), ["live", "unreachable", "unreachable", "unreachable"]);
    hq.wait_event("instance.unreachable", |event| event["member"] == "hung");
    hq.wait_event("instance.unreachable", |event| event["member"] == "hung-too");
    let began = Instant::now();
    assert_eq!(
        hq.get("/api/v1/sessions").ok().headers["the-loop-instances-unreachable"],
        "dead,hung,hung-too"
    );
    assert!(began.elapsed() < DEADLINE, "nobody waits a second time for a hung member");
    assert_eq!(hq.get("/api/v1/sessions?instance=dead").is(502).json()["instance"], "dead");
    let start = json!({"ref": "octo/app#1", "verb": "start"});
    assert!(hq.post("/api/v1/sessions/control", start).is(502).body.contains("may hold"));

    hung_api.signal(Signal::CONT);
    wait_for("the hung member to recover", || {
        states(&hq.get("/api/v1/instances").json())
            == ["live", "live", "unreachable", "live", "mismatched"]
    });
    assert_eq!(column(&hq.events("instance.recovered").into(), "member"), ["hung"]);
    assert_eq!(hq.events("instance.unreachable").len(), 3, "each change is logged once");
    assert_shaped_like(&hq.status()["instances"], "instances-manager");
    wait_for("the dead member's figure", || {
        hq.get("/metrics").body.contains("the_loop_member_live{member=\"dead\"} 0")
    });
}

#[test]
fn a_manager_merges_lists_and_passes_calls_to_the_holder() {
    let hq = manager("");
    let _api = hq.start_api();
    let ((laptop, _laptop_api), (ci, _ci_api)) = (member(&hq, "laptop"), member(&hq, "ci"));
    // Each world has a GitHub of its own, so both members hold #1, and only laptop holds #2.
    let (shared, own) = (start_item(&laptop), start_item(&laptop));
    start_item(&ci);

    let all = hq.get("/api/v1/sessions").ok().json();
    assert_eq!(column(&all, "instance"), ["laptop", "laptop", "ci"]);
    let page = hq.get("/api/v1/sessions?limit=1&offset=1").ok();
    assert_eq!(
        (column(&page.json(), "ref"), page.headers["x-total-count"].to_str().unwrap()),
        (vec![own.to_string()], "3")
    );
    assert_eq!(column(&hq.get("/api/v1/sessions?instance=ci").ok().json(), "instance"), ["ci"]);
    let spawns = hq.get("/api/v1/events?type=session.spawned&limit=2").ok().json();
    assert_eq!(column(&spawns, "instance"), ["laptop", "ci"]);

    let reply = |item: &github::Item, text: &str| json!({"ref": item.to_string(), "text": text});
    assert_eq!(
        hq.post("/api/v1/sessions/reply", reply(&own, "to the holder")).ok().json()["instance"],
        "laptop"
    );
    laptop.agent.wait_for_prompt("to the holder");
    let conflict = hq.post("/api/v1/sessions/reply", reply(&shared, "to nobody")).is(409).json();
    assert_eq!(conflict["candidates"], json!(["laptop", "ci"]));
    hq.post("/api/v1/sessions/reply?instance=ci", reply(&shared, "to ci")).ok();
    ci.agent.wait_for_prompt("to ci");
    assert_eq!(
        [laptop.agent.count("to ci"), laptop.agent.count("to nobody"), ci.agent.count("to nobody")],
        [0; 3]
    );
    // #2 is laptop's, so the pull request needs another number.
    ci.github.labelled_issue("octo/app", "alice");
    ci.github.open_pull("octo/app", "alice", "change", "");
    ci.cli(&["sessions", "link-pr", &shared.to_string(), "--pull-request", "3"]).ok();
    assert_eq!(hq.get("/api/v1/sessions/one?ref=octo/app%233").ok().json()["instance"], "ci");
    hq.get("/api/v1/sessions/one?ref=octo/app%23404").is(404);
    hq.get("/api/v1/sessions?instance=nobody").is(404);
    assert_eq!(hq.get("/api/v1/status?instance=ci").ok().json()["instance"]["name"], "ci");
    laptop.get("/api/v1/sessions?instance=laptop").ok();
    laptop.get("/api/v1/sessions?instance=ci").is(404);

    hq.post("/api/v1/standing-sessions/create", json!({"name": "triage", "instance": "ci"})).ok();
    assert_eq!(hq.get("/api/v1/standing-sessions/one?name=triage").ok().json()["instance"], "ci");
}

#[test]
fn a_managers_stream_merges_its_members_and_resumes_each() {
    let hq = manager("");
    let _api = hq.start_api();
    hq.configure("service: {stream: {keepAliveSeconds: 1}}");
    let (laptop, _laptop_api) = member(&hq, "laptop");
    let mut stream = Stream::open(&hq, "", None);
    wait_for("the member's stream to be joined", || {
        !stream.block().is_empty() && stream.last_id.contains("laptop=")
    });
    log_event(&laptop, "test.marker", json!({"n": 1}));
    assert_eq!(stream.next("log", |record| record["n"] == 1)["instance"], "laptop");
    let last_id = stream.last_id.clone();
    assert!(last_id.starts_with("hq="), "{last_id}");
    drop(stream);

    log_event(&laptop, "test.marker", json!({"n": 2}));
    log_event(&hq, "test.marker", json!({"n": 3}));
    let mut resumed = Stream::open(&hq, "", Some(&last_id));
    let mut missed = [(); 2].map(|()| resumed.next_marker().as_u64().unwrap());
    missed.sort();
    assert_eq!(missed, [2, 3]);
}

#[test]
fn registering_checks_its_input_and_keeps_the_configs_comments() {
    let hq = manager("");
    fs::write(&hq.config, format!("# The fleet.\n{}", fs::read_to_string(&hq.config).unwrap()))
        .unwrap();
    let url = format!("http://127.0.0.1:{}", free_port());
    for (name, url) in [
        ("Bad Name", url.as_str()),
        ("hq", &url),
        ("ci", "ftp://localhost"),
        ("ci", "http://user:word@localhost"),
        ("ci", "http://localhost/?a=b"),
    ] {
        hq.cli(&["instances", "register", name, url]).exits(2);
    }
    hq.cli(&["instances", "register", "ci", &url]).ok();
    hq.cli(&["instances", "register", "ci", &url]).ok();
    hq.cli(&["instances", "register", "ci", "http://127.0.0.1:1"]).exits(2).says("unregister");
    assert_eq!(
        column(
            &hq.cli(&["instances", "list", "--format", "json"]).ok().json()["instances"],
            "name"
        ),
        ["hq", "ci"]
    );
    hq.cli(&["instances", "unregister", "other"]).exits(1);

    let _api = hq.start_api();
    assert_eq!(
        hq.post("/api/v1/instances/unregister", json!({"name": "ci"})).ok().json()["instance"],
        "ci"
    );
    assert_eq!(states(&hq.get("/api/v1/instances").json()), ["live"]);
    assert!(fs::read_to_string(&hq.config).unwrap().starts_with("# The fleet.\n"));
    hq.configure("instance: {role: worker}");
    hq.post("/api/v1/instances/register", json!({"name": "ci", "url": url})).is(400);
    assert!(!hq.cli(&["status"]).stdout.contains("[manager]"));
}

/// Passes requests on to a port, as a reverse proxy does. Behind it the API asks for its token.
fn reverse_proxy(port: u16) -> String {
    use std::io::{BufRead, BufReader, Write};
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut client in listener.incoming().map(Result::unwrap) {
            let head: Vec<_> = BufReader::new(&client)
                .lines()
                .map(Result::unwrap)
                .take_while(|line| !line.is_empty())
                .collect();
            let mut api = std::net::TcpStream::connect(("127.0.0.1", port)).unwrap();
            write!(
                api,
                "{}\r\nX-Forwarded-For: 192.0.2.1\r\nConnection: close\r\n\r\n",
                head.join("\r\n")
            )
            .unwrap();
            std::io::copy(&mut api, &mut client).unwrap();
        }
    });
    url
}

#[test]
fn a_member_that_needs_a_token_gets_it() {
    let hq = manager("");
    let remote = without_poller("{instance: {name: remote}, service: {tokenEnv: API_TOKEN}}");
    remote.set_env_file("API_TOKEN", "made-up-member-token");
    let _api = remote.start_api();
    let url = reverse_proxy(remote.api_port);
    hq.cli(&["instances", "register", "remote", &url, "--token-env", "REMOTE_TOKEN"]).ok();

    hq.cli(&["instances", "list"]).ok().says("set REMOTE_TOKEN");
    hq.set_env_file("REMOTE_TOKEN", "a-wrong-one");
    hq.cli(&["instances", "list"]).ok().says("the bearer token is wrong");
    hq.set_env_file("REMOTE_TOKEN", "made-up-member-token");
    assert_eq!(states(&hq.status()["instances"]), ["live", "live"]);
}

#[test]
fn two_named_instances_run_side_by_side_and_only_the_addressed_one_works_an_item() {
    in_sandbox(|| {
        let [blue, green] = ["blue", "green"].map(|name| {
            World::with(&format!("instance: {{name: {name}, scope: {{mode: addressed}}}}"))
        });
        let github = &blue.github;
        green.configure(&format!(
            "integrations: {{github: {{api: {{baseUrl: '{}'}}}}}}",
            github.url()
        ));
        for (world, name) in [(&blue, "blue"), (&green, "green")] {
            world.cli(&["units", "install"]).ok();
            world.start();
            services::systemctl(world, &["is-active", &format!("the-loop-{name}-poller.service")])
                .ok();
            wait_for("its first cycle", || {
                world.get("/api/v1/daemons").json()[0]["lastCycleAt"] != ""
            });
        }

        let [unaddressed, for_blue, for_green] =
            [(); 3].map(|()| github.labelled_issue("octo/app", "alice"));
        github.comment(&unaddressed, "alice", "the-loop start");
        github.comment(&for_blue, "alice", "the-loop start instance:blue");
        github.comment(&for_green, "alice", "the-loop start instance:green");
        // In the sandbox both worlds have one home, and so one record of prompts.
        let agents = &blue.agent;
        wait_for("both agents", || agents.starts().len() >= 2);
        github.comment(&for_green, "alice", "a follow-up without an address");
        assert_eq!(agents.wait_for_prompt("a follow-up without an address").cwd, green.workdir);
        for world in [&blue, &green] {
            wait_for("it to pass over what is not its own", || {
                let inbox = world.get("/api/v1/inbox?all=true").body;
                inbox.contains("addressed-elsewhere") && inbox.contains("unaddressed")
            });
        }
        for (world, item, line) in [(&blue, &for_blue, "blue"), (&green, &for_green, "green")] {
            assert_eq!(column(&world.get("/api/v1/sessions").json(), "ref"), [item.to_string()]);
            world
                .cli(&["status"])
                .ok()
                .says(&format!("instance    {line} [addressed] — 0 declared, 1 managed"));
        }
        assert_eq!((agents.starts().len(), agents.count("a follow-up without an address")), (2, 1));

        blue.cli(&["stop"]).ok();
        green.cli(&["status"]).ok();
    });
}

#[test]
fn a_locked_instance_takes_only_the_items_that_it_declares() {
    let world =
        World::with("instance: {name: vault, scope: {mode: locked, workItems: ['octo/app#2']}}");
    world.poll_once().ok();
    let [other, declared] = [(); 2].map(|()| world.github.labelled_issue("octo/app", "alice"));
    world.github.comment(&other, "alice", "the-loop start instance:vault");
    world.github.comment(&declared, "alice", "the-loop start");
    world.poll_once().ok();
    assert_eq!(world.agent.wait_for_prompt("").item, declared.to_string());
    assert_eq!(column(&world.status()["instance"]["managed"], "ref"), [declared.to_string()]);
}
