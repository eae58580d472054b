//! From the command line to the exit code.

use std::cell::OnceCell;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use super::commands::Arguments;
use super::exit::exit_code;
use super::{Cli, confined, forwarding, output, progress};
use crate::core::engine::{Engine, Open};
use crate::core::workers;
use crate::model::Result;
use crate::store::EVENT_TARGET;
use crate::sys::sandbox::socket::Call;
use crate::sys::sandbox::{self, Peer};

pub fn main(open: Open) -> ExitCode {
    let arguments = Arguments::parse();
    show_warnings();
    if sandbox::is_inside() && !confined::stays_inside(&arguments.command) {
        return ending(confined::send(arguments));
    }
    let cli = Cli {
        config_flag: arguments.config,
        warns_of_config: arguments.command.warns_of_config(),
        takes_last_good_config: arguments.command.takes_last_good_config(),
        ..plain_cli(open)
    };
    let outcome = progress::during(arguments.command.progress(), || {
        let outcome = forwarding::run(arguments.command, &cli);
        // Whoever enqueues drains, even after a failure: there may be no daemon to do it.
        let drained = cli.engine.get().map_or(Ok(()), workers::finish);
        outcome.and_then(|code| drained.map(|()| code))
    });
    ending(outcome)
}

fn plain_cli(open: Open) -> Cli {
    Cli {
        open,
        definition: Arguments::command,
        run_verb,
        confined: None,
        asker: OnceCell::new(),
        config_flag: None,
        warns_of_config: false,
        takes_last_good_config: true,
        engine: OnceCell::new(),
        config_fault: OnceCell::new(),
    }
}

fn run_verb(open: Open, peer: &Peer, call: &Call) -> (ExitCode, Option<Engine>) {
    let cli = Cli { confined: Some(peer.owner.clone()), ..plain_cli(open) };
    (ending(confined::run(&cli, peer, call)), cli.engine.into_inner())
}

fn ending(outcome: Result<ExitCode>) -> ExitCode {
    outcome.unwrap_or_else(|error| {
        output::note(format!("the-loop: {error}"));
        exit_code(&error)
    })
}

/// Events have their log; other warnings have only this terminal.
fn show_warnings() {
    let shown =
        Targets::new().with_default(LevelFilter::WARN).with_target(EVENT_TARGET, LevelFilter::OFF);
    let stderr = tracing_subscriber::fmt::layer()
        .without_time()
        .with_target(false)
        .with_writer(std::io::stderr);
    tracing_subscriber::registry().with(shown).with(stderr).init();
}
