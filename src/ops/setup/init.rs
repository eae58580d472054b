//! The first run. Everything is checked before anything but an App's key is written, and each step
//! that is already done is left as it is, so running it again finishes what a failure interrupted.

use std::collections::BTreeSet;

use secrecy::ExposeSecret;
use serde_json::json;

use super::app::{self, AppWish};
use super::first_config::{Confinement, FirstConfig};
use super::login::adopt_exported;
use super::server::{self, Server};
use super::step::Step;
use super::tools::is_on_path;
use super::variables::{ensure_env_file, save_variable};
use super::{agents, config_file, confining, pushing, repositories, sole_user};
use crate::adapters::tmux::{Attended, Login};
use crate::config::{AgentCli, Config, ConfigSource};
use crate::core::engine::{Engine, Open};
use crate::model::{Caller, Error, ErrorKind, Person, Repo, Result, System};
use crate::store::file;
use crate::sys::sandbox::Obstacle;

pub struct Request {
    pub repositories: Vec<String>,
    /// The address of the project that has the tickets for the first of them.
    pub tickets: Option<String>,
    pub tickets_api_url: Option<String>,
    /// Who may steer agents, each `LOGIN` or `system:ID`. On a system with none: the token's owner.
    pub users: Vec<String>,
    pub api_url: Option<String>,
    pub app: Option<AppWish>,
    pub graph: bool,
    pub harness: Option<String>,
    pub no_sandbox: bool,
    /// `None` if nobody is there to sign in.
    pub terminal: Option<Attended>,
}

/// Leaves a config, a token and the labels in place. Starts nothing.
pub fn init(
    open: Open,
    caller: &Caller,
    source: &ConfigSource,
    request: &Request,
    report: &impl Fn(Step),
) -> Result<Engine> {
    let done = |what, detail| report(Step::Done { what, detail });
    let is_new = source.path.symlink_metadata().is_err();
    let named = &request.repositories;
    let first =
        if is_new { repositories::first(named, request.api_url.as_deref())? } else { Vec::new() };
    let mut users = named_users(request, first.first().map(Repo::system).unwrap_or_default());
    let (text, mut draft) = if is_new {
        let (text, draft) = first_config(source, request, &first, &users, &Confinement::Declined)?;
        (text.into_bytes(), draft)
    } else {
        let draft = existing_config(source, request)?;
        (file::read(&source.path)?.unwrap_or_default(), draft)
    };
    let added = if is_new { Vec::new() } else { repositories::further(&draft, named)? };
    let for_app = app::on_default_host(&draft, draft.repositories.iter().chain(&added));
    let mut app_patch = None;
    if let Some(wish) = &request.app {
        let knows_who_steers = !is_new || users.iter().any(|it| it.system == System::GitHub);
        app_patch = app::obtain((&draft, &text), wish, &for_app, knows_who_steers, report)?;
    }
    if let Some(patch) = &app_patch {
        draft = app::patched(&draft, &text, patch)?.1;
    }
    let systems = BTreeSet::from_iter(draft.trackers().chain(added.iter().map(Repo::system)));
    let servers: Vec<_> =
        systems.into_iter().map(|it| Server::find(&draft, it)).collect::<Result<_>>()?;
    for server in servers.iter().filter(|_| is_new) {
        if !users.iter().any(|user| user.system == server.system) {
            users.push(server.system.person(server.owner(&draft)?));
        }
    }
    for server in &servers {
        match &server.origin {
            Some(origin) => done("token", format!("from {origin}")),
            None => app::require_installation(&draft, &for_app, request.app.is_some(), report)?,
        }
        let repos = draft.repositories_and_projects().chain(&added);
        for repo in repos.filter(|repo| repo.system() == server.system) {
            repositories::check(&*server.client, repo, report)?;
        }
    }

    let wants_sandbox = if is_new { !request.no_sandbox } else { draft.routing.sandbox.enabled };
    let obstacle = wants_sandbox.then(confining::obstacle).flatten();

    for server in &servers {
        let unsaved = draft.token_names(server.system).first().zip(server.unsaved.as_ref());
        let saved = unsaved.map(|(name, token)| save_variable(&draft, name, token.expose_secret()));
        if let Some(path) = saved.transpose()?.flatten() {
            let whose =
                if servers.len() == 1 { "the" } else { &format!("the {}", server.system.title()) };
            done("env file", format!("saved {whose} token in {}, mode 0600", path.display()));
        }
    }
    save_email(&draft)?;
    ensure_env_file(&draft)?;
    if is_new {
        let confinement = match (wants_sandbox, &obstacle) {
            (false, _) => Confinement::Declined,
            (true, Some(_)) => Confinement::Impossible,
            (true, None) => {
                let cli = AgentCli::named(&draft.default_harness().name);
                Confinement::On(cli.map(confining::instructions).unwrap_or_default())
            }
        };
        let (mut text, _) = first_config(source, request, &first, &users, &confinement)?;
        if let Some(patch) = app_patch.take() {
            text = app::patched(&draft, text.as_bytes(), &patch)?.0;
        }
        file::write(&source.path, text.as_bytes())?;
    }
    let engine = open(Config::load(source)?, "cli");
    done("config", format!("{} {}", if is_new { "wrote" } else { "kept" }, source.path.display()));
    if let Some(patch) = &app_patch {
        config_file::save(&engine, caller, patch)?;
        let (host, is_spare) = (draft.github_host(), draft.token(System::GitHub).is_some());
        let spare = if is_spare {
            format!("; the token is no longer used on {host}")
        } else {
            String::new()
        };
        done("config", format!("named the App{spare}"));
    }
    // First, so that a running poller finds a new repository with its labels.
    for server in &servers {
        repositories::create_labels(server, &engine.config(), &added, report);
    }
    if !added.is_empty() {
        repositories::add(&engine, caller, &added, report)?;
    }
    if request.graph && !engine.config().routing.graph.enabled {
        config_file::save(&engine, caller, &json!({"routing": {"graph": {"enabled": true}}}))?;
        done("graph", "turned on".into());
    }
    servers.iter().for_each(|server| warn_of_sole_user(server, &engine.config(), report));
    let mut others = agents::on_offer(&engine.config().default_harness().name);
    others.retain(|name| engine.config().harness(name).is_none());
    if !others.is_empty() {
        let others = others.join(", ");
        done("agents", format!("also found {others}; to use one, name it under `harnesses`"));
    }
    missing_tools(&engine.config()).into_iter().map(Step::Warning).for_each(report);
    report_sandbox(&engine.config(), obstacle, report);
    if engine.config().routing.sandbox.enabled {
        sign_in(&engine, caller, request, report)?;
    }
    Ok(engine)
}

