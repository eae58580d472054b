//! One service inside a process: its lock, its thread, and the events of its start and end.

use std::net::TcpListener;

use super::host::Host;
use super::program::Serve;
use super::wakeups::{Waker, Wakeup};
use crate::core::engine::Engine;
use crate::model::{Error, Event, Observation, Result, Service};
use crate::ops::health::holder::{self, Holder};
use crate::ops::health::record::{self, RunRecord};
use crate::store::lock::Lock;
use crate::sys::systemd;

pub struct Part {
    pub service: Service,
    pub host: Host,
    pub is_ready: bool,
    /// Why it was started: `startup` or `reload`.
    cause: &'static str,
    lock: Lock,
    troubles: Vec<Observation>,
}

/// Takes a service's lock, unless the config is at fault. `None` if someone else holds it.
pub fn take_lock(engine: &Engine, service: Service) -> Result<Option<Lock>> {
    if let Some(fault) = engine.config().fault(service) {
        return Err(Error::config(fault));
    }
    let pidfile = engine.layout().pidfile(service);
    let mut lock = Lock::try_acquire(&pidfile, Lock::OUTLAST_PROBES)?;
    // On a busy machine a probe may be kept off the CPU while it has the file.
    if lock.is_none() && Lock::holder(&pidfile)?.is_none() {
        lock = Lock::try_acquire(&pidfile, Lock::OUTLAST_PROBES * 20)?;
    }
    let Some(lock) = lock else { return Ok(None) };
    let predecessor = holder::abandoned_by(&pidfile);
    lock.sign()?;
    // Under systemd, `ExecStopPost=` has recorded that death already. With no inbox yet, the file
    // is one that the Python release leaves even after a clean stop.
    if let Some(pid) = predecessor
        && engine.layout().inbox_db().exists()
        && systemd::own_unit().is_none()
        && RunRecord::read(engine, service).failure.is_none()
    {
        record::failed(engine, service, &Error::failed(holder::why_abandoned(pid)));
    }
    Ok(Some(lock))
}

pub fn lock_is_taken(engine: &Engine, service: Service) -> Error {
    let pidfile = engine.layout().pidfile(service);
    let holder = Holder::of(&pidfile)
        .ok()
        .flatten()
        .map_or("another process".into(), |holder| holder.to_string());
    Error::refused(format!(
        "{holder} already holds {}; stop it with `the-loop stop`",
        pidfile.display()
    ))
}

impl Part {
    /// Takes the lock. Nothing runs until [`Self::launch`].
    pub fn claim(
        engine: &Engine,
        service: Service,
        socket: Option<TcpListener>,
        waker: &Waker,
        cause: &'static str,
    ) -> Result<Self> {
        let lock = take_lock(engine, service)?.ok_or_else(|| lock_is_taken(engine, service))?;
        let host = Host::new(engine.clone(), service, socket, waker.clone());
        Ok(Self { service, host, is_ready: false, cause, lock, troubles: Vec::new() })
    }

    pub fn launch(&self, serve: Serve, waker: &Waker) -> Result<()> {
        let (service, host) = (self.service, self.host.clone());
        waker.spawn(
            service.name(),
            move || serve(service, &host),
            move |outcome| Wakeup::Ended(service, outcome),
        )
    }

    pub fn became_ready(&mut self) {
        if std::mem::replace(&mut self.is_ready, true) {
            return;
        }
        record::serving(&self.host.engine, self.service);
        self.troubles.clear();
        if self.service != Service::Api {
            self.host.engine.emit(
                Event::info("ingress.hosted")
                    .with("ingress", self.service)
                    .with("reason", self.cause),
            );
        }
    }

    /// Takes the lock again if its file was removed, since nobody could see it held.
    pub fn keep_lock(&mut self) -> Result<()> {
        if self.lock.is_lost() {
            let (engine, service) = (&self.host.engine, self.service);
            let lock = Lock::try_acquire(&engine.layout().pidfile(service), Lock::OUTLAST_PROBES)?;
            self.lock = lock.ok_or_else(|| {
                lock_is_taken(engine, service).during("its lock file was replaced")
            })?;
            self.lock.sign()?;
        }
        Ok(())
    }

    /// Publishes what only this process can know, for `status` to read.
    pub fn report(&mut self, stuck_loops: &[String]) {
        let (engine, service) = (&self.host.engine, self.service);
        let stuck = stuck_loops.iter().map(|name| {
            Observation::new(
                "loop-stuck",
                service,
                format!("its {name} loop has stopped advancing"),
                "the-loop restart",
            )
        });
        let rejected = engine.rejected_config().map(|error| {
            let detail = format!("it runs on the last good config: {error}");
            Observation::new("reload-failed", service, detail, "the-loop config check")
        });
        let config = engine.config();
        let fault = config
            .fault(service)
            .or_else(|| config.missing_token())
            .map(|fault| Observation::new("config-fault", service, fault, "the-loop config check"));
        let troubles: Vec<_> = stuck.chain(rejected).chain(fault).collect();
        if troubles != self.troubles {
            record::troubled(engine, service, &troubles);
            self.troubles = troubles;
        }
    }

    /// Records the failure before it releases the lock, so that it is never down without a reason.
    pub fn fail(self, error: &Error) {
        self.host.stop.request();
        record::failed(&self.host.engine, self.service, error);
    }

    pub fn finish(self, reason: &str) {
        let (engine, service) = (&self.host.engine, self.service);
        record::stopped(engine, service);
        let stopped = match service {
            Service::Api => {
                return engine.emit(Event::info("service.stopped").with("reason", reason));
            }
            Service::Webhook => Some(Event::info("server.stopped")),
            Service::Poller => Some(Event::info("poller.stopped")),
            Service::Slack | Service::Cluster => None,
        };
        stopped.into_iter().for_each(|event| engine.emit(event));
        engine.emit(
            Event::info("ingress.hosted_stopped").with("ingress", service).with("reason", reason),
        );
    }
}
