//! The files that a text shows, which it names by their issue and their name.

use std::time::Instant;

use super::client::Jira;
use super::text::attachment_name;
use super::wire::{item_with_key, person};
use crate::model::{Error, Person, Repo, Result, System};

impl Jira {
    /// The issue's key and the file's name.
    pub(super) fn attachment<'a>(&self, url: &'a str) -> Option<(&'a str, String)> {
        let (page, name) = attachment_name(url)?;
        let issues = format!("{}/browse/", System::Jira.origin(self.site.as_ref()?));
        Some((page.strip_prefix(&issues)?, name))
    }

    pub(super) fn download(
        &self,
        project: &Repo,
        url: &str,
        limit: u64,
        deadline: Instant,
    ) -> Result<Vec<u8>> {
        let named =
            self.attachment(url).and_then(|(key, name)| Some((item_with_key(project, key)?, name)));
        let (item, name) = named
            .filter(|(item, _)| item.repo == *project)
            .ok_or_else(|| Error::refused("it is not attached to an issue of this project"))?;
        let fields = self.existing(&item, "attachment,creator")?.fields;
        let (creator, mut files) =
            (person(fields.creator.as_ref()), fields.attachment.unwrap_or_default());
        let is_trusted = |by: Person| {
            self.authorized.iter().chain(&creator).any(|it| it.id.eq_ignore_ascii_case(&by.id))
        };
        // Anyone may attach a file under the name that somebody else's text shows.
        files
            .retain(|it| it.filename == name && person(it.author.as_ref()).is_some_and(is_trusted));
        let [file] = &files[..] else {
            return Err(Error::refused(format!(
                "{} has {} files of that name from its creator or an authorized person",
                item.short(),
                files.len()
            )));
        };
        let address = if self.is_cloud {
            self.get(&["attachment", "content", &file.id])?
                .query(&[("redirect", "false")])
                .url()
                .clone()
        } else {
            let mut address = self.rest.base()?.clone();
            let path = ["secure", "attachment", &file.id, &file.filename];
            address.path_segments_mut().expect("a web address has a path").clear().extend(path);
            address
        };
        self.rest.download(address, limit, deadline)?.bytes()
    }
}
