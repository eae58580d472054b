use std::fs;
use std::path::{Path, PathBuf};

use super::load;
use crate::config::{Config, ConfigSource, Layout, home};

fn root_of(config: &str, text: &str) -> PathBuf {
    let source = ConfigSource::named(Path::new(config)).unwrap();
    Config::from_bytes(&source, Some(text.as_bytes())).unwrap().layout.root().into()
}

#[test]
fn the_root_is_anchored_on_the_configs_base_directory() {
    for (config, root, expected) in [
        ("/repo/.the-loop/cli-config.yaml", "", "/repo/.the-loop"),
        ("/repo/.the-loop/cli-config.yaml", "state", "/repo/state"),
        ("/repo/x/../.the-loop/./cli-config.yaml", "./a/../state/", "/repo/state"),
        ("/etc/loop/config.yaml", "", "/etc/loop/.the-loop"),
        ("/etc/loop/config.yaml", "/var/lib/loop", "/var/lib/loop"),
    ] {
        assert_eq!(root_of(config, &format!("state: {{root: '{root}'}}")), Path::new(expected));
    }
    assert_eq!(root_of("/etc/config.yaml", "state: {root: ~/loop}"), home().unwrap().join("loop"));
}

#[test]
fn no_path_depends_on_the_working_directory() {
    let config = load(
        "env: {file: .env}\neventLog: {path: e.jsonl}\nrouting: {registryDir: r, workspace: {root: w}}",
    );
    assert_eq!(config.env.file.as_deref(), Some(Path::new("/nowhere/.the-loop/.env")));
    assert_eq!(config.layout.event_log(), Path::new("/nowhere/e.jsonl"));
    assert_eq!(config.layout.sessions_dir(), Path::new("/nowhere/r"));
    assert_eq!(config.routing.workspace.root.as_deref(), Some(Path::new("/nowhere/w")));
    assert_eq!(config.routing.spawn_workdir, Path::new("/nowhere"));
}

#[test]
fn the_tmux_socket_fits_and_is_the_same_for_every_spelling_of_a_root() {
    let dir = tempfile::tempdir().unwrap();
    let long = dir.path().join("x".repeat(200));
    fs::create_dir(&long).unwrap();
    std::os::unix::fs::symlink(&long, dir.path().join("link")).unwrap();
    let socket = |root: PathBuf| Layout::new(&root).tmux_socket();
    assert_eq!(socket(long.join("a")), socket(dir.path().join("link/a")));
    assert_ne!(socket(long.join("a")), socket(long.join("b")));
    for length in 1..200 {
        assert!(socket(format!("/{}", "é".repeat(length)).into()).as_os_str().len() <= 107);
    }
}

#[test]
fn a_change_to_either_file_is_noticed_and_passthrough_is_read_again() {
    let dir = tempfile::tempdir().unwrap();
    let (path, env) = (dir.path().join("c.yaml"), dir.path().join(".env"));
    fs::write(&path, "env: {file: .env, sessionPassthrough: [PATH, GH_TOKEN, JIRA]}\nintegrations: {jira: {api: {tokenEnv: [JIRA]}}}").unwrap();
    let config = Config::load(&ConfigSource::named(&path).unwrap()).unwrap();
    assert!(!config.changed_on_disk());

    fs::write(&env, "PATH=from-file\nGH_TOKEN=t\nJIRA=j\nUNLISTED=u").unwrap();
    assert!(config.changed_on_disk());
    let passed: Vec<_> = config.session_passthrough().unwrap().into_iter().collect();
    assert_eq!(passed, [("PATH".to_string(), "from-file".to_string())]);

    let config = Config::load(config.source()).unwrap();
    assert!(!config.changed_on_disk());
    fs::write(&path, "").unwrap();
    assert!(config.changed_on_disk());
}
