//! The process that kills the agents when this machine's lease runs out, since another machine may
//! then take their items. It lives in their tmux server, and needs no daemon, config or database.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::Pid;

use super::scope;
use crate::adapters::tmux::client::Server;
use crate::adapters::tmux::files::Record;
use crate::config::{Config, Layout, resolved};
use crate::model::{Agent, Context, Event, Result, digest};
use crate::store::events::EventLog;
use crate::store::lock::Lock;
use crate::store::{file, lease};
use crate::sys::process::the_loop;
use crate::sys::process_group;

/// A sleep stands still while the machine is suspended, and the lease does not.
const LONGEST_SLEEP: Duration = Duration::from_secs(1);

pub struct Guard {
    pub root: PathBuf,
    /// Names its lock. It differs for each program and event log, so a probe tells an outdated one.
    pub edition: String,
    pub event_log: Option<PathBuf>,
}

/// What is known of a lapse that goes on.
#[derive(Default)]
struct Lapse {
    /// When each agent's folder had changed, before the last sweep. A launch changes it.
    launches: Option<Vec<Option<SystemTime>>>,
    /// Whether that sweep had no news to follow, and found no agent.
    is_settled: bool,
    has_failed: bool,
}

impl Guard {
    pub(super) fn wanted(config: &Config) -> Result<Self> {
        let path = the_loop()?;
        let program = path.metadata().map_err(|error| file::io_error("read", &path, &error))?;
        let event_log = config.event_log.enabled.then(|| resolved(&config.layout.event_log()));
        let edition = digest(&format!("{} {} {event_log:?}", program.ino(), program.mtime()));
        Ok(Self { root: resolved(config.layout.root()), edition: edition[..16].into(), event_log })
    }

    pub(super) fn runs(&self) -> Result<bool> {
        Ok(Lock::holder(&self.lock())?.is_some())
    }

    /// For a shell.
    pub(super) fn command(&self) -> Result<String> {
        let program = the_loop()?;
        let words = [&*program, "hook".as_ref(), "lease-guard".as_ref(), &self.root];
        let words =
            words.into_iter().chain([self.edition.as_ref()]).chain(self.event_log.as_deref());
        let words = Vec::from_iter(words.map(Path::to_string_lossy));
        shlex::try_join(words.iter().map(|word| &**word)).context(|| "quote the guard's command")
    }

    /// Guards until the lease's file is gone, standard output hangs up, or another guard runs.
    pub fn run(&self) -> Result<()> {
        let Some(mut lock) = self.take_lock()? else { return Ok(()) };
        // The outdated guards end only now, so there is never none.
        self.other_locks()?.iter().try_for_each(|other| file::remove(other))?;
        let (layout, mut lapse) = (Layout::new(&self.root), Lapse::default());
        loop {
            let pause = match lease::time_left(&layout) {
                Ok(None) => return Ok(()),
                Ok(Some(left)) if !left.is_zero() => {
                    lapse = Lapse::default();
                    left.min(LONGEST_SLEEP)
                }
                lapsed => {
                    let why = lapsed.map_or_else(|it| it.message, |_| "the lease ran out".into());
                    self.enforce(&layout, &mut lapse, &why);
                    LONGEST_SLEEP
                }
            };
            if lock.is_lost() {
                match self.lock_again() {
                    Ok(Some(new)) => lock = new,
                    Ok(None) => return Ok(()),
                    // The agents need a guard all the same.
                    Err(error) => tracing::warn!("{error}"),
                }
            }
            if hangs_up_within(pause) {
                return Ok(());
            }
        }
    }

    fn locks(&self) -> PathBuf {
        Layout::new(&self.root).run_dir().join("guards")
    }

    fn lock(&self) -> PathBuf {
        self.locks().join(format!("{}.lock", self.edition))
    }

