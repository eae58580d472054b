//! What is read from a webhook: that it is fresh, and which issue it is about.

use std::time::Duration;

use secrecy::SecretString;
use serde::Deserialize;
use serde_json::Value;

use crate::config::Config;
use crate::model::{Error, Repo, Result, System, Time};
use crate::ports::hooks::{Delivery, Hooks, Topic};

const FRESH: Duration = Duration::from_secs(60);

pub struct Hook;

impl Hooks for Hook {
    fn is_sender(&self, hook: &Delivery) -> bool {
        ["linear-signature", "linear-event"].iter().any(|name| hook.headers.contains_key(*name))
    }

    /// The time in the body is signed, and the one in a header is not.
    fn is_signed(&self, hook: &Delivery, secret: &SecretString) -> bool {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Dated {
            webhook_timestamp: i64,
        }
        hook.has_hmac("linear-signature", "", secret)
            && serde_json::from_slice(hook.body).is_ok_and(|it: Dated| {
                Time::now().distance(Time::from_millis(it.webhook_timestamp)) <= FRESH
            })
    }

    fn names<'a>(&self, hook: &Delivery<'a>) -> (&'a str, &'a str) {
        (hook.header("linear-event"), hook.header("linear-delivery"))
    }

    fn topics(&self, hook: &Delivery, config: &Config) -> Result<Vec<Topic>> {
        let payload: Value = serde_json::from_slice(hook.body)
            .map_err(|why| Error::invalid(format!("this is no hook of Linear's: {why}")))?;
        let issue = match payload["type"].as_str() {
            Some("Issue") => &payload["data"],
            Some("Comment") => &payload["data"]["issue"],
            _ => return Ok(Vec::new()),
        };
        // The team that an issue has left must hear of it too.
        let former = issue["previousIdentifiers"].as_array().and_then(|names| names.last());
        let names = [&issue["identifier"]].into_iter().chain(former).filter_map(Value::as_str);
        let topic = |name: &str| {
            let (key, number) = name.rsplit_once('-')?;
            let is_named = |team: &&Repo| team.name().eq_ignore_ascii_case(key);
            let team = config.repositories_on(System::Linear).find(is_named)?;
            Some(Topic { repo: team.clone(), item: Some(team.item(number.parse().ok()?)) })
        };
        Ok(names.filter_map(topic).collect())
    }
}
