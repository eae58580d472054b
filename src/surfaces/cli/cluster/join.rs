//! `the-loop cluster join`.

use std::path::PathBuf;
use std::process::ExitCode;

use crate::model::Result;
use crate::ops::cluster::{self, JoinRequest, Joined, Login};
use crate::surfaces::cli::{Cli, output};

#[derive(clap::Args)]
pub struct Args {
    /// Every NATS server, each like nats://host:4222 or tls://host:4222
    #[arg(required = true, value_name = "URL")]
    servers: Vec<String>,
    /// This member's name [default: instance.name, or else the host's]
    #[arg(long, value_name = "MEMBER")]
    name: Option<String>,
    /// The cluster's name [default: cluster.name, or else the-loop]
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,
    /// Log in with a NATS .creds file
    #[arg(long, value_name = "FILE", group = "login")]
    credentials_file: Option<PathBuf>,
    /// Log in as this NATS user
    #[arg(long, group = "login", requires = "password_env")]
    user: Option<String>,
    /// The variable that holds that user's password
    #[arg(long, value_name = "VARIABLE", requires = "user")]
    password_env: Option<String>,
    /// Log in with the token in this variable
    #[arg(long, value_name = "VARIABLE", group = "login")]
    token_env: Option<String>,
    /// Log in with the nkey whose seed is in this variable
    #[arg(long, value_name = "VARIABLE", group = "login")]
    nkey_seed_env: Option<String>,
    /// The authority that signed the servers' certificates
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// This member's certificate, for servers that ask for one
    #[arg(long, value_name = "FILE", requires = "key_file")]
    cert_file: Option<PathBuf>,
    /// That certificate's private key
    #[arg(long, value_name = "FILE", requires = "cert_file")]
    key_file: Option<PathBuf>,
}

impl Args {
    pub fn run(self, cli: &Cli) -> Result<ExitCode> {
        let password = self.user.zip(self.password_env);
        let request = JoinRequest {
            servers: self.servers,
            member: self.name,
            cluster: self.cluster,
            login: (self.credentials_file.map(Login::CredentialsFile))
                .or(password.map(|(user, variable)| Login::Password { user, variable }))
                .or(self.token_env.map(Login::Token))
                .or(self.nkey_seed_env.map(Login::Nkey)),
            ca_file: self.ca_file,
            certificate: self.cert_file.zip(self.key_file),
        };
        let joined = cluster::join(cli.engine()?, &cli.caller()?, &request)?;
        print(&joined);
        warnings(&joined).iter().for_each(|warning| output::note(format!("warning: {warning}")));
        if !joined.changed.is_empty() {
            let verb = if joined.is_running { "restart" } else { "start" };
            let mut next = format!("the-loop {verb}");
            cli.add_config_flag(&mut next)?;
            output::line(format!("next: {next}"));
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn print(joined: &Joined) {
    let (config, replicas) = (&joined.config, joined.replicas);
    let (member, cluster) = (&config.instance.name, &config.cluster.name);
    if joined.created {
        output::line(format!("created the streams of {cluster}, with {replicas} replica(s)"));
    }
    output::line(match joined.changed.is_empty() {
        true => format!("{member} is a member of {cluster} already"),
        false => format!(
            "{member} has joined {cluster}: set {} in {}",
            joined.changed.join(", "),
            config.path.display()
        ),
    });
}

fn warnings(joined: &Joined) -> Vec<String> {
    let (config, mut found) = (&joined.config, Vec::new());
    if joined.name_was_taken {
        found.push(format!(
            "the cluster knows a member {} already; if that is another machine, join again with \
             --name before you start",
            config.instance.name
        ));
    }
    if joined.replicas < 3 {
        found.push("without three replicas, the cluster stops whenever its server does".into());
    } else if config.cluster.servers.len() < 3 {
        found.push("a member uses only the servers that it lists; join again with them all".into());
    }
    for (_, _, name) in config.cluster.variables() {
        if config.saved_secret(name).is_none() {
            found
                .push(format!("{name} is not in the env file, and units get no shell's variables"));
        }
    }
    let of_root = config.warnings.iter().filter(|it| it.key == "routing.workspace.root");
    found.extend(of_root.map(|problem| problem.without_place().to_string()));
    found
}
