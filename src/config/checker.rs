//! Collects what is wrong with a config, and holds the checks that several sections share.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::env_file;
use super::hosts::KnownHosts;
use super::problem::{Problem, Rejected, Severity};
use super::source::{ConfigSource, absolute};
use super::yaml::{self, Node};
use crate::model::{ItemRef, Repo, System};

/// Each problem costs a parse to find its line, and nobody reads more than these.
const MOST_OF_A_KIND: usize = 40;

pub struct Checker<'a> {
    source: &'a ConfigSource,
    text: &'a str,
    document: &'a Node,
    schema: &'a Value,
    errors: Vec<Problem>,
    warnings: Vec<Problem>,
    pub(super) hosts: KnownHosts,
}

impl<'a> Checker<'a> {
    pub(super) fn new(
        source: &'a ConfigSource,
        text: &'a str,
        document: &'a Node,
        schema: &'a Value,
    ) -> Self {
        Self {
            source,
            text,
            document,
            schema,
            errors: Vec::new(),
            warnings: Vec::new(),
            hosts: KnownHosts::default(),
        }
    }

    /// The warnings, unless there is an error.
    pub(super) fn finish(mut self) -> Result<Vec<Problem>, Rejected> {
        let usable = self.errors.is_empty();
        self.errors.append(&mut self.warnings);
        self.errors.sort_by_key(|problem| problem.line);
        if usable { Ok(self.errors) } else { Err(Rejected(self.errors)) }
    }

