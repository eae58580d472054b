//! What the poller stores, whatever happens to the system or to itself.

use super::*;

/// More than a page, which holds 50.
const MANY: usize = 55;

pub fn everything_is_read_once(system: &impl Tracker) {
    let w = system.world();
    w.configure("routing: {enabled: false}");
    let item = system.open_issue("alice", "");
    w.poll_once().ok();
    let stored = |kind: &str| {
        w.activities().into_iter().filter(|it| it["kind"]["type"] == kind).collect::<Vec<_>>()
    };
    let mut written = Vec::new();
    let mut expect = |new: &[&str]| {
        written.extend(new.iter().map(|text| Value::from(*text)));
        let bodies = stored("comment").into_iter().map(|it| it["kind"]["body"].clone());
        assert_eq!(bodies.collect::<Vec<_>>(), written);
    };

    // The oldest issue is on the last page of a list that goes by creation.
    let remarks: Vec<String> = (0..MANY).map(|n| format!("remark {n}")).collect();
    for remark in &remarks {
        system.comment(item, "alice", remark);
    }
    let issues: Vec<_> = (0..MANY).map(|_| system.name(system.open_issue("alice", ""))).collect();
    w.poll_once().ok();
    expect(&remarks.iter().map(String::as_str).collect::<Vec<_>>());
    for issue in &issues {
        assert_eq!(
            stored("opened").iter().filter(|it| it["target"] == *issue).count(),
            1,
            "{issue}"
        );
    }

    let second = Timestamp::now();
    for words in ["early in a second", "late in that second"] {
        system.comment_in_second(item, "alice", words, second);
        w.poll_once().ok();
        expect(&[words]);
    }

    for step in ["received", "committed"] {
        system.comment(item, "alice", step);
        run(w.command("the-loop-poller").arg("--once").env("THE_LOOP_CRASH_AT", step))
            .exits(KILLED);
        w.poll_once().ok();
        expect(&[step]);
    }

    system.outage();
    system.comment(item, "alice", "during the outage");
    w.poll_once().exits(1).says("no repository answered");
    assert!(services::observed(w, "repository-failing").is_some());
    system.heal();
    w.poll_once().ok();
    expect(&["during the outage"]);
    assert_eq!(services::observed(w, "repository-failing"), None);

    system.comment(item, "alice", "during the pause");
    system.throttle(2);
    wait_for("the pause to end", || w.poll_once().code == 0);
    expect(&["during the pause"]);

    system.throttle(3600);
    let before = system.requests();
    w.poll_once().exits(1);
    system.heal();
    w.poll_once().exits(1).says("requests resume at");
    assert_eq!(system.requests() - before, 1, "nothing is asked before the time that was named");
}