fn named_users(request: &Request, forge: System) -> Vec<Person> {
    let person = |name: &String| {
        let named = name.parse::<Person>().ok().filter(|person| person.id != *name);
        named.unwrap_or_else(|| forge.person(name))
    };
    request.users.iter().map(person).collect()
}

/// Jira Cloud's token is no use without its account's address.
fn save_email(config: &Config) -> Result<()> {
    let names = &config.integrations.jira.api.email_env;
    let is_saved = names.iter().any(|name| config.saved_secret(name).is_some());
    let is_needed = !is_saved && config.trackers().any(|it| it == System::Jira);
    match names.iter().find_map(|name| Some((name, config.secret(name)?))).filter(|_| is_needed) {
        Some((name, email)) => save_variable(config, name, email.expose_secret()).map(drop),
        None => Ok(()),
    }
}

fn report_sandbox(config: &Config, obstacle: Option<Obstacle>, report: &impl Fn(Step)) {
    let sandbox = &config.routing.sandbox;
    match (obstacle, sandbox.enabled) {
        (None, false) => {}
        (None, true) => {
            let read = sandbox.read.iter().map(|path| config.without_home(&path.to_string_lossy()));
            let read = Some(Vec::from_iter(read).join(", ")).filter(|read| !read.is_empty());
            let read = read.map(|read| format!(", and may read {read}")).unwrap_or_default();
            report(Step::Done { what: "sandbox", detail: format!("agents are confined{read}") });
        }
        (Some(Obstacle { cause, fix }), true) => {
            report(Step::Warning(format!("no agent can start: {cause}. Run: {fix}")));
        }
        (Some(Obstacle { cause, fix }), false) => report(Step::Warning(format!(
            "agents will run unconfined, with permission prompts on: {cause}. Once that is mended, \
             remove {} and run init again. Run: {fix}",
            config.path.display()
        ))),
    }
}

/// The services can run without a login, so its lack only warns.
fn sign_in(
    engine: &Engine,
    caller: &Caller,
    request: &Request,
    report: &impl Fn(Step),
) -> Result<()> {
    let done = |detail| report(Step::Done { what: "login", detail });
    let saved = adopt_exported(engine, caller)?;
    if !saved.is_empty() {
        done(format!("saved the exported {} in the env file", saved.join(", ")));
    }
    let config = engine.config();
    let harness = config.default_harness();
    let Some(login) = Login::of(&config, &harness.name) else { return Ok(()) };
    let terminal = request.terminal.filter(|_| !login.cli.sign_in.is_empty());
    if let (None, Some(terminal)) = (login.source(&harness.args)?, terminal) {
        done(format!("starting the sign-in of {}, for the agents alone", harness.name));
        login.sign_in(&[], terminal).unwrap_or_else(|error| report(Step::Warning(error.message)));
    }
    match login.source(&harness.args)? {
        Some(source) => done(format!("{} agents have {source}", harness.name)),
        None => report(Step::Warning(format!("{}. Run: {}", login.lack(), login.command()))),
    }
    Ok(())
}

