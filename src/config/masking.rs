//! Takes the secrets that we know out of text that is to be posted.

use std::sync::LazyLock;

use regex_lite::Regex;
use secrecy::ExposeSecret;

use super::Config;
use crate::model::permission;

/// Shorter values, such as `1` or `debug`, would match everywhere.
const SHORTEST: usize = 8;

impl Config {
    /// Names each credential in place of its value.
    pub fn without_credentials(&self, text: &str) -> String {
        self.masked(text, self.credential_names().iter())
    }

    /// Also what the env file sets and what agents are passed, and whatever looks like a token.
    pub fn without_secrets(&self, text: &str) -> String {
        static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
            let shape = r"\b(gh[pousr]_|github_pat_|xox[a-z]-|xapp-|sk-ant-|sk-proj-)[\w-]{20,}";
            Regex::new(shape).expect("the pattern is valid")
        });
        let withheld = self.withheld_names();
        let passed = self.env.session_passthrough.iter();
        let passed = passed.filter(|name| !["PATH", "HOME"].contains(&name.as_str()));
        let masked = self.masked(text, withheld.iter().chain(passed));
        TOKEN.replace_all(&masked, "⟨a token⟩").into_owned()
    }

    /// Whether this process has the token of each service that it may post to.
    pub fn has_tokens_to_post(&self) -> bool {
        let slack = &self.channels.slack;
        (self.repositories.is_empty() || self.has_forge_tokens())
            && (!slack.enabled || self.secret(&slack.bot_token_env).is_some())
    }

    fn masked<'a>(&self, text: &str, names: impl Iterator<Item = &'a String>) -> String {
        let mut known = Vec::new();
        for name in names {
            for value in [self.secret(name), self.saved_secret(name)].into_iter().flatten() {
                let quoted = serde_json::Value::from(value.expose_secret()).to_string();
                // As it reads inside JSON, and line by line, since a key's lines may be indented.
                let spellings = value.expose_secret().lines().chain([&quoted[1..quoted.len() - 1]]);
                known.extend(spellings.map(|it| (permission::revealed(it.trim()), name)));
            }
        }
        known.retain(|(value, _)| value.len() >= SHORTEST);
        known.sort_by_key(|(value, _)| std::cmp::Reverse(value.len()));
        let mask = |text: String, (value, name): (String, &String)| {
            text.replace(&value, &format!("⟨value of {name}⟩"))
        };
        known.into_iter().fold(text.to_owned(), mask)
    }
}
