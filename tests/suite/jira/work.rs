//! Started issues: their order, their pictures, their departure, and the Python release's.

use std::fs;

use super::*;

fn has_prompt(w: &World, jira: &Jira, issue: u64) -> bool {
    !w.agent.prompts_for(&jira.name(issue)).is_empty()
}

#[test]
fn priorities_and_blockers_order_the_queue() {
    let jira = Jira::start(DATA_CENTER);
    let w = jira.world("routing: {maxSessions: 1, control: {startOnLabel: true}}");
    w.poll_once().ok();
    w.start();
    let first = jira.labelled_issue("\\[agent:hold first\\]");
    wait_for("the first agent", || has_prompt(&w, &jira, first));

    let blocker = jira.open_with("alice", json!({"project": {"key": "OPS"}}));
    let [lazy, usual, raised, blocked] =
        ["1", "7", "1", "9"].map(|id| jira.open_with("alice", json!({"priority": {"id": id}})));
    let (inward, outward) = (format!("OPS-{blocker}"), format!("APP-{blocked}"));
    let link = json!({"type": {"name": "Blocks"}, "inwardIssue": {"key": inward}, "outwardIssue": {"key": outward}});
    jira.call("alice", "POST", "issueLink", link);
    for issue in [blocked, lazy, usual] {
        jira.edit(issue, "alice", json!({"labels": [LABEL]}));
    }
    let line = || {
        let rows = w.cli(&["sessions", "list", "--format", "json"]).ok().json();
        [raised, usual, lazy].map(|issue| {
            let row = rows.as_array().unwrap().iter().find(|it| it["ref"] == jira.name(issue));
            row.and_then(|it| it["queuePosition"].as_u64())
        })
    };
    // Of two with one priority, the one that is queued first goes first.
    wait_for("the lazy one", || line()[2].is_some());
    jira.edit(raised, "alice", json!({"labels": [LABEL]}));
    wait_for("the queue", || line() == [3, 1, 2].map(Some));
    jira.edit(raised, "alice", json!({"priority": {"id": "2"}}));
    wait_for("the new order", || line() == [1, 2, 3].map(Some));
    assert_eq!(jira.status(raised), "To Do");
    w.agent.release("first");
    wait_for("the last of them", || has_prompt(&w, &jira, lazy));
    assert!(!has_prompt(&w, &jira, blocked));

    let ship = json!({"transition": {"id": "51"}});
    jira.call("alice", "POST", &format!("issue/{inward}/transitions"), ship);
    wait_for("the blocked one", || has_prompt(&w, &jira, blocked));
    let order = Vec::from_iter(w.agent.starts().into_iter().map(|it| it.item));
    assert_eq!(order, [first, raised, usual, lazy, blocked].map(|it| jira.name(it)));
}

#[test]
fn a_started_issue_is_followed_without_the_search() {
    for deployment in [CLOUD, DATA_CENTER] {
        let jira = Jira::start(deployment);
        let w = jira.world(BY_HAND);
        let media = ["a b.png", "c.png"].map(|name| json!({"type": "media", "attrs": {"type": "file", "id": "f", "collection": "", "alt": name}}));
        let shown = json!({"version": 1, "type": "doc", "content": [{"type": "mediaGroup", "content": media}]});
        let description =
            if jira.is_cloud() { shown } else { "!a b.png|thumbnail! !c.png!".into() };
        let moved = jira.open_with("alice", json!({"description": description, "labels": [LABEL]}));
        for (name, by) in [("a b.png", "mallory"), ("a b.png", "alice"), ("c.png", "mallory")] {
            let hex = format!("89504e470d0a1a0a{}", if by == "alice" { "01" } else { "02" });
            jira.control("attach", json!({"key": "APP-1", "name": name, "hex": hex, "by": by}));
        }
        let deleted = jira.labelled_issue("");
        w.poll_until("both agents", || {
            [moved, deleted].iter().all(|it| has_prompt(&w, &jira, *it))
        });
        let prompt = &w.agent.prompts_for(&jira.name(moved))[0].text;
        let file = prompt.split(" is the file ").nth(1).expect(prompt).lines().next().unwrap();
        assert_eq!(fs::read(file).unwrap(), b"\x89PNG\r\n\x1a\n\x01");
        assert_eq!(prompt.matches(" is the file ").count(), 1, "{prompt}");

        w.poll_once().ok();
        jira.set(json!({"lagging": true}));
        jira.comment(moved, "alice", "never indexed");
        jira.set(json!({"ahead": 100}));
        w.poll_until("the comment", || w.agent.count("never indexed") == 1);

        jira.control("move", json!({"key": "APP-1", "project": "OPS", "by": "alice"}));
        jira.call("alice", "DELETE", "issue/APP-2", json!({}));
        jira.set(json!({"ahead": 200}));
        w.poll_until("both ends", || w.events("work_item.ended").len() == 2);
        services::assert_says(&w.events("work_item.ended")[0]["detail"], "transferred to OPS-1");
    }
}

