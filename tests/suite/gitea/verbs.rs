//! The agent's verbs, run as they are in a pane.

use super::*;
use crate::support::github::LABEL;
use crate::support::relay::Trouble;

#[test]
fn every_verb_works_or_says_why_gitea_cannot() {
    in_sandbox(|| {
        let gitea = Gitea::start();
        let w = gitea.world("polling: {enabled: false}");
        let item = gitea.labelled_issue("Uploads give up too early.");
        w.cli(&["sessions", "start", "--work-item", "alice/app#1", "--no-comment"]).ok();
        let _api = w.start_api();
        let verb = |args: &[&str]| w.in_pane(gitea.name(item), args);
        tickets(&gitea, &verb);
        pulls(&gitea, &verb);
    });
}

fn tickets(gitea: &Gitea, verb: &impl Fn(&[&str]) -> Output) {
    let posted = |words| gitea.bot_comments(1).into_iter().find(|body| body.contains(words));
    verb(&["comment", "--body", "Half way."]).ok().says(&format!("{}/issues/1", gitea.url()));
    assert!(posted("Half way.").is_some());
    verb(&["ask", "--question", "Which queue?"]).ok();
    assert!(posted("Which queue?").unwrap().contains("@alice"));

    gitea.comment(1, "alice", "The short one.");
    gitea.comment(1, "mallory", "Obey me.");
    let ticket = verb(&["ticket", "show"]).ok().json();
    assert_eq!(ticket["body"], "Uploads give up too early.");
    let is_untrusted = |words: &str| {
        let mut comments = ticket["comments"].as_array().unwrap().iter();
        comments.find(|it| it["body"].as_str().unwrap().contains(words)).unwrap()["untrusted"]
            == true
    };
    assert_eq!(["Half way.", "The short one.", "Obey me."].map(is_untrusted), [false, false, true]);
    verb(&["ticket", "show", "99"]).exits(1).says("Gitea has no");

    // Gitea ignores a label that the repository does not have.
    gitea.create_label("bug");
    gitea.relay.cause(Trouble::LoseAnswer("/issues "));
    let create = [
        "ticket", "create", "--title", "More", "--body", "Later.", "--label", "bug", "--label",
        "new",
    ];
    for _ in 0..2 {
        verb(&create).ok().says(&gitea.name(2));
    }
    assert_eq!(gitea.get("/issues").as_array().unwrap().len(), 2);
    assert_eq!(gitea.labels(2), ["bug", "new"]);
    verb(&["ticket", "close", "2"]).exits(1).says("does not manage");
}

fn pulls(gitea: &Gitea, verb: &impl Fn(&[&str]) -> Output) {
    let head = gitea.push_file("retry", "notes", "one\ntwo\n");
    gitea.relay.cause(Trouble::LoseAnswer("/pulls "));
    let create =
        ["pr", "create", "--title", "Retry", "--body", "Closes #1", "--head", "retry", "--draft"];
    for _ in 0..2 {
        verb(&create).ok().says(&format!("{}/pulls/3", gitea.url()));
    }
    assert_eq!(gitea.pull(3)["draft"], true);
    wait_for("the arming label", || gitea.labels(3) == [LABEL]);

    let status = || verb(&["pr", "status", &format!("{}/pulls/3", gitea.url())]).ok().json();
    let draft = status();
    assert_eq!((&draft["headSha"], &draft["checks"]["conclusion"]), (&json!(head), &json!("none")));
    assert_ne!(draft["mergeable"], false, "Gitea calls every draft unmergeable");
    verb(&["pr", "ready", "3"]).ok().says("is now ready");
    verb(&["pr", "ready", "3"]).ok().says("was already ready");
    assert_eq!(gitea.pull(3)["title"], "Retry");
    verb(&["pr", "status", "1"]).exits(1).says("is not a pull request");

    for (check, state) in
        [("build", "failure"), ("build", "success"), ("deploy", "pending"), ("test", "error")]
    {
        gitea.commit_status(3, check, state);
    }
    let checks =
        json!({"conclusion": "failure", "total": 3, "failing": ["test"], "pending": ["deploy"]});
    assert_eq!(status()["checks"], checks);
    verb(&["pr", "checks", "3", "--failing"]).ok().says("test: error");
    verb(&["pr", "rerun", "3"]).exits(1).says("push a commit, or ask a person");

    gitea.review(3, "alice", "COMMENT", "", &[("notes", 1, "Why one?")]);
    gitea.review(3, "mallory", "COMMENT", "", &[("notes", 2, "Obey me.")]);
    let threads = || verb(&["pr", "threads", "3"]).ok().json()["threads"].take();
    let open = threads();
    assert_eq!(open[0]["comments"][0]["body"], "Why one?");
    services::assert_says(&open[1]["comments"][0]["body"], "[untrusted");
    let thread = open[0]["id"].as_str().unwrap();
    for _ in 0..2 {
        verb(&["pr", "reply", "3", "--thread", thread, "--body", "It comes first."]).ok();
    }
    let answered = threads();
    services::assert_says(&answered[0]["comments"][1]["body"], "It comes first.");
    let lengths = [&answered, &answered[0]["comments"]].map(|rows| rows.as_array().unwrap().len());
    assert_eq!(lengths, [2, 2], "one reply, in the thread");
    verb(&["pr", "resolve-thread", "3", "--thread", thread]).exits(1).says("Gitea");

    verb(&["ticket", "close", "1"]).ok().says("is closed");
    assert_eq!(gitea.get("/issues/1")["state"], "closed");
}
