//! `ask` and `comment`.

use super::*;

#[test]
fn an_agent_asks_without_a_token_and_hears_the_answer_but_not_itself() {
    let w = World::new();
    let item = w.github.labelled_issue(APP, "alice");
    w.github.set_token_owner("alice");
    w.start();
    w.github.comment(&item, "alice", "the-loop start [agent:run the-loop ask --question \"Which $(echo data)base?\" --default Postgres]");
    let asked = w.agent.wait_for_run("the-loop ask");
    assert_eq!(asked.code, 0, "{}", asked.output);
    assert!(!w.agent.starts()[0].env_names.iter().any(|name| name == "GH_TOKEN"));
    let question = w
        .github
        .comments(&item)
        .into_iter()
        .find(|comment| {
            comment.body.starts_with("@alice, please answer in a comment here:\n\nWhich database?")
        })
        .unwrap();
    for part in [
        "Suggested answer: Postgres",
        "<!-- the-loop:agent-comment -->",
        r#""type":"session.awaiting_input""#,
    ] {
        assert!(question.body.contains(part), "{}", question.body);
    }
    w.wait_event("session.awaiting_input", |event| event["work_item"] == item.to_string());

    w.github.comment(&item, "alice", "SQLite, please");
    w.agent.wait_for_prompt("SQLite, please");
    assert_eq!(w.agent.count("Which database?"), 0);
}

#[test]
fn a_retry_after_a_lost_answer_posts_no_second_comment() {
    let mut pane = Pane::new();
    pane.w.configure("routing: {delivery: {retrySeconds: 1}}");
    let github = &pane.w.github;
    // The answer alone is lost, and the verb finds its comment.
    github.lose_next_answer("POST", "/comments");
    pane.run(&["comment", "--body", "first"]).ok().says("#issuecomment-");
    pane.run(&["comment", "--body", "first"]).ok().says("already posted");

    // GitHub stays away, so the verb can't know.
    github.lose_next_answer("POST", "/comments");
    github.outage();
    for _ in 0..2 {
        pane.run(&["comment", "--body", "second"]).ok().says("queued");
    }
    github.heal();
    pane.run(&["comment", "--body", "second"]).ok();

    // The write never arrived.
    github.fail("/comments", 502);
    pane.run(&["comment", "--body", "third"]).ok().says("queued");
    github.heal();
    pane.run(&["comment", "--body", "third"]).ok();
    wait_for("the queued ones", || !pane.posted("third").is_empty());

    // The API dies while it waits for GitHub's answer.
    github.control(
        "fault",
        json!({"method": "POST", "path": "/comments", "delay_ms": 60_000, "times": 1}),
    );
    let mut waiting = Process::spawn(&mut pane.command(&["comment", "--body", "fourth"]));
    wait_for("the write", || !pane.posted("fourth").is_empty());
    pane.api.kill();
    waiting.wait().ok().says("queued");
    let _api = pane.w.start_api();
    pane.run(&["comment", "--body", "fourth"]).ok().says("already");
    // It goes out after all that waits.
    pane.run(&["comment", "--body", "fifth"]).ok();
    wait_for("the outbox to empty", || !pane.posted("fifth").is_empty());

    assert_eq!(["first", "second", "third", "fourth"].map(|text| pane.posted(text).len()), [1; 4]);
}