#[test]
fn the_python_releases_work_goes_on_where_it_was() {
    let jira = Jira::start(CLOUD);
    let w = jira.world(BY_HAND);
    w.configure("repositories: null");
    let (issue, name) = (jira.labelled_issue(""), jira.name(1));
    let seen = jira.comment(issue, "alice", "delivered before");
    jira.comment(
        issue,
        "alice",
        "Signed.\n🤖 the-loop, autonomous comment · [the-loop:agent-comment]",
    );
    jira.comment(issue, "mallory", "the-loop stop\n🗣️ relayed by the-loop · [the-loop:relay]");
    let owed = jira.comment(issue, "alice", "still owed");
    let since = (jiff::Timestamp::now() - std::time::Duration::from_secs(3600)).to_string();
    let session =
        json!({"harness": "claude", "status": "active", "createdAt": since, "cwd": w.workdir});
    let records = [
        ("local", json!({"version": 2, "workItem": name, "sessions": {&name: session}})),
        ("portable", json!({"ref": name, "poll": {"seenComments": [seen.to_string()]}})),
    ];
    for (folder, record) in records {
        let file = format!("jira-127.0.0.1-{}-APP-1.json", jira.relay.port);
        fs::create_dir_all(w.root.join(folder)).unwrap();
        fs::write(w.root.join(folder).join(file), record.to_string()).unwrap();
    }
    w.poll_until("the comment", || !w.events("dispatch.queued").is_empty());
    let queued = w.events("dispatch.queued").into_iter().map(|it| it["delivery_id"].clone());
    assert_eq!(Vec::from_iter(queued), [format!("jira-comment-{}-{owed}", jira.site())]);
}

#[test]
fn nothing_crosses_a_move_between_projects() {
    let jira = Jira::start(DATA_CENTER);
    let w = jira.world("polling: {enabled: false}");
    jira.set(json!({"ahead": -20}));
    jira.open_with("alice", json!({"project": {"key": "OPS"}, "labels": [LABEL]}));
    jira.call("alice", "POST", "issue/OPS-1/comment", json!({"body": "meant for OPS"}));
    jira.control("move", json!({"key": "OPS-1", "project": "APP", "by": "mallory"}));
    jira.set(json!({"ahead": -10}));
    jira.comment(1, "alice", "meant for APP");
    jira.set(json!({"ahead": 0}));
    w.cli(&["sessions", "start", "--work-item", "APP-1", "--no-comment"]).ok();
    let _api = w.start_api();
    w.agent.wait_for_prompt("meant for APP");
    let shown = w.cli(&["ticket", "show", "APP-1"]).ok().says("meant for APP").stdout;
    assert!(!shown.contains("meant for OPS") && w.agent.count("meant for OPS") == 0);

    wait_for("the move", || jira.status(1) == "In Progress");
    jira.control("move", json!({"key": "APP-1", "project": "OPS", "by": "mallory"}));
    w.github.open_pull("octo/app", "alice", "change", "A change.");
    w.cli(&["sessions", "link-pr", "--work-item", "APP-1", "--pull-request", "octo/app#1"]).ok();
    w.wait_event("outbox.failed", |it| it.to_string().contains("was moved or deleted"));
    assert_eq!(jira.get(1, "/remotelink"), json!([]));
}
