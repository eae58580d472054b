//! From a file's bytes to a validated [`Config`].

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::checker::Checker;
use super::conform::conform;
use super::loaded::Fingerprint;
use super::problem::{Problem, Rejected, Severity};
use super::{Config, ConfigSource, Layout, Settings, secrets, text, yaml};
use crate::model::{Result, System};

impl Config {
    pub fn load(source: &ConfigSource) -> Result<Self> {
        Ok(Self::examine(source)?)
    }

    /// As [`Config::load`], with each problem kept apart.
    pub fn examine(source: &ConfigSource) -> Result<Self, Rejected> {
        let path = &source.path;
        let bytes = text::read(path).map_err(|error| Problem::unreadable(path, &error))?;
        if bytes.is_none() && source.named {
            let fix = "check the path, or create it with `the-loop init OWNER/REPO`";
            return Err(
                Problem::new(Severity::Error, path, "the config file does not exist", fix).into()
            );
        }
        Self::from_bytes(source, bytes.as_deref())
    }

    /// What `source` would mean if it held `bytes`; `None` for no file, and so the defaults.
    pub fn from_bytes(source: &ConfigSource, bytes: Option<&[u8]>) -> Result<Self, Rejected> {
        Self::assemble(source, bytes, false)
    }

    /// As [`Config::from_bytes`], but an env file that can't be used counts as empty.
    pub fn salvaged(source: &ConfigSource, bytes: &[u8]) -> Result<Self, Rejected> {
        Self::assemble(source, Some(bytes), true)
    }

    fn assemble(
        source: &ConfigSource,
        bytes: Option<&[u8]>,
        may_lack_env_file: bool,
    ) -> Result<Self, Rejected> {
        let text = text::decode(bytes.unwrap_or_default())
            .map_err(|why| Problem::not_text(&source.path, why))?;
        let document = yaml::parse(&source.path, &text)?;
        let mut credential_names = secrets::credential_names(&document.to_json());
        let schema = super::schema::rules();
        let mut checker = Checker::new(source, &text, &document, &schema);
        let mut settings = typed(conform(&document, &schema, "", &mut checker), &mut checker);
        settings.resolve(&mut checker);
        // A config that doesn't use a system may pass its usual variable to agents.
        let has_gitea = checker.hosts.of(System::Gitea).map(|_| System::Gitea);
        for system in settings.trackers().chain(has_gitea) {
            credential_names.extend(settings.integrations.token_names(system).iter().cloned());
        }
        credential_names.extend(settings.cluster.variables().into_iter().map(|it| it.2.clone()));
        for (index, name) in settings.env.session_passthrough.iter().enumerate() {
            if credential_names.contains(name) {
                let key = format!("env.sessionPassthrough[{index}]");
                checker.warn(
                    &key,
                    format!("{name} is a credential, so no agent gets it"),
                    "remove it",
                );
            }
        }
        let mut hosts = checker.hosts.clone();
        hosts.usual = settings.forges().next().unwrap_or_default();
        let mut warnings = checker.finish()?;
        let (mut env_file, env_bytes) = match secrets::read_env_file(settings.env.file.as_deref()) {
            Err(_) if may_lack_env_file => Default::default(),
            read => read?,
        };
        warnings.append(&mut env_file.warnings);
        if let Some(path) = &settings.env.file {
            warnings.extend(secrets::miscased(&env_file, path, &credential_names));
        }
        Ok(Self {
            path: source.path.clone(),
            exists: bytes.is_some(),
            layout: Layout::of(&settings),
            warnings,
            settings,
            source: source.clone(),
            hosts,
            env_file,
            systemd_credentials: secrets::systemd_credentials(&credential_names)?,
            credential_names,
            fingerprint: fingerprint([bytes, env_bytes.as_deref()]),
        })
    }

    /// Whether the config or its env file now holds something else. Times are too coarse to tell.
    pub fn changed_on_disk(&self) -> bool {
        let env_bytes = self.env.file.as_deref().map_or(Ok(None), text::read);
        match (text::read(&self.path), env_bytes) {
            (Ok(bytes), Ok(env_bytes)) => {
                fingerprint([bytes.as_deref(), env_bytes.as_deref()]) != self.fingerprint
            }
            // Loading again is what reports the reason.
            _ => true,
        }
    }
}

fn typed(conformed: Option<Value>, checker: &mut Checker) -> Settings {
    let Some(conformed) = conformed else {
        return Settings::default();
    };
    serde_path_to_error::deserialize(conformed).unwrap_or_else(|error| {
        checker.error(
            &error.path().to_string(),
            error.inner().to_string(),
            "see docs/configuration.md",
        );
        Settings::default()
    })
}

fn fingerprint(files: [Option<&[u8]>; 2]) -> Fingerprint {
    let mut hash = Sha256::new();
    for bytes in files {
        hash.update(bytes.map_or(usize::MAX, <[u8]>::len).to_le_bytes());
        hash.update(bytes.unwrap_or_default());
    }
    hash.finalize().into()
}
