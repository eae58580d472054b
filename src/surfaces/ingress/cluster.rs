//! The daemon that connects a member to its cluster.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use secrecy::ExposeSecret;

use crate::config::{Config, ReadMode};
use crate::core::cluster::{self, Duties, Source, Troubles};
use crate::core::engine::Engine;
use crate::model::{Result, Service, Stop, System};
use crate::ops;
use crate::store::heartbeat;
use crate::store::lock::Lock;
use crate::surfaces::api::asked;
use crate::surfaces::daemon::Host;

const CONFIG_CHECK: Duration = Duration::from_millis(250);
const AFTER_FAILURE: Duration = Duration::from_secs(2);

/// It connects anew whenever the config names other servers, credentials or another member.
pub fn serve(host: &Host) -> Result<()> {
    let engine = &host.engine;
    engine.db().prepare()?;
    host.ready();
    let duties = Duties {
        sources: &|| Ok(with_failures(engine, sources(engine)?)),
        answer: &|question| asked::answer(engine, question),
        pulses: [host.pulse("records"), host.pulse("lease")],
    };
    while !host.stop.is_requested() {
        let (config, troubles, stop) =
            (engine.config(), Arc::new(Troubles::new(engine)?), Stop::default());
        host.status(&format!("member {} of {}", config.instance.name, config.cluster.name));
        let connect = || troubles.note("connecting", ops::cluster::connect(&engine.config()));
        let is_current = || is_same_connection(&config, &engine.config()) && !stop.is_requested();
        let taking_part = || -> Result<()> {
            loop {
                if let Some(nats) = config.cluster.is_on().then(connect).flatten() {
                    return cluster::take_part(engine, &nats, &troubles, &duties, &stop);
                }
                duties.expect_step();
                if stop.wait(AFTER_FAILURE) {
                    return Ok(());
                }
            }
        };
        thread::scope(|threads| {
            threads.spawn(|| {
                while is_current() && !host.stop.wait(CONFIG_CHECK) {}
                stop.request();
            });
            let ended = taking_part();
            stop.request();
            ended
        })?;
    }
    Ok(())
}

fn with_failures(engine: &Engine, names: Vec<String>) -> Vec<Source> {
    let failed =
        heartbeat::read(engine.layout()).map(|it| it.last_cycle.scopes_failed).unwrap_or_default();
    let is_failing = |name: &str| failed.iter().any(|it| it.scope.eq_ignore_ascii_case(name));
    names.into_iter().map(|name| Source { is_failing: is_failing(&name), name }).collect()
}

fn is_same_connection(one: &Config, other: &Config) -> bool {
    let secrets = |config: &Config| {
        let names = config.cluster.variables().into_iter();
        Vec::from_iter(
            names.map(|(.., name)| config.secret(name).map(|it| it.expose_secret().to_owned())),
        )
    };
    (&one.cluster, &one.instance.name) == (&other.cluster, &other.instance.name)
        && secrets(one) == secrets(other)
}

/// What the ingresses that are running here would read.
fn sources(engine: &Engine) -> Result<Vec<String>> {
    let config = engine.config();
    let is_running = |service| -> Result<bool> {
        Ok(config.is_cron_job(service)
            || (config.enabled(service)
                && Lock::holder(&engine.layout().pidfile(service))?.is_some()))
    };
    let mut sources = Vec::new();
    if is_running(Service::Poller)? {
        let polled = config.repositories_and_projects().filter(|repo| config.polling.covers(repo));
        sources.extend(polled.map(|repo| repo.key()));
    }
    let slack = &config.channels.slack;
    if is_running(Service::Slack)? || (slack.enabled && slack.read.mode == ReadMode::Poll) {
        sources.push(System::Slack.name().to_owned());
    }
    if ops::alerts::are_on(&config) {
        sources.push(ops::alerts::DUTY.to_owned());
    }
    Ok(sources)
}
