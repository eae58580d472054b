use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::time::{Duration, SystemTime};

use super::client::{Server, Spawn, start_detached_server};
use super::{Tmux, hook};
use crate::config::{Config, ConfigSource};
use crate::model::{Agent, AgentState, Stop};
use crate::ports::driver::Driver;
use crate::store::Store;
use crate::sys::process;

const PATIENCE: Duration = Duration::from_secs(30);

fn open(dir: &Path) -> (Arc<Config>, Tmux) {
    let source = ConfigSource::named(&dir.join("config.yaml")).unwrap();
    let config = Arc::new(Config::from_bytes(&source, Some(b"state: {root: state}")).unwrap());
    let store = Arc::new(Store::open(&config, "cli"));
    (config.clone(), Tmux::new(config, store, None))
}

#[test]
fn a_watch_wakes_when_a_turn_ends_or_fails_and_for_nothing_else() {
    let scratch = tempfile::tempdir().unwrap();
    let (config, tmux) = open(scratch.path());
    let (stop, (wake, woken)) = (Stop::default(), mpsc::channel());
    let watching = std::thread::spawn({
        let stop = stop.clone();
        move || tmux.watch(&stop, &|| wake.send(()).unwrap())
    });
    let folder = config.layout.agent_dir("loop-a");
    let report = |name: &str| {
        fs::create_dir_all(&folder).unwrap();
        hook::record(&folder, format!(r#"{{"hook_event_name":"{name}"}}"#).as_bytes()).unwrap();
    };
    let is_woken = |patience| woken.recv_timeout(patience).is_ok();
    let briefly = Duration::from_millis(100);

    report("UserPromptSubmit");
    report("PostToolUse");
    assert!(!is_woken(briefly));
    for end in ["Stop", "StopFailure", "Interrupt"] {
        report(end);
        assert!(is_woken(PATIENCE), "{end}");
        while is_woken(briefly) {}
    }
    fs::remove_dir_all(config.layout.root()).unwrap();
    report("Stop");
    assert!(is_woken(PATIENCE), "after the folder was made anew");
    stop.request();
    watching.join().unwrap().unwrap();
}

/// Ends the test's own server.
struct Started(PathBuf);

impl Drop for Started {
    fn drop(&mut self) {
        let mut tmux = process::command("tmux");
        process::run(tmux.arg("-S").arg(&self.0).arg("kill-server"), b"", PATIENCE).unwrap();
    }
}

/// A file that was made and removed again shows in its folder's time.
fn changes(path: &Path) -> Vec<(PathBuf, SystemTime)> {
    let entries = fs::read_dir(path).into_iter().flatten();
    let mut found: Vec<_> = entries.flat_map(|entry| changes(&entry.unwrap().path())).collect();
    found.push((path.to_owned(), path.metadata().unwrap().modified().unwrap()));
    found
}

#[test]
fn ending_an_agent_writes_nothing() {
    let scratch = tempfile::tempdir().unwrap();
    let (config, tmux) = open(scratch.path());
    let agent = Agent {
        name: "loop-a".into(),
        owner: "standing:a".parse().unwrap(),
        harness: "claude".into(),
        conversation: String::new(),
        cwd: scratch.path().into(),
        args: Vec::new(),
        model: None,
        effort: None,
    };
    start_detached_server(&config).unwrap();
    let _server = Started(config.layout.tmux_socket());
    let spawn = Spawn {
        session: &agent.name,
        folder: &agent.cwd,
        argv: &["sleep".into(), "60".into()],
        marker: "",
        remain_on_exit: true,
    };
    Server::ours(&config).spawn(&spawn, None).unwrap();
    assert_ne!(tmux.status(&agent).unwrap().state, AgentState::Dead);

    let before = changes(scratch.path());
    for keep_screen in [true, false] {
        tmux.end(&agent, keep_screen).unwrap();
        assert_eq!(tmux.status(&agent).unwrap().state, AgentState::Dead);
        assert_eq!(tmux.attach_command(&agent, true).is_ok(), keep_screen);
    }
    assert_eq!(changes(scratch.path()), before);
}
