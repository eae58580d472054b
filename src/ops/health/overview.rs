//! The two halves of the report, for those who need only one.

use super::facts::Facts;
use super::rows::{self, ServiceRow};
use super::{findings, readings};
use crate::core::engine::Engine;
use crate::model::{Observation, Service};

/// A row for each listed service, in the order of `Service::ALL`. It calls no API, and so starts none.
pub fn services(engine: &Engine) -> Vec<ServiceRow> {
    rows::all(&Facts::gather(engine, None))
}

/// One service's row, whether or not it is listed.
pub fn service(engine: &Engine, service: Service) -> ServiceRow {
    rows::row(&Facts::gather(engine, None), service)
}

/// All that is wrong besides a service being down.
pub fn observations(engine: &Engine) -> Vec<Observation> {
    let mut found = findings::all(&Facts::gather(engine, None));
    found.extend(readings::observations(engine));
    found
}
