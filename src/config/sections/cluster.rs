//! Several machines that share one queue.

use std::path::{Path, PathBuf};
use std::time::Duration;

use url::Url;

use super::declare::section;
use super::{Instance, Routing};
use crate::config::checker::Checker;

const USUAL_PORT: u16 = 4222;
const MOST_SERVERS: usize = 32;

section! {
    pub struct Cluster {
        /// The NATS servers, each like `nats://host:4222` or `tls://host:4222`. Empty: no cluster.
        pub servers: Vec<String>,
        /// The same on every member. Several clusters can share the servers.
        pub name: String = "the-loop".into(),
        /// A worker that is silent for this long loses its items. It stops its agents after two
        /// thirds of it.
        #[schemars(range(min = 6, max = 3600))]
        pub lease_seconds: u64 = 60,
        /// A NATS `.creds` file, which holds a user's JWT and seed.
        pub credentials_file: Option<PathBuf>,
        /// The NATS user whose password is in `passwordEnv`.
        pub user: Option<String>,
        /// The variable that holds that user's password.
        pub password_env: Option<String>,
        /// The variable that holds the servers' token.
        pub token_env: Option<String>,
        /// The variable that holds the seed of a user's nkey, which starts with `SU`.
        pub nkey_seed_env: Option<String>,
        /// The authority that signed the servers' certificates, a PEM file. With it, TLS is
        /// required. Unset: the system's authorities.
        pub ca_file: Option<PathBuf>,
        /// This member's certificate, a PEM file, for servers that ask for one.
        pub cert_file: Option<PathBuf>,
        /// That certificate's private key, a PEM file.
        pub key_file: Option<PathBuf>,
    }
}

impl Cluster {
    pub fn is_on(&self) -> bool {
        !self.servers.is_empty()
    }

    pub fn lease(&self) -> Duration {
        Duration::from_secs(self.lease_seconds)
    }

    /// Each variable that it names: the key, what it holds, and the name.
    pub fn variables(&self) -> Vec<(&'static str, &'static str, &String)> {
        let all = [
            ("cluster.passwordEnv", "NATS password", &self.password_env),
            ("cluster.tokenEnv", "NATS token", &self.token_env),
            ("cluster.nkeySeedEnv", "NATS nkey seed", &self.nkey_seed_env),
        ];
        all.into_iter().filter_map(|(key, what, name)| Some((key, what, name.as_ref()?))).collect()
    }

    /// Each file that it names, with its key.
    pub fn files(&self) -> Vec<(&'static str, &Path)> {
        let all = [
            ("cluster.credentialsFile", &self.credentials_file),
            ("cluster.caFile", &self.ca_file),
            ("cluster.certFile", &self.cert_file),
            ("cluster.keyFile", &self.key_file),
        ];
        all.into_iter().filter_map(|(key, path)| Some((key, path.as_deref()?))).collect()
    }

    /// Whoever reads one of these can instruct every agent of the cluster.
    pub fn secret_files(&self) -> impl Iterator<Item = &PathBuf> {
        self.credentials_file.iter().chain(&self.key_file)
    }

    /// An address as `scheme://host:port`. The fault never repeats it: it may hold a secret.
    pub fn server_address(text: &str) -> Result<String, (&'static str, &'static str)> {
        const SHAPE: &str = "write it like nats://host:4222 or tls://host:4222";
        let text = text.trim();
        if text.contains('@') {
            let fix = "remove it, and use `user` with `passwordEnv`, or `tokenEnv`";
            return Err(("a server's address may hold no user, password or token", fix));
        }
        if text.contains([',', ' ', '\t', '\n']) {
            return Err(("this is more than one address", "list each by itself"));
        }
        let whole = if text.contains("://") { text.into() } else { format!("nats://{text}") };
        let is_server = |url: &Url| {
            matches!(url.scheme(), "nats" | "tls")
                && url.host_str().is_some_and(|host| !host.is_empty() && !host.contains('%'))
                && url.port() != Some(0)
                && matches!(url.path(), "" | "/")
                && url.query().or(url.fragment()).is_none()
        };
        let url = Url::parse(&whole).ok().filter(is_server);
        let url = url.ok_or(("this is not the address of a NATS server", SHAPE))?;
        let (host, port) = (url.host_str().unwrap_or_default(), url.port().unwrap_or(USUAL_PORT));
        Ok(format!("{}://{}:{port}", url.scheme(), host.to_ascii_lowercase()))
    }

    pub(super) fn resolve(
        &mut self,
        instance: &Instance,
        routing: &Routing,
        checker: &mut Checker,
    ) {
        self.resolve_servers(checker);
        checker.name("cluster.name", &self.name);
        self.resolve_files(checker);
        self.check_login(checker);
        if !self.is_on() {
            return;
        }
        if instance.name.is_empty() {
            checker.error(
                "instance.name",
                "a member of a cluster needs a name",
                "set one that no other member has",
            );
        }
        if routing.enabled && routing.workspace.root.is_none() {
            checker.warn(
                "routing.workspace.root",
                "is not set, so an item that moves here gets no checkout of its branch",
                "set it to a folder for the checkouts",
            );
        }
    }

    fn resolve_servers(&mut self, checker: &mut Checker) {
        if self.servers.len() > MOST_SERVERS {
            let message = format!("at most {MOST_SERVERS} servers may be listed");
            return checker.error("cluster.servers", message, "three or five are enough");
        }
        for (index, written) in std::mem::take(&mut self.servers).iter().enumerate() {
            match Self::server_address(written) {
                Ok(address) if self.servers.contains(&address) => {}
                Ok(address) => self.servers.push(address),
                Err((why, fix)) => checker.error(&format!("cluster.servers[{index}]"), why, fix),
            }
        }
    }

    fn resolve_files(&mut self, checker: &mut Checker) {
        for (key, file) in [
            ("cluster.credentialsFile", &mut self.credentials_file),
            ("cluster.caFile", &mut self.ca_file),
            ("cluster.certFile", &mut self.cert_file),
            ("cluster.keyFile", &mut self.key_file),
        ] {
            // Any later message would repeat it.
            if file.take_if(|path| path.to_string_lossy().contains("---BEGIN")).is_some() {
                checker.error(key, "this is what the file holds", "give the file's path");
            }
            checker.anchor_beside_config(key, file.as_mut());
        }
        if self.cert_file.is_some() != self.key_file.is_some() {
            let key = if self.cert_file.is_some() { "cluster.certFile" } else { "cluster.keyFile" };
            checker.error(key, "`certFile` and `keyFile` go together", "add the other");
        }
    }

    fn check_login(&self, checker: &mut Checker) {
        let variables = self.variables();
        for (key, _, name) in &variables {
            // A seed has the shape of a name. This is no name at all, and gets the usual message.
            let is_seed = name.len() == 58 && name.starts_with('S') && !name.contains('_');
            checker.variable(key, if is_seed { "" } else { name });
        }
        if self.user.is_some() != self.password_env.is_some() {
            let key = if self.user.is_some() { "cluster.user" } else { "cluster.passwordEnv" };
            checker.error(key, "`user` and `passwordEnv` go together", "add the other");
        }
        let file = self.credentials_file.as_ref().map(|_| "cluster.credentialsFile");
        let ways = Vec::from_iter(file.into_iter().chain(variables.iter().map(|it| it.0)));
        if let [first, second, ..] = ways[..] {
            checker.error(second, format!("{first} is set too"), "keep one way to log in");
        }
    }
}
