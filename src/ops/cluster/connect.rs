//! Picks what holds a cluster's shared state.

use std::sync::Arc;

use crate::adapters::nats::Nats;
use crate::config::Config;
use crate::model::Result;
use crate::ports::cluster::Cluster;

/// It returns at once, whether or not a server answers, and keeps this config's settings.
pub fn connect(config: &Config) -> Result<Arc<dyn Cluster>> {
    Ok(Arc::new(Nats::new(config)?))
}
