//! From `init` to a merge, with real systemd and real, confined Claude Code.

use super::*;
use crate::confinement::inside;
use crate::confinement::login::give_key;
use crate::confinement::login_real::Vendors;

const MODEL: &str = "api.anthropic.com";
const WORK: &str = "git switch -c greet && echo hello >greeting && git add greeting \
    && git commit -m Greet && git push -u origin greet \
    && the-loop pr create --title Greet --body Done";
const MEND: &str = "echo world >>greeting && git commit -am Mend && git push";

#[test]
fn a_label_leads_to_a_pull_request_that_is_reviewed_mended_and_merged() {
    in_sandbox(|| {
        let (gitea, vendors) = (Gitea::start(), Vendors::new());
        let w = &vendors.w;
        w.set_env_file("GH_TOKEN", "");
        let mut init = w.command("the-loop");
        init.env_remove("THE_LOOP_CLI_CONFIG").env("GITEA_TOKEN", &gitea.token);
        let output = run(init.args(["init", &gitea.url(), "--user", "alice"])).ok();
        assert!(!output.to_string().contains(&gitea.token));
        output.says("agents are confined").says(&format!("{}/issues", gitea.url()));
        give_key(w, "claude", "sk-made-up").ok();
        w.configure("polling: {intervalSeconds: 1}");
        w.cli(&["restart"]).ok();
        let agent = || {
            let rows = w.cli(&["sessions", "list", "--format", "json"]).ok().json();
            rows[0]["agent"].clone()
        };
        // The model obeys one marker for each turn, so a turn is over before the next is caused.
        let await_idle = || wait_for("the end of the turn", || agent()["state"] == "idle");

        let item = gitea.labelled_issue(&format!("[mock:run {WORK}]"));
        let pull = wait_for("its pull request", || gitea.get("/pulls").get(0).cloned());
        assert_eq!(
            (&pull["head"]["ref"], &pull["user"]["login"]),
            (&json!("greet"), &json!(github::BOT))
        );
        let pull = pull["number"].as_u64().unwrap();
        await_idle();
        assert_eq!(agent()["confined"], true);
        let known = inside(w, gitea.name(item), "env; git config --list").ok().says("origin");
        assert!(!known.stdout.contains(&gitea.token), "{known}");

        gitea.commit_status(pull, "spelling", "failure");
        vendors.hears(MODEL, "spelling: failure");
        await_idle();
        let inline = [("greeting", 1, "Greet whom?")];
        gitea.review(pull, "alice", "REQUEST_CHANGES", &format!("[mock:run {MEND}]"), &inline);
        vendors.hears(MODEL, "Greet whom?");
        wait_for("the mended head", || {
            let commits = gitea.get(&format!("/pulls/{pull}/commits"));
            commits.as_array().unwrap().len() == 2 && gitea.pull(pull)["mergeable"] == true
        });
        await_idle();
        w.cli(&["doctor"]).ok().says("alice/app").says("agents are confined");
        w.cli(&["status", "--strict"]).ok().says("the-loop-poller.service active");

        wait_for("the check for conflicts", || gitea.pull(pull)["mergeable"] == true);
        gitea.commit_status(pull, "spelling", "success");
        gitea.review(
            pull,
            "alice",
            "APPROVED",
            &format!("[mock:run the-loop pr merge {pull}]"),
            &[],
        );
        assert_eq!(w.wait_event("work_item.ended", |_| true)["outcome"], "completed");
        assert_eq!(gitea.pull(pull)["merged_by"]["login"], github::BOT);
        assert_eq!(gitea.get("/contents/greeting")["size"], "hello\nworld\n".len());
        assert_eq!(w.events("pr.conflict"), Vec::<Value>::new());
    });
}
