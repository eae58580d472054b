//! Starting an agent, or resuming its conversation.

use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::handle::TmuxAgent;
use super::{environment, scope};
use crate::adapters::tmux::client::{self, Pane, Server, Spawn};
use crate::adapters::tmux::files::journal::{self, Journal};
use crate::adapters::tmux::files::{LaunchCommand, Record, typing_lock};
use crate::adapters::tmux::harness::{Conversation, Start, transcript};
use crate::config::Config;
use crate::model::{Agent, Context, Error, Event, Prompt, Result, crash_point};
use crate::store::lock::Lock;
use crate::store::{Store, file};
use crate::sys::systemd::Units;

/// Linux refuses an argument of 128 KiB.
const LONGEST_ARGUMENT: usize = 120 << 10;
const PATIENCE: Duration = Duration::from_secs(20);

impl TmuxAgent<'_> {
    /// Doesn't wait for the CLI.
    pub fn launch(&self, store: &Store, prompt: Option<&Prompt>) -> Result<String> {
        let agent = self.agent;
        self.check_name()?;
        let _typing = Lock::acquire(&typing_lock(&self.folder), PATIENCE)?;
        let last_pane = self.look()?.map(|(pane, _)| pane);
        if let Some(pane) = last_pane.as_ref().filter(|pane| !pane.dead) {
            let is_repeat = prompt.is_some_and(|prompt| pane.marks.is_sent(prompt.marker()));
            let record = Record::read(&self.folder)?.filter(|_| is_repeat);
            let running =
                || Error::refused(format!("the agent of {} is already running", agent.owner));
            return record.and_then(|mut record| record.known_as.pop()).ok_or_else(running);
        }
        let mut record = self.next_record(store, last_pane.as_ref(), prompt.is_some())?;
        let command = self.command(&record, prompt)?;
        if let Err(error) = self.harness.pre_answer(&agent.cwd) {
            store.emit(Event::warning("session.trust_failed").item(&agent.owner).because(&error));
        }

        let units = Units::installed(self.config)?;
        let server = running_server(self.config, units.as_ref())?;
        let previous: Option<Record> = file::read_json_or_set_aside(&Record::path(&self.folder))?;
        scope::stop(previous.and_then(|record| record.scope).as_deref())?;
        record.scope = units.map(|units| scope::fresh_name(units.prefix(), agent));
        self.spawn(&server, &record, &command, prompt.map(Prompt::marker))?;
        Ok(record.current.id)
    }

    fn next_record(
        &self,
        store: &Store,
        last_pane: Option<&Pane>,
        has_prompt: bool,
    ) -> Result<Record> {
        let Agent { owner, harness, conversation, .. } = self.agent;
        let (resumed, earlier) = match (self.to_resume(last_pane)?, has_prompt) {
            (Some(resumed), _) => (Some(resumed), None),
            (None, true) => (None, self.resumable()?),
            (None, false) => {
                let nothing =
                    format!("{owner} has no conversation to resume; the next message starts one");
                (Some(self.resumable()?.ok_or_else(|| Error::refused(nothing))?), None)
            }
        };
        if earlier.is_some() && self.config.routing.sessions.resume_on_respawn {
            store
                .emit(Event::warning("session.resume_failed").item(owner).with("harness", harness));
        }
        let current = resumed.clone().unwrap_or_else(|| Conversation {
            id: uuid::Uuid::new_v4().to_string(),
            transcript: None,
        });
        Ok(Record {
            version: Record::VERSION,
            known_as: vec![conversation.clone(), current.id.clone()],
            current,
            earlier,
            resumed: resumed.is_some(),
            silent_exits: self.failed_resume(last_pane)?.map_or(0, |(_, count)| count),
            scope: None,
        })
    }

    fn command(&self, record: &Record, prompt: Option<&Prompt>) -> Result<LaunchCommand> {
        let Agent { cwd, harness, owner, .. } = self.agent;
        if !cwd.is_dir() {
            let missing =
                format!("{}, the folder of {owner}, does not exist; create it", cwd.display());
            return Err(Error::failed(missing));
        }
        let the_loop = the_loop()?;
        let hook = [&the_loop.to_string_lossy(), "hook", "event", &self.folder.to_string_lossy()];
        let prompt = prompt.map(|prompt| self.as_argument(prompt)).transpose()?;
        let mut args = self.harness.command(&Start {
            agent: self.agent,
            conversation: &record.current.id,
            resume: record.resumed,
            prompt: prompt.as_deref(),
            hook: &shlex::try_join(hook).context(|| "quote the hook's command")?,
            folder: &self.folder,
        })?;
        let (unset, mut set) = environment::for_pane(self.config, owner)?;
        let path = set.remove("PATH").or_else(|| std::env::var("PATH").ok());
        let path = path.unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".to_owned());
        let name = args.remove(0);
        let program = which(&name, &path, cwd).ok_or_else(|| {
            Error::failed(format!(
                "cannot start the harness {harness}: `{name}` is not on the PATH ({path}); \
                 install it, and under systemd run `the-loop units install` again"
            ))
        })?;
        set.insert("PATH".to_owned(), leading_to(&the_loop, path, cwd));
        Ok(LaunchCommand { program, args, cwd: cwd.clone(), unset, set })
    }

    fn as_argument(&self, prompt: &Prompt) -> Result<String> {
        let text = self.text_of(prompt);
        if text.len() <= LONGEST_ARGUMENT {
            return Ok(text);
        }
        let path = self.folder.join("first-prompt.txt");
        file::write(&path, prompt.text().as_bytes())?;
        let pointer =
            format!("This message is too long to show. Read all of it in {}", path.display());
        Ok(self.text_of(&Prompt::new(prompt.marker(), &pointer)))
    }

    fn spawn(
        &self,
        server: &Server,
        record: &Record,
        command: &LaunchCommand,
        marker: Option<&str>,
    ) -> Result<()> {
        let mut argv = scope::wrapper(self.config, record.scope.as_deref(), &self.agent.owner);
        argv.extend([
            the_loop()?.into(),
            "hook".into(),
            "launch".into(),
            OsString::from(&self.folder),
        ]);
        let offset = record.current.transcript.as_deref().map_or(0, transcript::size);
        let existing = server.look(&self.agent.name)?.map(|(pane, _)| pane);

        file::write_json(&Record::path(&self.folder), record)?;
        let launched = marker.map(|marker| journal::Event::Launched { marker: marker.to_owned() });
        Journal::add(&self.folder, launched.unwrap_or(journal::Event::Relaunched))?;
        file::write_json(&LaunchCommand::path(&self.folder), command)?;
        let spawn = Spawn {
            session: &self.agent.name,
            folder: &self.agent.cwd,
            argv: &argv,
            marker: marker.unwrap_or_default(),
            remain_on_exit: self.config.routing.sessions.remain_on_exit,
        };
        if let Err(error) = server.spawn(&spawn, existing.as_ref()) {
            file::remove(&LaunchCommand::path(&self.folder))?;
            return Err(error);
        }
        crash_point("launched");
        let sent = marker.map(|marker| journal::Event::Sent { marker: marker.to_owned(), offset });
        sent.map_or(Ok(()), |sent| Journal::add(&self.folder, sent))
    }
}

