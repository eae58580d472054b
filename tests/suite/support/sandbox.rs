use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::{env, thread};

use super::paths::{self, DEPS_VARIABLE, PREVIOUS_VARIABLE, tool};

const INSIDE: &str = "THE_LOOP_TEST_SANDBOX";

pub(super) fn is_inside() -> bool {
    env::var_os(INSIDE).is_some()
}

/// Runs the calling test again as an unprivileged user beside a real `systemd --user` and
/// journald, with loopback as the only network, and runs `body` only there.
///
/// Make this the test's only statement.
pub fn in_sandbox(body: impl FnOnce()) {
    if is_inside() {
        return body();
    }
    let test = thread::current().name().expect("a test's thread has its name").to_owned();
    let suite = env::current_exe().unwrap();
    let deps = paths::deps();
    let node = paths::node_folder();

    fs::create_dir_all(paths::artifacts()).unwrap();
    fs::set_permissions(paths::artifacts(), Permissions::from_mode(0o1777)).unwrap();

    let mut sandbox = Command::new(tool("with-user-systemd"));
    let folders =
        [paths::checkout(), paths::binaries(), suite.parent().unwrap(), paths::artifacts(), &deps];
    for folder in folders.into_iter().chain(node.as_deref()).filter(|folder| folder.exists()) {
        sandbox.arg("--show").arg(folder);
    }
    if let Some(folder) = paths::previous_release() {
        let variable = format!("{PREVIOUS_VARIABLE}={}", folder.display());
        sandbox.arg("--show").arg(folder).arg("--env").arg(variable);
    }
    let node = node.map(|folder| format!(":{}", folder.display())).unwrap_or_default();
    for variable in [
        format!("{INSIDE}=1"),
        format!("{DEPS_VARIABLE}={}", deps.display()),
        format!("PATH={}{node}", paths::system_path()),
    ] {
        sandbox.arg("--env").arg(variable);
    }
    for (name, value) in env::vars().filter(|(name, _)| name.starts_with("THE_LOOP_FAULT_")) {
        sandbox.arg("--env").arg(format!("{name}={value}"));
    }
    let output = sandbox.arg("--").arg(&suite).args(["--exact", &test]).output().unwrap();

    let report = [output.stdout, output.stderr].concat();
    let report = String::from_utf8_lossy(&report);
    // Indented, so that no reader of the outer run's output takes these lines for its summary.
    let quoted = report.replace('\n', "\n| ");
    // Once more after the postmortem, for whoever sees only the end of a log.
    let cause = quoted.lines().skip_while(|line| !line.contains("panicked at")).take(3);
    let cause = Vec::from_iter(cause).join("\n");
    assert!(output.status.success(), "failed in the sandbox:{quoted}\n{cause}");
    assert!(report.contains("ok. 1 passed"), "the sandbox did not run {test}:{quoted}");
}
