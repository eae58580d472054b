use std::fs;
use std::os::unix::fs::FileExt;

use serde_json::{Value, json};

use super::{assert_shaped_like, column, log_event, start_item, without_poller};
use crate::support::*;

fn get(world: &World, path: &str) -> Value {
    world.get(&format!("/api/v1{path}")).ok().json()
}

fn post(world: &World, path: &str, body: Value) -> Answer {
    world.post(&format!("/api/v1{path}"), body)
}

#[test]
fn a_session_is_steered_through_the_api_in_the_python_releases_shapes() {
    let world = without_poller("instance: {name: laptop}");
    let _api = world.start_api();
    let item = start_item(&world);
    let named = item.to_string();
    let with = |mut fields: Value| {
        fields["ref"] = named.clone().into();
        fields
    };

    let replied =
        post(&world, "/sessions/reply", with(json!({"text": "use Postgres"}))).ok().json();
    assert_eq!(
        (&replied["exitCode"], &replied["messages"][0]["stream"]),
        (&json!(0), &json!("out"))
    );
    world.agent.wait_for_prompt("use Postgres");
    wait_for("the turn to end", || get(&world, "/sessions")[0]["agent"]["state"] == "idle");
    post(&world, "/sessions/ask", with(json!({"question": "Which DB?"}))).ok();
    wait_for("the question", || column(&get(&world, "/attention"), "kind") == ["awaiting-input"]);
    for route in [
        "health",
        "instance",
        "instances",
        "daemons",
        "config",
        "attention",
        "work-items",
        "sessions",
    ] {
        assert_shaped_like(&get(&world, &format!("/{route}")), route);
    }
    assert_shaped_like(
        &get(&world, &format!("/sessions/transcript?ref={item}")),
        "sessions-transcript",
    );
    assert_eq!(
        get(&world, "/work-items/one?ref=https://github.com/OCTO/app/issues/1")["ref"],
        named
    );

    let pull = world.github.open_pull("octo/app", "alice", "a-branch", "");
    let linked =
        post(&world, "/sessions/link-pr", with(json!({"discover": true, "branch": "a-branch"})))
            .ok()
            .json();
    assert_eq!(linked["pullRequest"], pull.to_string());
    assert_eq!(get(&world, &format!("/sessions/one?ref={pull}"))["ref"], named);

    post(&world, "/sessions/control", with(json!({"verb": "pause"}))).ok();
    assert_eq!(column(&get(&world, "/sessions?status=paused"), "ref"), [named.as_str()]);
    assert_eq!(get(&world, "/sessions?status=active"), json!([]));
    assert_eq!(get(&world, "/sessions?status=&limit="), get(&world, "/sessions"));
    assert_eq!(get(&world, "/status")["instance"], world.status()["instance"]);
    let refused = post(&world, "/sessions/reply", with(json!({"text": "hello?"}))).is(400).json();
    assert_eq!((&refused["kind"], &refused["exitCode"]), (&json!("refused"), &json!(1)));

    let registration = with(json!({"harness": "claude", "harnessSessionId": "by-hand"}));
    post(&world, "/sessions/register", registration.clone()).is(400);
    assert_eq!(post(&world, "/sessions/close", with(json!({}))).ok().json()["closed"], true);
    post(&world, "/sessions/register", registration).ok();
    let unspoken = get(&world, &format!("/sessions/transcript?ref={item}"));
    assert_eq!(
        (&unspoken["harnessSessionId"], &unspoken["entries"]),
        (&json!("by-hand"), &json!([]))
    );
    post(&world, "/sessions/reset", with(json!({}))).ok();
    world.get(&format!("/api/v1/sessions/transcript?ref={item}")).is(404);
}

#[test]
fn a_standing_session_is_created_spoken_to_and_deleted() {
    let world = without_poller("");
    let _api = world.start_api();
    assert_eq!(
        post(&world, "/standing-sessions/create", json!({"name": "triage"})).ok().json()["ok"],
        true
    );
    assert_shaped_like(&get(&world, "/standing-sessions"), "standing-sessions");
    post(&world, "/standing-sessions/say", json!({"name": "triage", "text": "what is new?"})).ok();
    wait_for("the message", || {
        world
            .get("/api/v1/sessions/transcript?ref=standing:triage")
            .ok()
            .body
            .contains("what is new?")
    });
    post(&world, "/standing-sessions/control", json!({"name": "triage", "verb": "stop"})).ok();
    assert_eq!(get(&world, "/standing-sessions/one?name=triage")["running"], false);
    post(&world, "/standing-sessions/delete", json!({"name": "triage"})).ok();
    world.get("/api/v1/standing-sessions/one?name=triage").is(404);
}

#[test]
fn a_key_in_the_header_makes_a_retry_post_nothing() {
    let world = without_poller("");
    let _api = world.start_api();
    let item = start_item(&world);
    let comment = |key| {
        let request = http_client()
            .post(world.url("/api/v1/work-items/comments"))
            .header("Idempotency-Key", key);
        Answer::to(request.json(&json!({"ref": item.to_string(), "body": "halfway there"})))
    };
    for key in ["first", "first", "second"] {
        comment(key).ok();
    }
    assert_eq!(world.github.bot_comments(&item).concat().matches("halfway there").count(), 2);

    world.github.outage();
    let failed = world.get(&format!("/api/v1/work-items/ticket?ref={item}")).is(503).json();
    assert_eq!((&failed["exitCode"], &failed["messages"][0]["stream"]), (&json!(1), &json!("err")));
}