#[test]
fn what_is_out_of_bounds_is_refused_with_the_reason_and_posts_nothing() {
    let pane = Pane::new();
    let unmanaged = pane.w.github.labelled_issue(APP, "alice");
    pane.w.github.take_requests();
    let on = |item: &str| pane.run(&["comment", "--work-item", item, "--body", "hello"]);
    on("other/repo#1").exits(1).says("not a declared repository");
    on(&unmanaged.to_string()).exits(1).says("does not manage octo/app#2");
    on("nonsense").exits(2).says("is not a work item");
    pane.run(&["ask", "--question", " "]).exits(2).says("the question is empty");
    pane.run(&["comment", "--body", &"x".repeat(65_001)]).exits(2).says("shorten it or split it");
    pane.run(&["comment", "--body-file", "missing.md"]).exits(2).says("missing.md");
    pane.w.cli(&["comment", "--body", "hello"]).exits(2).says("name the work item");
    assert!(pane.w.github.requests().is_empty());

    pane.run(&["comment", "--body", &"é".repeat(65_000)]).ok();
    on("https://github.com/OCTO/app/issues/1").ok();
    assert_eq!(pane.posted("hello").len(), 1);
}

#[test]
fn with_no_api_words_are_queued_and_the_other_verbs_name_the_fix() {
    let mut pane = Pane::new();
    pane.api.terminate();
    pane.w.github.outage();
    for _ in 0..2 {
        pane.run(&["ask", "--question", "Anyone?"]).ok().says("queued");
    }
    pane.run(&["comment", "--body", "Still here"]).ok().says("queued");
    for verb in [&["ticket", "show"][..], &["pr", "status", "2"]] {
        pane.run(verb).exits(2).says("the-loop start");
    }
    pane.w.github.heal();
    pane.w.configure("polling: {enabled: true, mode: once}");
    pane.w.poll_until("a poller run to post both", || !pane.posted("Still here").is_empty());
    assert_eq!(pane.posted("Anyone?").len(), 1);

    // An operator's shell is no session, and has the token.
    let mut shell = pane.w.command("the-loop");
    shell.env_remove("THE_LOOP_CLI_CONFIG").arg("-c").arg(&pane.w.config);
    assert_eq!(run(shell.args(["ticket", "show", "octo/app#1"])).ok().json()["number"], 1);
}

#[test]
fn words_queue_behind_those_that_wait_although_none_has_failed() {
    let mut pane = Pane::new();
    pane.api.terminate();
    pane.w.github.control(
        "fault",
        json!({"method": "POST", "path": "/comments", "delay_ms": 60_000, "times": 1}),
    );
    // With no API it queues, and then sends from the outbox itself.
    let mut sender = Process::spawn(&mut pane.command(&["comment", "--body", "first"]));
    wait_for("the outbox to be held up", || !pane.posted("first").is_empty());
    pane.api = pane.w.start_api();
    pane.run(&["comment", "--body", "second"]).ok().says("queued");
    assert!(pane.posted("second").is_empty());
    sender.kill();
    wait_for("the outbox to go on", || !pane.posted("second").is_empty());
}

#[test]
fn a_question_is_queued_when_the_api_dies_or_hangs_in_the_middle_of_it() {
    let mut pane = Pane::new();
    let begin = |pane: &Pane, question| {
        let hold = json!({"method": "POST", "path": "/comments", "delay_ms": 60_000, "times": 1});
        pane.w.github.control("fault", hold);
        let asking = Process::spawn(&mut pane.command(&["ask", "--question", question]));
        wait_for("the write", || !pane.posted(question).is_empty());
        asking
    };
    let mut asking = begin(&pane, "Hung?");
    pane.api.signal(Signal::STOP);
    // The agent gives up on the call, and tries again.
    asking.kill();
    pane.run(&["ask", "--question", "Hung?"]).ok().says("queued");

    let mut other = Pane::new();
    let mut asking = begin(&other, "Dead?");
    other.api.kill();
    asking.wait().ok().says("queued");

    pane.api.kill();
    for (pane, question) in [(&pane, "Hung?"), (&other, "Dead?")] {
        let _api = pane.w.start_api();
        pane.run(&["comment", "--body", "Afterwards"]).ok();
        wait_for("the outbox to empty", || !pane.posted("Afterwards").is_empty());
        assert_eq!(pane.posted(question).len(), 1);
        assert_eq!(services::open_questions(&pane.w, &pane.item), [question]);
    }
}
