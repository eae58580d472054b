//! `the-loop init`: from nothing to a running suite.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;

use super::output::{self, Tone, paint};
use super::{Cli, lifecycle, login, operator, units};
use crate::config::{AgentCli, AppKey, Config};
use crate::model::{Caller, Context, Repo, Result};
use crate::ops::setup::{self, AppWish, Request, Step};
use crate::surfaces::app_page;
use crate::sys::systemd;

#[derive(clap::Args)]
pub struct Args {
    /// The repositories to work on, by URL if not on GitHub; a config that exists gets those that it lacks
    #[arg(value_name = "OWNER/REPO")]
    repositories: Vec<String>,
    /// The Jira project or Linear team that has the tickets: its address, or that of a ticket
    #[arg(long, value_name = "URL")]
    tickets: Option<String>,
    /// Linear's API address [default: https://api.linear.app]
    #[arg(long, value_name = "URL", requires = "tickets")]
    tickets_api_url: Option<String>,
    /// Create a GitHub App in the browser, and act as that in place of a token
    #[arg(long)]
    app: bool,
    /// Act as this GitHub App, which exists
    #[arg(long, value_name = "ID", requires = "app_key", value_parser = clap::value_parser!(u64).range(1..))]
    app_id: Option<u64>,
    /// That App's private key, which is copied
    #[arg(long, value_name = "FILE", requires = "app_id")]
    app_key: Option<PathBuf>,
    /// Take work items through phases and approvals
    #[arg(long)]
    graph: bool,
    /// Who may steer agents; repeat it for several, and write jira:ID or linear:ID for those systems [default: the token's owner]
    #[arg(long = "user", value_name = "LOGIN")]
    users: Vec<String>,
    /// GitHub's REST address [default: https://api.github.com, or https://HOST/api/v3]
    #[arg(long, value_name = "URL")]
    api_url: Option<String>,
    /// The agents' CLI [default: the first that is installed]
    #[arg(long, value_name = "NAME", value_parser = AgentCli::names())]
    harness: Option<String>,
    /// Run agents unconfined, with their CLI's permission prompts on
    #[arg(long)]
    no_sandbox: bool,
    /// Write the files and create the label, but install and start nothing
    #[arg(long)]
    no_start: bool,
}

impl Args {
    pub fn run(self, cli: &Cli) -> Result<ExitCode> {
        let Self { repositories, graph, users, api_url, harness, no_sandbox, no_start, .. } = self;
        let Self { tickets, tickets_api_url, .. } = self;
        let app = match self.app_id.zip(self.app_key) {
            Some((app_id, file)) => {
                let file = std::path::absolute(file).context(|| "find the App's key")?;
                Some(AppWish::Existing(AppKey { app_id, file }))
            }
            None => self.app.then_some(AppWish::New(app_page::serve)),
        };
        let is_attended = io::stdin().is_terminal() && io::stdout().is_terminal();
        let terminal = is_attended.then_some(login::attend as _);
        let caller = Caller::Operator(operator());
        let source = cli.config_source()?;
        let first_named = repositories.first().cloned();
        let engine = setup::init(
            cli.open,
            &caller,
            &source,
            &Request {
                repositories,
                tickets,
                tickets_api_url,
                users,
                api_url,
                app,
                graph,
                harness,
                no_sandbox,
                terminal,
            },
            &print,
        )?;
        if no_start {
            output::line("\nTo run it: the-loop units install && the-loop start");
        } else {
            if systemd::reach_manager().is_ok() {
                units::install(&engine, &caller)?;
            }
            let started = lifecycle::start(&engine, &caller)?;
            if started != ExitCode::SUCCESS {
                return Ok(started);
            }
        }
        print_next_steps(&engine.config(), first_named.as_deref());
        Ok(ExitCode::SUCCESS)
    }
}

fn print(step: Step) {
    output::line(match step {
        Step::Done { what, detail } => {
            format!("{} {detail}", paint(Tone::Good, format!("{what:11}")))
        }
        Step::Asks(text) => {
            format!("{} {text}", paint(Tone::Strong, format!("{:11}", "your turn")))
        }
        Step::Warning(text) => format!("{} {text}", paint(Tone::Warn, format!("{:11}", "warning"))),
    });
}

fn print_next_steps(config: &Config, named: Option<&str>) {
    let routing = &config.routing;
    let named = named.and_then(|name| Repo::parse(name, config.hosts()).ok());
    let repo = named.as_ref().or(config.repositories.first());
    let project = config.projects.iter().find(|(_, code)| Some(code) == repo);
    let repo = project.map(|(project, _)| project).or(repo);
    let issues = repo.map_or("your repository".into(), |repo| repo.page("issues"));
    let people = config.names_on(repo.map(Repo::system).unwrap_or_default());
    output::line(format!("\n{}", paint(Tone::Strong, "Next:")));
    let spelled = |label: &String| repo.map(Repo::system).unwrap_or_default().label(label);
    let labels = Vec::from_iter(routing.auto_execute_labels.iter().map(spelled));
    let (people, labels) = (people.join(" or "), labels.join("\" and \""));
    let mut steps = vec![format!("As {people}, label an issue \"{labels}\": {issues}")];
    if routing.control.needs_start() && !routing.control.start_on_label {
        steps.push(format!("Comment on it: {}", routing.control.keywords.start));
    }
    steps.push("Watch: the-loop status, the-loop sessions list, the-loop events --follow".into());
    for (number, step) in (1..).zip(steps) {
        output::line(format!("  {number}. {step}"));
    }
}
