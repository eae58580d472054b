//! Uploaded files. A text names them by a path within its project, and only the API takes a token.

use std::time::Instant;

use reqwest::Method;

use super::client::GitLab;
use crate::model::{Error, Repo, Result};

impl GitLab {
    /// The end of an upload's address: its secret and its name, still escaped.
    pub(super) fn upload(&self, address: &str) -> Option<String> {
        let server = self.rest.base().ok()?;
        let url = server.join(address).ok().filter(|url| url.origin() == server.origin())?;
        let [.., "uploads", secret, name] = Vec::from_iter(url.path_segments()?)[..] else {
            return None;
        };
        let is_secret = secret.len() == 32 && secret.bytes().all(|it| it.is_ascii_hexdigit());
        (is_secret && !name.is_empty()).then(|| format!("{secret}/{name}"))
    }

    /// It is asked of `repo` whatever the address says, so a text reaches no other project's file.
    pub(super) fn download(
        &self,
        (repo, address): (&Repo, &str),
        limit: u64,
        deadline: Instant,
    ) -> Result<Vec<u8>> {
        let upload = self.upload(address);
        let upload = upload.ok_or_else(|| Error::refused("it was not uploaded to GitLab"))?;
        let mut url = self.on_repo(Method::GET, repo, &["uploads"])?.url().clone();
        url.set_path(&format!("{}/{upload}", url.path()));
        let mut answer = self.rest.download(url.clone(), limit, deadline)?;
        // Object storage takes its permission from the address, and must not see the token.
        if let Some(to) = answer.header("location").filter(|_| answer.status.is_redirection()) {
            let stored =
                url.join(to).ok().filter(|it| ["https", url.scheme()].contains(&it.scheme()));
            let stored = stored.ok_or_else(|| Error::refused("GitLab serves it without HTTPS"))?;
            answer = self.rest.anonymous(stored, limit)?;
        }
        answer.bytes()
    }
}
