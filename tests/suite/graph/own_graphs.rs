//! An operator's own graph, and the commands that hooks run.

use serde_json::json;

use super::*;

const DECLARED: &str = "
graphs: [{name: hotfix, path: hotfix.yaml}]
routing: {control: {commands: {hotfix: {graph: hotfix}}}}
";

/// The example in the manual.
fn hotfix_graph() -> String {
    let manual =
        fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/own-graphs.md")).unwrap();
    let (_, example) = manual.split_once("```yaml\n# graph: hotfix\n").unwrap();
    example.split("```").next().unwrap().to_owned()
}

#[test]
fn an_own_graph_is_started_by_its_word_and_routed_by_its_hook() {
    let world = graph_world(DECLARED);
    put(&world.root.join("hotfix.yaml"), &hotfix_graph());
    let hook = |script: &str| put(&world.root.join("risk.sh"), script);
    hook("cat > \"$HOME/input\"; echo not json");
    world.employ_worker("");
    let item = world.started_with("the-loop hotfix");
    let advance = || world.cli(&["graph", "advance", &item.to_string()]);

    world.await_comment(&item, "Stuck at assess", 1);
    let input = read_json(&world.home.join("input"));
    assert_eq!((&input["ref"], &input["node"]), (&json!(item.to_string()), &json!("assess")));
    assert!(world.status()["observations"].to_string().contains("graph-escalated"));

    put(
        &world.root.join("hotfix.yaml"),
        &hotfix_graph().replace("timeoutSeconds: 30", "timeoutSeconds: 1"),
    );
    hook("sleep 600");
    advance().exits(1).says("did not finish within 1 s");
    put(&world.root.join("hotfix.yaml"), &hotfix_graph());
    hook(r#"echo '{"status":"wait","messages":["frozen until Monday"]}'"#);
    advance().ok().says("assess → wait").says("frozen until Monday");
    hook(r#"echo '{"status":"pass","outcome":"risky"}'"#);
    advance().ok();
    world.await_gate(&item, "sign-off", 1);
    assert!(!world.status()["observations"].to_string().contains("graph-escalated"));

    put(&world.root.join("hotfix.yaml"), &hotfix_graph().replace("classify-feedback", "clasify"));
    world.cli(&["graph", "loops"]).exits(1).says("node `sign-off`");
    assert!(world.status()["observations"].to_string().contains("graph-invalid"));
    world.cli(&["sessions", "list"]).ok();
    let second = world.started_with("the-loop hotfix");
    world.await_comment(&second, "the graph hotfix does not load", 1);
    world.cli(&["sessions", "cleanup", "--work-item", &item.to_string()]).ok();
}

#[test]
fn a_second_claim_does_not_run_the_tests_again_and_a_late_verdict_is_dropped() {
    let tests = "touch started; until test -e go; do sleep 0.05; done";
    let world = World::with(&format!("routing: {{graph: {{testCommand: '{tests}'}}}}"));
    let repo = world.python_checkout();
    let graph = |line: &str| {
        let mut command = world.command("the-loop");
        command.current_dir(&repo).arg("graph").args(line.split(' '));
        command
    };
    run(&mut graph("force issue-8 --pr 9 --to verification --reason r")).ok();
    run(&mut graph("status issue-8 --pr 9")).says("a command runs when this node is claimed");
    assert!(!repo.join("started").exists());

    let mut first = Process::spawn(&mut graph("complete issue-8 --pr 9"));
    wait_for("the tests to start", || repo.join("started").exists());
    assert_eq!(run(&mut graph("complete issue-8 --pr 9")).exits(1).json()["status"], "busy");
    run(&mut graph("force issue-8 --pr 9 --to implementation --reason r")).ok();
    put(&repo.join("go"), "");
    assert_eq!(first.wait().exits(1).json()["currentNode"], "implementation");
}

#[test]
fn tests_run_outside_the_daemons_sandbox_and_without_its_secrets() {
    in_sandbox(|| {
        let tests = "env > seen; cat /proc/self/status /proc/self/cgroup >> seen; echo 2 failed; test -e mended";
        let world = World::with(&format!(
            "{{env: {{sessionPassthrough: [REGISTRY]}}, routing: {{graph: {{testCommand: '{tests}'}}}}}}"
        ));
        world.set_env_file("REGISTRY", "local");
        world.set_env_file("PRIVATE", "kept-back");
        let repo = world.python_checkout();
        world.cli(&["units", "install"]).ok();
        world.start();
        let ask = |verb: &str| {
            let body = json!({"repo": repo, "workItem": "issue-8", "pr": 9, "toNode": "verification", "reason": "r"});
            world.post(&format!("/api/v1/graph/{verb}"), body).ok().json()
        };
        ask("force");

        let claim = ask("complete");
        assert_eq!(claim["status"], "block");
        assert!(claim["messages"][0].as_str().unwrap().ends_with("\n2 failed"), "{claim}");
        let seen = fs::read_to_string(repo.join("seen")).unwrap();
        assert!(
            seen.contains("REGISTRY=local") && !seen.contains("the-loop-api.service"),
            "{seen}"
        );
        for secret in [github::TOKEN, WEBHOOK_SECRET, "kept-back"] {
            assert!(!seen.contains(secret), "{secret}");
        }
        let limits = |status: &str| {
            let lines = status
                .lines()
                .filter(|line| line.starts_with("Seccomp") || line.starts_with("NoNewPrivs"));
            lines.collect::<String>()
        };
        assert_eq!(limits(&seen), limits(&fs::read_to_string("/proc/self/status").unwrap()));

        put(&repo.join("mended"), "");
        assert_eq!(ask("complete")["currentNode"], "self-review");
    });
}
