//! Several machines that share one queue.

use std::time::Duration;

use super::declare::section;

section! {
    pub struct Cluster {
        /// The NATS servers, each like `nats://host:4222` or `tls://host:4222`. Empty: no cluster.
        pub servers: Vec<String>,
        /// The same on every member. Several clusters can share the servers.
        pub name: String = "the-loop".into(),
        /// A worker that is silent for this long loses its items. It stops its agents after two
        /// thirds of it.
        #[schemars(range(min = 6, max = 3600))]
        pub lease_seconds: u64 = 60,
    }
}

impl Cluster {
    pub fn is_on(&self) -> bool {
        !self.servers.is_empty()
    }

    pub fn lease(&self) -> Duration {
        Duration::from_secs(self.lease_seconds)
    }
}
