//! The command that starts an agent's CLI, confined or not.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::environment;
use super::handle::TmuxAgent;
use crate::adapters::tmux::files::{LaunchCommand, Record};
use crate::adapters::tmux::harness::{Login, Start};
use crate::model::{Agent, Context, Error, Prompt, Result};
use crate::store::file;
use crate::sys::process::{search_path, the_loop, which};
use crate::sys::sandbox::{Sandbox, THE_LOOP};

/// Linux refuses an argument of 128 KiB.
const LONGEST_ARGUMENT: usize = 120 << 10;
/// The one part of an agent's folder that its sandbox has.
const SHOWN: &str = "shown";

impl TmuxAgent<'_> {
    pub(super) fn command(
        &self,
        record: &Record,
        prompt: Option<&Prompt>,
    ) -> Result<LaunchCommand> {
        let Agent { cwd, harness, owner, .. } = self.agent;
        let mut sandbox = self.sandbox()?;
        let the_loop = the_loop()?;
        let (folder, folder_as_seen, hook) = match &mut sandbox {
            Some(sandbox) => {
                let login = Login::of(self.config, harness);
                login.map_or(Ok(()), |login| login.require(&self.agent.args))?;
                let folder = self.folder.join(SHOWN);
                file::create_dir(&folder)?;
                sandbox.take_hooks_for(&self.folder);
                let seen = sandbox.provide("agent", &folder);
                (folder, seen, format!("{THE_LOOP} sandbox hook"))
            }
            None => {
                let hook =
                    [&the_loop.to_string_lossy(), "hook", "event", &self.folder.to_string_lossy()];
                let hook = shlex::try_join(hook).context(|| "quote the hook's command")?;
                (self.folder.clone(), self.folder.clone(), hook)
            }
        };
        let prompt = prompt.map(|it| self.as_argument(it, &folder, &folder_as_seen)).transpose()?;
        let start = Start {
            agent: self.agent,
            conversation: &record.current.id,
            resume: record.resumed,
            prompt: prompt.as_deref(),
            hook: &hook,
            folder: &folder,
            folder_as_seen: &folder_as_seen,
            is_confined: sandbox.is_some(),
        };
        let mut args = self.harness.command(&start)?;
        let (unset, mut set) = environment::for_pane(self.config, owner)?;
        let path = set.remove("PATH").unwrap_or_else(search_path);
        let name = args.remove(0);
        let mut program = which(&name, &path, cwd).ok_or_else(|| {
            Error::failed(format!(
                "cannot start the harness {harness}: `{name}` is not on the PATH ({path}); \
                 install it, and under systemd run `the-loop units install` again"
            ))
        })?;
        if let Some(sandbox) = sandbox.as_mut().filter(|_| !program.starts_with(cwd)) {
            sandbox.show(&program);
        }
        let host = self.harness.host(&start)?;
        if !host.is_empty() {
            args = [host, vec![program.to_string_lossy().into_owned()], args].concat();
            program = if start.is_confined { THE_LOOP.into() } else { the_loop.clone() };
        }
        let Some(sandbox) = sandbox else {
            set.insert("PATH".to_owned(), leading_to(&the_loop, path, cwd));
            return Ok(LaunchCommand { program, args, cwd: cwd.clone(), unset, set });
        };
        let host = sandbox.wrap(Command::new(program).args(args))?;
        let text = |word: &OsStr| word.to_string_lossy().into_owned();
        Ok(LaunchCommand {
            program: host.get_program().into(),
            args: host.get_args().map(text).collect(),
            cwd: PathBuf::from("/"),
            unset,
            set: host.get_envs().filter_map(|(name, it)| Some((text(name), text(it?)))).collect(),
        })
    }

    /// `None` while the sandbox is off.
    pub fn sandbox(&self) -> Result<Option<Sandbox<'_>>> {
        let Agent { cwd, owner, .. } = self.agent;
        let mut sandbox = Sandbox::of(self.config, owner, cwd)?;
        if !cwd.is_dir() {
            let missing =
                format!("{}, the folder of {owner}, does not exist; create it", cwd.display());
            return Err(Error::failed(missing));
        }
        if let Some(sandbox) = &mut sandbox {
            self.harness.furnish(sandbox, cwd)?;
            match Login::of(self.config, &self.agent.harness) {
                Some(login) => login.furnish(sandbox)?,
                // A declared CLI may use any vendor's key.
                None => self.config.session_passthrough()?.iter().for_each(|(name, value)| {
                    sandbox.set(name, value);
                }),
            }
        }
        Ok(sandbox)
    }

    fn as_argument(&self, prompt: &Prompt, folder: &Path, folder_as_seen: &Path) -> Result<String> {
        let (home, name) = (self.next_home(), "first-prompt.txt");
        let text = self.text_of(prompt, &home);
        if text.len() <= LONGEST_ARGUMENT {
            return Ok(text);
        }
        file::write(&folder.join(name), prompt.text().as_bytes())?;
        let path = folder_as_seen.join(name);
        let pointer =
            format!("This message is too long to show. Read all of it in {}", path.display());
        Ok(self.text_of(&Prompt::new(prompt.marker(), &pointer), &home))
    }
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
