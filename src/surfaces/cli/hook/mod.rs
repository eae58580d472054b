//! `the-loop hook`: what an agent's pane runs. Not for people.

mod lease_guard;

use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Subcommand;

use self::lease_guard::LeaseGuard;
use super::{Cli, output};
use crate::adapters::tmux::acp;
use crate::adapters::tmux::hook::{self, Request, Wait};
use crate::config::resolved;
use crate::core::engine::Engine;
use crate::core::verbs::permissions::{self, Asker};
use crate::model::permission::Answer;
use crate::model::{Context, Error, Event, Result, Stop};
use crate::ops::{git_credential, last_good};
use crate::store::db::Destination;

const LARGEST_PAYLOAD: u64 = 16 << 20;

#[derive(Subcommand)]
pub enum Hook {
    /// Give git, as its credential helper, a new token of the GitHub App
    GitCredential { action: String },
    /// Become the CLI of the agent with this folder
    Launch { folder: PathBuf },
    /// Note the hook event on standard input; for a permission request, wait and print its answer
    Event { folder: PathBuf },
    /// Be the terminal of an agent that speaks the Agent Client Protocol
    Acp {
        settings: PathBuf,
        #[arg(last = true, required = true)]
        command: Vec<OsString>,
    },
    /// Kill the agents of this state root whenever its lease in the cluster has run out
    LeaseGuard(LeaseGuard),
}

impl Hook {
    pub fn run(self, cli: &Cli) -> Result<ExitCode> {
        let outcome = match self {
            Self::GitCredential { action } => git_credential(cli, &action),
            Self::Launch { folder } => hook::become_agent(&folder),
            Self::Event { folder } => event(cli, &folder),
            Self::LeaseGuard(guard) => guard.run(),
            Self::Acp { settings, command } => return acp::run(&settings, &command),
        };
        // Other kinds exit with 2, which tells the agent's CLI to block the prompt or the tool.
        outcome.map(|()| ExitCode::SUCCESS).map_err(|error| Error::failed(error.message))
    }
}

fn event(cli: &Cli, folder: &Path) -> Result<()> {
    let Some(request) = hook::record(folder, &payload()?)? else {
        return Ok(());
    };
    // Not `cli.engine`, with which this process would deliver prompts before it ends.
    let engine = (cli.open)(last_good::current_or_last(&cli.config_source()?)?.0, "hook");
    let answer = relay(&engine, folder, request).inspect_err(|error| {
        engine.emit(Event::error("permission.failed").with("path", folder).because(error));
    })?;
    answer.iter().map(hook::decision).for_each(output::line);
    Ok(())
}

/// The token is never stored, so only `get` has work to do.
fn git_credential(cli: &Cli, action: &str) -> Result<()> {
    let request = payload()?;
    if action != "get" {
        return Ok(());
    }
    let config = last_good::current_or_last(&cli.config_source()?)?.0;
    // Without this, git would go on to ask at a terminal where nobody is.
    let answer = git_credential::answer(&config, &String::from_utf8_lossy(&request))
        .inspect_err(|_| output::line("quit=1"))?;
    output::line(secrecy::ExposeSecret::expose_secret(&answer));
    Ok(())
}

fn payload() -> Result<Vec<u8>> {
    let mut payload = Vec::new();
    let read = std::io::stdin().take(LARGEST_PAYLOAD + 1).read_to_end(&mut payload);
    if read.context(|| "read the hook's input")? as u64 > LARGEST_PAYLOAD {
        let limit = LARGEST_PAYLOAD >> 20;
        return Err(Error::invalid(format!(
            "the hook's input is over {limit} MiB, and is ignored"
        )));
    }
    Ok(payload)
}

/// The folder alone says which agent asks. `None` leaves the request to its terminal.
fn relay(engine: &Engine, folder: &Path, request: Request) -> Result<Option<Answer>> {
    let (config, name) =
        (engine.config(), folder.file_name().unwrap_or_default().to_string_lossy());
    if resolved(folder) != resolved(&config.layout.agent_dir(&name)) {
        let (folder, path) = (folder.display(), config.path.display());
        return Err(Error::invalid(format!("{folder} is not the folder of an agent of {path}")));
    }
    let Some(asker) = permissions::asker(engine, &name)? else {
        return Ok(None);
    };
    let Some(mut wait) = request.wait(&config, &asker.agent)? else {
        return Ok(None);
    };
    match ask(engine, &asker, request, &mut wait) {
        answered @ Ok(Some(_)) => answered,
        unanswered => {
            let left = wait.give_way();
            unanswered.and(left).map(|()| None)
        }
    }
}

fn ask(
    engine: &Engine,
    asker: &Asker,
    request: Request,
    wait: &mut Wait,
) -> Result<Option<Answer>> {
    let asked = asker.ask(engine, wait.id(), &request.call(&asker.agent))?;
    drop(request);
    let Some(asked) = asked else {
        return Ok(None);
    };
    // Beside the wait, which no slow service may hold up. A post that is cut short is tried again.
    let stop = Stop::default();
    let tracker = asker.agent.owner.item().map(|ticket| Destination::Tracker(ticket.system()));
    for to in tracker.into_iter().chain([Destination::Channels]) {
        let (engine, asked, stop) = (engine.clone(), asked.clone(), stop.clone());
        let failed = asker.about(Event::warning("outbox.failed"));
        std::thread::spawn(move || {
            engine.report(permissions::post(&engine, &asked, to, &stop), || failed)
        });
    }
    let answer = wait.answer();
    stop.request();
    if matches!(answer, Ok(None)) {
        engine.emit(asker.about(Event::info("permission.left")).with("request", &asked.id));
    }
    answer
}
