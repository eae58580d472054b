//! Several worlds as the machines of one cluster. They share a GitHub, the git remotes and NATS.

use std::fs;
use std::ops::{Deref, Index};
use std::os::unix::fs::symlink;
use std::sync::Arc;

use rustix::process::{Pid, kill_process};
use serde_json::Value;

use super::agent::{Start, TakenPrompt};
use super::cable::Cable;
use super::github::{GitHub, Item};
use super::nats::{self, Nats};
use super::{Output, Signal, WEBHOOK_SECRET, World, fan_out, sandbox, wait_for};

/// What a member does. Vary one like this: `Role { cap: Some(1), polls: true, ..Role::WORKER }`.
#[derive(Clone, Copy)]
pub struct Role {
    pub works: bool,
    pub polls: bool,
    pub receives: bool,
    /// `routing.maxSessions`.
    pub cap: Option<usize>,
    /// In seconds. The default outlasts any stall of a loaded machine.
    pub lease: u64,
}

impl Role {
    pub const WORKER: Self =
        Self { works: true, polls: false, receives: false, cap: None, lease: 60 };
    pub const RECEIVER: Self = Self { works: false, receives: true, ..Self::WORKER };
}

/// `cluster["name"]` is a member.
pub struct Cluster {
    pub members: Vec<Member>,
    pub github: Arc<GitHub>,
    pub nats: Nats,
}

/// One machine. All that a [`World`] offers works on it.
pub struct Member {
    pub name: String,
    pub role: Role,
    pub world: World,
    cable: Cable,
}

impl Cluster {
    /// Has no member yet.
    pub fn new(nats: Nats) -> Self {
        assert!(!sandbox::is_inside(), "in the sandbox all worlds have one home");
        Self { members: Vec::new(), github: GitHub::start().into(), nats }
    }

    /// These members, joined and running, each with `overlay` in its config. Every receiver gets
    /// every webhook.
    #[track_caller]
    pub fn running(nats: Nats, members: &[(&str, Role)], overlay: &str) -> Self {
        let mut cluster = Self::new(nats);
        for (name, role) in members {
            let member = cluster.add(name, *role);
            member.configure(overlay);
            member.join();
        }
        cluster.send_webhooks(|_, _| true);
        cluster.start();
        cluster
    }

    /// A machine that has not joined, and on which nothing runs. Its agents get checkouts.
    pub fn add(&mut self, name: &str, role: Role) -> &Member {
        let world = World::on(self.github.clone());
        match self.members.first() {
            Some(first) => symlink(first.home.join("remotes"), world.home.join("remotes")).unwrap(),
            None => drop(world.remote("octo/app")),
        }
        let Role { works, polls, receives, .. } = role;
        let (cap, checkouts) = (Value::from(role.cap), world.dir.join("checkouts"));
        world.configure(&format!(
            "routing: {{enabled: {works}, maxSessions: {cap}, workspace: {{root: {checkouts:?}}}}}\n\
             polling: {{enabled: {polls}}}\n\
             webhooks: {{ghWebhook: {{enabled: {receives}}}}}"
        ));
        let cable = Cable::to(&self.nats.ports());
        self.members.push(Member { name: name.to_owned(), role, world, cable });
        &self[name]
    }

    /// Starts every member, and waits until each has its lease.
    #[track_caller]
    pub fn start(&self) {
        self.members.iter().for_each(|member| drop(member.start()));
        self.members.iter().for_each(Member::await_lease);
    }

    /// From now on a webhook goes to each receiver that `is_for(its name, the payload)`. GitHub
    /// lists it as acknowledged if one of them has acknowledged it.
    pub fn send_webhooks(&self, is_for: fn(&str, &str) -> bool) {
        let receivers = self.members.iter().filter(|member| member.role.receives);
        let receivers = Vec::from_iter(receivers.map(|it| (it.name.clone(), it.webhook_port)));
        let url = fan_out::serve(move |payload| {
            let meant = receivers.iter().filter(|(name, _)| is_for(name, payload));
            meant.map(|(_, port)| *port).collect()
        });
        self.github.send_webhooks(&url, WEBHOOK_SECRET);
    }

    /// The prompts that the item's agents have taken on any member, oldest first.
    pub fn prompts_for(&self, item: &Item) -> Vec<(&Member, TakenPrompt)> {
        self.gather(|member| member.agent.prompts_for(&item.to_string()), |prompt| prompt.at)
    }

    /// The runs of the item's agents on any member, oldest first.
    pub fn starts_for(&self, item: &Item) -> Vec<(&Member, Start)> {
        self.gather(|member| member.agent.starts_for(&item.to_string()), |start| start.at)
    }

