use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;
use std::{env, fs};

use reqwest::Method;
use serde_json::{Value, json};

use super::{start_item, without_poller};
use crate::support::*;

const CONTRACT: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/docs/api-specs/openapi/the-loop.v1.yaml");

/// These end the sessions that the other operations need, so they are fuzzed last.
const ENDING: &str = "control_session|register_session|close_session|reset_session|close_ticket|\
    control_standing_session|delete_standing_session";

#[test]
fn the_routes_are_those_of_the_committed_contract() {
    let world = without_poller("service: {stream: {enabled: false}}");
    let _api = world.start_api();
    let served = world.get("/api/openapi.json").ok().json();
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::create_dir_all(Path::new(CONTRACT).parent().unwrap()).unwrap();
        fs::write(CONTRACT, serde_yaml::to_string(&served).unwrap()).unwrap();
    }
    let committed: Value = serde_yaml::from_slice(&fs::read(CONTRACT).unwrap()).unwrap();
    assert!(
        committed == served,
        "the routes and {CONTRACT} differ; run this test with UPDATE_DOCS=1 and review the change"
    );

    let manual = fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/api.md")).unwrap();
    for (path, methods) in committed["paths"].as_object().unwrap() {
        for method in [Method::GET, Method::POST] {
            // No operation accepts this `instance`, so none is carried out.
            let request = http_client()
                .request(method.clone(), world.url(path))
                .json(&json!({"instance": 0}));
            let answer = Answer::to(request);
            let is_served = answer.status != 405 && !answer.body.contains("no such route");
            let is_promised = methods.get(method.as_str().to_lowercase()).is_some();
            assert_eq!(is_served, is_promised, "{method} {path}: {}", answer.body);
            let mention = format!("`{method} {}`", path.trim_start_matches("/api/v1"));
            assert!(!is_promised || manual.contains(&mention), "docs/api.md lacks {mention}");
        }
    }
}

/// In the sandbox, because generated input may name any host or path.
#[test]
fn schemathesis_finds_no_server_error_and_no_answer_outside_the_contract() {
    in_sandbox(|| {
        let world = without_poller("");
        let _api = world.start_api();
        let item = start_item(&world);
        let pull = world.github.open_pull("octo/app", "alice", "a-branch", "");
        world.github.check_run(&pull, "lint", "failure", "a line of its log");
        world
            .post(
                "/api/v1/sessions/link-pr",
                json!({"ref": item.to_string(), "pullRequest": pull.to_string()}),
            )
            .ok();
        world.post("/api/v1/standing-sessions/create", json!({"name": "triage"})).ok();

        let answered = world.dir.join("answered");
        let known = json!({"item": item.to_string(), "pull": pull.to_string(), "checkout": world.workdir, "answered": answered});

        // The stream never ends, and a restart would take the server away. Each has its own tests.
        fuzz(
            &world,
            &known,
            ["--exclude-operation-id-regex", &format!("^({ENDING}|stream_events|restart)$")],
        );
        fuzz(&world, &known, ["--include-operation-id-regex", &format!("^({ENDING})$")]);

        let answered = fs::read_to_string(answered).unwrap();
        let served = world.get("/api/openapi.json").json();
        let reads = served["paths"]
            .as_object()
            .unwrap()
            .iter()
            .filter(|(_, methods)| methods["get"].is_object());
        let unchecked: Vec<_> = reads
            .map(|(path, _)| path)
            .filter(|path| !answered.contains(&format!("GET {path}\n")))
            .collect();
        // This world is in no cluster.
        assert_eq!(
            unchecked,
            ["/api/v1/cluster", "/api/v1/stream"],
            "every other read has had a real answer checked"
        );
        let writes: BTreeSet<_> =
            answered.lines().filter(|line| line.starts_with("POST")).collect();
        assert!(writes.len() >= 18, "few calls got past validation: {writes:#?}");
    });
}

#[track_caller]
fn fuzz(world: &World, known: &Value, selection: [&str; 2]) {
    const OPTIONS: &str = "--no-color --generation-deterministic --phases fuzzing --max-examples 15 \
        --suppress-health-check all --request-timeout 80 --checks not_a_server_error,status_code_conformance,\
        content_type_conformance,response_headers_conformance,response_schema_conformance";
    let mut command = world.command(pip_bin("schemathesis"));
    command
        .env("SCHEMATHESIS_HOOKS", tool("fuzz_hooks.py"))
        .env("PYTHONDONTWRITEBYTECODE", "1")
        .env("FUZZ_KNOWN", known.to_string());
    command
        .args(["run", CONTRACT, "--url", &world.url("")])
        .args(OPTIONS.split_whitespace())
        .args(selection);
    let mut fuzzing = Process::spawn(&mut command);
    wait_within(Duration::from_secs(900), "schemathesis to finish", || !fuzzing.is_running());
    fuzzing.wait().ok();
}
