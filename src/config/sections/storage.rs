//! Where files go and where secrets come from.

use std::path::PathBuf;

use super::declare::section;
use crate::config::checker::Checker;

section! {
    pub struct State {
        /// The folder that holds all state.
        pub root: PathBuf = ".the-loop".into(),
    }
}

impl State {
    pub(super) fn resolve(&mut self, checker: &mut Checker) {
        if self.root.as_os_str().is_empty() {
            *self = Self::default();
        }
        checker.anchor("state.root", &mut self.root);
    }
}

section! {
    pub struct Env {
        /// A file of `NAME=value` lines that holds the secrets, relative to the config file.
        pub file: Option<PathBuf>,
        /// Variables that agents get. A credential is never passed, even if listed.
        pub session_passthrough: Vec<String>,
    }
}

impl Env {
    pub(super) fn resolve(&mut self, checker: &mut Checker) {
        checker.anchor_beside_config("env.file", self.file.as_mut());
        for (index, name) in self.session_passthrough.iter().enumerate() {
            checker.variable(&format!("env.sessionPassthrough[{index}]"), name);
        }
    }
}

section! {
    pub struct EventLogging {
        /// Write the event log.
        pub enabled: bool = true,
        /// The log's file, instead of `logs/events.jsonl` under the state root.
        pub path: Option<PathBuf>,
    }
}

impl EventLogging {
    pub(super) fn resolve(&mut self, checker: &mut Checker) {
        checker.anchor("eventLog.path", self.path.as_mut());
    }
}

section! {
    pub struct SelfDiagnosis {
        /// Let `the-loop diagnose` file its report as an issue.
        pub enabled: bool,
        /// The repository that gets the report.
        pub repo: Option<String>,
        /// The label of a filed report.
        pub label: String = "the-loop: self-diagnosed".into(),
    }
}

impl SelfDiagnosis {
    pub(super) fn resolve(&self, checker: &mut Checker) {
        if let Some(repo) = &self.repo {
            checker.repository("selfDiagnosis.repo", repo);
        }
    }
}
