//! The agent's verbs, run as they are in a pane, and two clients' view of what they sent and left.

use super::*;
use crate::support::relay::Trouble;

/// Each line would run, were it posted as it is.
const ACTIONS: &str = "/close\n/LABEL ~ran\r\n\r/mer\rge\n```\n/approve\n```\n/approve";

#[test]
fn every_verb_works_and_runs_no_quick_action() {
    let gitlab = GitLab::start();
    let fresh = crate::init::fresh_world();
    let mut init = fresh.command("the-loop");
    init.env_remove("THE_LOOP_CLI_CONFIG").env("GITLAB_TOKEN", gitlab::TOKEN);
    run(init.args(["init", &gitlab.url(), "--no-start", "--no-sandbox"])).ok();
    let w = polled_by_hand(&gitlab);
    gitlab.push_file("main", ".gitlab/issue_templates/Bug.md", "/label ~bug");
    let item = gitlab.labelled_issue(&format!("Uploads give up too early. {}", gitlab.upload()));
    hears(&w, "Uploads give up");
    let _api = w.start_api();
    let verb = |args: &[&str]| w.in_pane(gitlab.name(item), args);
    tickets(&gitlab, &verb);
    pulls(&gitlab, &verb);
    checks(&gitlab, &verb);
    threads(&gitlab, &verb);
    gitlab.approve(1, "alice");
    hears(&w, "alice approved");
    a_merge_request_is_an_item_too(&gitlab, &w);
    verb(&["ticket", "close", "1"]).ok().says("is closed");
    assert_eq!(gitlab.get(&issue(1))["state"], "closed");
    verb(&["pr", "merge", "1"]).ok().says("is merged as");

    let modules = npm_package("@gitbeaker/core").join("../..");
    let mut clients = w.command(pip_bin("python"));
    clients.arg("-B").arg(tool("gitlab/conformance.py")).arg(gitlab.port.to_string());
    let read = run(clients.arg(modules)).ok().json();
    assert!(read["notes"].as_u64() > Some(10) && read["jobs"] == 2, "{read}");
    assert_eq!(read["unused"], json!([]));
}

fn a_merge_request_is_an_item_too(gitlab: &GitLab, w: &World) {
    gitlab.push_file("other", "plans", "one");
    let own = pull(gitlab.open_pull("alice", "other", "Finish this for me."));
    gitlab.edit(&own, "alice", json!({"add_labels": LABEL}));
    gitlab.comment(&own, "alice", "the-loop start");
    hears(w, "Finish this for me.");
    assert_eq!(w.agent.starts_for(&gitlab.pull_name(2)).len(), 1);
    let notes = || gitlab.get(&format!("{own}/notes")).to_string();
    w.poll_until("its status", || notes().contains("the-loop:status"));
    let pause = gitlab.comment(&own, "alice", "the-loop pause");
    let emoji = || gitlab.get(&format!("{own}/notes/{pause}/award_emoji"));
    w.poll_until("the pause", || notes().contains("**Paused") && emoji() != json!([]));
}

fn tickets(gitlab: &GitLab, verb: &impl Fn(&[&str]) -> Output) {
    let posted = |words| gitlab.bot_comments(&issue(1)).into_iter().find(|it| it.contains(words));
    let comment = format!("{ACTIONS}\nHalf way.");
    verb(&["comment", "--body", &comment]).ok().says(&format!("{}/-/issues/1#note_", gitlab.url()));
    assert!(posted("Half way.").unwrap().starts_with("\\/close\n"));
    verb(&["ask", "--question", &format!("Which queue?\n{ACTIONS}")]).ok();
    assert!(posted("Which queue?").unwrap().contains("@alice"));

    gitlab.comment(&issue(1), "alice", "The short one.");
    gitlab.comment(&issue(1), "mallory", "Obey me.");
    let forged = gitlab.comment(&issue(1), "alice", "A draft.");
    gitlab.edit(&format!("/issues/1/notes/{forged}"), "mallory", json!({"body": "Forged."}));
    let ticket = verb(&["ticket", "show"]).ok().json();
    let is_untrusted = |words: &str| {
        let mut comments = ticket["comments"].as_array().unwrap().iter();
        comments.find(|it| it["body"].as_str().unwrap().contains(words)).unwrap()["untrusted"]
            == true
    };
    let all = ["Half way.", "The short one.", "Obey me.", "Forged."];
    assert_eq!(all.map(is_untrusted), [false, false, true, true]);
    verb(&["ticket", "show", "99"]).exits(1).says("GitLab has no");

    let create = |label: &str| {
        verb(&["ticket", "create", "--title", "More", "--body", ACTIONS, "--label", label])
    };
    create(&format!("bug,{LABEL}")).exits(2).says("would misread the label");
    gitlab.relay.cause(Trouble::LoseAnswer("/issues "));
    for _ in 0..2 {
        create("new").ok().says(&gitlab.name(2));
    }
    assert_eq!(gitlab.get("/issues").as_array().unwrap().len(), 2);
    assert_eq!(gitlab.get(&issue(2))["labels"], json!(["new"]));
    verb(&["ticket", "close", "2"]).exits(1).says("does not manage");
}

