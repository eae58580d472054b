//! The repositories that `init` is given: which they are, whether they can be used, and their labels.

use serde_json::{Value, json};

use super::config_file;
use super::server::{self, Server};
use super::step::Step;
use crate::config::{Config, host_in_environment, web_host};
use crate::core::engine::Engine;
use crate::model::{Caller, Error, Repo, Result};
use crate::ports::setup::Setup;

pub fn first(names: &[String], api_url: Option<&str>) -> Result<Vec<Repo>> {
    let host = host_in_environment();
    let api_host = api_url.and_then(|url| web_host(&url.parse().ok()?));
    let host = api_host.or(host).unwrap_or(Repo::GITHUB_COM.into());
    let repository = |name: &String| match Repo::parse(name, host.as_str()) {
        Ok(repo) if api_url.is_some() => Ok(repo),
        _ => server::recognised(name, &host),
    };
    let repositories: Vec<_> = names.iter().map(repository).collect::<Result<_>>()?;
    let Some(first) = repositories.first() else {
        return Err(Error::invalid("name the repository to work on: the-loop init OWNER/REPO"));
    };
    if repositories.iter().any(|repo| repo.host() != first.host()) {
        return Err(different_hosts());
    }
    Ok(repositories)
}

fn different_hosts() -> Error {
    Error::invalid(
        "the repositories are on different hosts, and a token serves one; use a config for each, \
         or name the other forge's server under `integrations`",
    )
}

/// Those that were asked for, and that the config lacks.
pub fn further(config: &Config, names: &[String]) -> Result<Vec<Repo>> {
    let mut further = Vec::new();
    for name in names {
        let repo = Repo::parse(name, config.hosts())?;
        if config.repositories.contains(&repo) || further.contains(&repo) {
            continue;
        }
        if Some(repo.host()) != config.hosts().of(repo.system()) {
            return Err(different_hosts());
        }
        further.push(repo);
    }
    Ok(further)
}

pub fn add(engine: &Engine, caller: &Caller, added: &[Repo], report: &impl Fn(Step)) -> Result<()> {
    let (names, before) = (Vec::from_iter(added.iter().map(Repo::to_string)), engine.config());
    config_file::update(engine, caller, |file| {
        let mut entries = match &file["repositories"] {
            Value::Array(entries) => entries.clone(),
            _ if before.repositories.is_empty() => Vec::new(),
            only => vec![only.clone()],
        };
        entries.extend(names.iter().map(|name| json!(name)));
        Ok(json!({ "repositories": entries }))
    })?;
    let names = names.join(", ");
    report(Step::Done { what: "config", detail: format!("added {names} to `repositories`") });
    if before.repositories.is_empty() {
        let change = "`repositories` was empty, which admits any repository";
        report(Step::Warning(format!("{change}; now it admits only {names}")));
    }
    Ok(())
}

pub fn check(forge: &dyn Setup, repo: &Repo, report: &impl Fn(Step)) -> Result<()> {
    let found = forge.repo_state(repo)?;
    if found.is_archived {
        return Err(Error::refused(format!(
            "{repo} is archived, so nothing can be written to it; unarchive it"
        )));
    }
    report(Step::Done { what: "repository", detail: repo.to_string() });
    let warnings = [
        (
            found.is_read_only,
            format!("the token may not write to {repo}, so it cannot set labels or merge"),
        ),
        (
            !found.has_issues,
            format!("Issues are turned off in {repo}, so only pull requests are seen"),
        ),
    ];
    warnings
        .into_iter()
        .filter(|(applies, _)| *applies)
        .for_each(|(_, warning)| report(Step::Warning(warning)));
    Ok(())
}

/// A token that may not create labels can still do the rest, so a failure only warns.
pub fn create_labels(server: &Server, config: &Config, added: &[Repo], report: &impl Fn(Step)) {
    let all = config.repositories_and_projects().chain(added);
    for repo in all.filter(|repo| repo.system() == server.system) {
        for label in &config.routing.auto_execute_labels {
            let done = |verb| Step::Done {
                what: "label",
                detail: format!("{verb} \"{}\" in {repo}", repo.system().label(label)),
            };
            report(match server.client.ensure_label(repo, label) {
                Ok(created) => done(if created { "created" } else { "found" }),
                Err(error) => Step::Warning(format!(
                    "{error}; create the label \"{label}\" at {}",
                    repo.page("labels")
                )),
            });
        }
    }
}
