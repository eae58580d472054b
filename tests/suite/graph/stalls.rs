//! A loop that waits for an agent who doesn't know it is noticed.

use super::*;

#[test]
fn a_slow_verdict_reaches_an_agent_that_gave_up_and_an_idle_agent_is_named() {
    // A verdict is also sent as a prompt once its check has taken 3 s.
    let settings =
        "{testCommand: 'touch began; sleep 3; echo 2 failed; false', stalledAfterSeconds: 0}";
    let world = graph_world(&format!("routing: {{graph: {settings}}}"));
    let _api = world.start_api();
    let is_stalled = || world.status()["observations"].to_string().contains("graph-stalled");
    let item = world.started_with("the-loop start");
    world.say_and_poll(&item, "the-loop execute without spec-chain implementation");
    wait_for("the idle agent to be named", is_stalled);

    put(&world.spec_file(&item, "evidence/verification.md"), "## Verification results\nFine.\n");
    let gives_up =
        "the-loop graph complete issue-1 & until test -e began; do sleep 0.05; done; kill $!";
    world.say_and_poll(&item, &format!("[agent:run {gives_up}]"));
    let told = world.agent.wait_for_prompt("Your claim of verification did not pass");
    assert!(told.text.contains("> 2 failed"), "{}", told.text);

    world
        .cli(&["graph", "force", &item.to_string(), "--to", "human-approval", "--reason", "r"])
        .ok();
    assert!(!is_stalled());
}
