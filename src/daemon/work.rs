//! What the daemons run.

use super::Host;
use crate::app::App;
use crate::model::{Error, Pulse, Result, Service, Stop};

type Chore = fn(&App, &Stop, &Pulse) -> Result<()>;

/// The loops that every daemon runs beside its own part.
pub const CHORES: [(&str, Chore); 0] = [];

pub fn serve(service: Service, _host: &Host) -> Result<()> {
    Err(Error::config(format!(
        "{service} is not part of this build"
    )))
}

/// One poll cycle and all that follows from it.
pub fn cycle(_app: &App) -> Result<()> {
    Err(Error::config("the poller is not part of this build"))
}
