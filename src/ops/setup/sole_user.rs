//! What it costs when the-loop writes under the login of the only person who steers it.

use super::pushing::Lack;
use crate::config::Config;
use crate::model::System;

/// `login` is the one that the token belongs to.
pub fn cost(config: &Config, system: System, login: &str) -> Option<Lack> {
    let people = config.logins_on(system);
    if people.is_empty() || people.iter().any(|it| system.person(it) != system.person(login)) {
        return None;
    }
    let file = config.env.file.as_ref().unwrap_or(&config.path).display().to_string();
    let (remedy, fix) = match system {
        System::GitHub => ("an App, or a bot account's token", "the-loop init --app".to_owned()),
        _ => {
            let file = shlex::try_quote(&file).ok()?;
            ("the token of an account of its own", format!("${{EDITOR:-vi}} {file}"))
        }
    };
    let approval = match system {
        System::GitHub | System::Gitea => ", and won't let them approve the agents' pull requests",
        _ => "",
    };
    let detail = format!(
        "the token is {login}'s, and nobody else may steer, so {} will notify {login} of no \
         question{approval}; if {login} is the-loop's own account, add yours to \
         routing.authorizedUsers, and if not, give the-loop {remedy}",
        system.title()
    );
    Some(Lack { detail, fix })
}
