//! Agents under real systemd.

use std::fs;
use std::path::Path;

use super::*;

fn unit_of(pid: i32) -> String {
    let groups = fs::read_to_string(format!("/proc/{pid}/cgroup")).unwrap();
    let unified = groups.lines().find(|line| line.starts_with("0::")).unwrap();
    unified.rsplit('/').next().unwrap().to_owned()
}

#[test]
fn each_agent_has_a_scope_with_its_limits() {
    in_sandbox(|| {
        let world = World::with("routing: {limits: {memoryMax: 1G, cpuQuota: 150%}}");
        let direct = observed(&world, "limit-unenforced").unwrap();
        assert_eq!(direct["fix"], "the-loop units install");

        world.cli(&["units", "install"]).ok();
        let [item, other] = [(); 2].map(|()| started(&world));
        let [scope, other_scope] =
            [&item, &other].map(|item| unit_of(pane_pid(&world, &pane(item))));
        assert!(
            scope.starts_with("the-loop-agent-github-octo-app-1-") && scope.ends_with(".scope"),
            "{scope}"
        );
        assert_ne!(scope, other_scope);
        assert_eq!(
            unit_of(pane_value(&world, &pane(&item), "#{pid}").parse().unwrap()),
            "the-loop-tmux.service"
        );
        let systemctl = |args: &[&str]| services::systemctl(&world, args).ok();
        systemctl(&["show", &scope]).says("MemoryMax=1073741824").says("CPUQuotaPerSecUSec=1.5");

        let controllers =
            "/sys/fs/cgroup/user.slice/user-1500.slice/user@1500.service/cgroup.controllers";
        let is_enforced = fs::read_to_string(controllers).unwrap().contains("memory");
        let said = world.status()["observations"].to_string();
        assert_eq!(said.contains("has no memory controller"), !is_enforced, "{said}");

        // What the kernel does to a scope that is out of memory.
        systemctl(&["kill", "--signal=KILL", &scope]);
        await_state(&world, &item, "dead");
        tell(&world, &other, "[agent:run setsid sleep 600 >/dev/null 2>&1 & echo $!]");
        let leftover = format!("/proc/{}/cwd", world.agent.wait_for_run("setsid").output.trim());
        assert!(Path::new(&leftover).exists());
        tell(&world, &other, "the-loop stop");
        wait_for("what the agent left running to end", || !Path::new(&leftover).exists());
    });
}

#[test]
fn the_target_starts_standing_sessions() {
    in_sandbox(|| {
        let world = World::with(
            "standingSessions: {enabled: true, sessions: [{name: supervisor, prompt: Watch.}]}",
        );
        world.cli(&["units", "install"]).ok();
        services::systemctl(&world, &["start", "the-loop.target"]).ok();
        let prompt = world.agent.wait_for_prompt("Watch.");
        assert!(unit_of(prompt.pid).starts_with("the-loop-agent-standing-supervisor-"));
        world.start().says("already-running");
        assert_eq!(world.agent.starts().len(), 1);
    });
}
