//! Real NATS servers with JetStream, on loopback. `THE_LOOP_NATS_SERVER` names another program
//! than the one that `make setup` unpacks.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Mutex;

use serde_json::Value;

use super::scratch::Scratch;
use super::{Process, free_port, http_client, paths, wait_for};

/// Servers are named by their index. They and their stores end with this value.
pub struct Nats {
    servers: Vec<Server>,
    scratch: Scratch,
}

struct Server {
    config: PathBuf,
    port: u16,
    monitor_port: u16,
    process: Mutex<Option<Process>>,
}

impl Nats {
    pub fn one() -> Self {
        Self::with(1, "")
    }

    pub fn three() -> Self {
        Self::with(3, "")
    }

    /// `more_config` goes at the end of each server's config, for users or TLS.
    #[track_caller]
    pub fn with(count: usize, more_config: &str) -> Self {
        let scratch = Scratch::new();
        let route_ports = Vec::from_iter((0..count).map(|_| free_port()));
        let routes = Vec::from_iter(route_ports.iter().map(|it| format!("nats://127.0.0.1:{it}")));
        let server = |(index, route_port)| {
            let (port, monitor_port) = (free_port(), free_port());
            let store = scratch.dir.join(name(index));
            let mut text = format!(
                "server_name: {}\nlisten: 127.0.0.1:{port}\nhttp: 127.0.0.1:{monitor_port}\n\
                 jetstream {{ store_dir: {store:?} }}\n",
                name(index)
            );
            if count > 1 {
                // A client that learnt the servers' own addresses would get around a cut cable.
                text += &format!(
                    "cluster {{ name: test, listen: 127.0.0.1:{route_port}, routes: {routes:?}, \
                     no_advertise: true }}\n"
                );
            }
            let config = store.with_extension("conf");
            fs::write(&config, text + more_config).unwrap();
            Server { config, port, monitor_port, process: Mutex::default() }
        };
        let nats = Self { servers: route_ports.iter().enumerate().map(server).collect(), scratch };
        nats.restart_all();
        nats
    }

    /// Those for clients.
    pub fn ports(&self) -> Vec<u16> {
        self.servers.iter().map(|server| server.port).collect()
    }

    pub fn urls(&self) -> Vec<String> {
        urls(&self.ports())
    }

    /// SIGKILL. Its store stays.
    pub fn kill(&self, index: usize) {
        self.servers[index].process.lock().unwrap().take();
    }

    pub fn kill_all(&self) {
        (0..self.servers.len()).for_each(|index| self.kill(index));
    }

    /// Removes the stores of servers that have been killed.
    pub fn erase(&self) {
        self.servers
            .iter()
            .for_each(|it| fs::remove_dir_all(it.config.with_extension("")).unwrap());
    }

    /// Starts a killed server, and waits until it knows the leader, for which a majority must run.
    #[track_caller]
    pub fn restart(&self, index: usize) {
        self.launch(index);
        self.await_ready(index);
    }

    #[track_caller]
    pub fn restart_all(&self) {
        // Two 2.10 servers that dial each other at one moment can each drop the other's route.
        for index in 0..self.servers.len() {
            self.launch(index);
            wait_for("a NATS server to listen", || self.monitor(index, "routez").is_some());
        }
        (0..self.servers.len()).for_each(|index| self.await_ready(index));
    }

    fn launch(&self, index: usize) {
        let server = &self.servers[index];
        let mut command = Command::new(paths::nats_server());
        command.arg("--config").arg(&server.config).env_clear().stdin(Stdio::null());
        self.scratch.adopt(&mut command);
        server.process.lock().unwrap().get_or_insert_with(|| Process::spawn(&mut command));
    }

    #[track_caller]
    fn await_ready(&self, index: usize) {
        let server = &self.servers[index];
        wait_for("a NATS server to be ready", || {
            let is_running = server.process.lock().unwrap().as_mut().unwrap().is_running();
            assert!(is_running, "nats-server exited");
            let says = |page| self.monitor(index, page).unwrap_or_default();
            let has_leader = || says("jsz")["meta_cluster"]["leader"].is_string();
            (self.servers.len() == 1 || has_leader()) && says("healthz")["status"] == "ok"
        });
    }

    /// A page of a server's monitoring endpoint, such as `varz`, if it answers.
    pub fn monitor(&self, index: usize, page: &str) -> Option<Value> {
        let url = format!("http://127.0.0.1:{}/{page}", self.servers[index].monitor_port);
        http_client().get(url).send().ok()?.json().ok()
    }

    /// The streams that a server holds, buckets included: `name`, `config`, `state` and `cluster`.
    pub fn streams(&self, index: usize) -> Vec<Value> {
        let all = self.monitor(index, "jsz?accounts=true&streams=true&config=true");
        let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
        let accounts = list(&all.unwrap_or_default()["account_details"]);
        accounts.iter().flat_map(|account| list(&account["stream_detail"])).collect()
    }

    /// Waits until a server says that it leads the stream of this name.
    #[track_caller]
    pub fn leader_of(&self, stream: &str) -> usize {
        let leads = |&index: &usize| {
            let found = self.streams(index).into_iter().find(|it| it["name"] == stream);
            found
                .is_some_and(|it| self.servers.len() == 1 || it["cluster"]["leader"] == name(index))
        };
        wait_for(&format!("a leader of {stream}"), || (0..self.servers.len()).find(leads))
    }
}

fn name(index: usize) -> String {
    format!("nats-{index}")
}

pub(super) fn urls(ports: &[u16]) -> Vec<String> {
    ports.iter().map(|port| format!("nats://127.0.0.1:{port}")).collect()
}
