//! Names every file under the state root. Nothing here creates one.

use std::path::{Path, PathBuf};

use super::Settings;
use super::source::resolved;
use crate::model::{Service, Target, digest};

/// The room in `sockaddr_un`, less its terminator.
const LONGEST_SOCKET_PATH: usize = 107;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    root: PathBuf,
    sessions_dir: PathBuf,
    event_log: PathBuf,
    webhook_pidfile: PathBuf,
}

impl Layout {
    /// The layout of a root, with no file moved elsewhere.
    pub fn new(root: &Path) -> Self {
        Self {
            root: root.to_path_buf(),
            sessions_dir: root.join("local"),
            event_log: root.join("logs/events.jsonl"),
            webhook_pidfile: root.join("gh-webhook.pid"),
        }
    }

    pub(super) fn of(settings: &Settings) -> Self {
        let usual = Self::new(&settings.state.root);
        let pidfile = &settings.webhooks.gh_webhook.pidfile;
        Self {
            sessions_dir: settings.routing.registry_dir.clone().unwrap_or(usual.sessions_dir),
            event_log: settings.event_log.path.clone().unwrap_or(usual.event_log),
            webhook_pidfile: pidfile.clone().unwrap_or(usual.webhook_pidfile),
            root: usual.root,
        }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// State that only makes sense on this machine.
    pub fn local_dir(&self) -> PathBuf {
        self.root.join("local")
    }

    /// Work-item records, which may move to another machine.
    pub fn portable_dir(&self) -> PathBuf {
        self.root.join("portable")
    }

    /// Session records.
    pub fn sessions_dir(&self) -> PathBuf {
        self.sessions_dir.clone()
    }

    pub fn inbox_db(&self) -> PathBuf {
        self.root.join("local/inbox.db")
    }

    pub fn logs_dir(&self) -> PathBuf {
        self.root.join("logs")
    }

    pub fn event_log(&self) -> PathBuf {
        self.event_log.clone()
    }

    /// Not beside the log, where a script's `events.jsonl*` would find it.
    pub fn event_index_dir(&self) -> PathBuf {
        self.root.join("local/event-index")
    }

    /// The file whose lock says that a service is running.
    pub fn pidfile(&self, service: Service) -> PathBuf {
        match service {
            Service::Api => self.root.join("local/service.pid"),
            Service::Poller => self.root.join("poll.pid"),
            Service::Webhook => self.webhook_pidfile.clone(),
            Service::Slack => self.root.join("slack-listener.pid"),
            Service::Cluster => self.root.join("local/cluster.pid"),
        }
    }

    /// Where a service that runs without a unit writes its output.
    pub fn log_file(&self, service: Service) -> PathBuf {
        self.logs_dir().join(format!("{service}.out"))
    }

    pub fn run_dir(&self) -> PathBuf {
        self.root.join("local/run")
    }

    /// A service's deaths, and why it last failed.
    pub fn run_record(&self, service: Service) -> PathBuf {
        self.run_dir().join(format!("{service}.json"))
    }

    /// Until when this member of a cluster may act.
    pub fn lease(&self) -> PathBuf {
        self.run_dir().join("lease.json")
    }

    /// Wakes the cluster's daemon.
    pub fn cluster_pipe(&self) -> PathBuf {
        self.run_dir().join("cluster.pipe")
    }

    /// Unpushed work on its way to or from another member.
    pub fn moving_dir(&self) -> PathBuf {
        self.root.join("local/moving")
    }

    /// The poller's heartbeat.
    pub fn poll_status(&self) -> PathBuf {
        self.root.join("poll-status.json")
    }

    pub fn poll_clocks(&self) -> PathBuf {
        self.root.join("local/poll-clocks.json")
    }

    pub fn github_limits(&self) -> PathBuf {
        self.root.join("local/github-limits.json")
    }

    pub fn locks_dir(&self) -> PathBuf {
        self.root.join("local/locks")
    }

    /// A lock file. `name` must be safe as one path component, as must every name below.
    pub fn lock(&self, name: &str) -> PathBuf {
        self.locks_dir().join(format!("{name}.lock"))
    }

    /// One of the locks that each work item and standing session has.
    pub fn lane_lock(&self, kind: &str, lane: &Target) -> PathBuf {
        self.lock(&format!("{kind}-{}", digest(&lane.key())))
    }

    pub fn agents_dir(&self) -> PathBuf {
        self.root.join("local/agents")
    }

    /// What the hooks of the agent with this tmux name write.
    pub fn agent_dir(&self, name: &str) -> PathBuf {
        self.agents_dir().join(name)
    }

    /// The hosts that confined agents were refused.
    pub fn refused_hosts_dir(&self) -> PathBuf {
        self.root.join("local/refused-hosts")
    }

    pub fn standing_dir(&self) -> PathBuf {
        self.root.join("local/standing")
    }

    pub fn standing_record(&self, name: &str) -> PathBuf {
        self.standing_dir().join(format!("{name}.json"))
    }

    /// Approvals, kept outside the checkouts that agents write to.
    pub fn graph_dir(&self) -> PathBuf {
        self.root.join("local/graph")
    }

    pub fn channels_dir(&self) -> PathBuf {
        self.root.join("channels")
    }

    /// Events that no channel has taken yet.
    pub fn undelivered(&self) -> PathBuf {
        self.root.join("channels/undelivered.json")
    }

    /// The troubles that the operator has been told about.
    pub fn alerts(&self) -> PathBuf {
        self.root.join("channels/alerts.json")
    }

    /// What commands and alerts go by while the config itself does not load.
    pub fn last_good_config(&self) -> PathBuf {
        self.root.join("local/last-good-config.yaml")
    }

    pub fn slack_split(&self) -> PathBuf {
        self.root.join("local/slack-split.json")
    }

    /// The same for every spelling of the root and in every environment. A root that is too long
    /// for a socket gets one under `/tmp`, so whoever uses it must check who owns its folder.
    pub fn tmux_socket(&self) -> PathBuf {
        let root = resolved(&self.root);
        let inside = root.join("local/tmux.sock");
        if inside.as_os_str().len() <= LONGEST_SOCKET_PATH {
            return inside;
        }
        let user = rustix::process::getuid().as_raw();
        format!("/tmp/the-loop-{user}/{}.tmux", digest(&root.to_string_lossy())).into()
    }
}
