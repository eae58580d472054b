//! Which Gitea or Forgejo.

use super::declare::{section, strings};
use crate::config::checker::Checker;
use crate::model::{Repo, System};

section! {
    pub struct GiteaIntegration {
        /// The server, such as `code.example.com`. It is reached by HTTPS, or on loopback by HTTP.
        pub host: Option<String>,
        /// Variables that may hold the token. The first that is set wins.
        #[schemars(length(min = 1))]
        pub token_env: Vec<String> = strings(&["GITEA_TOKEN"]),
    }
}

impl GiteaIntegration {
    pub(super) fn resolve(&mut self, checker: &mut Checker) {
        for (index, name) in self.token_env.iter().enumerate() {
            checker.variable(&format!("integrations.gitea.tokenEnv[{index}]"), name);
        }
        let Some(written) = &self.host else { return };
        let (key, written) = ("integrations.gitea.host", written.to_ascii_lowercase());
        let written = written.trim_end_matches('/');
        let host = written.split_once("://").map_or(written, |(_, host)| host);
        if Repo::new(System::Gitea, host, "owner", "repo").is_err() {
            let fix = "write it like code.example.com; a server below a path is not supported";
            checker.error(key, "this is not a host name", fix);
        } else if host != written && written != System::Gitea.origin(host) {
            let fix = format!("serve it as {}", System::Gitea.origin(host));
            checker.error(key, "plain HTTP is for loopback, and HTTPS for any other host", fix);
        } else if host == checker.hosts.github || host == Repo::GITHUB_COM {
            checker.error(key, format!("{host} is GitHub's host"), "name the Gitea server");
        } else {
            checker.hosts.gitea = Some(host.to_owned());
        }
    }
}
