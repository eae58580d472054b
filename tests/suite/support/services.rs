//! Reading what `status` and the listings say, and driving the sandbox's systemd.

use std::fs;
use std::path::PathBuf;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use super::github::Item;
use super::{Output, Process, World, run, wait_for};

/// A service's row in `status`.
#[track_caller]
pub fn row(w: &World, service: &str) -> Value {
    let status = w.status();
    let mut rows = status["services"].as_array().unwrap().iter();
    rows.find(|row| row["service"] == service).unwrap().clone()
}

/// The item's row in `sessions list`, or null.
#[track_caller]
pub fn session(w: &World, item: &Item) -> Value {
    let rows = w.cli(&["sessions", "list", "--format", "json"]).ok().json();
    let mut rows = rows.as_array().unwrap().iter();
    let row = rows.find(|row| row["ref"] == item.to_string());
    row.cloned().unwrap_or_default()
}

#[track_caller]
pub fn inbox(w: &World) -> Vec<Value> {
    serde_json::from_value(w.cli(&["inbox", "list", "--format", "json"]).ok().json()).unwrap()
}

/// The questions of the item's agent that the API lists as open.
#[track_caller]
pub fn open_questions(w: &World, item: &Item) -> Vec<String> {
    let rows = w.get("/api/v1/attention").ok().json();
    let rows = rows.as_array().unwrap().iter();
    rows.filter(|row| row["workItem"] == item.to_string() && row["kind"] == "awaiting-input")
        .map(|row| row["detail"].as_str().unwrap().to_owned())
        .collect()
}

/// The pid that holds a service's lock, once one does.
#[track_caller]
pub fn pid_of(w: &World, service: &str) -> i32 {
    wait_for(&format!("{service} to run"), || {
        row(w, service)["pid"].as_i64().filter(|pid| *pid > 0)
    }) as i32
}

pub fn signal(pid: i32, signal: Signal) {
    kill_process(Pid::from_raw(pid).unwrap(), signal).unwrap();
}

/// The observation of this kind that `status` makes now.
#[track_caller]
pub fn observed(w: &World, kind: &str) -> Option<Value> {
    observed_in(&w.status(), kind)
}

#[track_caller]
pub fn observed_in(status: &Value, kind: &str) -> Option<Value> {
    status["observations"].as_array().unwrap().iter().find(|found| found["kind"] == kind).cloned()
}

#[track_caller]
pub fn assert_says(value: &Value, text: &str) {
    assert!(value.as_str().is_some_and(|said| said.contains(text)), "expected {text:?} in {value}");
}

/// The first recorded failure of a service whose reason holds this text.
#[track_caller]
pub fn wait_failure(w: &World, service: &str, reason: &str) -> Value {
    w.wait_event("ingress.hosted_failed", |event| {
        event["ingress"] == service && event["reason"].as_str().unwrap().contains(reason)
    })
}

/// Holds the poller's lock as the Python release does: from a Python process, with its pid inside.
pub fn python_holding_the_lock(w: &World) -> Process {
    let script = "import fcntl, os, signal, sys\n\
                  lock = open(sys.argv[1], 'w')\n\
                  fcntl.flock(lock, fcntl.LOCK_EX)\n\
                  print(os.getpid(), file=lock, flush=True)\n\
                  print('held', flush=True)\n\
                  signal.pause()";
    let python =
        Process::spawn(w.command("python3").args(["-c", script]).arg(w.root.join("poll.pid")));
    wait_for("Python to take the lock", || python.log().contains("held"));
    python
}

#[track_caller]
pub fn systemctl(w: &World, args: &[&str]) -> Output {
    run(w.command("systemctl").arg("--user").args(args))
}

#[track_caller]
pub fn property(w: &World, unit: &str, name: &str) -> String {
    systemctl(w, &["show", "--value", "-p", name, unit]).ok().stdout.trim().to_owned()
}

pub fn unit_folder(w: &World) -> PathBuf {
    w.home.join(".config/systemd/user")
}

/// Sets the `[Service]` lines of a unit's one drop-in.
pub fn drop_in(w: &World, unit: &str, lines: &str) {
    let folder = unit_folder(w).join(format!("{unit}.d"));
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("test.conf"), format!("[Service]\n{lines}\n")).unwrap();
    systemctl(w, &["daemon-reload"]).ok();
}

/// The one command of a file in `cron/`, run as cron runs it: by `sh`, with only `HOME` set.
#[track_caller]
pub fn as_cron(w: &World, file: &str) -> Output {
    assert!(super::sandbox::is_inside(), "elsewhere, cron's environment finds the real systemd");
    let crontab = fs::read_to_string(super::paths::checkout().join("cron").join(file)).unwrap();
    let entries: Vec<_> = crontab.lines().filter(|line| !line.starts_with('#')).collect();
    let [entry] = entries[..] else { panic!("{file} must hold one entry, on one line") };
    assert!(!entry.contains('%'), "cron reads % as a line break");
    let home = format!("HOME={}", w.home.display());
    let mut env = w.command("env");
    env.args(["-i", &home, "/bin/sh", "-c", entry.strip_prefix("* * * * * ").unwrap()]);
    run(&mut env)
}

/// Puts the programs and the config where the files in `cron/` look for them.
pub fn install_in_home(w: &mut World) {
    use std::os::unix::fs::symlink;
    let bin = w.home.join(".local/bin");
    fs::create_dir_all(&bin).unwrap();
    for name in ["the-loop", "the-loop-poller"] {
        symlink(super::binary(name), bin.join(name)).unwrap();
    }
    symlink(w.bin.join("claude"), bin.join("claude")).unwrap();
    let root = w.home.join(".the-loop");
    fs::create_dir(&root).unwrap();
    fs::copy(w.env_file(), root.join(".env")).unwrap();
    fs::copy(&w.config, root.join("cli-config.yaml")).unwrap();
    (w.config, w.root) = (root.join("cli-config.yaml"), root);
}
