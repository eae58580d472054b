use std::ffi::OsStr;
use std::fmt::Display;
use std::io::Write;
use std::net::TcpStream;
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::{env, fs};

use hmac::{Hmac, Mac};
use serde_yaml::Value as Yaml;

use super::agent::ScriptedAgent;
use super::github::{GitHub, TOKEN};
use super::scratch::Scratch;
use super::wait::Outcome;
use super::{Output, Process, free_port, paths, run, sandbox, wait_for};

pub const WEBHOOK_SECRET: &str = "made-up-webhook-secret";

/// The `X-Hub-Signature-256` of a body.
pub fn signature(body: &[u8]) -> String {
    let mac = Hmac::<sha2::Sha256>::new_from_slice(WEBHOOK_SECRET.as_bytes()).unwrap();
    format!("sha256={}", hex::encode(mac.chain_update(body).finalize().into_bytes()))
}

/// One installation of the-loop with everything around it. All of it ends with this value:
/// the folder, and each process that came from [`World::command`], detached or not.
pub struct World {
    pub github: Arc<GitHub>,
    pub agent: ScriptedAgent,
    /// The scratch folder, free for a test's own files.
    pub dir: PathBuf,
    /// In the sandbox this is the home of the user whose systemd runs, shared by all its worlds.
    pub home: PathBuf,
    /// First on PATH. Holds the scripted agent as `claude`.
    pub bin: PathBuf,
    /// The state root.
    pub root: PathBuf,
    pub config: PathBuf,
    /// Where agents run while no workspace root is configured.
    pub workdir: PathBuf,
    pub api_port: u16,
    pub webhook_port: u16,
    /// The `TZ` of its commands, if not this machine's.
    pub zone: Option<String>,
    pub(super) scratch: Scratch,
}

impl World {
    /// Polls `octo/app` every second, and spawns on a label and a start comment from `alice`.
    /// No agent is nudged or retried before a test is over. Nothing of the-loop runs yet.
    pub fn new() -> Self {
        Self::on(GitHub::start().into())
    }

    /// A new world that shares its GitHub with others.
    pub(super) fn on(github: Arc<GitHub>) -> Self {
        let scratch = Scratch::new();
        let dir = scratch.dir.clone();
        let home = if sandbox::is_inside() { env::home_dir().unwrap() } else { dir.join("home") };
        let [bin, root, workdir] = ["bin", "project/.the-loop", "work"].map(|name| dir.join(name));
        for folder in [&home, &bin, &root, &workdir, &dir.join("run")] {
            fs::create_dir_all(folder).unwrap();
        }
        if let Some(folder) = paths::node_folder() {
            symlink(folder.join("node"), bin.join("node")).unwrap();
        }
        let world = Self {
            github,
            agent: ScriptedAgent::install(&home, &bin),
            config: root.join("cli-config.yaml"),
            api_port: free_port(),
            webhook_port: free_port(),
            zone: None,
            dir,
            home,
            bin,
            root,
            workdir,
            scratch,
        };
        fs::write(&world.config, world.default_config()).unwrap();
        world.set_env_file("GH_TOKEN", TOKEN);
        world.set_env_file("THE_LOOP_GH_WEBHOOK_SECRET", WEBHOOK_SECRET);
        world.write_git_config();
        world
    }

    /// A new world with [`World::configure`] applied.
    pub fn with(overlay: &str) -> Self {
        let world = Self::new();
        world.configure(overlay);
        world
    }

    fn default_config(&self) -> String {
        let Self { api_port, webhook_port, .. } = self;
        let (github, workdir) = (self.github.url(), self.workdir.display());
        format!(
            "\
env: {{file: .env}}
repositories: [octo/app]
integrations: {{github: {{host: github.com, api: {{baseUrl: '{github}'}}}}}}
service: {{port: {api_port}}}
webhooks: {{ghWebhook: {{enabled: false, port: {webhook_port}}}}}
polling: {{enabled: true, intervalSeconds: 1, sources: [{{provider: github}}]}}
routing:
  enabled: true
  spawnOnUnmatched: labeled
  spawnWorkdir: '{workdir}'
  authorizedUsers: [{{github: alice}}]
  graph: {{enabled: false}}
  limits: {{nudgeAfterSeconds: 3600, retryAfterSeconds: 3600}}
"
        )
    }

    /// Merges YAML into the config: maps merge, `null` deletes a key, anything else replaces.
    pub fn configure(&self, overlay: &str) {
        let mut config = serde_yaml::from_slice(&fs::read(&self.config).unwrap()).unwrap();
        if !overlay.trim().is_empty() {
            merge(&mut config, serde_yaml::from_str(overlay).unwrap());
        }
        self.write_config(&serde_yaml::to_string(&config).unwrap());
    }

    /// In one step, so that no daemon loads half of it.
    pub fn write_config(&self, text: &str) {
        replace(&self.config, text);
    }

    pub fn env_file(&self) -> PathBuf {
        self.root.join(".env")
    }

