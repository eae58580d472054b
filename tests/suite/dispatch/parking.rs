use std::fs;

use super::*;

#[test]
fn a_failing_delivery_is_parked_shown_and_retried_without_delaying_another_item() {
    let w = running(By::Webhook, "routing: {delivery: {maxAttempts: 2, retrySeconds: 1}}");
    let healthy = started(&w);
    let gate = w.dir.join("mended");
    use_workspaces(&w);
    w.configure(&format!("routing: {{workspace: {{setup: 'test -e {}'}}}}", gate.display()));
    let stuck = w.github.labelled_issue("octo/app", "alice");
    w.github.comment(&stuck, "alice", "the-loop start kept");
    w.github.comment(&stuck, "alice", "to be dropped");
    say(&w, &healthy, "not delayed");

    told(&w, &stuck, "the-loop inbox retry octo/app#2");
    await_rows(&w, "parked", 2);
    assert!(observed(&w, "delivery-parked").unwrap()["detail"].as_str().unwrap().contains("setup"));
    w.cli(&["status"]).ok();
    w.cli(&["status", "--strict"]).exits(1);

    let unwanted = inbox(&w).into_iter().find(|row| row["excerpt"] == "to be dropped").unwrap();
    w.cli(&["inbox", "drop", &unwanted["id"].to_string()]).ok();
    w.cli(&["inbox", "retry", "9999"]).exits(1).says("no row 9999");
    fs::write(gate, "").unwrap();
    w.cli(&["inbox", "retry", "OCTO/app#2"]).ok();
    w.agent.wait_for_prompt("start kept");
    assert_eq!(w.agent.count("to be dropped"), 0);
    assert_eq!(observed(&w, "delivery-parked"), None);
}

#[test]
fn an_agent_that_dies_at_every_start_is_not_started_for_ever() {
    let w = running(By::Webhook, "routing: {delivery: {maxAttempts: 2, retrySeconds: 1}}");
    let working = fs::read(w.bin.join("claude")).unwrap();
    fs::write(w.bin.join("claude"), "#!/bin/sh\necho 'no licence'; exit 3\n").unwrap();
    let item = w.github.labelled_issue("octo/app", "alice");
    w.github.comment(&item, "alice", "the-loop start patiently");
    told(&w, &item, "in 2 tries");

    fs::write(w.bin.join("claude"), working).unwrap();
    let prompt = say(&w, &item, "a later word").text;
    let places = ["Your work item is", "start patiently", "a later word"]
        .map(|part| prompt.find(part).unwrap());
    assert!(places.is_sorted(), "{prompt}");
}