    /// The first of the item's prompts that holds `needle`, past or to come, and where it was taken.
    #[track_caller]
    pub fn wait_for_prompt(&self, item: &Item, needle: &str) -> (&Member, TakenPrompt) {
        wait_for(&format!("a prompt for {item} with {needle:?}"), || {
            self.prompts_for(item).into_iter().find(|(_, prompt)| prompt.text.contains(needle))
        })
    }

    fn gather<T>(&self, read: impl Fn(&Member) -> Vec<T>, at: fn(&T) -> f64) -> Vec<(&Member, T)> {
        let of = |member| read(member).into_iter().map(move |entry| (member, entry));
        let mut all = Vec::from_iter(self.members.iter().flat_map(of));
        all.sort_by(|one, other| at(&one.1).total_cmp(&at(&other.1)));
        all
    }
}

impl Index<&str> for Cluster {
    type Output = Member;

    #[track_caller]
    fn index(&self, name: &str) -> &Member {
        self.members.iter().find(|member| member.name == name).expect("a member of that name")
    }
}

impl Deref for Member {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}

impl Member {
    /// The servers as this member reaches them, by way of a cable that [`Self::cut_off`] cuts.
    pub fn urls(&self) -> Vec<String> {
        nats::urls(&self.cable.ports)
    }

    /// `the-loop cluster join`, which must succeed.
    #[track_caller]
    pub fn join(&self) -> Output {
        let urls = self.urls();
        let mut args = vec!["cluster", "join", "--name", &self.name];
        args.extend(urls.iter().map(String::as_str));
        let joined = self.cli(&args).ok();
        self.configure(&format!("cluster: {{leaseSeconds: {}}}", self.role.lease));
        joined
    }

    /// Whether its lease file lets it act now.
    pub fn has_lease(&self) -> bool {
        let Ok(lease) = fs::read(self.root.join("local/run/lease.json")) else { return false };
        let until = serde_json::from_slice::<Value>(&lease).unwrap()["until"].as_f64().unwrap();
        let uptime = fs::read_to_string("/proc/uptime").unwrap();
        until / 1000.0 > uptime.split(' ').next().unwrap().parse().unwrap()
    }

    #[track_caller]
    pub fn await_lease(&self) {
        wait_for(&format!("{} to have a lease", self.name), || self.has_lease());
    }

    /// SIGKILL for its daemons. Its tmux server and its agents run on. [`World::start`] mends it.
    #[track_caller]
    pub fn kill_daemons(&self) {
        let status = self.status();
        let rows = status["services"].as_array().unwrap().iter();
        let daemons = Vec::from_iter(rows.filter_map(|row| row["pid"].as_i64()));
        let killed = self.signal_until(Signal::KILL, |pid, _| !daemons.contains(&pid.into()));
        assert!(killed > 0, "no daemon runs on {}: {status}", self.name);
    }

    /// Ends all its processes at one moment, as a power cut does. [`World::start`] mends it.
    #[track_caller]
    pub fn kill(&self) {
        self.freeze();
        self.signal_until(Signal::KILL, |_, _| false);
    }

    /// SIGSTOP for all its processes. Run no command on it until [`Self::thaw`].
    #[track_caller]
    pub fn freeze(&self) {
        // tmux wakes a stopped pane until it is stopped itself. A parent whose child is stopped
        // before its exec stays in `D`, where it can't take the signal yet.
        self.signal_all(Signal::STOP);
        self.signal_until(Signal::STOP, |_, state| matches!(state, 'T' | 'D'));
        self.signal_all(Signal::STOP);
    }

    pub fn thaw(&self) {
        self.signal_all(Signal::CONT);
    }

    /// Nothing passes between it and NATS until [`Self::reconnect`]. It still reaches GitHub.
    pub fn cut_off(&self) {
        self.cable.set_cut(true);
    }

    pub fn reconnect(&self) {
        self.cable.set_cut(false);
    }

    fn signal_all(&self, signal: Signal) {
        self.scratch.processes().into_iter().for_each(|(pid, _)| send(pid, signal));
    }

    /// Signals its processes until each `is_done(pid, state)`, and says how many signals that took.
    #[track_caller]
    fn signal_until(&self, signal: Signal, is_done: impl Fn(i32, char) -> bool) -> usize {
        let mut sent = 0;
        wait_for(&format!("{signal:?} to take effect on {}", self.name), || {
            let mut left = self.scratch.processes();
            left.retain(|&(pid, state)| !is_done(pid, state));
            left.iter().for_each(|&(pid, _)| send(pid, signal));
            sent += left.len();
            left.is_empty()
        });
        sent
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("=== member {}", self.name);
        }
    }
}

fn send(pid: i32, signal: Signal) {
    match kill_process(Pid::from_raw(pid).unwrap(), signal) {
        Ok(()) | Err(rustix::io::Errno::SRCH) => {}
        Err(error) => panic!("cannot signal {pid}: {error}"),
    }
}