    /// Sets one variable in the env file.
    pub fn set_env_file(&self, name: &str, value: &str) {
        let old = fs::read_to_string(self.env_file()).unwrap_or_default();
        let prefix = format!("{name}=");
        let kept: String =
            old.split_inclusive('\n').filter(|line| !line.starts_with(&prefix)).collect();
        replace(&self.env_file(), &format!("{kept}{prefix}{value}\n"));
    }

    /// Puts a program on this world's PATH. A child writes it, since a file that this process had
    /// open while another test forked would be too busy to run.
    pub fn install(&self, name: &str, program: &str) {
        let draft = self.dir.join(format!("{name}.draft"));
        fs::write(&draft, program).unwrap();
        run(self.command("install").arg(draft).arg(self.bin.join(name))).ok();
    }

    /// Runs this shell script, with the same arguments, before each call of a system program.
    pub fn intercept(&self, name: &str, script: &str) {
        let path = paths::system_path();
        self.install(name, &format!("#!/bin/sh\n{script}\nPATH={path} exec {name} \"$@\"\n"));
    }

    /// The PATH of this world's commands.
    pub fn path(&self) -> String {
        format!("{}:{}:{}", self.bin.display(), paths::binaries().display(), paths::system_path())
    }

    /// A command in this world's clean environment. The binaries are on its PATH.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.dir).stdin(Stdio::null()).env_clear();
        command.env("PATH", self.path()).env("HOME", &self.home).env("LANG", "C.UTF-8");
        command.env("THE_LOOP_CLI_CONFIG", &self.config);
        command.envs(self.zone.iter().map(|zone| ("TZ", zone)));
        if sandbox::is_inside() {
            let session = ["XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS", "USER"];
            command.envs(session.map(|name| (name, env::var_os(name).unwrap())));
        } else {
            // An empty folder, so that the developer's own systemd and tmux are never found.
            let empty = self.dir.join("run");
            command.env("XDG_RUNTIME_DIR", &empty).env("TMUX_TMPDIR", &empty);
        }
        self.scratch.adopt(&mut command);
        command
    }

    /// Runs `the-loop` to its end.
    #[track_caller]
    pub fn cli(&self, args: &[&str]) -> Output {
        run(self.command("the-loop").args(args))
    }

    /// Runs `the-loop` as the agent of that item does.
    #[track_caller]
    pub fn in_pane(&self, item: impl Display, args: &[&str]) -> Output {
        run(self.command("the-loop").args(args).env("THE_LOOP_WORK_ITEM", item.to_string()))
    }

    /// `the-loop start`, which must succeed.
    #[track_caller]
    pub fn start(&self) -> Output {
        self.cli(&["start"]).ok()
    }

    /// `the-loop status` as JSON, whatever its verdict.
    #[track_caller]
    pub fn status(&self) -> serde_json::Value {
        self.cli(&["status", "--format", "json"]).json()
    }

    /// One cycle of the poller, with all the deliveries that follow from it.
    #[track_caller]
    pub fn poll_once(&self) -> Output {
        run(self.command("the-loop-poller").arg("--once"))
    }

    /// Polls, which must succeed each time, until the condition holds.
    #[track_caller]
    pub fn poll_until<O: Outcome>(&self, what: &str, mut condition: impl FnMut() -> O) -> O::Value {
        wait_for(what, || {
            self.poll_once().ok();
            condition()
        })
    }

    /// Starts one of the daemons in the foreground.
    #[track_caller]
    pub fn daemon(&self, binary: &str) -> Process {
        Process::spawn(&mut self.command(binary))
    }

    /// Starts the API and waits until it listens.
    #[track_caller]
    pub fn start_api(&self) -> Process {
        let mut api = self.daemon("the-loop-api");
        wait_for("the API to listen", || {
            assert!(api.is_running(), "the API exited");
            TcpStream::connect(("127.0.0.1", self.api_port)).is_ok()
        });
        api
    }

    pub fn tmux_socket(&self) -> PathBuf {
        self.root.join("local/tmux.sock")
    }

    /// Runs a command against the tmux server that holds the agents.
    #[track_caller]
    pub fn tmux(&self, args: &[&str]) -> Output {
        run(self.command("tmux").args(["-N", "-S"]).arg(self.tmux_socket()).args(args))
    }
}

impl Drop for World {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.print_postmortem();
        }
    }
}

fn merge(base: &mut Yaml, overlay: Yaml) {
    let Yaml::Mapping(changes) = overlay else {
        return *base = overlay;
    };
    if !base.is_mapping() {
        *base = Yaml::Mapping(Default::default());
    }
    let map = base.as_mapping_mut().unwrap();
    for (key, value) in changes {
        if value.is_null() {
            map.remove(&key);
        } else {
            merge(map.entry(key).or_insert(Yaml::Null), value);
        }
    }
}

/// In one step, because a running daemon may read the file at any moment.
fn replace(path: &Path, text: &str) {
    let draft = path.with_extension("draft");
    let file = fs::File::options().write(true).create_new(true).mode(0o600).open(&draft);
    file.unwrap().write_all(text.as_bytes()).unwrap();
    fs::rename(draft, path).unwrap();
}
