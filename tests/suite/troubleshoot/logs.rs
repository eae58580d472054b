use std::fs;

use crate::support::*;

#[test]
fn logs_shows_and_follows_the_journal_of_one_service_or_of_all() {
    in_sandbox(|| {
        let w = World::with("instance: {name: b}\nwebhooks: {ghWebhook: {enabled: true}}");
        w.cli(&["units", "install"]).ok();
        w.start();
        wait_for("both services' lines", || {
            let all = w.cli(&["logs"]).ok().stdout;
            all.contains("poller.started") && all.contains("server.started")
        });
        let one = w.cli(&["logs", "gh-webhook"]).ok().says("server.started");
        assert!(!one.stdout.contains("poller.started"), "{one}");
        w.cli(&["logs", "pollster"]).exits(2).says("slack-listener");

        let following = Process::spawn(w.command("the-loop").args(["logs", "-f", "poller"]));
        wait_for("the old lines", || following.log().contains("poller.started"));
        w.write_config("polling: [");
        wait_for("the new line", || following.log().contains("config.reload_failed"));
        w.cli(&["logs", "poller"]).ok().says("warning: ").says("config.reload_failed");
    });
}

#[test]
fn without_units_it_reads_the_file_of_whoever_hosts_the_service() {
    let w = World::new();
    w.cli(&["logs"]).ok().says("no service has written a log yet");
    w.start();
    let following = Process::spawn(w.command("the-loop").args(["logs", "-f", "poller"]));
    let mut file = fs::File::options().append(true).open(w.root.join("logs/service.out")).unwrap();
    std::io::Write::write_all(&mut file, b"first warning\nsecond warning\n").unwrap();
    wait_for("the new lines", || following.log().contains("second warning"));
    assert_eq!(w.cli(&["logs", "-n", "1"]).ok().stdout, "second warning\n");
}
