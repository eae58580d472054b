//! An agent may be what fills the disk, so stopping it must not need any room.

use super::*;

fn stops_on_a_full_disk(stop: impl FnOnce(&World, &Mounts, &Item)) {
    let (w, root) = receiving();
    let root = root.display();
    let mounts = Mounts::new(&w, &format!("mount -t tmpfs -o size=8m tmpfs {root}"));
    let listed = |noun| {
        run(mounts.command(&w, "the-loop").args([noun, "list", "--format", "json"])).ok().json()
    };
    let await_quiet = || {
        wait_for("the inbox to empty", || {
            w.github.webhooks_settled() && listed("inbox") == json!([])
        });
    };
    let _receiver = Process::spawn(&mut mounts.command(&w, "the-loop-gh-webhook"));
    wait_for("the receiver", || mounts.status(&w)["ok"] == true);
    let item = started(&w);
    w.github.await_status(&item, "is working on");
    await_quiet();

    run(mounts.command(&w, "sh").args(["-c", &format!("cat /dev/zero >{root}/filler")]))
        .says("No space");
    stop(&w, &mounts, &item);
    wait_for("the agent to end", || !w.agent.lives(&item.to_string()));

    run(mounts.command(&w, "rm").arg(format!("{root}/filler"))).ok();
    w.github.comment(&item, "alice", "there is room again");
    started(&w);
    await_quiet();
    assert_eq!(w.agent.starts_for(&item.to_string()).len(), 1, "the comment started an agent");
    assert_eq!(listed("sessions")[0]["status"], "closed");
}

#[test]
fn the_operator_stops_an_agent_on_a_full_disk() {
    stops_on_a_full_disk(|w, mounts, item| {
        let said = run(mounts.command(w, "the-loop").args(["sessions", "stop", &item.to_string()]));
        println!("{said}");
    });
}

#[test]
fn a_comment_stops_an_agent_on_a_full_disk() {
    stops_on_a_full_disk(|w, _, item| {
        w.github.comment(item, "alice", "the-loop stop");
    });
}
