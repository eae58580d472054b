//! Starting an agent, or resuming its conversation.

use std::ffi::OsString;
use std::time::Duration;

use super::handle::TmuxAgent;
use super::scope;
use super::server::{guard_launch, running_server};
use crate::adapters::tmux::client::{Pane, Server, Spawn};
use crate::adapters::tmux::files::journal::{self, Journal};
use crate::adapters::tmux::files::{LaunchCommand, Record, home_link, typing_lock};
use crate::adapters::tmux::harness::Conversation;
use crate::model::{Agent, Error, Event, Prompt, Result, crash_point};
use crate::store::lock::Lock;
use crate::store::{Store, file};
use crate::sys::process::the_loop;
use crate::sys::systemd::Units;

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
        // Trusted in the operator's own CLI, a confined agent's folder could plant hooks there.
        if !self.config.routing.sandbox.enabled
            && let Err(error) = self.pre_answer()
        {
            store.emit(Event::warning("session.trust_failed").item(&agent.owner).because(&error));
        }

        let units = Units::installed(self.config)?;
        let server = running_server(self.config, units.as_ref())?;
        if agent.owner.about().is_some() {
            guard_launch(self.config)?;
        }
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
            hooks_may_wait: true,
            scope: None,
        })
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
        let offset = record.current.transcript.as_deref().map_or(0, |path| self.home.size(path));
        let existing = server.look(&self.agent.name)?.map(|(pane, _)| pane);

        home_link::write(&self.folder, &self.next_home())?;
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
