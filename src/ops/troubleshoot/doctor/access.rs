//! The secrets, and what each forge lets its token do in each repository.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use super::finding::{Check, Finding, Grade};
use super::fix::{edit, runs_in_unit, word};
use super::{github_app, units};
use crate::adapters::github::GitHub;
use crate::adapters::slack::{Slack, doctor as slack};
use crate::config::Config;
use crate::core::engine::Engine;
use crate::model::{Error, ErrorKind, Repo, Result, Service, System, Time, short_age};
use crate::ops::setup::sole_user;
use crate::ops::systems;
use crate::ports::setup::Setup;
use crate::sys::git::{Git, RemoteFault};

const SERVICE: Check = Check("service");
const SLACK: Check = Check("slack");
const TOKEN: Check = Check("token");
const ACCOUNT: Check = Check("account");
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

pub(super) fn forges(config: &Config) -> Vec<Finding> {
    let of = |system: System| {
        if system == System::GitHub {
            let github = GitHub::new(config);
            let Some(key) = config.app_key() else {
                return forge(config, system, &github, github_token(config, &github));
            };
            let (found, closed) = github_app::check(config, &key);
            let open = config.repositories_on(system).filter(|repo| !closed.contains(repo));
            return [found, repositories(config, &github, Vec::from_iter(open))].concat();
        }
        let (Some(token), Some(host)) = (config.token(system), config.hosts().of(system)) else {
            let names = config.token_names(system).join(" or ");
            let detail = format!("there is no {} token; set {names}", system.title());
            return vec![TOKEN.problem(detail, edit_token(config, system))];
        };
        let own = systems::setup(system, config, token);
        let token = own.login().map(|it| TOKEN.ok(format!("accepted by {host} as {it}")));
        forge(config, system, &*own, token)
    };
    config.trackers().flat_map(of).collect()
}

fn forge(
    config: &Config,
    system: System,
    forge: &dyn Setup,
    token: Result<Finding>,
) -> Vec<Finding> {
    let mut found = match token {
        Ok(finding) => vec![finding],
        Err(error) => return vec![TOKEN.problem(&error, token_fix(config, system, &error))],
    };
    // A token that has been accepted, and yet names no login, belongs to no person.
    let cost = forge.login().ok().and_then(|login| sole_user::cost(config, system, &login));
    found.extend(cost.map(|cost| ACCOUNT.finds(Grade::Advice, cost.detail, cost.fix)));
    found.extend(repositories(config, forge, Vec::from_iter(config.repositories_on(system))));
    found
}

fn repositories(config: &Config, forge: &dyn Setup, repos: Vec<&Repo>) -> Vec<Finding> {
    let mut found = Vec::new();
    for repos in repos.chunks(AT_ONCE) {
        std::thread::scope(|scope| {
            let begin = |repo| scope.spawn(move || repository(config, forge, repo));
            for thread in repos.iter().copied().map(begin).collect::<Vec<_>>() {
                found.extend(thread.join().expect("a check does not panic"));
            }
        });
    }
    found
}

/// A variable in the environment beats the env file, so editing the file alone would change nothing.
fn edit_token(config: &Config, system: System) -> String {
    if config.needs_no_token(system) {
        return "the-loop init --app --no-start".into();
    }
    let edit_file = edit(config.env.file.as_ref().unwrap_or(&config.path));
    let used = config.token_names(system).iter().find(|name| config.secret(name).is_some());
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

fn token_fix(config: &Config, system: System, error: &Error) -> String {
    let host = config.hosts().of(system).unwrap_or_default();
    match (error.kind, system) {
        (ErrorKind::Unavailable, System::GitHub) => format!("curl -I {}", config.api_base(host)),
        (ErrorKind::Unavailable, _) => format!("curl -I {}", system.origin(host)),
        _ => edit_token(config, system),
    }
}

fn github_token(config: &Config, github: &GitHub) -> Result<Finding> {
    let Some(token) = github.token_facts()? else {
        return Ok(TOKEN.ok("accepted, and belongs to no person"));
    };
    let (login, host) = (&token.login, config.github_host());
    let replace = |what: String| {
        format!("{login}'s token {what}; make another at https://{host}/settings/tokens")
    };
    let reaches_code = |scope: &String| scope == "repo" || scope == "public_repo";
    if token.scopes.as_ref().is_some_and(|scopes| !scopes.iter().any(reaches_code)) {
        let detail = replace("lacks the scope `repo`".into());
        return Ok(TOKEN.problem(detail, edit_token(config, System::GitHub)));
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
            TOKEN.warning(detail, edit_token(config, System::GitHub))
        }
        _ => TOKEN.ok(format!("accepted by {host} as {login}{limit}")),
    })
}

