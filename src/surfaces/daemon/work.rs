//! What the daemons run.

use super::Host;
use crate::adapters::channels;
use crate::core::dispatch;
use crate::core::engine::Engine;
use crate::model::{Pulse, Result, Service, Stop};
use crate::surfaces::ingress;

type Chore = fn(&Engine, &Stop, &Pulse) -> Result<()>;

/// The loops that every daemon runs beside its own part.
pub const CHORES: [(&str, Chore); 2] =
    [("dispatch", dispatch::work), ("channels", channels::chores)];

/// Runs a part. Each program brings its own, so that it links no part that it never runs.
pub type Serve = fn(Service, &Host) -> Result<()>;

/// For the API, which may host the ingresses.
pub fn serve_any(service: Service, host: &Host) -> Result<()> {
    match service {
        Service::Api => crate::surfaces::api::serve(host),
        Service::Poller => ingress::poller::serve(host),
        Service::Webhook => ingress::webhook::serve(host),
        Service::Slack => ingress::slack::serve(host),
    }
}

/// One poll cycle and all that follows from it.
pub fn cycle(engine: &Engine) -> Result<()> {
    ingress::poller::once(engine, || {
        // GitHub's deliveries come first, so that they never wait for Slack.
        let delivered = dispatch::sweep(engine).and_then(|()| dispatch::finish(engine));
        let chores = channels::chores_once(engine);
        delivered.and(dispatch::finish(engine)).and(chores)
    })
}
