//! The names of an instance's units.

use crate::model::Service;

pub(super) const PLAIN_PREFIX: &str = "the-loop";
pub(super) const BOOT_SUFFIX: &str = "-boot.service";

#[derive(Clone, Debug, PartialEq)]
pub struct UnitNames(pub(super) String);

impl UnitNames {
    pub fn of_instance(name: &str) -> Self {
        Self(if name.is_empty() { PLAIN_PREFIX.into() } else { format!("{PLAIN_PREFIX}-{name}") })
    }

    /// `the-loop`, or `the-loop-NAME` for a named instance.
    pub fn prefix(&self) -> &str {
        &self.0
    }

    pub fn target(&self) -> String {
        format!("{}.target", self.0)
    }

    pub fn boot(&self) -> String {
        format!("{}{BOOT_SUFFIX}", self.0)
    }

    pub fn tmux(&self) -> String {
        format!("{}-tmux.service", self.0)
    }

    pub fn service(&self, service: Service) -> String {
        format!("{}-{}.service", self.0, service.stem())
    }

    pub fn socket(&self, service: Service) -> Option<String> {
        matches!(service, Service::Api | Service::Webhook)
            .then(|| format!("{}-{}.socket", self.0, service.stem()))
    }

    /// The service's socket, if it has one, and the service.
    pub fn all_of(&self, service: Service) -> Vec<String> {
        self.socket(service).into_iter().chain([self.service(service)]).collect()
    }

    /// What starting a service starts. The API's own unit waits for its first request.
    pub fn to_start(&self, service: Service) -> Vec<String> {
        match service {
            Service::Api => self.socket(service).into_iter().collect(),
            _ => self.all_of(service),
        }
    }
}