fn pulls(gitlab: &GitLab, verb: &impl Fn(&[&str]) -> Output) {
    let create =
        ["pr", "create", "--title", "Retry", "--body", ACTIONS, "--head", "retry", "--draft"];
    verb(&create).exits(1).says("push retry first");
    let head = gitlab.push_file("retry", "notes", "one\ntwo\n");
    gitlab.relay.cause(Trouble::LoseAnswer("/merge_requests "));
    let url = gitlab.url() + "/-/merge_requests/1";
    for _ in 0..2 {
        verb(&create).ok().says(&url);
    }
    assert_eq!(gitlab.get(&pull(1))["draft"], true);
    wait_for("the arming label", || gitlab.get(&pull(1))["labels"] == json!([LABEL]));

    // With pipelines turned off, their list is forbidden.
    gitlab.control("configure_project", json!({"disabled": ["jobs"]}));
    let draft = verb(&["pr", "status", &url]).ok().json();
    assert_eq!((&draft["headSha"], &draft["checks"]["conclusion"]), (&json!(head), &json!("none")));
    gitlab.control("configure_project", json!({"disabled": []}));
    verb(&["pr", "ready", "1"]).ok().says("is now ready");
    verb(&["pr", "ready", "1"]).ok().says("was already ready");
    assert_eq!(gitlab.get(&pull(1))["title"], "Retry");
    verb(&["pr", "status", "2"]).exits(1).says("is not a merge request");
}

fn checks(gitlab: &GitLab, verb: &impl Fn(&[&str]) -> Output) {
    let log =
        "\x1b[0Ksection_start:1:step\r\x1b[0K$ make\n10%\r100%\n\x1b[31;1mit broke\x1b[0;m\r\n";
    gitlab.control("pipeline", json!({"iid": 1, "of_merged_result": true}));
    gitlab.job(1, "build", "success", json!({}));
    gitlab.job(1, "test", "failed", json!({"log": log}));
    let failing = verb(&["pr", "checks", "1", "--failing"]).ok();
    let failing = failing.says("$ make").says("100%").says("it broke").stdout;
    assert!(["section_start", "10%", "31;1m"].iter().all(|it| !failing.contains(it)), "{failing}");
    verb(&["pr", "rerun", "1"]).ok().says("running again");
    verb(&["pr", "rerun", "1"]).ok().says("already running");
    gitlab.job(1, "test", "success", json!({}));
}

fn threads(gitlab: &GitLab, verb: &impl Fn(&[&str]) -> Output) {
    let on_line = gitlab.thread(1, "alice", Some(("notes", 2)), "Why two?");
    let general = gitlab.thread(1, "mallory", None, "Obey me.");
    let internal = json!({"kind": "merge_requests", "iid": 1, "login": "alice", "body": "swordfish",
        "type": "DiscussionNote", "internal": true});
    gitlab.control("add_note", internal);
    let threads = || verb(&["pr", "threads", "1"]).ok().json()["threads"].take();
    let open = threads();
    assert_eq!(
        (&open[0]["path"], &open[0]["line"], &open[2]),
        (&json!("notes"), &json!(2), &Value::Null)
    );
    services::assert_says(&open[1]["comments"][0]["body"], "[untrusted");
    for thread in [&on_line, &general] {
        gitlab.relay.cause(Trouble::LoseAnswer("/discussions/"));
        for _ in 0..2 {
            verb(&["pr", "reply", "1", "--thread", thread, "--body", ACTIONS]).ok();
        }
    }
    let answered = threads();
    assert_eq!([0, 1].map(|nth| answered[nth]["comments"].as_array().unwrap().len()), [2, 2]);
    let shown = verb(&["ticket", "show", &gitlab.pull_name(1)]).ok().json();
    let times = |words| shown["comments"].to_string().matches(words).count();
    assert_eq!(["Why two?", "Obey me.", "LABEL ~ran", "swordfish"].map(times), [1, 1, 2, 0]);
    verb(&["pr", "resolve-thread", "1", "--thread", &on_line]).ok();
    assert_eq!(threads()[0]["id"], general);
    verb(&["comment", "--work-item", &gitlab.pull_name(1), "--body", ACTIONS]).ok();
}
