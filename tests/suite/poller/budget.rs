//! What polling costs.

use super::*;
use crate::support::github::{Item, Request};

fn charged(requests: &[Request]) -> usize {
    requests.iter().filter(|request| request.charged).count()
}

#[track_caller]
fn assert_idle(requests: &[Request], cycles: usize, repos: &[String]) {
    assert_eq!(charged(requests), 0, "{requests:#?}");
    assert!(requests.iter().all(|request| request.method == "GET"));
    for repo in repos {
        let own =
            requests.iter().filter(|request| request.path.contains(&format!("/{repo}/"))).count();
        assert!((1..=4 * cycles).contains(&own), "{own} requests for {repo}");
    }
    assert!(requests.len() <= 4 * cycles * repos.len());
}

#[test]
fn ten_repositories_of_twenty_items_idle_for_free_and_a_comment_costs_at_most_eight() {
    let repos: Vec<String> = (0..10).map(|n| format!("octo/r{n}")).collect();
    let w = World::with(&format!("repositories: {repos:?}"));
    w.github.set_clock(-600);
    for repo in &repos {
        w.github.add_repo(repo);
        for n in 0..20 {
            let item = match n % 4 {
                0 => w.github.open_pull(repo, "alice", &format!("topic-{n}"), ""),
                _ => w.github.open_issue(repo, "alice", "Work", "", &[]),
            };
            w.github.add_label(&item, "alice", github::LABEL);
            w.github.comment(&item, "alice", "an old remark");
        }
    }
    w.github.set_clock(0);
    w.poll_once().ok();
    assert_eq!(last_cycle(&w)["itemsSeen"], 200);

    w.github.take_requests();
    w.poll_once().ok();
    assert_idle(&w.github.take_requests(), 1, &repos);

    let item = Item::new("octo/r3", 2);
    w.github.comment(&item, "alice", "the-loop start");
    w.poll_once().ok();
    assert_eq!(last_cycle(&w)["spawns"], 1);
    w.agent.wait_for_prompt("the-loop start");
    w.github.take_requests();
    w.github.comment(&item, "alice", "one new comment");
    w.poll_once().ok();
    w.agent.wait_for_prompt("one new comment");
    // The next cycle sees what the delivery did on GitHub, which is part of the price.
    w.poll_once().ok();
    let requests = w.github.take_requests();
    assert!((1..=8).contains(&charged(&requests)), "{requests:#?}");

    w.poll_once().ok();
    assert_idle(&w.github.take_requests(), 1, &repos);
    let earlier = w.events("poll.cycle").len();
    let mut daemon = w.daemon("the-loop-poller");
    wait_for("two cycles", || w.events("poll.cycle").len() >= earlier + 2);
    daemon.terminate().ok();
    assert_idle(&w.github.take_requests(), w.events("poll.cycle").len() - earlier + 1, &repos);
}

#[test]
fn sweeping_a_tracked_pull_request_is_free_too() {
    let w = World::listening("polling: {ci: {intervalSeconds: 1}}");
    w.github.set_clock(-600);
    let (issue, pull) =
        (w.github.labelled_issue(APP, "alice"), w.github.open_pull(APP, "alice", "fix", ""));
    w.record_session(&issue, &[&pull], LONG_AGO);
    w.github.set_clock(0);
    w.poll_once().ok();
    w.github.take_requests();
    w.poll_until("a sweep", || {
        w.github.requests().iter().any(|request| request.path.contains("/check-runs"))
    });
    assert_eq!(charged(&w.github.requests()), 0);
}
