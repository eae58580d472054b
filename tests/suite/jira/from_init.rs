//! From `init` to a ticket that is done, with the code on the local GitHub.

use super::*;
use crate::init::{fresh_world, init};
use crate::support::github::{BOT, Item, TOKEN};

const WORK: &str = "git switch -c greet && echo hello >greeting && git add greeting \
    && git commit -m Greet && git push -u origin greet && the-loop pr create --title Greet --body Done";

#[test]
fn a_label_leads_to_a_linked_pull_request_whose_merge_finishes_the_ticket() {
    let (jira, w) = (Jira::start(CLOUD), fresh_world());
    w.github.set_token_owner(BOT);
    w.serve_remote("octo/app");
    let (project, alice) =
        (format!("http://{}/browse/APP", jira.site()), format!("jira:{}", jira.id("alice")));
    let set_up = |token| {
        let users = ["--user", "alice", "--user", &alice];
        let mut command =
            init(&w, &["octo/app", "--tickets", &project, "--no-start", "--no-sandbox"]);
        let secrets =
            [("GITHUB_TOKEN", TOKEN), ("JIRA_EMAIL", "bot@example.com"), ("JIRA_API_TOKEN", token)];
        run(command.args(users).envs(secrets))
    };
    assert_ne!(set_up("expired").says("did not accept the token").code, 0);
    let done = set_up("token-bot")
        .ok()
        .says("saved the Jira token")
        .says(r#"found "the-loop:auto-execute""#);
    assert!(!done.to_string().contains("token-bot"));
    w.configure(&format!(
        "polling: {{intervalSeconds: 1}}\nservice: {{enabled: true, port: {}}}",
        w.api_port
    ));
    jira.set(json!({"denied": ["TRANSITION_ISSUES"]}));
    w.cli(&["doctor"]).exits(1).says("may not write to");
    jira.set(json!({"denied": []}));
    w.start();
    w.cli(&["doctor"]).says("APP can be read, and its account may write to it");

    let issue = jira.labelled_issue("Greet people.");
    w.agent.wait_for_prompt("Greet people.");
    wait_for("the work to show", || jira.status(issue) == "In Progress");
    jira.comment(issue, "alice", &format!("[agent:run {WORK}]"));
    let made = w.agent.wait_for_run("pr create");
    assert_eq!(made.code, 0, "{}", made.output);
    wait_for("the review to show", || jira.status(issue) == "Code Review");

    let pull = Item::new("octo/app", 1);
    w.github.review(&pull, "alice", "APPROVE", "[agent:run the-loop pr merge 1]", &[]);
    assert_eq!(w.wait_event("work_item.ended", |_| true)["outcome"], "completed");
    assert_eq!(
        (jira.status(issue), &w.github.pull(&pull)["merged"]),
        ("Shipped".into(), &json!(true))
    );
    let links = jira.get(issue, "/remotelink");
    let links = Vec::from_iter(links.as_array().unwrap().iter().map(|it| &it["object"]["url"]));
    assert_eq!(links, ["https://github.com/octo/app/pull/1"]);
}