/// Under systemd the server needs a unit of its own: forked by a daemon, it would die with that.
fn running_server(config: &Config, units: Option<&Units>) -> Result<Server> {
    let server = Server::ours(config);
    if server.answers() {
        return Ok(server);
    }
    let _starting = Lock::acquire(&config.layout.lock("tmux"), PATIENCE)?;
    match units {
        _ if server.answers() => {}
        Some(units) => units.start_tmux()?,
        None => client::start_detached_server(config)?,
    }
    let deadline = Instant::now() + PATIENCE;
    while !server.answers() {
        if Instant::now() > deadline {
            return Err(Error::unavailable(
                "the tmux server did not start; `the-loop doctor` says why",
            ));
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    Ok(server)
}

/// The CLI that was installed beside the running program, which may be one of the daemons.
fn the_loop() -> Result<PathBuf> {
    let running = std::env::current_exe().context(|| "find the running program")?;
    Ok(running.with_file_name("the-loop"))
}

/// `path`, with our folder in front unless `the-loop` already means this release's.
fn leading_to(the_loop: &Path, path: String, cwd: &Path) -> String {
    let found = which("the-loop", &path, cwd).and_then(|found| found.canonicalize().ok());
    match the_loop.parent() {
        Some(folder) if found.as_deref() != Some(the_loop) => {
            format!("{}:{path}", folder.display())
        }
        _ => path,
    }
}

fn which(name: &str, path: &str, cwd: &Path) -> Option<PathBuf> {
    let is_program = |candidate: &PathBuf| {
        let found = candidate.metadata();
        found.is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0)
    };
    if name.contains('/') {
        return Some(cwd.join(name)).filter(is_program);
    }
    let folders = std::env::split_paths(path).filter(|folder| folder.is_absolute());
    folders.map(|folder| folder.join(name)).find(is_program)
}
