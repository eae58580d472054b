//! Notices that Slack refused. They wait without limit and leave in order.

mod drain;
mod hold;
mod pending;
mod status;

pub(super) use drain::has_drainer;
pub use drain::{DRAINERS, drain};
pub(super) use hold::{hold, hold_behind_others};
pub use status::{ChannelDelivery, observation, status};