#[test]
fn bad_input_is_named() {
    let world = without_poller("");
    let _api = world.start_api();
    let mistakes =
        post(&world, "/sessions/reply", json!({"text": 7, "comment": "yes"})).is(422).json();
    assert_eq!(
        column(&mistakes["detail"], "loc"),
        [r#"["body","ref"]"#, r#"["body","text"]"#, r#"["body","comment"]"#]
    );
    assert_eq!(column(&mistakes["detail"], "type"), ["missing", "string_type", "boolean_type"]);
    post(&world, "/sessions/reply", json!(["a list"])).is(422);
    let broken =
        http_client().post(world.url("/api/v1/config")).header("content-type", "application/json");
    assert_eq!(Answer::to(broken.body("{")).is(422).json()["detail"][0]["type"], "json_invalid");
    let verb =
        post(&world, "/sessions/control", json!({"ref": "octo/app#1", "verb": "explode"})).is(400);
    assert!(verb.body.contains("explode") && verb.body.contains("pause"), "{}", verb.body);

    for (path, status, said) in [
        ("/sessions?limit=-1", 422, "not negative"),
        ("/sessions/one", 422, r#"["query","ref"]"#),
        ("/sessions/one?ref=nonsense", 400, "nonsense"),
        ("/sessions/one?ref=octo/app#404", 404, "no session"),
        ("/events?level=loud", 400, "warning"),
        ("/events?since=never", 400, "15m"),
        ("/sessions?instance=other", 404, "other"),
        ("/nowhere", 404, "openapi.json"),
        ("/restart", 405, "POST"),
    ] {
        let answer = world.get(&format!("/api/v1{path}")).is(status);
        assert!(answer.body.contains(said), "{path}: {}", answer.body);
    }
}

#[test]
fn a_config_save_keeps_comments_and_is_validated_first() {
    let world = without_poller("");
    let written = format!(
        "# Ask Alice before you change this.\n{}",
        fs::read_to_string(&world.config).unwrap()
    );
    fs::write(&world.config, &written).unwrap();
    let _api = world.start_api();
    let save = |patch| post(&world, "/config", json!({ "patch": patch }));

    for (patch, said) in [
        (json!({"polling": {"intervalSeconds": "soon"}}), "polling.intervalSeconds"),
        (json!({"poling": {"enabled": true}}), "polling"),
    ] {
        assert!(save(patch).is(400).body.contains(said));
    }
    assert_eq!(fs::read_to_string(&world.config).unwrap(), written);

    let saved = save(json!({"polling": {"intervalSeconds": 45}, "instance": {"name": "renamed"}}))
        .ok()
        .json();
    assert_eq!(saved["changed"], json!(["polling.intervalSeconds", "instance.name"]));
    assert_eq!(saved["restartRequired"], json!(["instance.name"]));
    assert!(
        fs::read_to_string(&world.config)
            .unwrap()
            .starts_with("# Ask Alice before you change this.\n")
    );
    assert_eq!(get(&world, "/config")["config"]["polling"]["intervalSeconds"], 45);
    assert_eq!(column(&world.events("api.request").into(), "status"), ["400", "400", "200"]);
    assert!(get(&world, "/config/schema")["properties"]["polling"].is_object());
}

/// Writes records as the Python release left them.
fn write_items(world: &World, count: u32) {
    for (folder, sample_name) in [
        ("portable", "portable/github-octo-app-15.json"),
        ("local", "local/github-octo-app-15.json"),
    ] {
        let record = fs::read_to_string(sample(&format!("state-root/{sample_name}")))
            .unwrap()
            .replace("\"active\"", "\"closed\"");
        fs::create_dir_all(world.root.join(folder)).unwrap();
        for number in 1..=count {
            let file = world.root.join(format!("{folder}/github-octo-app-{number}.json"));
            fs::write(file, record.replace("app#15", &format!("app#{number}"))).unwrap();
        }
    }
}

#[test]
fn a_thousand_items_and_a_gigabyte_of_events_come_in_pages() {
    let world = without_poller("");
    let api = world.start_api();
    world.wait_event("service.started", |_| true);
    let log = fs::File::options().write(true).open(world.event_log()).unwrap();
    log.write_all_at(b"\n", 1 << 30).unwrap();
    (0..2000).for_each(|n| log_event(&world, "test.marker", json!({ "n": n })));
    let bytes_read = || {
        let counters = fs::read_to_string(format!("/proc/{}/io", api.pid())).unwrap();
        counters.lines().next().unwrap().strip_prefix("rchar: ").unwrap().parse::<u64>().unwrap()
    };
    let before = bytes_read();
    let latest = column(&get(&world, "/events?type=test.*"), "n");
    assert_eq!((latest.len(), latest[49].as_str()), (50, "1999"));
    assert_eq!(
        column(&get(&world, "/events?type=test.*&limit=2&offset=10"), "n"),
        ["1988", "1989"]
    );
    assert!(bytes_read() - before < 8 << 20, "it read {} bytes", bytes_read() - before);

    // As text, 1000 would sort before 999.
    write_items(&world, 1002);
    for list in ["/api/v1/work-items", "/api/v1/sessions"] {
        let page = world.get(&format!("{list}?limit=3&offset=997")).ok();
        assert_eq!(
            column(&page.json(), "ref"),
            [998, 999, 1000].map(|number| format!("github:octo/app#{number}"))
        );
        assert_eq!(page.headers["x-total-count"], "1002");
        let next = format!("{list}?limit=3&offset=1000");
        assert_eq!(page.headers["link"], format!("<{next}>; rel=\"next\""));
        let last = world.get(&next).ok();
        assert_eq!((last.json().as_array().unwrap().len(), last.headers.get("link")), (2, None));
    }
}
