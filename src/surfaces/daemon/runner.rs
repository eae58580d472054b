//! Runs a daemon's parts, feeds the watchdog while they all advance, and follows the config.

use std::io::Write;
use std::net::TcpListener;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::host::Pulses;
use super::memory;
use super::part::Part;
use super::program::Program;
use super::wakeups::{Wakeup, Wakeups};
use crate::config::Config;
use crate::core::engine::Engine;
use crate::model::{Error, Event, Result, Service, Stop};
use crate::ops::health::record;
use crate::store::lock::Lock;
use crate::sys::systemd::{self, notify};

const TICK: Duration = Duration::from_secs(1);
const TICKS_PER_RELEASE: u64 = 5;
/// A server gets this long to answer the requests that it has accepted.
const SERVER_GRACE: Duration = Duration::from_secs(16);
/// Other work is cut short after this long. All of it is built to survive a kill.
const WORK_GRACE: Duration = Duration::from_secs(1);

pub enum Ending {
    Stopped,
    Disabled,
}

pub struct Runner {
    engine: Engine,
    program: Program,
    parts: Vec<Part>,
    wakeups: Wakeups,
    chores: Chores,
    /// The config last applied to the parts, and the one seen at the last tick.
    applied: Arc<Config>,
    seen: Arc<Config>,
    detached: bool,
    announced: bool,
    was_stuck: bool,
    ticks: u64,
}

#[derive(Default)]
struct Chores {
    stop: Stop,
    pulses: Pulses,
    running: usize,
}

impl Runner {
    pub fn new(engine: Engine, program: Program, wakeups: Wakeups, detached: bool) -> Self {
        let (applied, seen) = (engine.config(), engine.config());
        let (parts, chores) = Default::default();
        Self {
            engine,
            program,
            parts,
            wakeups,
            chores,
            applied,
            seen,
            detached,
            announced: false,
            was_stuck: false,
            ticks: 0,
        }
    }

    pub fn run(mut self, socket: Option<TcpListener>) -> Result<Ending> {
        // Someone who runs the program by hand means it, whatever the config says.
        if systemd::own_unit().is_some() && !self.applied.runs_as_daemon(self.program.service) {
            notify::status("disabled in the config");
            notify::ready();
            return Ok(Ending::Disabled);
        }
        self.applied.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
        let ending = self.start(socket).and_then(|()| self.supervise());
        notify::stopping();
        if let Err(error) = &ending {
            match self.take(self.program.service) {
                Some(part) => part.fail(error),
                None => record::failed(&self.engine, self.program.service, error),
            }
        }
        self.shut_down();
        ending
    }

    fn start(&mut self, socket: Option<TcpListener>) -> Result<()> {
        let waker = self.wakeups.waker.clone();
        self.parts.push(Part::claim(
            &self.engine,
            self.program.service,
            socket,
            &waker,
            "startup",
        )?);
        // Hosted parts take their locks first, so that the first answer of `/health` is true.
        for service in self.hosted(&self.applied.clone()) {
            self.host(service, "startup");
        }
        self.parts[0].launch(self.program.serve, &waker)?;
        for &(name, chore) in self.program.chores {
            let (engine, stop, pulse) =
                (self.engine.clone(), self.chores.stop.clone(), self.chores.pulses.add(name));
            waker.spawn(
                name,
                move || chore(&engine, &stop, &pulse),
                move |outcome| Wakeup::ChoreEnded(name, outcome),
            )?;
            self.chores.running += 1;
        }
        Ok(())
    }

    fn hosted(&self, config: &Config) -> Vec<Service> {
        let has_socket = self.parts.iter().any(|part| part.host.socket_activated());
        let hosts =
            self.program.service == Service::Api && config.service.host_ingresses && !has_socket;
        Service::HOSTED
            .into_iter()
            .filter(|service| hosts && config.runs_as_daemon(*service))
            .collect()
    }

    fn host(&mut self, service: Service, cause: &'static str) {
        let waker = &self.wakeups.waker;
        let part = Part::claim(&self.engine, service, None, waker, cause);
        match part.and_then(|part| part.launch(self.program.serve, waker).map(|()| part)) {
            Ok(part) => self.parts.push(part),
            Err(error) => record::failed(&self.engine, service, &error),
        }
    }

    fn take(&mut self, service: Service) -> Option<Part> {
        let index = self.parts.iter().position(|part| part.service == service)?;
        Some(self.parts.remove(index))
    }

    fn supervise(&mut self) -> Result<Ending> {
        let tick = notify::watchdog_period().map_or(TICK, |period| TICK.min(period / 4));
        loop {
            let ending = match self.wakeups.next(tick) {
                Wakeup::Terminate => Some(Ending::Stopped),
                Wakeup::Tick => self.tick()?,
                Wakeup::Reload => {
                    self.engine.reload();
                    self.apply(self.engine.config())?
                }
                Wakeup::Ready(service) => {
                    self.parts
                        .iter_mut()
                        .filter(|part| part.service == service)
                        .for_each(Part::became_ready);
                    None
                }
                Wakeup::Ended(service, outcome) => self.ended(service, outcome)?,
                Wakeup::ChoreEnded(name, outcome) => {
                    self.chores.running -= 1;
                    return Err(unexpected_end(outcome).during(name));
                }
            };
            if let Some(ending) = ending {
                return Ok(ending);
            }
            self.announce();
        }
    }