fn repository(config: &Config, forge: &dyn Setup, repo: &Repo) -> Vec<Finding> {
    let mut found = match rights(config, forge, repo) {
        Ok(finding) => vec![finding],
        Err(error) => {
            let fix = match error.kind {
                ErrorKind::NotFound => edit(&config.path),
                _ => token_fix(config, repo.system(), &error),
            };
            return vec![REPOSITORY.problem(format!("{repo}: {error}"), fix)];
        }
    };
    let polled = config.polling.sources_of(repo.system()).flat_map(|it| &it.labels);
    let labels: BTreeSet<_> = polled.chain(&config.routing.auto_execute_labels).collect();
    found.extend(labels.into_iter().map(|name| label(config, forge, repo, name)));
    if config.routing.workspace.root.is_some() && !repo.is_project() {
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
        RemoteFault::Denied if url.starts_with("http") => edit_token(config, repo.system()),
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

fn rights(config: &Config, forge: &dyn Setup, repo: &Repo) -> Result<Finding> {
    let found = forge.repo_state(repo)?;
    let setting = |by_gh: String| change(repo, by_gh, "settings");
    forge.probe_reading(repo, found.has_issues)?;
    Ok(if found.is_archived {
        let detail = format!("{repo} is archived, so nothing can be written to it");
        REPOSITORY.problem(detail, setting(format!("gh repo unarchive {repo}")))
    } else if !found.full_name.eq_ignore_ascii_case(&repo.full_name()) {
        let detail = format!("{repo} is now called {}", found.full_name);
        REPOSITORY.warning(detail, edit(&config.path))
    } else if found.is_read_only {
        let detail = format!("the token may not write to {repo}, so it cannot set labels or merge");
        REPOSITORY.problem(detail, edit_token(config, repo.system()))
    } else if !found.has_issues {
        let detail = format!("Issues are off in {repo}, so only pull requests are seen");
        REPOSITORY.warning(detail, setting(format!("gh repo edit {repo} --enable-issues")))
    } else {
        REPOSITORY.ok(format!("{repo} can be read, and its account may write to it"))
    })
}

/// A command that changes the repository, or else one that opens the page for it.
fn change(repo: &Repo, by_gh: String, page: &str) -> String {
    match repo.system() {
        System::GitHub => by_gh,
        _ => format!("xdg-open {}", repo.page(page)),
    }
}

fn label(config: &Config, forge: &dyn Setup, repo: &Repo, name: &str) -> Finding {
    match forge.has_label(repo, name) {
        Ok(true) => LABEL.ok(format!("{repo} has \"{name}\"")),
        Ok(false) => {
            let fix = if config.routing.auto_execute_labels.iter().any(|it| it == name) {
                "the-loop init --no-start".to_owned()
            } else {
                change(repo, format!("gh label create {} --repo {repo}", word(name)), "labels")
            };
            LABEL.warning(format!("{repo} has no label \"{name}\""), fix)
        }
        Err(error) => {
            LABEL.problem(format!("{repo}: {error}"), token_fix(config, repo.system(), &error))
        }
    }
}
