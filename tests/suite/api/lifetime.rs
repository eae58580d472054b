//! How the API starts, idles, stops and restarts.

use std::fs;
use std::net::TcpStream;

use serde_json::json;

use super::{Raw, Stream, log_event, without_poller};
use crate::support::*;

const HALF_A_REQUEST: &str = "POST /api/v1/config HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\
    Content-Type: application/json\r\nContent-Length: 12\r\n\r\n{\"patch\"";
const THE_OTHER_HALF: &str = ":{}}";

/// 0 while it does not run. Asking systemd, unlike `status`, does not start it.
fn main_pid(world: &World) -> u32 {
    services::property(world, "the-loop-api.service", "MainPID").parse().unwrap()
}

/// Keep-alives are a second apart, so this outlasts `idleSeconds: 1` and the check that follows it.
fn outlast_the_idle_time(stream: &mut Stream) {
    for _ in 0..3 {
        wait_for("a keep-alive", || stream.block()[0] == ": keep-alive");
    }
}

#[test]
fn it_exits_when_idle_but_not_under_a_stream_or_a_request_and_the_stream_resumes() {
    in_sandbox(|| {
        let world = without_poller("service: {idleSeconds: 1, stream: {keepAliveSeconds: 1}}");
        world.cli(&["units", "install"]).ok();
        world.start();
        let mut stream = Stream::open(&world, "", None);
        let first = main_pid(&world);
        outlast_the_idle_time(&mut stream);
        assert_eq!(main_pid(&world), first);
        let last_id = stream.last_id.clone();

        // A second API, which no unit runs, gives the keep-alives to wait by.
        let mut request = Raw::send(&world, HALF_A_REQUEST);
        drop(stream);
        let clock = without_poller("service: {idleSeconds: 1, stream: {keepAliveSeconds: 1}}");
        let mut unsupervised = clock.start_api();
        outlast_the_idle_time(&mut Stream::open(&clock, "", None));
        assert_eq!(main_pid(&world), first);
        request.write(THE_OTHER_HALF);
        assert!(request.answer().starts_with("HTTP/1.1 200"));

        wait_for("the idle exit", || main_pid(&world) == 0);
        assert!(unsupervised.is_running(), "nothing would start it again");
        assert_eq!(world.events("ingress.hosted_failed"), Vec::<serde_json::Value>::new());
        log_event(&world, "test.marker", json!({"n": 1}));
        let mut resumed = Stream::open(&world, "", Some(&last_id));
        assert_eq!(resumed.next_marker(), 1);
        assert!(![0, first].contains(&main_pid(&world)));
    });
}

#[test]
fn it_stays_while_work_is_pending() {
    in_sandbox(|| {
        let world = without_poller("service: {idleSeconds: 1}");
        world.cli(&["units", "install"]).ok();
        world.start();
        let item = super::start_item(&world);
        let reply = |text| json!({"ref": item.to_string(), "text": text, "comment": false});
        world.post("/api/v1/sessions/reply", reply("[agent:dialog]")).ok();
        let session = format!("/api/v1/sessions/one?ref={item}");
        let pane = wait_for("the dialog", || {
            Some(world.get(&session).json()).filter(|row| row["agent"]["state"] == "blocked")
        });
        assert_eq!(
            world.post("/api/v1/sessions/reply", reply("after the dialog")).ok().json()["delivered"],
            false
        );

        let pid = main_pid(&world);
        let clock = without_poller("service: {stream: {keepAliveSeconds: 1}}");
        let _clock = clock.start_api();
        outlast_the_idle_time(&mut Stream::open(&clock, "", None));
        assert_eq!(main_pid(&world), pid);

        // No other daemon runs, so only this API can deliver it.
        let pane = format!("={}:", pane["tmuxTarget"].as_str().unwrap());
        crate::agents::answer_dialog(&world, &pane, "Enter");
        world.agent.wait_for_prompt("after the dialog");
        wait_for("the idle exit", || main_pid(&world) == 0);
    });
}

#[test]
fn a_stop_finishes_the_requests_it_accepted_and_ends_the_streams() {
    let world = without_poller("");
    let mut api = world.start_api();
    let mut request = Raw::send(&world, HALF_A_REQUEST);
    let mut stream = Stream::open(&world, "", None);
    api.signal(Signal::TERM);
    wait_for("the port to close", || TcpStream::connect(("127.0.0.1", world.api_port)).is_err());
    wait_for("the stream to end", || stream.block().is_empty());
    request.write(THE_OTHER_HALF);
    assert!(request.answer().starts_with("HTTP/1.1 200"));
    api.wait().ok();
}

fn restart_through_the_api(world: &World) {
    world.start();
    let pids = || [0, 2].map(|row| world.status()["services"][row]["pid"].as_u64().unwrap());
    let before = pids();
    assert!(!before.contains(&0), "the API and the poller run");
    world.post("/api/v1/restart", json!({"withUpgrade": true})).is(400);
    assert_eq!(world.post("/api/v1/restart", json!({})).ok().json()["scheduled"], true);
    wait_for("a new API and a new poller", || {
        pids().iter().all(|pid| *pid != 0 && !before.contains(pid))
    });
    wait_for("health", || {
        let answer = http_client().get(world.url("/api/v1/health")).send();
        let health = answer.and_then(|answer| answer.json::<serde_json::Value>());
        health.is_ok_and(|health| health["status"] == "ok")
    });
    assert_eq!(world.events("ingress.hosted_failed"), Vec::<serde_json::Value>::new());
}

#[test]
fn a_restart_through_the_api_completes_without_units() {
    restart_through_the_api(&World::new());
}

#[test]
fn a_restart_through_the_api_completes_under_systemd_and_daemons_obey_it() {
    in_sandbox(|| {
        let world = World::new();
        world.cli(&["units", "install"]).ok();
        restart_through_the_api(&world);

        for (verb, running) in [("stop", false), ("start", true)] {
            let done = world
                .post("/api/v1/daemons/control", json!({"daemon": "poller", "verb": verb}))
                .ok()
                .json();
            assert_eq!(
                (&done["running"], &done["exitCode"]),
                (&json!(running), &json!(0)),
                "{done}"
            );
            assert_eq!(world.get("/api/v1/daemons").json()[0]["running"], running);
        }
    });
}

#[test]
fn a_misconfigured_api_stays_up_says_why_and_recovers() {
    in_sandbox(|| {
        let world = without_poller("");
        world.cli(&["units", "install"]).ok();
        world.start();
        services::systemctl(&world, &["stop", "the-loop-api.service"]).ok();
        let good = fs::read_to_string(&world.config).unwrap();
        fs::write(&world.config, good.replace("intervalSeconds: 1", "intervalSeconds: soon"))
            .unwrap();

        let health = world.get("/api/v1/health").ok();
        assert!(
            health.json()["status"] == "degraded"
                && health.body.contains("polling.intervalSeconds"),
            "{}",
            health.body
        );
        world.get("/api/v1/sessions").is(503);
        fs::write(&world.config, good).unwrap();
        wait_for("the API to recover", || world.get("/api/v1/sessions").status == 200);
    });
}

#[test]
fn an_agents_verb_refuses_an_api_with_another_state_root() {
    let theirs = without_poller("");
    let _api = theirs.start_api();
    let item = super::start_item(&theirs);
    let ours = without_poller(&format!("service: {{port: {}}}", theirs.api_port));
    let comment = ["comment", "--work-item", &item.to_string(), "--body", "misdirected"];
    ours.cli(&comment).exits(2).says(theirs.root.to_str().unwrap());
    assert!(!theirs.github.bot_comments(&item).concat().contains("misdirected"));
}
