//! What the daemons run.

use super::Host;
use crate::app::App;
use crate::model::{Pulse, Result, Service, Stop};
use crate::{channels, dispatch, ingress};

type Chore = fn(&App, &Stop, &Pulse) -> Result<()>;

/// The loops that every daemon runs beside its own part.
pub const CHORES: [(&str, Chore); 2] =
    [("dispatch", dispatch::work), ("channels", channels::chores)];

/// Runs a part. Each program brings its own, so that it links no part that it never runs.
pub type Serve = fn(Service, &Host) -> Result<()>;

/// For the API, which may host the ingresses.
pub fn serve_any(service: Service, host: &Host) -> Result<()> {
    match service {
        Service::Api => crate::api::serve(host),
        Service::Poller => ingress::poller::serve(host),
        Service::Webhook => ingress::webhook::serve(host),
        Service::Slack => ingress::slack::serve(host),
    }
}

/// One poll cycle and all that follows from it.
pub fn cycle(app: &App) -> Result<()> {
    ingress::poller::once(app, || {
        // GitHub's deliveries come first, so that they never wait for Slack.
        let delivered = dispatch::sweep(app).and_then(|()| dispatch::finish(app));
        let chores = channels::chores_once(app);
        delivered.and(dispatch::finish(app)).and(chores)
    })
}
