use std::fs;
use std::time::Duration;

use reqwest::Method;
use serde_json::json;

use super::{Raw, without_poller};
use crate::support::*;

const TOKEN: &str = "made-up-api-token";
const PATCH: &str = r#"{"patch":{"polling":{"intervalSeconds":77}}}"#;

fn ask(world: &World, method: Method, path: &str, headers: &[(&str, &str)]) -> Answer {
    let body = if method == Method::POST { PATCH } else { "" };
    let request = http_client().request(method, world.url(path)).body(body);
    Answer::to(headers.iter().fold(request, |request, (name, value)| request.header(*name, *value)))
}

fn is_patched(world: &World) -> bool {
    fs::read_to_string(&world.config).unwrap().contains("intervalSeconds: 77")
}

#[test]
fn a_foreign_host_origin_or_content_type_changes_nothing() {
    let world = without_poller("");
    let _api = world.start_api();
    let json = ("content-type", "application/json");
    let refusals: [(&[(&str, &str)], u16); 9] = [
        (&[json, ("host", "evil.example"), ("origin", "http://evil.example")], 421),
        (&[json, ("host", "127.0.0.1.evil.example")], 421),
        (&[json, ("host", "evil.example@localhost")], 421),
        (&[json, ("origin", "http://evil.example")], 403),
        (&[json, ("origin", "http://127.0.0.1:1")], 403),
        (&[json, ("origin", "null")], 403),
        (&[("content-type", "text/plain")], 422),
        (&[("content-type", "application/x-www-form-urlencoded")], 422),
        (&[], 422),
    ];
    for (headers, status) in refusals {
        for path in ["/api/v1/config", "/mcp"] {
            ask(&world, Method::POST, path, headers).is(status);
        }
    }
    assert!(!is_patched(&world));
    for path in ["/", "/metrics", "/api/v1/health", "/api/v1/stream"] {
        ask(&world, Method::GET, path, &[("host", "evil.example")]).is(421);
    }
    ask(&world, Method::GET, "/api/v1/config", &[("sec-fetch-site", "cross-site")]).is(403);
    ask(&world, Method::GET, "/", &[("sec-fetch-site", "cross-site")]).ok();
    assert!(
        (1..5).contains(&world.events("api.refused").len()),
        "refusals are logged, but not each"
    );

    world.configure("service: {allowedHosts: [box.example]}");
    ask(
        &world,
        Method::POST,
        "/api/v1/config",
        &[json, ("host", "box.example:80"), ("origin", "https://box.example:80")],
    )
    .ok();
    assert!(is_patched(&world));
}

#[test]
fn only_a_listed_origin_gets_cors_headers() {
    let world = without_poller("service: {cors: {allowOrigins: ['https://board.example']}}");
    let _api = world.start_api();
    let preflight = |origin| {
        let headers = [
            ("origin", origin),
            ("access-control-request-method", "POST"),
            ("access-control-request-private-network", "true"),
        ];
        ask(&world, Method::OPTIONS, "/api/v1/config", &headers)
    };
    let allowed = preflight("https://board.example").ok().headers;
    assert_eq!(allowed["access-control-allow-origin"], "https://board.example");
    assert_eq!(allowed["access-control-allow-methods"], "GET, POST, OPTIONS");
    assert_eq!(allowed["access-control-allow-private-network"], "true");
    assert!(!allowed.contains_key("access-control-allow-credentials"));
    assert!(
        !preflight("https://other.example")
            .is(403)
            .headers
            .contains_key("access-control-allow-origin")
    );

    let read =
        ask(&world, Method::GET, "/api/v1/sessions", &[("origin", "https://board.example")]).ok();
    assert_eq!(read.headers["access-control-allow-origin"], "https://board.example");
}

/// Sends a request as the sandbox's second user. Returns the status, or nothing if told to hang up.
fn as_stranger(world: &World, line: &str, header: &str, hang_up: bool) -> String {
    let script = "import socket, sys
client = socket.create_connection(('127.0.0.1', int(sys.argv[1])))
client.sendall(sys.argv[2].encode())
print('' if sys.argv[3] == 'true' else client.recv(12).decode()[9:], end='')";
    let body = if line.starts_with("POST") { PATCH } else { "" };
    let length = body.len();
    let request = format!(
        "{line} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: {length}\r\n{header}\r\n{body}"
    );
    let arguments = [script, &world.api_port.to_string(), &request, &hang_up.to_string()];
    run(world.command("as-stranger").current_dir("/").args(["python3", "-c"]).args(arguments))
        .ok()
        .stdout
}

