//! Reads what the rows and findings need. No read can fail the whole: each failure is a fact of its own.

use std::path::PathBuf;
use std::sync::Arc;

use rustix::fs::Access;

use super::holder::{self, Holder};
use super::record::RunRecord;
use crate::config::{self, Config, Layout};
use crate::core::engine::Engine;
use crate::model::{Service, Time};
use crate::store::Store;
use crate::store::file::nearest_existing;
use crate::store::heartbeat::{self, Heartbeat};
use crate::sys::api_client::Probe;
use crate::sys::systemd::{self, UnitNames, UnitState, Units};

pub struct Facts {
    pub now: Time,
    pub config: Arc<Config>,
    /// In the order of `Service::ALL`.
    pub services: [ServiceFacts; Service::ALL.len()],
    pub heartbeat: Option<Heartbeat>,
    /// What answered on the API's port, if anyone asked.
    pub probe: Option<Probe>,
    /// The units that run this config.
    pub units: Option<UnitNames>,
    /// Why their state is unknown.
    pub units_error: Option<String>,
    /// The config of the units that have this instance's names, if it is another.
    pub other_config: Option<PathBuf>,
    pub rival_roots: Vec<PathBuf>,
    pub unwritable: Option<(PathBuf, String)>,
    pub free_bytes: Option<u64>,
}

#[derive(Default)]
pub struct ServiceFacts {
    pub holder: Option<Holder>,
    /// Why the lock could not be probed.
    pub lock_error: Option<String>,
    pub abandoned_by: Option<u32>,
    pub record: RunRecord,
    pub fault: Option<String>,
    /// Whether the holder runs in the service's unit.
    pub in_unit: bool,
    pub unit: Option<UnitState>,
    pub socket: Option<UnitState>,
}

impl Facts {
    /// `probe` must be done already: under systemd it is what makes the API take its lock.
    pub fn gather(engine: &Engine, probe: Option<Probe>) -> Self {
        let config = engine.config();
        let layout = engine.layout();
        let installed = Units::installed(&config);
        let units = installed.as_ref().ok().and_then(|units| Some((**units.as_ref()?).clone()));
        let other_config = Units::of_other_config(&config).ok().flatten();
        let mut facts = Self {
            now: Time::now(),
            services: Service::ALL
                .map(|service| ServiceFacts::gather(&config, engine, service, units.as_ref())),
            heartbeat: heartbeat::read(engine.layout()),
            probe,
            other_config: other_config
                .filter(|_| units.is_none())
                .map(|units| units.setting.config),
            units,
            units_error: installed.err().map(|error| error.message),
            rival_roots: rival_roots(layout),
            unwritable: unwritable(layout),
            free_bytes: fs2::available_space(nearest_existing(layout.root())).ok(),
            config,
        };
        facts.ask_manager();
        facts
    }

    pub fn of(&self, service: Service) -> &ServiceFacts {
        &self.services[service as usize]
    }

    /// `systemctl` takes longer than all the rest, so it is asked only about what isn't in its unit.
    fn ask_manager(&mut self) {
        let Some(names) = &self.units else { return };
        let outside =
            |service: &Service| self.config.runs_as_daemon(*service) && !self.of(*service).in_unit;
        let outside: Vec<_> = Service::ALL.into_iter().filter(outside).collect();
        let asked: Vec<_> = outside.iter().flat_map(|service| names.all_of(*service)).collect();
        if asked.is_empty() {
            return;
        }
        match systemd::show(&asked) {
            Ok(mut states) => {
                for service in outside {
                    let facts = &mut self.services[service as usize];
                    facts.unit = states.remove(&names.service(service));
                    facts.socket = names.socket(service).and_then(|socket| states.remove(&socket));
                }
            }
            Err(error) => self.units_error = Some(error.message),
        }
    }
}

impl ServiceFacts {
    fn gather(config: &Config, store: &Store, service: Service, units: Option<&UnitNames>) -> Self {
        let pidfile = store.layout().pidfile(service);
        let (holder, lock_error) = match Holder::of(&pidfile) {
            Ok(holder) => (holder, None),
            Err(error) => (None, Some(error.message)),
        };
        let unit = units.map(|units| units.service(service));
        let unit = unit.filter(|unit| {
            holder.as_ref().is_some_and(|holder| systemd::runs_in(holder.pid, unit))
        });
        Self {
            abandoned_by: holder.is_none().then(|| holder::abandoned_by(&pidfile)).flatten(),
            holder,
            lock_error,
            record: RunRecord::read(store, service),
            fault: config.fault(service),
            in_unit: unit.is_some(),
            unit: unit.map(UnitState::running),
            socket: None,
        }
    }
}

fn rival_roots(layout: &Layout) -> Vec<PathBuf> {
    let mut seen = Vec::from_iter(layout.root().canonicalize());
    let mut rivals = config::default_roots();
    rivals.retain(|root| {
        let real = root.canonicalize().ok().filter(|real| !seen.contains(real));
        seen.extend(real.clone());
        real.is_some() && Layout::new(root).poll_status().exists()
    });
    rivals
}

fn unwritable(layout: &Layout) -> Option<(PathBuf, String)> {
    let written = [
        layout.root().to_owned(),
        layout.local_dir(),
        layout.portable_dir(),
        layout.inbox_db(),
        layout.event_log(),
    ];
    written.iter().map(|path| nearest_existing(path)).find_map(|path| {
        let refusal = rustix::fs::access(path, Access::WRITE_OK).err()?;
        Some((path.to_owned(), refusal.to_string()))
    })
}