    pub(super) fn schema(&self) -> &'a Value {
        self.schema
    }

    pub(super) fn has_enough_warnings(&self) -> bool {
        self.warnings.len() >= MOST_OF_A_KIND
    }

    fn report(&mut self, severity: Severity, key: &str, message: String, fix: String) {
        let found = if severity == Severity::Error { &mut self.errors } else { &mut self.warnings };
        // A value that could not be read fails later checks too; the first reason is the real one.
        let covers =
            |earlier: &Problem| earlier.key == key || key.starts_with(&format!("{}.", earlier.key));
        if found.len() < MOST_OF_A_KIND && !found.iter().any(covers) {
            let problem = Problem::new(severity, &self.source.path, message, fix).at_key(key);
            found.push(problem.at_line(yaml::line_of(self.text, key)));
        }
    }

    pub fn error(&mut self, key: &str, message: impl Into<String>, fix: impl Into<String>) {
        self.report(Severity::Error, key, message.into(), fix.into());
    }

    pub fn warn(&mut self, key: &str, message: impl Into<String>, fix: impl Into<String>) {
        self.report(Severity::Warning, key, message.into(), fix.into());
    }

    pub(super) fn unknown(&mut self, key: &str, fix: String) {
        self.report(Severity::Unknown, key, "unknown key, ignored".into(), fix);
    }

    pub(super) fn renamed(&mut self, key: &str, message: String, fix: String) {
        self.report(Severity::Renamed, key, message, fix);
    }

    /// Names a setting of the Python release that has no effect, and says what happens instead.
    pub fn unimplemented(&mut self, key: &str, instead: &str) {
        let message =
            format!("a setting of the Python release that is not implemented ({instead})");
        self.report(Severity::Unimplemented, key, message, "remove it".into());
    }

    /// Whether the file sets this dotted key.
    pub fn is_written(&self, key: &str) -> bool {
        let found = key.split('.').try_fold(self.document, |node, step| match node {
            Node::Map(entries) => {
                entries.iter().find(|(name, _)| name == step).map(|(_, node)| node)
            }
            _ => None,
        });
        found.is_some_and(|node| *node != Node::Null)
    }

    /// Makes a path absolute against the base directory.
    pub fn anchor<'p>(&mut self, key: &str, path: impl Into<Option<&'p mut PathBuf>>) {
        self.anchor_on(self.source.base_dir(), key, path.into());
    }

    /// Makes a path absolute against the config file's own directory.
    pub fn anchor_beside_config<'p>(
        &mut self,
        key: &str,
        path: impl Into<Option<&'p mut PathBuf>>,
    ) {
        self.anchor_on(self.source.dir(), key, path.into());
    }

    fn anchor_on(&mut self, base: &Path, key: &str, path: Option<&mut PathBuf>) {
        let Some(path) = path else { return };
        let written = path.to_string_lossy().to_ascii_lowercase();
        if ["true", "false", "yes", "no", "on", "off"].contains(&written.as_str()) {
            let fix = format!("remove the key to get its default, or write ./{written}");
            return self.error(key, "this is a path, not a switch", fix);
        }
        if written.starts_with('$') {
            return self.error(
                key,
                "variables are not expanded in a path",
                "write `~` for the home folder",
            );
        }
        match absolute(base, path) {
            Ok(anchored) => *path = anchored,
            Err(why) => self.error(key, why, "write the path out in full"),
        }
    }

    /// Checks the name of an environment variable. Never repeats it: it may be the secret itself.
    pub fn variable(&mut self, key: &str, name: &str) {
        let starts = ["ghp_", "gho_", "ghs_", "ghu_", "github_pat_"];
        let is_giteas = name.len() == 40 && name.chars().all(|c| c.is_ascii_hexdigit());
        let is_linears = name.strip_prefix("lin_api_").is_some_and(|rest| rest.len() >= 40);
        let is_token =
            is_giteas || is_linears || starts.iter().any(|start| name.starts_with(start));
        if is_token || !env_file::is_name(name) {
            self.error(
                key,
                "this is not the name of an environment variable",
                "give a name such as MY_TOKEN, without `$`, and put its value in the env file",
            );
        }
    }

    /// Checks a name that becomes part of file, unit and tmux names.
    pub fn name(&mut self, key: &str, name: &str) {
        let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
        if !(1..=40).contains(&name.len()) || name.starts_with('-') || !name.chars().all(allowed) {
            self.error(
                key,
                format!("`{name}` is not a valid name"),
                "use up to 40 lower-case letters, digits and hyphens",
            );
        }
    }

    /// Checks that the entries of the list at `key` have different names.
    pub fn unique<'n>(&mut self, key: &str, names: impl Iterator<Item = &'n String>) {
        let mut seen = HashSet::new();
        for (index, name) in names.enumerate() {
            if !seen.insert(name) {
                self.error(
                    &format!("{key}[{index}].name"),
                    format!("`{name}` is declared twice"),
                    "keep one",
                );
            }
        }
    }

    /// Checks a web address. Never repeats it: it may hold a secret.
    pub fn url(&mut self, key: &str, text: &str) -> Option<url::Url> {
        let url = url::Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        if url.is_none() {
            self.error(key, "this is not a web address", "write it like https://host/path");
        }
        url
    }

    /// Checks an address to listen on, and takes the brackets off an IPv6 one.
    pub fn listen_host(&mut self, key: &str, host: &mut String) {
        *host = host.trim_matches(['[', ']']).to_ascii_lowercase();
        if host.parse::<std::net::IpAddr>().is_err() && url::Host::parse(host).is_err() {
            self.error(
                key,
                format!("`{host}` is not an address"),
                "write it like 127.0.0.1, and the port in `port`",
            );
        }
    }

    pub fn set_default_host(&mut self, key: &str, host: &str) {
        let host = host.trim_start_matches("https://").trim_end_matches('/').to_ascii_lowercase();
        match Repo::parse(&format!("{host}/owner/repo"), Repo::GITHUB_COM) {
            Ok(_) => self.hosts.github = host,
            Err(_) => self.error(
                key,
                format!("`{host}` is not a host name"),
                "write it like github.example.com",
            ),
        }
    }

    pub fn repository(&mut self, key: &str, text: &str) -> Option<Repo> {
        let repo = Repo::parse(text, &self.hosts).ok().filter(|repo| !repo.is_project());
        if repo.is_none() {
            // A clone URL may hold a token before its `@`.
            let text = text.rsplit('@').next().unwrap_or_default();
            self.error(
                key,
                format!("`{text}` is not a repository"),
                "write each as owner/repo or host/owner/repo",
            );
        }
        if let Some(repo) = repo.as_ref().filter(|repo| repo.system() != System::GitHub)
            && self.hosts.of(repo.system()) != Some(repo.host())
        {
            let (name, title, host) = (repo.system().name(), repo.system().title(), repo.host());
            let fix = format!("set integrations.{name}.host to {host}; a config has one");
            self.error(key, format!("{repo} is not on the config's {title} server"), fix);
        }
        repo
    }

    pub fn work_item(&mut self, key: &str, text: &str) -> Option<ItemRef> {
        let item = ItemRef::parse(text, &self.hosts).ok();
        if item.is_none() {
            self.error(
                key,
                format!("`{text}` is not a work item"),
                "write it like github:owner/repo#7",
            );
        }
        item
    }
}
