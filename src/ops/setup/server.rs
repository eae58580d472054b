//! The server that `init` sets up for: which kind it is, and its token.

use secrecy::SecretString;

use super::tools::ask;
use crate::adapters::gitea::Gitea;
use crate::adapters::github::GitHub;
use crate::config::Config;
use crate::model::{Error, ErrorKind, Repo, Result, System};
use crate::ports::setup::Setup;

/// The repository with its true system, which for a host that may be anything is asked.
pub fn recognised(written: &str, repo: Repo) -> Result<Repo> {
    let as_gitea = Repo::new(System::Gitea, repo.host(), repo.owner(), repo.name())?;
    let is_plain = written.trim().to_ascii_lowercase().starts_with("http://");
    let is_loopback = as_gitea.origin().starts_with("http://");
    let has_token = std::env::var_os("GITEA_TOKEN").is_some_and(|it| !it.is_empty());
    let is_githubs = repo.host() == Repo::GITHUB_COM || repo.host().ends_with(".ghe.com");
    if is_githubs {
        return Ok(repo);
    }
    if is_plain && !is_loopback && has_token {
        let host = repo.host();
        return Err(Error::invalid(format!(
            "plain HTTP would show the token to the network; serve {host} by HTTPS"
        )));
    }
    let ask = || match Gitea::at(Some(repo.host()), None).is_recognised() {
        // An Enterprise server that is out of reach says so itself in a moment.
        Err(_) if !has_token => Ok(false),
        answer => answer,
    };
    let is_gitea = repo.system() == System::Gitea || ask()?;
    Ok(if is_gitea { as_gitea } else { repo })
}

pub struct Server {
    pub system: System,
    pub token: SecretString,
    /// Where the token was found.
    pub origin: String,
    pub is_saved: bool,
    pub client: Box<dyn Setup>,
}

impl Server {
    /// The env file comes first, because that is the token which the units will have.
    pub fn find(config: &Config, system: System) -> Result<Self> {
        let (names, host) = (config.token_names(system), config.hosts().of(system));
        let host = host.unwrap_or_default();
        let saved = names.iter().find_map(|name| config.saved_secret(name));
        let saved = saved.zip(config.env.file.as_ref().map(|path| path.display().to_string()));
        let is_saved = saved.is_some();
        let exported = || names.iter().find_map(|it| Some((config.secret(it)?, format!("${it}"))));
        let from_gh = || {
            let ask = || ask("gh", &["auth", "token", "--hostname", host]).ok();
            let token = (system == System::GitHub).then(ask)?.filter(|it| !it.is_empty())?;
            Some((token.into(), "`gh auth token`".into()))
        };
        let (token, origin) = (saved.or_else(exported).or_else(from_gh))
            .ok_or_else(|| no_token(system, host, &names.join(" or ")))?;
        let client: Box<dyn Setup> = match system {
            System::Gitea => Box::new(Gitea::at(Some(host), Some(token.clone()))),
            _ => Box::new(GitHub::with_token(host, &config.api_base(host), token.clone())),
        };
        Ok(Self { system, token, origin, is_saved, client })
    }

    pub fn owner(&self) -> Result<String> {
        self.client.login().map_err(|error| match (error.kind, self.system) {
            (ErrorKind::Refused, System::GitHub) => Error::invalid(format!(
                "{error}; the token belongs to no person, so pass --user LOGIN"
            )),
            _ => error.during(format!("checking the token from {}", self.origin)),
        })
    }
}

fn no_token(system: System, host: &str, names: &str) -> Error {
    let origin = system.origin(host);
    if system == System::Gitea {
        return Error::invalid(format!(
            "no Gitea token; set {names} to one from {origin}/user/settings/applications that may \
             write issues and repositories, and read the user"
        ));
    }
    let other =
        if host == Repo::GITHUB_COM { "" } else { ". For Gitea or Forgejo, set GITEA_TOKEN" };
    Error::invalid(format!(
        "no GitHub token; run `gh auth login`, or set {names} to one from {origin}/settings/tokens \
         that may write contents, issues and pull requests{other}"
    ))
}