    /// Says "ready" once every part either serves or has failed.
    fn announce(&mut self) {
        if self.announced || !self.parts.iter().all(|part| part.is_ready) {
            return;
        }
        self.announced = true;
        notify::ready();
        if self.detached {
            // `start` may have been interrupted, which is no reason to stop.
            writeln!(std::io::stdout(), "ready").ok();
        }
    }

    fn ended(&mut self, service: Service, outcome: Result<()>) -> Result<Option<Ending>> {
        let Some(part) = self.take(service) else {
            return Ok(None);
        };
        let was_asked = part.host.stop.is_requested();
        if service == self.program.service {
            if outcome.is_ok() && service == Service::Api && part.host.socket_activated() {
                part.finish("idle");
                return Ok(Some(Ending::Stopped));
            }
            self.parts.push(part);
            return Err(unexpected_end(outcome));
        }
        let config = self.engine.config();
        match fatal_fault(&config, service) {
            Some(fault) if was_asked && config.runs_as_daemon(service) => part.fail(&fault),
            _ if was_asked => {
                part.finish("disabled");
                // It may have been enabled again while it was stopping.
                if self.hosted(&config).contains(&service) {
                    self.host(service, "reload");
                }
            }
            _ => part.fail(&unexpected_end(outcome)),
        }
        Ok(None)
    }

    fn tick(&mut self) -> Result<Option<Ending>> {
        self.engine.refresh();
        self.watch()?;
        self.ticks += 1;
        if self.ticks.is_multiple_of(TICKS_PER_RELEASE) {
            memory::release();
        }
        // A file that is being saved reads as empty for a moment, so a change must last a tick.
        let config = self.engine.config();
        let lasted = Arc::ptr_eq(&config, &std::mem::replace(&mut self.seen, config.clone()));
        if lasted && !Arc::ptr_eq(&config, &self.applied) {
            return self.apply(config);
        }
        Ok(None)
    }

    fn watch(&mut self) -> Result<()> {
        let mut all_stuck = Vec::new();
        for part in &mut self.parts {
            part.keep_lock()?;
            let mut stuck = part.host.pulses().late();
            if part.service == self.program.service {
                stuck.extend(self.chores.pulses.late());
            }
            part.report(&stuck);
            all_stuck.extend(stuck);
        }
        let is_stuck = !all_stuck.is_empty();
        if !is_stuck {
            notify::feed_watchdog();
            if self.was_stuck {
                notify::status("advancing again");
            }
        } else if !self.was_stuck {
            notify::status(&format!("stuck: {}", all_stuck.join(", ")));
            self.engine.emit(
                Event::warning("ingress.stuck")
                    .with("ingress", self.program.service)
                    .with("loops", all_stuck),
            );
        }
        self.was_stuck = is_stuck;
        Ok(())
    }

    /// Starts and stops parts to match a new config.
    fn apply(&mut self, config: Arc<Config>) -> Result<Option<Ending>> {
        let before = std::mem::replace(&mut self.applied, config.clone());
        // An API that is disabled through itself stays, so that it can be enabled again.
        if self.program.service != Service::Api
            && before.runs_as_daemon(self.program.service)
            && !config.runs_as_daemon(self.program.service)
        {
            return Ok(Some(Ending::Disabled));
        }
        if let Some(fault) = fatal_fault(&config, self.program.service) {
            return Err(fault);
        }
        for part in self.parts.iter().filter(|part| part.service != self.program.service) {
            if !config.runs_as_daemon(part.service) || fatal_fault(&config, part.service).is_some()
            {
                part.host.stop.request();
            }
        }
        for service in self.hosted(&config) {
            if !matches!(Lock::holder(&self.engine.layout().pidfile(service)), Ok(Some(_))) {
                self.host(service, "reload");
            }
        }
        Ok(None)
    }

    fn shut_down(&mut self) {
        self.chores.stop.request();
        self.parts.iter().for_each(|part| part.host.stop.request());
        let began = Instant::now();
        while !self.parts.is_empty() || self.chores.running > 0 {
            let is_server = |part: &Part| matches!(part.service, Service::Api | Service::Webhook);
            let grace = if self.parts.iter().any(is_server) { SERVER_GRACE } else { WORK_GRACE };
            let Some(left) = grace.checked_sub(began.elapsed()) else {
                break;
            };
            let wakeup = self.wakeups.next(left);
            if let Wakeup::Ended(_, Err(error)) | Wakeup::ChoreEnded(_, Err(error)) = &wakeup {
                tracing::warn!("while stopping: {error}");
            }
            match wakeup {
                Wakeup::Ended(service, _) => {
                    self.take(service).into_iter().for_each(|part| part.finish("shutdown"))
                }
                Wakeup::ChoreEnded(..) => self.chores.running -= 1,
                _ => {}
            }
        }
        self.parts.drain(..).for_each(|part| part.finish("shutdown"));
    }
}

/// The one fault that ends a running part: a receiver without a secret accepts nothing, so it must
/// count as down. The others keep their place and recover when the config does.
fn fatal_fault(config: &Config, service: Service) -> Option<Error> {
    config.fault(service).filter(|_| service == Service::Webhook).map(Error::config)
}

fn unexpected_end(outcome: Result<()>) -> Error {
    outcome.err().unwrap_or_else(|| Error::failed("its loop ended although nobody stopped it"))
}
