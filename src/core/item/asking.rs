//! Whom to ask about an item.

use super::value::Item;
use crate::config::{AuthorizedUser, Config};

/// A large team is not all called for one ticket.
const MOST_ASKED: usize = 5;

impl Item {
    /// The logins of those to ask: who started it, if they may still answer, or else the authorized.
    pub fn people_to_ask(&self, config: &Config) -> Vec<String> {
        let login = |user: &AuthorizedUser| Some(user.account(self.id().system())?.id);
        match self.starter.as_ref().and_then(|starter| login(config.user(starter)?)) {
            Some(starter) => vec![starter],
            None => {
                config.routing.authorized_users.iter().filter_map(login).take(MOST_ASKED).collect()
            }
        }
    }

    /// Such as `@alice @bob`. Empty if nobody who is authorized has an account on its tracker.
    pub fn mentions(&self, config: &Config) -> String {
        Vec::from_iter(self.people_to_ask(config).iter().map(|login| format!("@{login}"))).join(" ")
    }

    /// `body`, ending in a line that mentions them.
    pub fn addressed(&self, config: &Config, body: &str) -> String {
        addressed(&self.mentions(config), body)
    }
}

pub fn addressed(mentions: &str, body: &str) -> String {
    match mentions {
        "" => body.to_owned(),
        mentions => format!("{}\n\ncc {mentions}", body.trim_end()),
    }
}
