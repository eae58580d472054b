//! Where secrets come from, and which variables an agent may see.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use secrecy::{ExposeSecret, SecretString};

use super::env_file::EnvFile;
use super::problem::{Problem, Rejected, Severity};
use super::{Config, text};
use crate::model::{Repo, Result, System};

/// Credentials even when the config names others in their place.
const ALWAYS_CREDENTIALS: [&str; 5] = [
    "GH_TOKEN",
    "GITHUB_TOKEN",
    "THE_LOOP_GH_WEBHOOK_SECRET",
    "THE_LOOP_SLACK_BOT_TOKEN",
    "THE_LOOP_SLACK_APP_TOKEN",
];

impl Config {
    /// The first non-empty value in the environment, systemd's credentials and the env file.
    pub fn secret(&self, name: &str) -> Option<SecretString> {
        let in_environment = std::env::var(name).ok().and_then(|value| filled(&value));
        let as_credential = || filled(self.systemd_credentials.get(name)?.expose_secret());
        in_environment.or_else(as_credential).or_else(|| self.saved_secret(name))
    }

    /// The value in the env file alone.
    pub fn saved_secret(&self, name: &str) -> Option<SecretString> {
        filled(self.env_file.values.get(name)?.expose_secret())
    }

    /// The variables that no agent or hook may inherit: credentials, and whatever the env file sets.
    pub fn withheld_names(&self) -> BTreeSet<String> {
        let mut names = self.env_file_names();
        names.extend(self.credential_names().iter().cloned());
        names.retain(|name| !["PATH", "HOME"].contains(&name.as_str()));
        names
    }

    pub fn token_names(&self, system: System) -> &[String] {
        self.integrations.token_names(system)
    }

    /// The variable that holds the secret of a system's webhooks.
    pub fn hook_secret_name(&self, system: System) -> &str {
        self.integrations.own_hook_secret(system).unwrap_or(&self.webhooks.gh_webhook.secret_env)
    }

    pub fn token(&self, system: System) -> Option<SecretString> {
        self.token_names(system).iter().find_map(|name| self.secret(name))
    }

    /// Only GitHub's is for more than the config's one server, which an old item's may no longer be.
    pub fn token_for(&self, repo: &Repo) -> Option<SecretString> {
        let system = repo.system();
        let is_its = system == System::GitHub || self.hosts().of(system) == Some(repo.host());
        self.token(system).filter(|_| is_its && !self.is_apps(repo))
    }

    pub fn has_forge_tokens(&self) -> bool {
        let is_read = |system: &System| {
            System::FORGES.contains(system)
                || self.polling.sources_of(*system).next().is_some()
                || self.webhooks.gh_webhook.enabled
        };
        self.trackers()
            .filter(is_read)
            .all(|system| self.needs_no_token(system) || self.token(system).is_some())
    }

    /// Whether this process has the token of each service that it may post to.
    pub fn has_tokens_to_post(&self) -> bool {
        let slack = &self.channels.slack;
        (self.repositories.is_empty() || self.has_forge_tokens())
            && (!slack.enabled || self.secret(&slack.bot_token_env).is_some())
    }

    /// The variables that no agent may hold.
    pub fn credential_names(&self) -> &BTreeSet<String> {
        &self.credential_names
    }

    /// The names that the env file set when the config was loaded.
    pub fn env_file_names(&self) -> BTreeSet<String> {
        self.env_file.values.keys().cloned().collect()
    }

    /// The values of `env.sessionPassthrough` as they are now. Here the file beats the environment.
    pub fn session_passthrough(&self) -> Result<BTreeMap<String, String>> {
        let (file, _) = read_env_file(self.env.file.as_deref()).map_err(Rejected::from)?;
        let current = |name: &String| {
            let in_file = file.values.get(name).map(|value| value.expose_secret().to_string());
            Some((name.clone(), in_file.or_else(|| std::env::var(name).ok())?))
        };
        let names = self.env.session_passthrough.iter();
        Ok(names
            .filter(|name| !self.credential_names.contains(*name))
            .filter_map(current)
            .collect())
    }
}

/// What to say of a token that is not ASCII, and so fits in no header.
pub fn mistyped_token(names: &str) -> String {
    format!("the token in {names} holds an accent or an invisible character; paste it again")
}

/// Warns of each name in the env file that would be a credential's in another letter case.
pub(super) fn miscased(file: &EnvFile, path: &Path, known: &BTreeSet<String>) -> Vec<Problem> {
    let unknown = file.values.keys().filter(|name| !known.contains(*name));
    let warning = |name: &String| {
        let meant = known.iter().find(|known| known.eq_ignore_ascii_case(name))?;
        let message = format!("{name} is not {meant}, as letter case counts");
        Some(Problem::new(Severity::Warning, path, message, format!("write {meant}")))
    };
    unknown.filter_map(warning).collect()
}

fn filled(value: &str) -> Option<SecretString> {
    Some(value.trim()).filter(|value| !value.is_empty()).map(SecretString::from)
}

/// The env file and its bytes. A missing one is only a warning: the environment may have it all.
pub(super) fn read_env_file(path: Option<&Path>) -> Result<(EnvFile, Option<Vec<u8>>), Problem> {
    let Some(path) = path else {
        return Ok(Default::default());
    };
    match text::read(path).map_err(|error| Problem::unreadable(path, &error))? {
        Some(bytes) => Ok((EnvFile::parse(path, &bytes)?, Some(bytes))),
        None => {
            let missing = Problem::new(
                Severity::Warning,
                path,
                "the env file does not exist",
                "create it, or remove `env.file`",
            );
            Ok((EnvFile { warnings: vec![missing], ..EnvFile::default() }, None))
        }
    }
}

/// The fixed names, and the value of each key that ends in `tokenEnv` or `secretEnv`, implemented or not.
pub(super) fn credential_names(document: &serde_json::Value) -> BTreeSet<String> {
    fn collect(value: &serde_json::Value, is_credential: bool, names: &mut BTreeSet<String>) {
        match value {
            serde_json::Value::String(name) if is_credential => {
                names.extend([name.trim().to_string()])
            }
            serde_json::Value::Array(items) => {
                items.iter().for_each(|item| collect(item, is_credential, names))
            }
            serde_json::Value::Object(entries) => {
                for (key, value) in entries {
                    let key = key.to_ascii_lowercase();
                    collect(value, key.ends_with("tokenenv") || key.ends_with("secretenv"), names);
                }
            }
            _ => {}
        }
    }
    let mut names = BTreeSet::from(ALWAYS_CREDENTIALS.map(String::from));
    collect(document, false, &mut names);
    names.retain(|name| super::env_file::is_name(name));
    names
}

/// What the unit's `LoadCredential=` lines provide under these names.
pub(super) fn systemd_credentials(
    names: &BTreeSet<String>,
) -> Result<BTreeMap<String, SecretString>, Problem> {
    let mut credentials = BTreeMap::new();
    let Some(dir) = std::env::var_os("CREDENTIALS_DIRECTORY") else {
        return Ok(credentials);
    };
    for name in names {
        let path = Path::new(&dir).join(name);
        if let Some(bytes) =
            text::read(&path).map_err(|error| Problem::unreadable(&path, &error))?
        {
            let value = text::decode(&bytes).map_err(|why| Problem::not_text(&path, why))?;
            credentials.insert(name.clone(), value.into());
        }
    }
    Ok(credentials)
}
