//! One agent's right to one repository, and what it reads with that.

use std::fs::File;
use std::io::Read;

use super::scratch::Scratch;
use crate::config::Config;
use crate::core::engine::Engine;
use crate::core::workspaces::{Mirrors, granted_submodules};
use crate::model::{Error, ErrorKind, Event, Repo, Result, Target, text};
use crate::sys::git::{LfsObject, Mirror};

/// Beside branches and tags, these are fetched when an agent asks for them.
const ON_REQUEST: [&str; 3] = ["refs/pull/", "refs/merge-requests/", "refs/notes/"];
const MOST_ON_REQUEST: usize = 100;

pub struct Grant<'a> {
    pub(super) engine: &'a Engine,
    pub(super) config: &'a Config,
    pub(super) owner: &'a Target,
    pub(super) repo: Repo,
    pub(super) mirrors: Mirrors<'a>,
    is_read_only: bool,
}

impl<'a> Grant<'a> {
    /// Fails as `Refused` for a repository that the operator's credentials are not to be used on.
    pub fn new(
        engine: &'a Engine,
        config: &'a Config,
        owner: &'a Target,
        repo: &Repo,
    ) -> Result<Self> {
        if let Target::Reviewer(_) = owner {
            return Err(owner.only_reviews());
        }
        if repo.is_project() {
            return Err(Error::invalid(format!("{repo} has tickets only, and no code")));
        }
        let mirrors = Mirrors { config, store: engine, is_cancelled: &|| false };
        let own = owner.item().map(|item| config.code_of(&item.repo)).filter(|own| *own == repo);
        let writable = config.spelling_of(repo).or(own);
        let is_read_only = writable.is_none();
        let repo = writable.unwrap_or(repo).clone();
        let grant = Self { engine, config, owner, repo, mirrors, is_read_only };
        if is_read_only
            && !granted_submodules(config, &grant.mirrors.folders()?)?.contains(&grant.repo)
        {
            let why = format!(
                "{} is neither under `repositories` nor a submodule of one, so it gets no credential",
                grant.repo
            );
            return Err(grant.report(None, Error::refused(why)));
        }
        Ok(grant)
    }

    /// The mirror, as the forge is now. `prefixes` are those of the refs that the agent asks for.
    pub fn refreshed(&self, prefixes: &[&str]) -> Result<Mirror<'_>> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "/-_".contains(c);
        let wanted = prefixes.iter().filter(|prefix| {
            ON_REQUEST.iter().any(|it| prefix.starts_with(it))
                && prefix.chars().all(is_plain)
                && !prefix.contains("//")
        });
        let also = Vec::from_iter(wanted.take(MOST_ON_REQUEST).map(|prefix| prefix.to_string()));
        self.mirrors.refreshed(&self.repo, &also)
    }

    /// The mirror, with these objects if the forge has them.
    pub fn holding(&self, objects: &[&str]) -> Result<Mirror<'_>> {
        let mirror = self.mirror()?;
        let lacking = mirror.lacks(objects)?;
        if !lacking.is_empty() {
            let _lock = self.mirrors.lock(&self.repo)?;
            mirror.fetch_objects(&lacking[..lacking.len().min(MOST_ON_REQUEST)])?;
        }
        Ok(mirror)
    }

    pub fn download(&self, object: &LfsObject) -> Result<File> {
        self.mirror()?.download(object)
    }

    pub fn upload(&self, object: &LfsObject, contents: impl Read) -> Result<()> {
        self.require_write()?;
        let scratch = Scratch::new(&self.mirrors.folders()?)?;
        let may_send = || self.engine.may_act_for(self.owner);
        self.mirror()?.upload(object, contents, scratch.path(), may_send)
    }

    pub fn require_write(&self) -> Result<()> {
        if self.is_read_only {
            return Err(Error::refused(format!(
                "{} is a submodule, which can only be fetched; ask a person to add it to `repositories`",
                self.repo
            )));
        }
        Ok(())
    }

    /// Logs an error, and returns it as the agent may see it.
    pub fn report(&self, reference: Option<&str>, error: Error) -> Error {
        let error = Error::new(error.kind, without_passwords(&error.message));
        let event = match error.kind {
            ErrorKind::Refused => Event::warning("git.refused"),
            _ => Event::warning("git.failed"),
        };
        let event = event.item(self.owner).with("repository", self.repo.to_string());
        let reference = reference.map(|name| text::one_line(name, 200));
        self.engine.emit(event.with("ref", reference).with("reason", &error.message));
        error
    }

    pub(super) fn mirror(&self) -> Result<Mirror<'_>> {
        self.mirrors.existing(&self.repo)?.map_or_else(|| self.refreshed(&[]), Ok)
    }
}

/// The operator's `insteadOf` may put one in an address, which git then repeats.
fn without_passwords(text: &str) -> String {
    let mut parts = text.split("://");
    let first = parts.next().unwrap_or_default();
    let rest = parts.map(|part| {
        let authority = part.split(['/', ' ']).next().unwrap_or_default();
        authority.rfind('@').map_or(part, |at| &part[at + 1..])
    });
    Vec::from_iter([first].into_iter().chain(rest)).join("://")
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_address_loses_its_password() {
        let said = "no 'https://me:p@ss@host/a@b', nor file:///c or me@host";
        assert_eq!(
            super::without_passwords(said),
            "no 'https://host/a@b', nor file:///c or me@host"
        );
    }
}
