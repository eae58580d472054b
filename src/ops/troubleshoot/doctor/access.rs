//! The secrets, and what GitHub lets the token do in each repository.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use super::finding::{Check, Finding};
use super::fix::{edit, runs_in_unit, word};
use super::units;
use crate::adapters::github::GitHub;
use crate::adapters::slack::{Slack, doctor as slack};
use crate::config::Config;
use crate::core::engine::Engine;
use crate::model::{Error, ErrorKind, Repo, Result, Service, Time, short_age};
use crate::sys::git::{Git, RemoteFault};

const SERVICE: Check = Check("service");
const SLACK: Check = Check("slack");
const TOKEN: Check = Check("token");
const REPOSITORY: Check = Check("repository");
const LABEL: Check = Check("label");
const CLONE: Check = Check("clone");

const EXPIRY_NOTICE: Duration = Duration::from_secs(7 * 86_400);
const AT_ONCE: usize = 8;

pub(super) fn secrets(engine: &Engine, services: &[Service]) -> Vec<Finding> {
    let config = engine.config();
    let mut found = Vec::new();
    for &service in services {
        match config.fault(service) {
            Some(fault) => {
                let names_env_file = |file: &&Path| fault.contains(&*file.to_string_lossy());
                let file = config.env.file.as_deref().filter(names_env_file);
                let fix = edit(file.unwrap_or(&config.path));
                found.push(SERVICE.problem(format!("{service} cannot run: {fault}"), fix));
            }
            None if service == Service::Slack => {
                let adapter = Slack::new(engine.config(), engine.store().clone());
                let about_token = slack::credentials(&adapter).into_iter();
                found.extend(about_token.map(|finding| match finding.mark {
                    slack::Grade::Ok => SLACK.ok(finding.text),
                    slack::Grade::Unknown => SLACK.warning(finding.text, "the-loop doctor slack"),
                    slack::Grade::Problem => {
                        SLACK.problem(finding.text, "the-loop channels manifest")
                    }
                }));
            }
            None => {}
        }
    }
    found
}

pub(super) fn github(config: &Config) -> Vec<Finding> {
    let github = &GitHub::new(config);
    let mut found = match token(config, github) {
        Ok(finding) => vec![finding],
        Err(error) => return vec![TOKEN.problem(&error, token_fix(config, &error))],
    };
    for repos in config.repositories.chunks(AT_ONCE) {
        std::thread::scope(|scope| {
            let begin = |repo| scope.spawn(move || repository(config, github, repo));
            for thread in repos.iter().map(begin).collect::<Vec<_>>() {
                found.extend(thread.join().expect("a check does not panic"));
            }
        });
    }
    found
}

/// A variable in the environment beats the env file, so editing the file alone would change nothing.
fn edit_token(config: &Config) -> String {
    let edit_file = edit(config.env.file.as_ref().unwrap_or(&config.path));
    let names = &config.integrations.github.api.token_env;
    let used = names.iter().find(|name| config.secret(name).is_some());
    let Some(name) = used.filter(|name| std::env::var_os(name).is_some_and(|it| !it.is_empty()))
    else {
        return edit_file;
    };
    let unset = if runs_in_unit() { "systemctl --user unset-environment" } else { "unset" };
    match config.saved_secret(name) {
        Some(_) => format!("{unset} {name}"),
        None => format!("{unset} {name}; {edit_file}"),
    }
}

fn token_fix(config: &Config, error: &Error) -> String {
    match error.kind {
        ErrorKind::Unavailable => format!("curl -I {}", config.api_base(config.default_host())),
        _ => edit_token(config),
    }
}

fn token(config: &Config, github: &GitHub) -> Result<Finding> {
    let Some(token) = github.token_facts()? else {
        return Ok(TOKEN.ok("accepted, and belongs to no person"));
    };
    let (login, host) = (&token.login, config.default_host());
    let replace = |what: String| {
        format!("{login}'s token {what}; make another at https://{host}/settings/tokens")
    };
    let reaches_code = |scope: &String| scope == "repo" || scope == "public_repo";
    if token.scopes.as_ref().is_some_and(|scopes| !scopes.iter().any(reaches_code)) {
        let detail = replace("lacks the scope `repo`".into());
        return Ok(TOKEN.problem(detail, edit_token(config)));
    }
    let lacks_workflow = token.scopes.is_some_and(|all| !all.iter().any(|it| it == "workflow"));
    let limit = if lacks_workflow {
        "; without the scope `workflow` it changes no workflow file"
    } else {
        ""
    };
    Ok(match token.expires_at.map(|at| at.since(Time::now())) {
        Some(left) if left < EXPIRY_NOTICE => {
            let detail = replace(format!("expires in {}", short_age(left)));
            TOKEN.warning(detail, edit_token(config))
        }
        _ => TOKEN.ok(format!("accepted by {host} as {login}{limit}")),
    })
}

