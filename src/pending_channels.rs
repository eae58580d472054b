//! Stand-ins until the channels are on main.

use crate::app::App;
use crate::model::{Notice, Pulse, Result};
use crate::store::db::Parcel;

pub fn announce(_: &App, _: &str, _: Notice) -> Result<()> {
    Ok(())
}
pub fn deliver(_: &App, _: &Notice, _: &Parcel, _: &Pulse) -> Result<()> {
    Ok(())
}
