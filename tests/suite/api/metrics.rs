use std::collections::BTreeSet;
use std::fs;

use serde_json::json;

use super::start_item;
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
    assert!(page.ends_with("# EOF\n") && !page.contains("octo"), "{page}");
    let failed = page.lines().filter(|line| line.starts_with("the_loop_reading_failed"));
    let values: BTreeSet<_> = failed.filter_map(|line| line.rsplit(' ').next()).collect();
    assert_eq!(values, BTreeSet::from(["0"]), "{page}");
    let manual =
        fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/monitoring.md")).unwrap();
    for family in page.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.split(' ').next()) {
        assert!(manual.contains(family), "docs/monitoring.md lacks {family}");
    }
}
