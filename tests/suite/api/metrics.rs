use std::collections::BTreeSet;
use std::fs;

use serde_json::json;

use super::start_item;
use crate::support::cluster::{Cluster, Role};
use crate::support::nats::Nats;
use crate::support::*;

fn figure(world: &World, series: &str) -> Option<u64> {
    let page = world.get("/metrics").ok().body;
    page.lines().find_map(|line| line.strip_prefix(&format!("the_loop_{series} "))?.parse().ok())
}

#[track_caller]
fn wait_for_figure(world: &World, series: &str, wanted: impl Fn(u64) -> bool) {
    wait_for(series, || figure(world, series).is_some_and(&wanted));
}

#[test]
fn the_figures_follow_what_happens_and_outlive_the_api() {
    let world = World::with("service: {hostIngresses: false}");
    let mut api = world.start_api();
    let up = r#"ingress_up{ingress="poller"}"#;
    assert_eq!(
        (figure(&world, r#"ingress_enabled{ingress="poller"}"#), figure(&world, up)),
        (Some(1), Some(0))
    );
    let mut poller = world.daemon("the-loop-poller");
    wait_for_figure(&world, up, |up| up == 1);
    wait_for_figure(&world, "poll_last_cycle_age_seconds", |age| age < 60);
    wait_for_figure(
        &world,
        r#"github_quota_remaining{host="github.com",resource="core"}"#,
        |left| (1..5000).contains(&left),
    );
    poller.kill();
    wait_for_figure(&world, up, |up| up == 0);
    let _poller = world.daemon("the-loop-poller");
    wait_for_figure(&world, r#"ingress_restarts_total{ingress="poller"}"#, |deaths| deaths == 1);

    let item = start_item(&world);
    let delivered = r#"deliveries_total{result="delivered"}"#;
    wait_for_figure(&world, delivered, |count| count == 1);
    wait_for_figure(&world, r#"sessions{state="idle"}"#, |count| count == 1);
    let pause = json!({"ref": item.to_string(), "verb": "pause", "comment": false});
    world.post("/api/v1/sessions/control", pause).ok();
    world.github.comment(&item, "alice", "while it is paused");
    wait_for_figure(&world, r#"inbox_depth{state="held"}"#, |count| count == 1);

    api.terminate().ok();
    let _api = world.start_api();
    assert_eq!(figure(&world, delivered), Some(1));
    world.github.outage();
    world.post("/api/v1/sessions/control", json!({"ref": item.to_string(), "verb": "resume"})).ok();
    wait_for_figure(&world, r#"backlog{queue="outbox"}"#, |count| count > 0);

    let page = world.get("/metrics").body;
    assert!(!page.contains("octo"), "{page}");
    let failed = page.lines().filter(|line| line.starts_with("the_loop_reading_failed"));
    let values: BTreeSet<_> = failed.filter_map(|line| line.rsplit(' ').next()).collect();
    assert_eq!(values, BTreeSet::from(["0"]), "{page}");
    let manual =
        fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/monitoring.md")).unwrap();
    for family in page.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.split(' ').next()) {
        assert!(manual.contains(family), "docs/monitoring.md lacks {family}");
    }
}

/// `make test-package` gives promtool the page that this leaves.
#[test]
fn a_working_member_serves_the_same_series_in_both_formats() {
    let role = Role { polls: true, cap: Some(2), ..Role::WORKER };
    let prices = "routing: {prices: {scripted: {input: 4, output: 8}}}";
    let cluster = Cluster::running(Nats::one(), &[("a", role)], prices);
    let item = cluster.github.labelled_issue("octo/app", "alice");
    cluster.github.comment(&item, "alice", "the-loop start [agent:spend 900]");
    let (member, _) = cluster.wait_for_prompt(&item, "");
    let wanted = ["tokens_total{", "cost_dollars{", "cluster_member_cap{", "deliveries_total{"];
    let plain = wait_for("usage and the cluster", || {
        Some(member.get("/metrics").ok()).filter(|it| wanted.iter().all(|s| it.body.contains(s)))
    });
    let names = |page: &str| {
        let samples = page.lines().filter(|line| !line.starts_with('#'));
        BTreeSet::from_iter(samples.filter_map(|it| it.split(['{', ' ']).next()).map(str::to_owned))
    };
    assert_eq!(plain.headers["content-type"], "text/plain; version=0.0.4; charset=utf-8");
    for name in names(&plain.body) {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        for line in [format!("# HELP {name} "), format!("# TYPE {name} {kind}\n")] {
            assert!(plain.body.contains(&line), "no {line:?} in {}", plain.body);
        }
    }

    let accept = "application/openmetrics-text;version=1.0.0,text/plain;version=0.0.4;q=0.5";
    let open = Answer::to(http_client().get(member.url("/metrics")).header("accept", accept)).ok();
    assert!(open.headers["content-type"].as_bytes().starts_with(b"application/openmetrics-text"));
    assert!(open.body.ends_with("# EOF\n"), "{}", open.body);
    assert!(wanted.iter().all(|series| open.body.contains(series)), "{}", open.body);
    fs::write(concat!(env!("CARGO_TARGET_TMPDIR"), "/metrics.txt"), plain.body).unwrap();
}
