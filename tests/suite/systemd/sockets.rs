use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use super::*;
use crate::support::services::*;
use crate::support::*;

const RECEIVER_ONLY: &str = "webhooks: {ghWebhook: {enabled: true}}\npolling: {enabled: false}";

/// Sends a signed ping on a connection of its own, and returns the status.
fn ping(port: u16) -> reqwest::Result<u16> {
    let body = r#"{"zen":"Keep it logically awesome."}"#;
    let request = http_client()
        .post(format!("http://127.0.0.1:{port}/gh-webhook"))
        .header("content-type", "application/json")
        .header("x-github-event", "ping")
        .header("x-hub-signature-256", signature(body.as_bytes()));
    Ok(request.body(body).send()?.status().as_u16())
}

#[test]
fn the_api_is_inactive_until_its_first_request_and_again_when_idle() {
    in_sandbox(|| {
        let w = installed("service: {idleSeconds: 1}");
        w.start();
        assert_eq!(property(&w, API, "ActiveState"), "inactive");
        assert_eq!(w.events("service.started").len(), 0);

        assert_eq!(w.get("/api/v1/health").ok().json()["status"], "ok");
        assert_eq!(w.events("service.started").len(), 1);
        wait_for("the API to exit", || property(&w, API, "ActiveState") == "inactive");
        wait_for("status to wake it", || {
            let status = w.cli(&["status"]);
            status.code == 0 && status.stdout.contains(", healthy")
        });
        assert_eq!(row(&w, "poller")["hosted"], false);
        assert_eq!(w.events("ingress.hosted_failed").len(), 0);
    });
}

#[test]
fn restarting_the_receiver_under_steady_load_refuses_no_connection() {
    in_sandbox(|| {
        let w = installed(RECEIVER_ONLY);
        w.start();
        let (port, done, accepted) = (w.webhook_port, AtomicBool::new(false), AtomicUsize::new(0));
        let load = || {
            let mut failures = Vec::new();
            while !done.load(Ordering::Relaxed) {
                match ping(port) {
                    Ok(202) => drop(accepted.fetch_add(1, Ordering::Relaxed)),
                    other => failures.push(format!("{other:?}")),
                }
            }
            failures
        };
        let restart = || {
            for round in 0..6 {
                let so_far = accepted.load(Ordering::Relaxed);
                wait_for("more load", || accepted.load(Ordering::Relaxed) > so_far + 20);
                if round % 2 == 0 {
                    systemctl(&w, &["restart", WEBHOOK]).ok()
                } else {
                    w.cli(&["restart"]).ok()
                };
            }
        };
        std::thread::scope(|scope| {
            let clients = [(); 4].map(|()| scope.spawn(load));
            let restarted = scope.spawn(restart).join();
            done.store(true, Ordering::Relaxed);
            assert_eq!(clients.map(|client| client.join().unwrap()).concat(), [""; 0]);
            restarted.unwrap();
        });
        assert_eq!(w.events("server.started").len(), 7);
    });
}

#[test]
fn a_receiver_without_its_secret_answers_503_counts_as_down_and_recovers() {
    in_sandbox(|| {
        let w = installed(RECEIVER_ONLY);
        w.set_env_file("THE_LOOP_GH_WEBHOOK_SECRET", "");
        w.cli(&["start"])
            .exits(1)
            .says("gh-webhook      misconfigured   [enabled]  no webhook secret");
        assert_eq!(ping(w.webhook_port).unwrap(), 503);
        w.cli(&["status"])
            .exits(1)
            .says("gh-webhook  not running [enabled]")
            .says("no webhook secret");

        w.set_env_file("THE_LOOP_GH_WEBHOOK_SECRET", WEBHOOK_SECRET);
        wait_for("the receiver to accept", || ping(w.webhook_port).unwrap() == 202);
        w.cli(&["status"]).ok();

        w.configure("webhooks: {ghWebhook: {enabled: false}}");
        wait_for("the receiver to refuse", || ping(w.webhook_port).unwrap() == 503);
        assert_eq!(w.events("ingress.hosted_failed").len(), 1, "being disabled is no failure");
    });
}

#[test]
fn a_taken_port_fails_the_start_and_says_so() {
    in_sandbox(|| {
        let w = installed("");
        let squatter = std::net::TcpListener::bind(("127.0.0.1", w.api_port)).unwrap();
        w.cli(&["start"])
            .exits(1)
            .says("the-loop-api.socket is failed")
            .says("poller          started ");
        drop(squatter);
        w.start();
        w.cli(&["status"]).ok();
    });
}
