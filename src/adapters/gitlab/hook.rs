//! Webhooks: who sent one, and which project and item it is about.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, Mac};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::config::Config;
use crate::model::{Error, Repo, Result, System, Time};
use crate::ports::hooks::{Delivery, Hooks, Topic};

/// What a signing token begins with. Any other secret is sent as it is.
const SIGNING_TOKEN: &str = "whsec_";
/// How far a signed hook's time may be from ours.
const TOLERANCE: Duration = Duration::from_secs(300);

pub struct Hook;

impl Hooks for Hook {
    fn is_sender(&self, hook: &Delivery) -> bool {
        hook.headers.contains_key("x-gitlab-event")
    }

    fn is_signed(&self, hook: &Delivery, secret: &SecretString) -> bool {
        let secret = secret.expose_secret();
        if let Some(key) = secret.strip_prefix(SIGNING_TOKEN) {
            return has_signature(hook, key, Time::now());
        }
        // Digests are of one length, so the time tells nothing of the secret's.
        let [claimed, own] = [hook.header("x-gitlab-token"), secret].map(Sha256::digest);
        !secret.is_empty() && bool::from(claimed.ct_eq(&own))
    }

    fn names<'a>(&self, hook: &Delivery<'a>) -> (&'a str, &'a str) {
        (hook.header("x-gitlab-event"), hook.header("idempotency-key"))
    }

    fn topics(&self, hook: &Delivery, config: &Config) -> Result<Vec<Topic>> {
        let payload: Value = serde_json::from_slice(hook.body)
            .map_err(|why| Error::invalid(format!("this is no hook of GitLab's: {why}")))?;
        let path = payload["project"]["path_with_namespace"].as_str().unwrap_or_default();
        // A note's and a pipeline's hook has the item beside its own attributes.
        let number = |kind: &str| match payload["object_kind"] == kind {
            true => payload["object_attributes"]["iid"].as_u64(),
            false => payload[kind]["iid"].as_u64(),
        };
        let topic = |repo: &Repo| {
            let pull = || number("merge_request").map(|it| repo.pull(it));
            Topic {
                repo: repo.clone(),
                item: number("issue").map(|it| repo.item(it)).or_else(pull),
            }
        };
        let declared = config.repositories_on(System::GitLab);
        Ok(declared
            .filter(|repo| path.eq_ignore_ascii_case(&repo.full_name()))
            .map(topic)
            .collect())
    }
}

/// As the Standard Webhooks specification has it.
fn has_signature(hook: &Delivery, key: &str, now: Time) -> bool {
    let (id, timestamp) = (hook.header("webhook-id"), hook.header("webhook-timestamp"));
    let (Ok(key), Ok(sent)) = (STANDARD.decode(key), timestamp.parse().map(Time::from_seconds))
    else {
        return false;
    };
    let mac = Hmac::<Sha256>::new_from_slice(&key).expect("HMAC takes a key of any length");
    let mac = mac.chain_update(format!("{id}.{timestamp}.")).chain_update(hook.body);
    let claims = hook.header("webhook-signature").split(' ');
    let mut claims = claims.filter_map(|it| STANDARD.decode(it.strip_prefix("v1,")?).ok());
    !key.is_empty()
        && now.distance(sent) <= TOLERANCE
        && claims.any(|claim| mac.clone().verify_slice(&claim).is_ok())
}

#[cfg(test)]
mod tests {
    use hyper::HeaderMap;

    use super::*;

    #[test]
    fn the_published_vector_verifies_in_its_own_minutes_only() {
        let headers = [
            ("webhook-id", "msg_p5jXN8AQM9LWM0D4loKWxJek"),
            ("webhook-timestamp", "1614265330"),
            ("webhook-signature", "v1,AAAA v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="),
        ];
        let headers = headers.map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
        let headers = HeaderMap::from_iter(headers);
        let verifies = |body: &str, later: i64| {
            let hook = Delivery { headers: &headers, body: body.as_bytes() };
            let now = Time::from_seconds(1_614_265_330 + later);
            has_signature(&hook, "MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", now)
        };
        let body = r#"{"test": 2432232314}"#;
        assert_eq!([0, 301, -301].map(|later| verifies(body, later)), [true, false, false]);
        assert!(!verifies("{}", 0));
    }
}
