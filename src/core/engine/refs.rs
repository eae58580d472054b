//! Reads the names of items and repositories as people write them.

use super::handle::Engine;
use crate::model::{Error, ItemRef, Repo, Result, Target};

impl Engine {
    /// Reads a work item as a person wrote it, spelled as the config spells its repository.
    pub fn parse_item(&self, text: &str) -> Result<ItemRef> {
        let config = self.config();
        match (bare_number(text), &config.repositories[..]) {
            (Some(number), [only]) => return Ok(only.item(number)),
            (Some(number), _) => {
                return Err(Error::invalid(format!(
                    "{number} alone names no item unless the config has exactly one repository; write owner/repo#{number}"
                )));
            }
            (None, _) => {}
        }
        Ok(config.respelled(&ItemRef::parse(text, config.hosts())?))
    }

    /// Like [`Self::parse_item`], but a bare number is a pull request in the code of `repo`.
    pub fn parse_pull_in(&self, repo: &Repo, text: &str) -> Result<ItemRef> {
        match bare_number(text.trim().trim_start_matches('!')) {
            Some(number) => Ok(self.config().code_of(repo).pull(number)),
            None => self.parse_item(text),
        }
    }

    /// A repository that is written without a host is on that of `near`.
    pub fn parse_repo_near(&self, near: &Repo, text: &str) -> Result<Repo> {
        let config = self.config();
        let near = config.code_of(near);
        match Repo::parse(text, near) {
            Ok(repo) if repo.host() == near.host() => Ok(repo),
            _ => Repo::parse(text, config.hosts()),
        }
    }

    /// Reads a work item or `standing:NAME`.
    pub fn parse_target(&self, text: &str) -> Result<Target> {
        match text.parse() {
            Ok(standing @ Target::Standing(_)) => Ok(standing),
            _ => self.parse_item(text).map(Target::Item),
        }
    }
}

/// `7` or `#7`.
pub fn bare_number(text: &str) -> Option<u64> {
    text.trim().trim_start_matches('#').parse().ok().filter(|number| *number > 0)
}
