//! Label eight issues in the evening, and find eight green pull requests in the morning.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::{Value, json};

use crate::agents::{pane, pane_pid};
use crate::init::{fresh_world, init};
use crate::support::github::{Item, LABEL, TOKEN};
use crate::support::services::{assert_says, systemctl};
use crate::support::*;

const GO_ON: &str = "Check how far you had come, and go on";
const ISSUES: [(&str, &str); 9] = [
    ("Is at work when the machine reboots", ""),
    ("Fails CI once", ""),
    ("Conflicts with main", ""),
    ("Gets a bot's review", ""),
    ("Has its agent killed", ""),
    ("Meets the usage limit", "[agent:limit 4]"),
    ("Needs another one first", "Blocked by #2"),
    ("Is urgent", ""),
    ("Can't be done", ""),
];

fn issue(number: u64) -> Item {
    Item::new("octo/app", number)
}

/// All that happens around the-loop while nobody is there: CI, a colleague, a bot and bad luck.
struct Night {
    w: World,
    /// When each commit passed.
    judged: HashMap<String, f64>,
    happened: HashSet<&'static str>,
}

impl Night {
    /// By the number of their issues.
    fn pulls(&self) -> HashMap<u64, Value> {
        let all = self.w.github.get("/repos/octo/app/pulls");
        let number = |pull: &Value| pull["head"]["ref"].as_str().unwrap()[5..].parse().unwrap();
        all.as_array().unwrap().iter().map(|pull| (number(pull), pull.clone())).collect()
    }

    fn pass(&mut self) {
        let (pulls, files) = (self.pulls(), self.w.home.join(".scripted-agent"));
        pulls.values().for_each(|pull| self.run_ci(pull["head"]["sha"].as_str().unwrap()));
        let w = &self.w;
        let mut is_time = |what, is_due: bool| is_due && self.happened.insert(what);
        if is_time("a push to main", pulls.contains_key(&3)) {
            w.push_file("main", "README.md", "A colleague's words\n");
        }
        if is_time("a review", pulls.contains_key(&4)) {
            let pull = issue(pulls[&4]["number"].as_u64().unwrap());
            let inline = [("part-4", 1, "This is never closed.")];
            w.github.review(&pull, "linter[bot]", "COMMENT", "the-loop stop", &inline);
        }
        if is_time("a kill", files.join("five-works").exists()) {
            std::fs::write(files.join("killed"), "").unwrap();
            let agent = Pid::from_raw(pane_pid(w, &pane(&issue(5)))).unwrap();
            kill_process_group(agent, Signal::KILL).unwrap();
        }
        let both_work = ["one-works", "five-works-again"].map(|name| files.join(name).exists());
        if is_time("a reboot", both_work == [true; 2]) {
            systemctl(w, &["stop", "the-loop.target"]).ok();
            systemctl(w, &["stop", "the-loop-tmux.service"]).ok();
            std::fs::write(files.join("rebooted"), "").unwrap();
            systemctl(w, &["start", "default.target"]).ok();
        }
    }

    fn run_ci(&mut self, commit: &str) {
        if self.judged.contains_key(commit) {
            return;
        }
        let mut search = self.w.command("git");
        search.current_dir(self.w.remote("octo/app")).args(["grep", "broken", commit]);
        let conclusion = if run(&mut search).stdout.is_empty() { "success" } else { "failure" };
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap();
        self.judged.insert(commit.to_owned(), now.as_secs_f64());
        let check = json!({"name": "test", "head_sha": commit, "conclusion": conclusion});
        self.w.github.call("github-actions[bot]", "POST", "/repos/octo/app/check-runs", check);
    }

    fn report(&self) -> Vec<Value> {
        serde_json::from_value(self.w.cli(&["report", "--format", "json"]).ok().json()).unwrap()
    }

    /// Whether the report has eight receipts, each for a head that no mishap has outdated.
    fn is_over(&self) -> bool {
        let pulls = self.pulls();
        let is_mended = |number, kind| {
            let head = pulls[&number]["head"]["sha"].as_str().unwrap();
            self.w
                .git(&self.w.remote("octo/app"), &["rev-list", "--count", &format!("main..{head}")])
                == kind
        };
        if pulls.len() < 8 || ![2, 3, 4].into_iter().all(|number| is_mended(number, "2")) {
            return false;
        }
        let is_through = |row: &&Value| {
            let heads = pulls.values().map(|pull| &pull["head"]["sha"]);
            row["section"] == "ready"
                && heads.into_iter().any(|head| *head == row["receipt"]["head"])
        };
        self.report().iter().filter(is_through).count() == 8
    }
}