fn first_config(
    source: &ConfigSource,
    request: &Request,
    repositories: &[Repo],
    users: &[Person],
    confinement: &Confinement,
) -> Result<(String, Config)> {
    // Beside any other config, `.env` may be some project's own.
    let stem = source.path.file_stem().unwrap_or_default().to_string_lossy();
    let env_file =
        if source.dir() == source.base_dir() { format!("{stem}.env") } else { ".env".into() };
    let first_installed = || agents::installed().first().map_or("claude", |cli| cli.name);
    let harness = request.harness.as_deref().unwrap_or_else(|| first_installed());
    let (api_url, graph) = (request.api_url.as_deref(), request.graph);
    let project = request.tickets.as_deref().map(server::project).transpose()?;
    let text = FirstConfig {
        project: project.as_ref(),
        project_api_url: request.tickets_api_url.as_deref(),
        has_email: std::env::var_os("JIRA_EMAIL").is_some_and(|it| !it.is_empty()),
        env_file: &env_file,
        repositories,
        api_url,
        users,
        harness,
        other_harnesses: &agents::on_offer(harness),
        confinement,
        graph,
    }
    .text();
    let config = Config::from_bytes(source, Some(text.as_bytes()))
        .map_err(|rejected| rejected.as_invalid_input())?;
    Ok((text, config))
}

/// No setting of a config that exists is overwritten, so it must already say what was asked for.
fn existing_config(source: &ConfigSource, request: &Request) -> Result<Config> {
    let config = Config::load(source)?;
    let api_url = request.api_url.as_deref().map(|url| url.trim_end_matches('/'));
    let is_known = |user: &String| {
        config.trackers().any(|it| config.authorizes(&it.person(user)))
            || user.parse().is_ok_and(|named| user.contains(':') && config.authorizes(&named))
    };
    let project = request.tickets.as_deref().map(server::project).transpose()?;
    let lacking = if let Some(user) = request.users.iter().find(|user| !is_known(user)) {
        format!("add {user} to `routing.authorizedUsers`")
    } else if let Some(project) = project.filter(|it| !config.declares(it)) {
        format!(
            "give {} a repository under `integrations.{}`",
            project.name(),
            project.system().name()
        )
    } else if api_url.is_some_and(|url| url != config.api_base(config.github_host())) {
        "set `integrations.github.api.baseUrl`".into()
    } else if let Some(name) =
        request.harness.as_ref().filter(|name| **name != config.default_harness().name)
    {
        format!("make {name} the default under `harnesses`")
    } else if request.no_sandbox && config.routing.sandbox.enabled {
        "set `routing.sandbox.enabled` to false, and turn the prompts on in `harnesses`".into()
    } else {
        return Ok(config);
    };
    Err(Error::refused(format!(
        "{} exists, and init overwrites nothing; {lacking} there",
        source.path.display()
    )))
}

fn warn_of_sole_user(server: &Server, config: &Config, report: &impl Fn(Step)) {
    match server.client.login().map(|login| sole_user::cost(config, server.system, &login)) {
        Ok(Some(cost)) => report(Step::Warning(format!("{}. Run: {}", cost.detail, cost.fix))),
        Ok(None) => {}
        // The token belongs to no person.
        Err(error) if error.kind == ErrorKind::Refused => {}
        Err(error) => report(Step::Warning(error.during("asking whose the token is").message)),
    }
}

fn missing_tools(config: &Config) -> Vec<String> {
    let mut warnings = Vec::new();
    let harness = config.default_harness();
    let agent = harness.program().filter(|_| harness.start.is_none());
    for program in ["tmux", "git"].into_iter().chain(agent.as_deref()).filter(|it| !is_on_path(it))
    {
        warnings.push(format!(
            "{program} is not on the PATH; install it, then run `the-loop init` again"
        ));
    }
    let lacks = pushing::credentials(config).into_iter().chain(pushing::identity(config));
    warnings.extend(lacks.map(|lack| format!("{}. Run: {}", lack.detail, lack.fix)));
    warnings
}
