use std::fs;

use super::*;
use crate::support::services::*;
use crate::support::*;

fn unit_files(w: &World) -> Vec<std::path::PathBuf> {
    let entries = fs::read_dir(unit_folder(w)).unwrap();
    entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_file()).collect()
}

#[test]
fn install_is_idempotent_verifies_cleanly_and_uninstall_undoes_it() {
    in_sandbox(|| {
        let mut w = World::with("webhooks: {ghWebhook: {enabled: true}}");
        let awkward = w.dir.join("it's 100% \"$HOME\" é");
        fs::rename(w.dir.join("project"), &awkward).unwrap();
        (w.root, w.config) = (awkward.join(".the-loop"), awkward.join(".the-loop/cli-config.yaml"));
        let printed = w.cli(&["units", "print"]).ok().stdout;
        assert!(!unit_folder(&w).exists());

        w.cli(&["units", "install"]).ok().says("wrote 9 unit(s)").says("lingering is off");
        w.cli(&["units", "install"]).ok().says("up to date");
        systemctl(&w, &["is-enabled", "the-loop.target"]).ok();
        for file in unit_files(&w) {
            assert!(printed.contains(&fs::read_to_string(&file).unwrap()), "{file:?}");
        }
        // The package's test looks up the man pages, which are not installed here.
        let mut verify = w.command("systemd-analyze");
        let verified = run(verify.args(["--user", "--man=no", "verify"]).args(unit_files(&w))).ok();
        assert_eq!(verified.stdout + &verified.stderr, "");

        w.start();
        w.cli(&["status", "--strict"])
            .ok()
            .says("unit:       the-loop-poller.service active (running), 0 restart(s)");
        w.cli(&["units", "uninstall"]).ok().says("removed 9 unit(s)");
        assert_eq!(unit_files(&w).len(), 0);
        assert_eq!(row(&w, "poller")["running"], false);
        w.cli(&["units", "uninstall"]).ok().says("no units are installed");
    });
}

#[test]
fn the_target_starts_what_the_config_enables_now() {
    in_sandbox(|| {
        let w = installed("");
        w.configure(&format!(
            "polling: {{enabled: false}}\nwebhooks: {{ghWebhook: {{enabled: true}}}}\n\
             standingSessions: {{enabled: true, sessions: [{{name: supervisor}}]}}\nservice: {{port: {}}}",
            w.api_port + 1000
        ));
        // As at boot: no command of ours has run since the edit.
        systemctl(&w, &["start", "the-loop.target"]).ok();
        wait_for("everything to run", || w.cli(&["status"]).code == 0);
        w.cli(&["status"]).says("supervisor  running [declared]");
        for (unit, state) in [
            (WEBHOOK, "active"),
            (POLLER, "inactive"),
            ("the-loop-slack-listener.service", "inactive"),
        ] {
            wait_for(&format!("{unit} to be {state}"), || {
                property(&w, unit, "ActiveState") == state
            });
        }
        assert_eq!(w.events("ingress.hosted_failed").len(), 0);

        w.cli(&["stop"]).ok().says("supervisor  stopped");
        for unit in
            [API, WEBHOOK, "the-loop-api.socket", "the-loop-gh-webhook.socket", "the-loop.target"]
        {
            assert_eq!(property(&w, unit, "ActiveState"), "inactive", "{unit}");
        }
        w.start().says("supervisor  started");
    });
}

#[test]
fn units_of_another_config_are_left_alone_and_a_named_instance_gets_its_own() {
    in_sandbox(|| {
        let first = installed("");
        first.start();
        let second = World::new();
        second.cli(&["units", "install"]).exits(1).says("instance.name");
        second.cli(&["status"]).exits(1).says("foreign-units").says(first.config.to_str().unwrap());
        second.cli(&["stop"]).ok();

        // Started directly first, so that systemd has to take over.
        second.configure("instance: {name: b}");
        second.start();
        second.cli(&["units", "install"]).ok().says("the-loop-b.target");
        assert!(observed(&second, "unsupervised").is_some());
        second.start();
        assert_eq!(
            property(&second, "the-loop-b-poller.service", "MainPID"),
            pid_of(&second, "poller").to_string()
        );
        second.cli(&["status", "--strict"]).ok();
        second.cli(&["stop"]).ok();
        first.cli(&["status", "--strict"]).ok();
    });
}

#[test]
fn a_token_can_come_from_a_systemd_credential() {
    in_sandbox(|| {
        let w = installed("");
        w.set_env_file("GH_TOKEN", "");
        let token = w.dir.join("token");
        fs::write(&token, github::TOKEN).unwrap();
        drop_in(&w, POLLER, &format!("LoadCredential=GH_TOKEN:{}", token.display()));
        w.start();
        wait_for("a good cycle", || row(&w, "poller")["lastCycle"]["scopesPolled"] == 1);
        wait_for("the API to say that it has none", || {
            w.cli(&["status"]).stdout.contains("no GitHub token")
        });

        drop_in(&w, API, &format!("LoadCredential=GH_TOKEN:{}", token.display()));
        w.cli(&["restart"]).ok();
        let item = w.github.labelled_issue("octo/app", "alice");
        w.github.comment(
            &item,
            "alice",
            "the-loop start [agent:run the-loop ask --question Which]",
        );
        assert_eq!(w.agent.wait_for_run("the-loop ask").code, 0);
        wait_for("nothing to be amiss", || w.cli(&["status", "--strict"]).code == 0);
    });
}
