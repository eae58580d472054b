//! What would keep any confined agent from starting.

use super::handle::TmuxAgent;
use crate::adapters::tmux::harness::Login;
use crate::config::Config;
use crate::model::{Observation, Result};
use crate::sys::sandbox;

pub(super) fn observations(config: &Config, agents: &[TmuxAgent]) -> Result<Vec<Observation>> {
    if !config.routing.sandbox.enabled {
        return Ok(Vec::new());
    }
    let mut found = Vec::from_iter(sandbox::probe_unless_known(config)?.map(|it| {
        let detail = format!("no agent can start: {}", it.cause);
        Observation::new("sandbox-broken", "routing.sandbox.enabled", detail, it.fix)
    }));
    let configured = config.harnesses_in_use().map(|it| (&it.name, &it.args));
    let mut starts: Vec<_> =
        configured.chain(agents.iter().map(|it| (&it.agent.harness, &it.agent.args))).collect();
    starts.sort();
    starts.dedup();
    for (harness, args) in starts {
        if let Some(login) = Login::of(config, harness).filter(|login| !login.may_be_inherited())
            && login.source(args)?.is_none()
        {
            found.push(Observation::new("login-missing", harness, login.lack(), login.command()));
        }
    }
    found.dedup();
    Ok(found)
}
