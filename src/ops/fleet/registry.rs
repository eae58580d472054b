//! Adds members to a manager's config file, and removes them.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use crate::config::Member;
use crate::core::engine::Engine;
use crate::model::{Caller, Error, Event, Result};
use crate::ops::setup::config_file::{self, Saved};

#[derive(Debug, Serialize, JsonSchema)]
pub struct Registration {
    #[serde(flatten)]
    pub saved: Saved,
    /// The member's name.
    pub instance: String,
}

/// Saving the config checks the name and the address.
pub fn register(engine: &Engine, caller: &Caller, member: Member) -> Result<Registration> {
    let Member { name, url, token_env } = member;
    let mut entry = json!({"name": name, "url": url.trim_end_matches('/')});
    if let Some(variable) = token_env {
        entry["tokenEnv"] = variable.into();
    }
    let registration = edit(engine, caller, &name, |members| {
        match members.iter().find(|known| known["name"] == name) {
            Some(known) if *known == entry => {}
            Some(_) => {
                return Err(Error::invalid(format!(
                    "{name} is registered otherwise; first run `the-loop instances unregister {name}`"
                )));
            }
            None => members.push(entry),
        }
        Ok(())
    })?;
    if registration.saved.written {
        engine.emit(Event::info("instance.registered").with("member", &name).with("url", &url));
    }
    Ok(registration)
}

pub fn unregister(engine: &Engine, caller: &Caller, name: &str) -> Result<Registration> {
    let registration = edit(engine, caller, name, |members| {
        let unknown = || {
            Error::not_found(format!(
                "{name:?} is not registered; `the-loop instances list` shows who is"
            ))
        };
        members.remove(members.iter().position(|known| known["name"] == name).ok_or_else(unknown)?);
        Ok(())
    })?;
    engine.emit(Event::info("instance.unregistered").with("member", name));
    Ok(registration)
}

fn edit(
    engine: &Engine,
    caller: &Caller,
    name: &str,
    change: impl FnOnce(&mut Vec<Value>) -> Result<()>,
) -> Result<Registration> {
    if !super::is_manager(&engine.config()) {
        return Err(Error::invalid("only a manager has members; set instance.role to manager"));
    }
    let saved = config_file::update(engine, caller, |document| {
        let mut members =
            document["instance"]["manager"]["instances"].as_array().cloned().unwrap_or_default();
        change(&mut members)?;
        Ok(json!({"instance": {"manager": {"instances": members}}}))
    })?;
    Ok(Registration { saved, instance: name.to_owned() })
}
