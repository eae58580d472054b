//! The programs that the daemons run: tmux, git and the agent's CLI.

use super::finding::{Check, Finding};
use super::fix::{edit, path_word, runs_in_unit, word};
use crate::adapters::tmux::check_server;
use crate::config::Config;
use crate::model::{ErrorKind, Result, text};
use crate::ops::setup::tools::{ask, is_on_path};

const TMUX: Check = Check("tmux");
const GIT: Check = Check("git");
const HARNESS: Check = Check("harness");

/// The first with `-D`, `-N` and `new-session -e`.
const OLDEST_TMUX: (u32, u32) = (3, 2);

/// Each built-in CLI's package, and the version that the tests run.
const BUILT_IN: [(&str, &str, &str); 2] =
    [("claude", "@anthropic-ai/claude-code", "2.1.358"), ("codex", "@openai/codex", "0.177.3")];

pub(super) fn check(config: &Config) -> Vec<Finding> {
    let mut found = vec![tmux(config), git(config), harness(config)];
    let folder = &config.routing.spawn_workdir;
    if config.routing.workspace.root.is_none() && !folder.is_dir() {
        let detail = format!("routing.spawnWorkdir, {}, is no folder", folder.display());
        found.push(HARNESS.problem(detail, format!("mkdir -p {}", path_word(folder))));
    }
    found
}

fn first_line(program: &str, args: &[&str]) -> Result<String> {
    let answer = ask(program, args)?;
    Ok(text::one_line(answer.lines().next().unwrap_or_default(), 200))
}

/// The units keep the PATH that they were installed with, so a program may be hidden from them.
fn missing(check: Check, program: &str, install: &str) -> Finding {
    if !runs_in_unit() {
        return check.problem(format!("{program} is not on the PATH"), install);
    }
    check.problem(
        format!("{program} is not on the units' PATH"),
        format!(
            "(command -v {} || {install}) && the-loop units install && the-loop restart",
            word(program)
        ),
    )
}

fn tmux(config: &Config) -> Finding {
    const INSTALL: &str = "sudo apt install tmux";
    if !is_on_path("tmux") {
        return missing(TMUX, "tmux", INSTALL);
    }
    match first_line("tmux", &["-V"]) {
        Ok(said) if version(&said).is_some_and(|found| found < OLDEST_TMUX) => {
            let (major, minor) = OLDEST_TMUX;
            TMUX.problem(format!("{said} is older than {major}.{minor}"), INSTALL)
        }
        Ok(said) => hung_server(config).unwrap_or_else(|| TMUX.ok(said)),
        Err(error) => TMUX.problem(error, INSTALL),
    }
}

fn hung_server(config: &Config) -> Option<Finding> {
    let (error, pid) = check_server(config)?;
    let socket = path_word(&config.layout.tmux_socket());
    if error.kind != ErrorKind::Unavailable {
        return Some(TMUX.problem(error, format!("tmux -N -S {socket} list-sessions")));
    }
    let pid = pid.map_or(format!("$(fuser {socket} 2>/dev/null)"), |pid| pid.to_string());
    let detail = format!(
        "the agents' server does not answer. If it is not merely stopped, `kill -KILL {pid}`, and \
         then `the-loop sessions restart --all` resumes its agents"
    );
    Some(TMUX.problem(detail, format!("kill -CONT {pid}")))
}

/// Reads `tmux 3.3a` and `tmux next-3.6`.
fn version(said: &str) -> Option<(u32, u32)> {
    let mut numbers = said.split(|c: char| !c.is_ascii_digit()).flat_map(str::parse);
    numbers.next().zip(numbers.next())
}

fn git(config: &Config) -> Finding {
    const INSTALL: &str = "sudo apt install git";
    let workspace = &config.routing.workspace;
    let program = workspace.git_binary.to_string_lossy();
    if !is_on_path(&program) {
        return missing(GIT, &program, INSTALL);
    }
    let said = match first_line(&program, &["--version"]) {
        Ok(said) => said,
        Err(error) => return GIT.problem(error, INSTALL),
    };
    GIT.ok(said)
}

fn harness(config: &Config) -> Finding {
    let harness = config.default_harness();
    let name = harness.name.as_str();
    if let Some(line) = harness.start.as_ref().or(harness.acp.as_ref()) {
        // A program that we don't know may take any argument for a task, so it is not run.
        let program = shlex::Shlex::new(line).next().unwrap_or_default();
        return match is_on_path(&program) {
            true => HARNESS.ok(format!("{name} runs {program}")),
            false => missing(HARNESS, &program, &edit(&config.path)),
        };
    }
    let Some((_, package, tested)) = BUILT_IN.into_iter().find(|(known, ..)| *known == name) else {
        let detail = format!("{name} has no `acp` or `start` line under `harnesses`");
        return HARNESS.problem(detail, edit(&config.path));
    };
    let install = format!("npm install -g {package}");
    if !is_on_path(name) {
        // A distribution's npm installs under /usr, which is root's.
        let may_write = ask("sh", &["-c", r#"test -w "$(npm prefix -g)""#]).is_ok();
        let install = if may_write { install } else { format!("{install} --prefix ~/.local") };
        return missing(HARNESS, name, &install);
    }
    match first_line(name, &["--version"]) {
        Ok(said) if said.split(' ').any(|word| word == tested) => {
            HARNESS.ok(format!("{name} {said}"))
        }
        Ok(said) => {
            let detail = format!(
                "{name} {said} is untested; should messages stick or states be wrong, go to {tested}"
            );
            HARNESS.warning(detail, format!("{install}@{tested}"))
        }
        Err(error) => HARNESS.problem(error, install),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tested_versions_are_those_that_the_tests_install() {
        let pins = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/deps/package.json");
        let pins = std::fs::read_to_string(pins).unwrap();
        for (_, package, tested) in BUILT_IN {
            assert!(pins.contains(&format!("\"{package}\": \"{tested}\"")), "{package}");
        }
    }

    #[test]
    fn versions_are_read_as_tmux_prints_them() {
        let read = ["tmux 3.3a", "tmux next-3.10", "tmux master"].map(version);
        assert_eq!(read, [Some((3, 3)), Some((3, 10)), None]);
    }
}