#[test]
fn another_user_needs_the_token_even_if_it_hangs_up_at_once() {
    in_sandbox(|| {
        let world = without_poller("");
        let mut api = world.start_api();
        let status = |line, header: &str| as_stranger(&world, line, header, false);
        let bearer = format!("Authorization: Bearer {TOKEN}\r\n");

        // While the API is stopped the client closes, so it is gone before it is looked up.
        api.signal(Signal::STOP);
        as_stranger(&world, "POST /api/v1/config", "", true);
        api.signal(Signal::CONT);
        assert_eq!(world.wait_event("api.refused", |_| true)["status"], 401);

        for line in ["GET /api/v1/health", "GET /metrics", "GET /", "GET /assets/main.js"] {
            assert_eq!(status(line, ""), "200", "{line}");
        }
        let private = [
            "POST /api/v1/config",
            "GET /api/v1/config",
            "GET /api/v1/stream",
            "POST /mcp",
            "GET /api/v1/health?%69nstance=other",
        ];
        for line in private {
            assert_eq!(status(line, ""), "401", "{line}");
            assert_eq!(status(line, "Authorization: Bearer \r\n"), "401", "{line}");
        }
        world.get("/api/v1/config").ok();
        ask(&world, Method::GET, "/api/v1/config", &[("x-forwarded-for", "192.0.2.1")]).is(401);

        world.set_env_file("API_TOKEN", TOKEN);
        world.configure("service: {tokenEnv: API_TOKEN}");
        assert_eq!(status("POST /api/v1/config", "Authorization: Bearer wrong\r\n"), "401");
        assert!(!is_patched(&world));
        assert_eq!(status("POST /api/v1/config", &bearer), "200");
        assert!(is_patched(&world));

        world.set_env_file("API_TOKEN", "a-rotated-made-up-token");
        assert_eq!(status("GET /api/v1/config", &bearer), "401");
        let said =
            api.terminate().ok().to_string() + &fs::read_to_string(world.event_log()).unwrap();
        assert!(!said.contains(TOKEN));
    });
}

#[test]
fn an_address_beyond_loopback_needs_exposed_and_a_token() {
    in_sandbox(|| {
        let world = without_poller("service: {host: 0.0.0.0}");
        let refuses = |why| drop(run(&mut world.command("the-loop-api")).exits(78).says(why));
        refuses("set service.exposed");
        world.configure("service: {exposed: true}");
        refuses("service.tokenEnv");
        world.configure("service: {tokenEnv: API_TOKEN}");
        refuses("set API_TOKEN");

        world.set_env_file("API_TOKEN", TOKEN);
        let _api = world.start_api();
        ask(&world, Method::GET, "/api/v1/health", &[("host", "192.0.2.1:4114")]).ok();
        ask(&world, Method::GET, "/api/v1/health", &[("host", "evil.example")]).is(421);
        assert_eq!(as_stranger(&world, "GET /api/v1/config", "", false), "401");
        world.cli(&["status"]).ok();
    });
}

#[test]
fn bodies_and_connections_are_limited_and_silent_clients_are_dropped() {
    let world = without_poller("");
    let _api = world.start_api();
    let post =
        "POST /api/v1/config HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n";
    let announced = Raw::send(&world, &format!("{post}Content-Length: 3000000\r\n\r\n"));
    assert!(announced.answer().starts_with("HTTP/1.1 413"));
    let one_too_many = (2 << 20) + 1;
    let chunked = Raw::send(
        &world,
        &format!(
            "{post}Transfer-Encoding: chunked\r\n\r\n{:x}\r\n{}",
            one_too_many + 1,
            " ".repeat(one_too_many)
        ),
    );
    assert!(chunked.answer().starts_with("HTTP/1.1 413"));
    world.post("/api/v1/config", json!({"patch": {}, "padding": " ".repeat(1 << 20)})).ok();

    let silent: Vec<_> =
        (0..128).map(|_| Raw::send(&world, "GET /api/v1/health HTTP/1.1\r\nHo")).collect();
    let health = || http_client().get(world.url("/api/v1/health"));
    assert!(
        health().timeout(Duration::from_millis(300)).send().unwrap_err().is_timeout(),
        "the 129th client waits"
    );
    Answer::to(health()).ok();
    assert!(silent.into_iter().all(|client| !client.answer().contains("200 OK")));
}
