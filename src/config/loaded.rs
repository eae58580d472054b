//! A config that has passed every check.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use secrecy::SecretString;

use super::env_file::EnvFile;
use super::hosts::KnownHosts;
use super::{AuthorizedUser, ConfigSource, Harness, Layout, PUBLIC_API, Problem, Settings};
use crate::model::{ItemRef, Person, Repo, Subject, System};

/// Identifies the contents of the config and the env file.
pub(super) type Fingerprint = [u8; 32];

/// Dereferences to [`Settings`], so the file's `routing.enabled` is `config.routing.enabled`.
#[derive(Clone, Debug)]
pub struct Config {
    pub path: PathBuf,
    /// False when no file was named or found, and these are the defaults.
    pub exists: bool,
    pub layout: Layout,
    pub warnings: Vec<Problem>,
    pub(super) settings: Settings,
    pub(super) source: ConfigSource,
    pub(super) hosts: KnownHosts,
    pub(super) env_file: EnvFile,
    pub(super) credential_names: BTreeSet<String>,
    pub(super) systemd_credentials: BTreeMap<String, SecretString>,
    pub(super) fingerprint: Fingerprint,
}

impl std::ops::Deref for Config {
    type Target = Settings;

    fn deref(&self) -> &Settings {
        &self.settings
    }
}

impl Config {
    pub fn source(&self) -> &ConfigSource {
        &self.source
    }

    pub fn authorizes(&self, person: &Person) -> bool {
        self.user(person).is_some()
    }

    pub fn authorizes_author(&self, subject: &Subject) -> bool {
        subject.author.as_ref().is_some_and(|author| self.authorizes(author))
    }

    /// Their login or, where a system's ids mean nothing to people, what the config calls them.
    pub fn name_of<'a>(&'a self, person: &'a Person) -> &'a str {
        let user = self.user(person).filter(|_| !System::FORGES.contains(&person.system));
        user.and_then(AuthorizedUser::known_as).unwrap_or(&person.id)
    }

    /// The authorized account of a stored id that does not say whether it is from there or the chat.
    pub fn account_with_id(&self, tracker: System, id: &str) -> Option<Person> {
        [tracker, System::Slack].map(|it| it.person(id)).into_iter().find(|it| self.authorizes(it))
    }

    /// Each control word that is obeyed, with what to type for it.
    pub fn keywords(&self) -> Vec<(String, String)> {
        let control = &self.routing.control;
        let answers = [true, false].into_iter().filter_map(|allows| self.answer(allows));
        control.phrases().filter(|_| control.enabled).chain(answers).collect()
    }

    fn answer(&self, allows: bool) -> Option<(String, String)> {
        let is_asked = self.routing.interaction.mode != super::InteractionMode::Cli;
        self.routing.control.answer(allows).filter(|_| is_asked && self.routing.control.enabled)
    }

    /// What to type to allow a permission request, or to deny one.
    pub fn answer_phrase(&self, allows: bool) -> Option<String> {
        self.answer(allows).map(|(_, phrase)| phrase)
    }

    /// Whether this control word allows a permission request or denies one; `None` for any other.
    pub fn allows_by(&self, word: &str) -> Option<bool> {
        let is_it = |allows: &bool| self.answer(*allows).is_some_and(|(own, _)| own == word);
        [true, false].into_iter().find(is_it)
    }

    /// What to type for a control word.
    pub fn phrase(&self, word: &str) -> String {
        let known = self.keywords().into_iter().find(|(known, _)| known == word);
        known.map_or_else(|| format!("the-loop {word}"), |(_, phrase)| phrase)
    }

    /// Text that is to be posted, which must not give away the operator's login.
    pub fn without_home(&self, text: &str) -> String {
        match std::env::home_dir().filter(|home| home.parent().is_some()) {
            Some(home) => text.replace(&format!("{}/", home.display()), "~/"),
            None => text.to_owned(),
        }
    }

    /// The entry of `routing.authorizedUsers` that has this account.
    pub fn user(&self, person: &Person) -> Option<&AuthorizedUser> {
        let mut users = self.routing.authorized_users.iter();
        users.find(|user| user.account(person.system).as_ref() == Some(person))
    }

    /// Whether the config admits this one. An empty `repositories` admits any but a project.
    pub fn declares(&self, repo: &Repo) -> bool {
        (self.repositories.is_empty() && !repo.is_project()) || self.spelling_of(repo).is_some()
    }

    /// The entry of `repositories` for this one, in the letter case that it has there.
    pub fn spelling_of(&self, repo: &Repo) -> Option<&Repo> {
        self.repositories_and_projects().find(|declared| *declared == repo)
    }

    /// The item with its repository spelled as the config does.
    pub fn respelled(&self, item: &ItemRef) -> ItemRef {
        item.within(self.spelling_of(&item.repo).unwrap_or(&item.repo))
    }

    /// The repository's own, or else the one for all.
    pub fn test_command(&self, repo: Option<&Repo>) -> Option<&String> {
        let graph = &self.routing.graph;
        let own = repo.and_then(|repo| self.settings_of(repo)?.test_command.as_ref());
        own.or_else(|| graph.listed_test(self.code_of(repo?), &self.hosts))
            .or(graph.test_command.as_ref())
    }

    pub fn hosts(&self) -> &KnownHosts {
        &self.hosts
    }

    /// The host of a GitHub repository that is written without one.
    pub fn github_host(&self) -> &str {
        &self.hosts.github
    }

    /// The logins that may steer an agent on this system.
    pub fn logins_on(&self, system: System) -> Vec<String> {
        let accounts = self.routing.authorized_users.iter().filter_map(|it| it.account(system));
        accounts.map(|person| person.id).collect()
    }

    /// Those people, each by [`Self::name_of`].
    pub fn names_on(&self, system: System) -> Vec<String> {
        let accounts = self.routing.authorized_users.iter().filter_map(|it| it.account(system));
        accounts.map(|person| self.name_of(&person).to_owned()).collect()
    }

    /// The REST address of a GitHub host, without a trailing slash.
    pub fn api_base(&self, host: &str) -> String {
        // An Enterprise config may still carry the public address, as the old template wrote it.
        let configured =
            self.integrations.github.api.base_url.as_ref().filter(|base| *base != PUBLIC_API);
        match configured {
            Some(base) if host.eq_ignore_ascii_case(self.github_host()) => base.clone(),
            _ if host.eq_ignore_ascii_case(Repo::GITHUB_COM) => PUBLIC_API.into(),
            _ if host.ends_with(".ghe.com") => format!("https://api.{host}"),
            _ => format!("https://{host}/api/v3"),
        }
    }

    /// A declared or built-in harness, with its arguments filled in.
    pub fn harness(&self, name: &str) -> Option<&Harness> {
        self.harnesses.iter().find(|harness| harness.name.eq_ignore_ascii_case(name))
    }

    pub fn default_harness(&self) -> &Harness {
        let default = self.harnesses.iter().find(|harness| harness.default);
        default.expect("loading leaves exactly one default harness")
    }
}
