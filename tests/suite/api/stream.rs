use std::fs;

use serde_json::json;

use super::{Stream, log_event, start_item, without_poller};
use crate::support::*;

/// Fills the log past its size, and has the API write the event that rotates it.
fn rotate(world: &World, interval: u32) {
    log_event(world, "test.filler", json!({"text": "x".repeat(9 << 20)}));
    world.post("/api/v1/config", json!({"patch": {"polling": {"intervalSeconds": interval}}})).ok();
    assert!(fs::metadata(world.event_log()).unwrap().len() < 1 << 20, "the log has rotated");
}

#[test]
fn it_resumes_by_its_last_id_across_rotation_and_says_when_it_cannot() {
    let world = without_poller("");
    let _api = world.start_api();
    let mark = |n: u32| {
        log_event(&world, "test.marker", json!({"n": n, "work_item": "github:octo/app#1"}))
    };
    let query = "?workItem=Octo/App#1";
    mark(0);
    let mut stream = Stream::open(&world, query, None);
    log_event(&world, "test.marker", json!({"n": 99, "work_item": "github:octo/app#2"}));
    mark(1);
    assert_eq!(stream.next_marker(), 1, "it starts at the end, and filters");
    let first_id = stream.last_id.clone();
    drop(stream);

    mark(2);
    rotate(&world, 5);
    mark(3);
    let mut stream = Stream::open(&world, query, Some(&first_id));
    assert_eq!([stream.next_marker(), stream.next_marker()], [2, 3]);

    let mut beyond = Stream::open(&world, query, Some("999999999999"));
    assert_eq!(beyond.next("desync", |_| true)["reason"], "truncated");

    (6..10).for_each(|interval| rotate(&world, interval));
    let mut too_late = Stream::open(&world, query, Some(&first_id));
    assert_eq!(too_late.next("desync", |_| true)["reason"], "replay-window");
}

#[test]
fn it_tells_when_a_transcript_grows() {
    let world = without_poller("");
    let _api = world.start_api();
    let item = start_item(&world);
    let transcript = || world.get(&format!("/api/v1/sessions/transcript?ref={item}")).ok();
    let mut stream = Stream::open(&world, &format!("?transcript={item}"), None);
    let before = transcript().json()["totalLines"].as_u64();

    world
        .post("/api/v1/sessions/reply", json!({"ref": item.to_string(), "text": "one more thing"}))
        .ok();
    let news = stream.next("transcript", |news| news["totalLines"].as_u64() > before);
    assert_eq!(news["ref"], item.to_string());
    wait_for("the reply in the transcript", || transcript().body.contains("one more thing"));
}

#[test]
fn it_refuses_bad_input_and_too_many_subscribers_and_can_be_switched_off() {
    let world = without_poller("service: {stream: {maxSubscribers: 1}}");
    let _api = world.start_api();
    let request = || http_client().get(world.url("/api/v1/stream"));
    Answer::to(request().header("Last-Event-ID", "yesterday")).is(400);
    world.get("/api/v1/stream?workItem=nonsense").is(400);
    world.get(&format!("/api/v1/stream?{}", "transcript=octo/app#1&".repeat(65))).is(400);

    let only = Stream::open(&world, "", None);
    assert_eq!(Answer::to(request()).is(503).headers["retry-after"], "5");
    drop(only);
    wait_for("its place to be free", || request().send().unwrap().status() == 200);

    world.configure("service: {stream: {enabled: false}}");
    Answer::to(request()).is(404);
}