    fn other_locks(&self) -> Result<Vec<PathBuf>> {
        let all = file::list(&self.locks())?.into_iter().map(|name| self.locks().join(name));
        Ok(all.filter(|lock| *lock != self.lock()).collect())
    }

    fn take_lock(&self) -> Result<Option<Lock>> {
        Lock::try_acquire(&self.lock(), Lock::OUTLAST_PROBES)
    }

    /// `None` if another guard has taken over.
    fn lock_again(&self) -> Result<Option<Lock>> {
        for other in self.other_locks()? {
            if Lock::holder(&other)?.is_some() {
                return Ok(None);
            }
        }
        self.take_lock()
    }

    /// A lapse may last for days, so tmux is asked only while something may have been launched.
    fn enforce(&self, layout: &Layout, lapse: &mut Lapse, why: &str) {
        let folders = agent_folders(layout);
        let changed = |folder: &PathBuf| folder.metadata().and_then(|it| it.modified()).ok();
        let launches = folders.as_ref().ok().map(|it| it.iter().map(changed).collect());
        let is_news = launches.is_none() || launches != lapse.launches;
        if lapse.is_settled && !is_news {
            return;
        }
        let (ended, killed) = kill_agents(layout);
        let killed = killed.and(folders.and_then(|folders| kill_scopes(&folders)));
        (lapse.launches, lapse.is_settled) =
            (launches, !is_news && ended.is_empty() && killed.is_ok());
        if !ended.is_empty() {
            self.log(
                Event::warning("cluster.agents_ended").with("agents", ended).with("reason", why),
            );
        }
        if let Err(error) = killed
            && !std::mem::replace(&mut lapse.has_failed, true)
        {
            self.log(Event::error("cluster.guard_failed").because(&error));
        }
    }

    fn log(&self, event: Event) {
        let log = self.event_log.clone().map(|path| EventLog::new(path, true));
        if let Some(Err(error)) = log.map(|log| log.append("guard", std::slice::from_ref(&event))) {
            tracing::error!("{} was not recorded: {error}", event.name);
        }
    }
}

fn is_guarded(agent: &str) -> bool {
    !agent.starts_with(Agent::STANDING)
}

fn agent_folders(layout: &Layout) -> Result<Vec<PathBuf>> {
    let names = file::list(&layout.agents_dir())?.into_iter().filter(|name| is_guarded(name));
    Ok(names.map(|name| layout.agent_dir(&name)).filter(|folder| folder.is_dir()).collect())
}

/// Returns their names too. They get no chance to end their turns, so supervision resumes those.
fn kill_agents(layout: &Layout) -> (Vec<String>, Result<()>) {
    let panes = match Server::at(layout.tmux_socket()).panes() {
        Ok(panes) => panes.into_values(),
        Err(error) => return (Vec::new(), Err(error)),
    };
    let ours = panes.filter(|pane| pane.marks.any() && is_guarded(&pane.session));
    let live = ours.filter_map(|pane| Some((Pid::from_raw(pane.live_pid()?)?, pane.session)));
    let (pids, mut names): (Vec<_>, Vec<_>) = live.unzip();
    names.sort();
    (names, process_group::kill_families(&pids))
}

/// A scope also has what an agent has set loose, and what a dead one has left.
fn kill_scopes(folders: &[PathBuf]) -> Result<()> {
    let records = Vec::from_iter(folders.iter().map(|folder| Record::read(folder)));
    let scopes = records.iter().flatten().flatten().filter_map(|record| record.scope.clone());
    scope::kill(&Vec::from_iter(scopes))?;
    records.into_iter().try_for_each(|record| record.map(drop))
}

/// Sleeps, unless the server ends.
fn hangs_up_within(pause: Duration) -> bool {
    let output = std::io::stdout();
    let mut waits = [PollFd::new(&output, PollFlags::empty())];
    poll(&mut waits, Timespec::try_from(pause).ok().as_ref()).is_ok_and(|ready| ready > 0)
}
