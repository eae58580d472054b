//! One config with two systems.

use std::time::{Duration, Instant};

use super::*;
use crate::support::relay::Trouble;
use crate::support::services::{assert_says, observed};

#[test]
fn a_login_counts_on_its_own_system_and_a_hanging_one_delays_no_other() {
    in_sandbox(|| {
        let gitea = Gitea::start();
        let w = gitea.world(ON_LABEL);
        w.set_env_file("GH_TOKEN", github::TOKEN);
        let both = json!({
            "integrations": {"github": {"api": {"baseUrl": w.github.url()}}},
            "repositories": [gitea.repo(), "octo/app"],
            "polling": {"sources": [{"provider": "gitea"}, {"provider": "github"}]},
            "routing": {"authorizedUsers": [{"gitea": "alice"}, "mallory"]},
        });
        w.configure(&both.to_string());
        w.start();
        let on_gitea = started(&w, &gitea);
        let on_github = w.github.labelled_issue("octo/app", "mallory");
        w.agent.wait_for_prompt("Retry failed uploads");

        gitea.comment(on_gitea, "mallory", "a stranger on Gitea");
        w.github.comment(&on_github, "alice", "a stranger on GitHub");
        assert_eq!(say(&w, &gitea, on_gitea, "known on Gitea").item, gitea.name(on_gitea));

        gitea.relay.cause(Trouble::Hang);
        wait_for("a request to hang", || gitea.relay.troubled() > 0);
        gitea.comment(on_gitea, "alice", "written while it hung");
        // Each of these leaves a comment for Gitea in the outbox.
        for verb in ["pause", "resume"] {
            let control = json!({"ref": gitea.name(on_gitea), "verb": verb});
            w.post("/api/v1/sessions/control", control).ok();
        }
        // Each needs a poll of its own, and all together get less time than three requests to Gitea.
        let deadline = Instant::now() + Duration::from_secs(55);
        for words in ["first on GitHub", "second on GitHub", "third on GitHub"] {
            let comment = w.github.comment(&on_github, "mallory", words);
            wait_within(deadline - Instant::now(), words, || {
                w.agent.count(words) == 1 && !w.github.reactions(&comment).is_empty()
            });
        }

        gitea.relay.cause(Trouble::Outage);
        let failing = wait_for("health to name it", || observed(&w, "repository-failing"));
        assert_says(&failing["subject"], &format!("{}/alice/app", gitea.host()));
        gitea.relay.heal();
        w.agent.wait_for_prompt("written while it hung");
        wait_for("health to clear", || observed(&w, "repository-failing").is_none());
        assert_eq!(w.agent.count("a stranger"), 0);
    });
}

#[test]
fn a_system_that_joins_the_config_is_polled_without_a_restart() {
    in_sandbox(|| {
        let gitea = Gitea::start();
        let w = gitea.world("");
        w.set_env_file("GH_TOKEN", github::TOKEN);
        w.start();
        w.wait_event("poll.cycle", |event| event["scopes_polled"] == 1);
        let both = json!({
            "integrations": {"github": {"api": {"baseUrl": w.github.url()}}},
            "repositories": [gitea.repo(), "octo/app"],
            "polling": {"sources": [{"provider": "gitea"}, {"provider": "github"}]},
        });
        w.configure(&both.to_string());
        w.wait_event("poll.cycle", |event| event["scopes_polled"] == 2);
    });
}
