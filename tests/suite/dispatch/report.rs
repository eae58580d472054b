//! `the-loop report`, and what it sends to Slack.

use super::*;
use crate::support::slack::Slack;

#[test]
fn every_started_item_is_in_one_section_on_each_surface() {
    let w = World::with(&format!(
        "{RECEIVER}\npolling: {{enabled: false}}\nrouting: {{maxSessions: 1}}"
    ));
    let slack = Slack::join(&w);
    w.configure("channels: {slack: {subscribe: [pr.opened, pr.green]}}");
    w.github.send_webhooks(&w.webhook_url(), WEBHOOK_SECRET);
    w.start();
    w.cli(&["report"]).ok().says("nothing is started");
    let begin = |title: &str, body: &str, words: &str| {
        let item = w.github.open_issue("octo/app", "alice", title, body, &[github::LABEL]);
        w.github.comment(&item, "alice", &format!("the-loop start {words}"));
        wait_for("its status", || w.github.status_comment(&item));
        item
    };
    let [merged, ready] = ["Is merged", "Is <!channel> ready"].map(|title| {
        let item = begin(title, "", "");
        let pull = w.github.open_pull(
            "octo/app",
            "alice",
            &format!("part-{}", item.number),
            &format!("Closes #{}", item.number),
        );
        w.github.await_status(&item, "Pull request");
        slack.wait_post(&format!("octo/app#{} is open", pull.number));
        w.github.check_run(&pull, "test", "success", "");
        slack.wait_post(&format!("octo/app#{} is ready for review", pull.number));
        (item, pull)
    });
    w.github.merge(&merged.1, "alice");
    w.github.await_status(&merged.0, "**Merged.**");
    let asking = begin("Asks", "", "[agent:run the-loop ask --question Which?]");
    told(&w, &asking, "Which?");
    let working = begin("Works", "", "[agent:hold for-ever]");
    w.github.await_status(&working, "**Working.**");
    let (blocked, queued) = (begin("Is blocked", "Blocked by #6", ""), begin("Is queued", "", ""));

    let rows = w.cli(&["report", "--format", "json"]).ok().json();
    let listed = rows.as_array().unwrap().iter().map(|row| json!([row["section"], row["ref"]]));
    let expected = [
        ("ready", &ready.0),
        ("needs-you", &asking),
        ("working", &working),
        ("queued", &queued),
        ("queued", &blocked),
        ("merged", &merged.0),
    ];
    assert_eq!(
        Vec::from_iter(listed),
        expected.map(|(section, item)| json!([section, item.to_string()]))
    );
    assert_eq!(rows[0]["receipt"]["checks"], json!(["test"]));
    assert_eq!(
        (&rows[3]["queuePosition"], &rows[4]["blockedBy"]),
        (&json!(1), &json!([working.to_string()]))
    );
    assert_eq!(w.get("/api/v1/report").ok().json(), rows);
    let text = w.cli(&["report"]).ok();
    text.says("octo/app/pull/4 open, checks passed")
        .says("The agent asks: `Which?`")
        .says("Answer in a comment.");
    assert!(!w.cli(&["report", "--since", "2999-01-01"]).ok().stdout.contains("Is merged"));
    w.cli(&["report", "--since", "yesterday"]).exits(2).says("15m");

    w.configure("channels: {reportAt: '8 am'}");
    w.cli(&["config", "check"]).exits(2).says("channels.reportAt").says("08:00");
    w.configure("channels: {reportAt: '0:00'}");
    w.cli(&["restart"]).ok();
    let post = slack.wait_post("Ready for review (1)");
    let blocks = json!(post.blocks).to_string();
    assert!(
        blocks.contains("|octo/app#3> `Is &lt;!channel&gt; ready`")
            && blocks.contains("Merged (1)"),
        "{blocks}"
    );
    assert!(post.mentions.is_empty());
}

#[test]
fn a_bare_number_names_an_item_only_while_there_is_one_repository() {
    let w = World::new();
    w.github.labelled_issue("octo/app", "alice");
    w.cli(&["sessions", "start", "1"]).ok().says("octo/app#1");
    w.cli(&["why", "#1"]).ok().says("octo/app#1 Retry failed uploads");
    w.configure("repositories: [octo/app, octo/lib]");
    w.cli(&["sessions", "stop", "1"]).exits(2).says("write owner/repo#1");
}
