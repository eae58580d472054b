// FACADE

use std::sync::Arc;

use crate::adapters::slack;
use crate::core::engine::Engine;
use crate::model::{Notice, Observation, Outgoing, Pulse, Result, Stop};
use crate::ops::alert_ledger;
use crate::ports::channel::{Attempt, Channel};
use crate::store::db::Parcel;
use crate::surfaces::ingress::slack::adapter;
pub use crate::surfaces::ingress::slack::{chores, chores_once};

impl Engine {
    pub fn channel(&self) -> Arc<dyn Channel> {
        Arc::new(adapter(self))
    }
}

pub fn announce(engine: &Engine, key: &str, notice: Notice) -> Result<()> {
    match engine.channel().wants(&notice.event_type) {
        true => engine.post_once(key, Outgoing::Notice(notice)),
        false => Ok(()),
    }
}

pub fn deliver(engine: &Engine, notice: &Notice, parcel: &Parcel, pulse: &Pulse) -> Result<()> {
    let attempt =
        Attempt { key: &parcel.key, at: parcel.accepted_at, may_be_posted: parcel.attempts > 0 };
    adapter(engine).watched(&Stop::default(), pulse).post(notice, attempt, engine)
}

pub fn observations(engine: &Engine) -> Result<Vec<Observation>> {
    let config = &engine.config();
    Ok([alert_ledger::observations(config, engine)?, slack::observations(config, engine)?].concat())
}

pub mod alerts {
    use super::*;
    use crate::ops::alerts;
    pub use crate::ops::alerts::{heartbeat, last_good_config};

    pub fn check(engine: &Engine) -> Result<()> {
        alerts::check(engine, &*engine.channel(), &Pulse::default())
    }

    pub fn remember_config(engine: &Engine) -> Result<()> {
        alerts::remember_config(&engine.config())
    }
}

pub mod backlog {
    use super::*;
    pub use crate::adapters::slack::backlog::ChannelDelivery;

    pub fn reading(engine: &Engine) -> Result<ChannelDelivery> {
        slack::backlog::status(&engine.config())
    }
}

pub mod split {
    use super::*;
    pub use crate::adapters::slack::split::SlackSplit;

    pub fn reading(engine: &Engine) -> Result<SlackSplit> {
        slack::split::status(engine.layout())
    }
}

pub mod doctor {
    use super::*;
    pub use crate::adapters::slack::doctor::{Finding, Grade as Mark, Heartbeats, Section};

    pub fn examine(engine: &Engine, heartbeats: Heartbeats) -> Result<Vec<Section>> {
        slack::doctor::examine(&adapter(engine), engine, heartbeats)
    }

    pub fn credentials(engine: &Engine) -> Vec<Finding> {
        slack::doctor::credentials(&adapter(engine))
    }
}
