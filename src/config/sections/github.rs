//! Which GitHub, and whom the-loop acts as there.

use std::path::PathBuf;

use super::declare::{section, strings};
use super::server::check_variables;
use crate::config::checker::Checker;
use crate::model::{Repo, is_loopback};

pub const PUBLIC_API: &str = "https://api.github.com";

section! {
    pub struct GitHubIntegration {
        /// The host of repositories that name none. Unset: the host of `api.baseUrl`, then `$GH_HOST`, then github.com.
        pub host: Option<String>,
        pub api: GitHubApi,
        pub app: GitHubApp,
    }
}

section! {
    pub struct GitHubApi {
        /// Variables that may hold the token. The first that is set wins.
        #[schemars(length(min = 1))]
        pub token_env: Vec<String> = strings(&["GH_TOKEN", "GITHUB_TOKEN"]),
        /// The REST address of the default host. Unset: `https://api.github.com`, or `https://HOST/api/v3`.
        pub base_url: Option<String>,
    }
}

section! {
    pub struct GitHubApp {
        /// The App ID of a GitHub App to act as on the default host, where no token is then used.
        #[schemars(range(min = 1))]
        pub id: Option<u64>,
        /// The App's private key, a PEM file. It is read at each use, so it can be replaced at any time.
        pub key_file: Option<PathBuf>,
    }
}

impl GitHubApp {
    fn resolve(&mut self, checker: &mut Checker) {
        const KEY_FILE: &str = "integrations.github.app.keyFile";
        let holds_key = |path: &mut PathBuf| path.to_string_lossy().contains("PRIVATE KEY");
        // Any later message would repeat it.
        if self.key_file.take_if(holds_key).is_some() {
            return checker.error(KEY_FILE, "this is the key itself", "give the path of its file");
        }
        checker.anchor_beside_config(KEY_FILE, self.key_file.as_mut());
        if self.id.is_some() != self.key_file.is_some() {
            checker.error(
                "integrations.github.app",
                "an App needs both `id` and `keyFile`",
                "add the other, or remove the block and run `the-loop init --app`",
            );
        }
    }
}

impl GitHubIntegration {
    pub(super) fn resolve(&mut self, checker: &mut Checker) {
        check_variables("integrations.github.api.tokenEnv", &self.api.token_env, checker);
        self.app.resolve(checker);
        let api_host = self.api.base_url.as_mut().and_then(|base| {
            base.truncate(base.trim_end_matches('/').len());
            web_host(&checker.url("integrations.github.api.baseUrl", base)?)
        });
        let host = self.host.clone().or(api_host).or_else(host_in_environment);
        checker.set_default_host(
            "integrations.github.host",
            host.as_deref().unwrap_or(Repo::GITHUB_COM),
        );
    }
}

pub fn host_in_environment() -> Option<String> {
    std::env::var("GH_HOST").ok().filter(|host| !host.is_empty())
}

/// The host that people see for an API address. A proxy on loopback says nothing about it.
pub fn web_host(api: &url::Url) -> Option<String> {
    let host = api.host_str()?;
    if is_loopback(host) {
        return None;
    }
    let at_root = api.path() == "/";
    let host = host.strip_prefix("api.").filter(|_| at_root).unwrap_or(host);
    Some(match api.port() {
        Some(port) => format!("{host}:{port}"),
        None => host.to_string(),
    })
}