fn evening() -> World {
    let w = fresh_world();
    w.serve_remote("octo/app");
    run(init(&w, &["octo/app"]).env("GITHUB_TOKEN", TOKEN).env("ANTHROPIC_API_KEY", "made-up"))
        .ok();
    w.cli(&["stop"]).ok();
    w.configure(
        "routing: {maxSessions: 2, queue: {priorityLabels: [P0]}, reviewers: ['linter[bot]']}",
    );
    // Only so that the night is short, and the scripted agents can keep their log.
    w.configure(
        "polling: {intervalSeconds: 1}\n\
         routing: {limits: {nudgeAfterSeconds: 20, retryAfterSeconds: 1}, \
           sandbox: {write: [~/.scripted-agent]}}",
    );
    w.agent.on_every_prompt(include_str!("agent.sh"));
    for (title, body) in ISSUES {
        let labels: &[&str] = if title == "Is urgent" { &["P0", LABEL] } else { &[LABEL] };
        w.github.open_issue("octo/app", "alice", title, body, labels);
    }
    w.start();
    w
}

#[test]
fn eight_labelled_issues_become_eight_green_pull_requests_and_the_ninth_needs_a_person() {
    in_sandbox(|| {
        let mut night = Night { w: evening(), judged: HashMap::new(), happened: HashSet::new() };
        wait_within(Duration::from_secs(400), "the morning", || {
            night.pass();
            night.is_over()
        });
        let (w, pulls) = (&night.w, night.pulls());
        assert_eq!(night.happened.len(), 4);

        for (number, pull) in &pulls {
            let id = issue(pull["number"].as_u64().unwrap());
            assert!(wait_for("mergeability", || w.github.pull(&id)["mergeable"].as_bool()));
            assert_says(&pull["body"], &format!("Closes #{number}"));
            assert_eq!(pull["base"]["ref"], if *number == 7 { "work-2" } else { "main" });
            let head = pull["head"]["sha"].as_str().unwrap();
            let receipt = wait_for("its receipt", || {
                w.github.comments(&id).into_iter().find(|it| it.body.contains(head))
            });
            for words in [
                "| Started by | `alice` |",
                "| Confined | yes |",
                "| Checks passed | `test` |",
                "@alice",
            ] {
                assert!(receipt.body.contains(words), "{}", receipt.body);
            }
            let status = w.github.await_status(&issue(*number), head);
            assert_eq!(w.github.comments(&issue(*number)).len(), 1, "{status}");
            w.github.await_status(&issue(*number), "**Ready for review.**");
        }

        let first_start = |number| w.agent.starts_for(&issue(number).to_string())[0].at;
        assert!(
            (2..=9).all(|number| first_start(8) <= first_start(number)),
            "the urgent one waited"
        );
        let blocker = pulls[&2]["head"]["sha"].as_str().unwrap();
        assert!(night.judged[blocker] < first_start(7), "it did not wait for its blocker");
        w.git(&w.remote("octo/app"), &["merge-base", "--is-ancestor", blocker, "work-7"]);

        let heard = |number, words: &str| {
            let prompts = w.agent.prompts_for(&issue(number).to_string());
            prompts.iter().map(|prompt| prompt.text.matches(words).count()).sum::<usize>()
        };
        assert!((1..).zip(ISSUES).all(|(number, (title, _))| heard(number, title) == 1));
        for (number, words) in
            [(2, "A check failed"), (3, "has a conflict"), (4, "is never closed")]
        {
            assert_eq!((heard(number, words), w.agent.count(words)), (1, 1), "{words}");
        }
        let after_death = [1, 5].map(|number| heard(number, "You were ended"));
        assert_eq!((after_death, w.agent.count("You were ended")), ([1, 2], 3));
        assert_eq!((heard(6, GO_ON), w.events("agent.nudged").len()), (1, 0));
        let reviewed = format!("/repos/octo/app/pulls/{}/comments", pulls[&4]["number"]);
        let thread = w.github.get(&reviewed);
        assert_eq!(thread.as_array().unwrap().len(), 2);
        assert_says(&thread[1]["body"], "Right, and mended.");

        wait_for("the ninth to ask", || {
            let mut comments = w.github.comments(&issue(9)).into_iter();
            comments.any(|it| it.body.contains("has stopped") && it.body.contains("@alice"))
        });
        w.github.await_status(&issue(9), "**Needs a person.**");
        let last = night.report().pop().unwrap();
        assert_eq!((&last["section"], &last["asked"]), (&json!("needs-you"), &json!(["alice"])));
        let report = w.cli(&["report"]).ok();
        println!("{}", report.stdout);
        report.says("Ready for review (8)").says("Needs you (1)\n  octo/app#9 Can't be done");

        // Merging the blocker moves what was built on it, although its branch is kept.
        let [below, on_top] = [2, 7].map(|it| issue(pulls[&it]["number"].as_u64().unwrap()));
        w.github.merge(&below, "alice");
        wait_for("its new base", || w.github.pull(&on_top)["base"]["ref"] == "main");
        wait_for("the merge in the report", || w.cli(&["report"]).stdout.contains("Merged (1)"));
    });
}
