//! The adapter's handle, and the names that it resolves once.

use std::sync::Arc;
use std::time::Duration;

use super::client::Client;
use super::failure::Failure;
use super::methods::{Identity, is_conversation_id};
use crate::config::{self, Config};
use crate::model::{Error, Pulse, Result, Stop};
use crate::store::Store;

const IDENTITIES: &str = "slack.identities";
const CHANNEL_IDS: &str = "slack.channel-ids";
/// How long the search for a channel by name waits out a rate limit.
const SEARCH_PATIENCE: Duration = Duration::from_secs(6);

/// Whether the member is this app's own bot, as far as that is known without asking Slack.
pub(super) fn is_own_bot(store: &Store, member: &str) -> Result<bool> {
    let known = store.db().scan::<Identity>(IDENTITIES)?;
    Ok(known.iter().any(|(_, identity)| identity.user_id == member))
}

/// Cheap to make. It holds the config as it was then, so make one for each piece of work.
pub struct Slack {
    pub config: Arc<Config>,
    pub client: Client,
    pub stop: Stop,
    pub pulse: Pulse,
    store: Arc<Store>,
}

impl Slack {
    pub fn new(config: Arc<Config>, store: Arc<Store>) -> Self {
        let (stop, pulse) = (Stop::default(), Pulse::default());
        Self { client: Client::new(config.clone(), &stop, &pulse), config, stop, pulse, store }
    }

    /// For a daemon's loop: `stop` ends its waits, and `pulse` is told of each.
    pub fn watched(self, stop: &Stop, pulse: &Pulse) -> Self {
        let client = Client::new(self.config.clone(), stop, pulse);
        Self { client, stop: stop.clone(), pulse: pulse.clone(), ..self }
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn settings(&self) -> &config::Slack {
        &self.config.channels.slack
    }

    /// Asks Slack once for each token.
    pub fn identity(&self) -> Result<Identity, Failure> {
        let key = self.client.fingerprint(&self.settings().bot_token_env);
        if let Some(known) = self.store.db().get(IDENTITIES, &key)? {
            return Ok(known);
        }
        let identity = self.client.identity()?;
        self.store.db().put(IDENTITIES, &key, &identity)?;
        Ok(identity)
    }

    /// The id of a channel given by id or name. A name is looked up once for each token, so
    /// renaming the channel breaks nothing.
    pub fn channel_id(&self, channel: &str) -> Result<String, Failure> {
        let channel = channel.trim().trim_start_matches('#');
        if channel.is_empty() {
            return Err(Error::config("slack: channels.slack.channel is not set").into());
        }
        if is_conversation_id(channel) {
            return Ok(channel.to_owned());
        }
        let token = self.client.fingerprint(&self.settings().bot_token_env);
        let key = format!("{token}:{channel}");
        if let Some(known) = self.store.db().get(CHANNEL_IDS, &key)? {
            return Ok(known);
        }
        let id = self.client.patient(SEARCH_PATIENCE).find_channel(channel)?;
        self.store.db().put(CHANNEL_IDS, &key, &id)?;
        Ok(id)
    }

    pub fn central_channel(&self) -> Result<String, Failure> {
        self.channel_id(&self.settings().channel)
    }
}