fn repository(config: &Config, github: &GitHub, repo: &Repo) -> Vec<Finding> {
    let mut found = match rights(config, github, repo) {
        Ok(finding) => vec![finding],
        Err(error) => {
            let fix = match error.kind {
                ErrorKind::NotFound => edit(&config.path),
                _ => token_fix(config, &error),
            };
            return vec![REPOSITORY.problem(format!("{repo}: {error}"), fix)];
        }
    };
    let polled = config.polling.sources.iter().flat_map(|it| &it.labels);
    let labels: BTreeSet<_> = polled.chain(&config.routing.auto_execute_labels).collect();
    found.extend(labels.into_iter().map(|name| label(config, github, repo, name)));
    if config.routing.workspace.root.is_some() {
        let git = Git::new(config, repo);
        found.push(match git.reach() {
            Ok(()) => CLONE.ok(format!("git can read {}", git.url())),
            Err((fault, error)) => CLONE.problem(error, clone_fix(config, repo, &git.url(), fault)),
        });
    }
    found
}

fn clone_fix(config: &Config, repo: &Repo, url: &str, fault: RemoteFault) -> String {
    match fault {
        RemoteFault::Denied if url.starts_with("https:") => edit_token(config),
        // The first accepts the host's key, and the second hands the units this shell's agent.
        RemoteFault::Denied | RemoteFault::HostKey => {
            format!(
                "ssh -T {}; systemctl --user import-environment SSH_AUTH_SOCK",
                repo.ssh_login()
            )
        }
        RemoteFault::Certificate => "git config --global --edit".into(),
        // If this shell gets through, it has a proxy that the units lack.
        RemoteFault::NoAnswer if runs_in_unit() => {
            format!("git ls-remote {} HEAD && {}", word(url), units::INSTALL)
        }
        RemoteFault::NoAnswer | RemoteFault::Other => format!("git ls-remote {} HEAD", word(url)),
    }
}

fn rights(config: &Config, github: &GitHub, repo: &Repo) -> Result<Finding> {
    let (found, name) = (github.repository(repo)?, repo.to_string());
    github.probe_reading(repo, found.has_issues)?;
    Ok(if found.archived {
        let detail = format!("{repo} is archived, so nothing can be written to it");
        REPOSITORY.problem(detail, format!("gh repo unarchive {name}"))
    } else if !found.full_name.eq_ignore_ascii_case(&repo.full_name()) {
        let detail = format!("{repo} is now called {}", found.full_name);
        REPOSITORY.warning(detail, edit(&config.path))
    } else if github.is_read_only(&found)? {
        let detail = format!("the token may not write to {repo}, so it cannot set labels or merge");
        REPOSITORY.problem(detail, edit_token(config))
    } else if !found.has_issues {
        let detail = format!("Issues are off in {repo}, so only pull requests are seen");
        REPOSITORY.warning(detail, format!("gh repo edit {name} --enable-issues"))
    } else {
        REPOSITORY.ok(format!("{repo} can be read, and its account may write to it"))
    })
}

fn label(config: &Config, github: &GitHub, repo: &Repo, name: &str) -> Finding {
    match github.has_label(repo, name) {
        Ok(true) => LABEL.ok(format!("{repo} has \"{name}\"")),
        Ok(false) => {
            let fix = if config.routing.auto_execute_labels.iter().any(|it| it == name) {
                "the-loop init --no-start".to_owned()
            } else {
                format!("gh label create {} --repo {repo}", word(name))
            };
            LABEL.warning(format!("{repo} has no label \"{name}\""), fix)
        }
        Err(error) => LABEL.problem(format!("{repo}: {error}"), token_fix(config, &error)),
    }
}
