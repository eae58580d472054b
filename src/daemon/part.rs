//! One service inside a process: its lock, its thread, and the events of its start and end.

use std::net::TcpListener;

use super::host::Host;
use super::wakeups::{Waker, Wakeup};
use super::work::Serve;
use crate::app::App;
use crate::health::holder::{self, Holder};
use crate::health::record::{self, RunRecord};
use crate::model::{Error, Event, Observation, Result, Service};
use crate::store::lock::Lock;
use crate::systemd;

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
pub fn take_lock(app: &App, service: Service) -> Result<Option<Lock>> {
    if let Some(fault) = app.config().fault(service) {
        return Err(Error::config(fault));
    }
    let pidfile = app.layout().pidfile(service);
    let Some(lock) = Lock::try_acquire(&pidfile, Lock::OUTLAST_PROBES)? else {
        return Ok(None);
    };
    let predecessor = holder::abandoned_by(&pidfile);
    lock.sign()?;
    // Under systemd, `ExecStopPost=` has recorded that death already. With no inbox yet, the file
    // is one that the Python release leaves even after a clean stop.
    if let Some(pid) = predecessor
        && app.layout().inbox_db().exists()
        && systemd::own_unit().is_none()
        && RunRecord::read(app, service).failure.is_none()
    {
        record::failed(app, service, &Error::failed(holder::why_abandoned(pid)));
    }
    Ok(Some(lock))
}

pub fn lock_is_taken(app: &App, service: Service) -> Error {
    let pidfile = app.layout().pidfile(service);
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
        app: &App,
        service: Service,
        socket: Option<TcpListener>,
        waker: &Waker,
        cause: &'static str,
    ) -> Result<Self> {
        let lock = take_lock(app, service)?.ok_or_else(|| lock_is_taken(app, service))?;
        let host = Host::new(app.clone(), service, socket, waker.clone());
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
        record::serving(&self.host.app, self.service);
        self.troubles.clear();
        if self.service != Service::Api {
            self.host.app.emit(
                Event::info("ingress.hosted")
                    .with("ingress", self.service)
                    .with("reason", self.cause),
            );
        }
    }

    /// Takes the lock again if its file was removed, since nobody could see it held.
    pub fn keep_lock(&mut self) -> Result<()> {
        if self.lock.is_lost() {
            let (app, service) = (&self.host.app, self.service);
            let lock = Lock::try_acquire(&app.layout().pidfile(service), Lock::OUTLAST_PROBES)?;
            self.lock = lock
                .ok_or_else(|| lock_is_taken(app, service).during("its lock file was replaced"))?;
            self.lock.sign()?;
        }
        Ok(())
    }

    /// Publishes what only this process can know, for `status` to read.
    pub fn report(&mut self, stuck_loops: &[String]) {
        let (app, service) = (&self.host.app, self.service);
        let stuck = stuck_loops.iter().map(|name| {
            Observation::new(
                "loop-stuck",
                service,
                format!("its {name} loop has stopped advancing"),
                "the-loop restart",
            )
        });
        let rejected = app.rejected_config().map(|error| {
            let detail = format!("it runs on the last good config: {error}");
            Observation::new("reload-failed", service, detail, "the-loop config check")
        });
        let config = app.config();
        let fault = config
            .fault(service)
            .or_else(|| config.missing_token())
            .map(|fault| Observation::new("config-fault", service, fault, "the-loop config check"));
        let troubles: Vec<_> = stuck.chain(rejected).chain(fault).collect();
        if troubles != self.troubles {
            record::troubled(app, service, &troubles);
            self.troubles = troubles;
        }
    }

    /// Records the failure before it releases the lock, so that it is never down without a reason.
    pub fn fail(self, error: &Error) {
        self.host.stop.request();
        record::failed(&self.host.app, self.service, error);
    }

    pub fn finish(self, reason: &str) {
        let (app, service) = (&self.host.app, self.service);
        record::stopped(app, service);
        let stopped = match service {
            Service::Api => return app.emit(Event::info("service.stopped").with("reason", reason)),
            Service::Webhook => Some(Event::info("server.stopped")),
            Service::Poller => Some(Event::info("poller.stopped")),
            Service::Slack => None,
        };
        stopped.into_iter().for_each(|event| app.emit(event));
        app.emit(
            Event::info("ingress.hosted_stopped").with("ingress", service).with("reason", reason),
        );
    }
}
