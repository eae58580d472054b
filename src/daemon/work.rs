//! What the daemons run.

use super::Host;
use crate::app::App;
use crate::model::{Error, Pulse, Result, Service, Stop};
use crate::{dispatch, ingress};

type Chore = fn(&App, &Stop, &Pulse) -> Result<()>;

/// The loops that every daemon runs beside its own part.
pub const CHORES: [(&str, Chore); 1] = [("dispatch", dispatch::work)];

pub fn serve(service: Service, host: &Host) -> Result<()> {
    match service {
        Service::Api => crate::api::serve(host),
        Service::Poller => ingress::poller::serve(host),
        Service::Webhook => ingress::webhook::serve(host),
        _ => Err(Error::config(format!(
            "{service} is not part of this build"
        ))),
    }
}

/// One poll cycle and all that follows from it.
pub fn cycle(app: &App) -> Result<()> {
    ingress::poller::once(app, || {
        dispatch::sweep(app)?;
        dispatch::finish(app)
    })
}
