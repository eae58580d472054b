use super::*;

const MARKER: &str = "<!-- the-loop:agent-comment -->";

#[test]
fn only_an_authorized_persons_own_words_reach_the_agent() {
    let w = running(By::Poller, "");
    let item = w.github.labelled_issue("octo/app", "alice");
    w.github.comment(&item, "mallory", "the-loop start");
    w.github.comment(&item, "alice", "said before the start");
    start(&w, &item);
    w.github.comment(&item, "mallory", "a stranger's words");
    w.github.comment(&item, "alice", &format!("the agent's words\n{MARKER}\n"));
    let quoting =
        w.github.comment(&item, "ALICE", &format!("> Which one?\n> {MARKER}\n\nthe second one"));
    w.agent.wait_for_prompt("the second one");

    for unheard in ["a stranger's", "the agent's words", "mallory"] {
        assert_eq!(w.agent.count(unheard), 0, "{unheard}");
    }
    assert_eq!((w.agent.count("said before"), w.agent.starts().len()), (1, 1));
    wait_for("both reactions", || w.github.reactions(&quoting) == ["eyes", "hooray"]);
    w.github.await_status(&item, "sessions attach octo/app#1");
    assert_eq!(w.github.bot_comments(&item).len(), 0, "a stranger gets no reply");
}

#[test]
fn a_pause_holds_what_arrives_and_resume_delivers_it_by_the_config_as_it_then_is() {
    let w = running(By::Poller, "routing: {authorizedUsers: [alice, bob]}");
    let item = started(&w);
    for (who, words) in [
        ("alice", "the-loop pause"),
        ("alice", "held one"),
        ("bob", "from bob"),
        ("alice", "held two"),
    ] {
        w.github.comment(&item, who, words);
    }
    await_rows(&w, "held", 3);
    w.cli(&["sessions", "list"]).ok().says("paused").says("resume (3 held)");
    w.cli(&["restart"]).ok();
    assert_eq!(w.agent.count("held"), 0);

    w.configure("routing: {authorizedUsers: [alice]}");
    w.github.comment(&item, "alice", "the-loop resume");
    let prompt = w.agent.wait_for_prompt("held two").text;
    assert!(prompt.find("held one").unwrap() < prompt.find("held two").unwrap());
    assert_eq!(w.agent.count("from bob"), 0);
}

#[test]
fn stop_ends_the_agent_and_a_new_start_resumes_its_conversation() {
    let w = running(By::Webhook, "");
    let item = started(&w);
    w.github.comment(&item, "alice", "the-loop stop");
    w.github.comment(&item, "alice", "said while stopped");
    w.wait_event("dispatch.dropped", |event| event["gh_event"] == "issue_comment");
    assert_eq!(session(&w, &item)["status"], "closed");

    say(&w, &item, "the-loop start once more");
    let starts = w.agent.starts();
    assert!(starts[1].resumed && starts[1].conversation == starts[0].conversation);
    assert_eq!(w.agent.count("while stopped"), 1);
}

#[test]
fn a_refused_command_gets_a_reply_that_says_why() {
    let w = running(By::Poller, "");
    let unlabelled = w.github.open_issue("octo/app", "alice", "No label", "", &[]);
    w.github.comment(&unlabelled, "alice", "the-loop start");
    w.github.comment(&unlabelled, "alice", "the-loop pause");
    let live = started(&w);
    w.github.comment(&live, "alice", "the-loop resume");
    w.github.comment(&live, "alice", "the-loop stop\nthe-loop pause");

    told(&w, &unlabelled, "lacks the label `the-loop: auto-execute`");
    told(&w, &unlabelled, "there is no session here");
    told(&w, &live, "not paused");
    told(&w, &live, "several commands (stop, pause)");
    assert_eq!(session(&w, &live)["status"], "active");
    assert!(session(&w, &unlabelled).is_null());
}

#[test]
fn a_delivery_waits_for_no_reaction_or_announcement_and_each_is_posted_once() {
    let w = running(By::Webhook, "routing: {delivery: {retrySeconds: 1}}");
    w.github.outage();
    let item = started(&w);
    say(&w, &item, "while GitHub is down");
    assert!(w.github.status_comment(&item).is_none());

    w.github.heal();
    w.github.await_status(&item, "is working on");
    w.github.lose_next_answer("POST", "/issues/1/comments");
    w.github.comment(&item, "alice", "the-loop resume");
    w.github.comment(&item, "alice", "the-loop add-collaborator");
    told(&w, &item, "add-collaborator");
    assert_eq!(times_told(&w, &item, "not paused"), 1);
}

#[test]
fn a_collaborator_talks_to_one_item_until_the_grant_is_taken_back() {
    let w = running(By::Webhook, "");
    let (item, other) = (started(&w), started(&w));
    w.github.comment(&item, "alice", "the-loop add-collaborator @Carol");
    w.github.comment(&other, "carol", "on the wrong item");
    w.github.comment(&item, "carol", "the-loop stop");
    w.github.comment(&item, "carol", "carol's advice");
    w.agent.wait_for_prompt("carol's advice");

    say(
        &w,
        &item,
        "[agent:run env -u THE_LOOP_WORK_ITEM the-loop add-collaborator mallory --work-item octo/app#1]",
    );
    assert!(w.agent.wait_for_run("mallory").output.contains("only a person"));
    let register = "the-loop sessions register octo/app#9 --harness claude --harness-session-id x";
    say(&w, &item, &format!("[agent:run {register}]"));
    assert!(w.agent.wait_for_run("register").output.contains("only a person"));
    w.cli(&["remove-collaborator", "carol", "--work-item", "octo/app#1"]).ok();
    w.github.comment(&item, "carol", "after the grant");
    say(&w, &item, "last on the first");
    say(&w, &other, "last on the second");
    assert_eq!(w.agent.count("wrong item") + w.agent.count("after the grant"), 0);
    assert_eq!(w.agent.starts().len(), 2);
}

#[test]
fn the_breaker_pauses_a_reply_loop_and_loses_nothing() {
    let w = running(By::Webhook, "routing: {breaker: {maxDeliveries: 3}}");
    let item = started(&w);
    say(&w, &item, "reply 1");
    say(&w, &item, "reply 2");
    w.github.comment(&item, "alice", "reply 3");
    told(&w, &item, "reply loop");
    assert_eq!(w.agent.count("reply 3"), 0);
    assert_eq!(observed(&w, "reply-loop").unwrap()["subject"], item.to_string());

    w.github.comment(&item, "alice", "the-loop resume");
    w.agent.wait_for_prompt("reply 3");
    assert_eq!(observed(&w, "reply-loop"), None);
}

#[test]
fn prompt_templates_replace_the_built_in_words() {
    let w = World::new();
    let [spawn, each] = ["spawn.txt", "each.txt"].map(|name| w.dir.join(name));
    std::fs::write(&spawn, "Look after $work_item in ${repository}.").unwrap();
    std::fs::write(&each, "A $event/$action: $payload_excerpt").unwrap();
    w.configure(&format!("routing: {{spawnPromptTemplate: {spawn:?}, promptTemplate: {each:?}}}"));
    let item = w.github.labelled_issue("octo/app", "alice");
    w.github.comment(&item, "alice", "the-loop start with $repository");
    w.poll_once().ok();

    let prompt = w.agent.wait_for_prompt("Look after github:octo/app#1 in octo/app.").text;
    assert!(prompt.contains("A issue_comment/created: alice commented"), "{prompt}");
    assert!(prompt.contains("> the-loop start with $repository"), "{prompt}");
}
