//! What a confined agent may reach beyond its checkout.

use std::path::PathBuf;

use super::Workspace;
use super::declare::section;
use crate::config::checker::Checker;

section! {
    pub struct Sandbox {
        /// Confine every agent, and all that runs in its checkout. If that can't be done, none starts.
        pub enabled: bool,
        /// Further files and folders that agents may read.
        pub read: Vec<PathBuf>,
        /// Further files and folders that agents may change. All agents share them.
        pub write: Vec<PathBuf>,
        /// Further hosts that agents may reach: `example.com`, `*.example.com` or `localhost:5432`.
        pub allow_hosts: Vec<String>,
        /// Let agents push changes to CI workflow files, which run with the repository's secrets.
        pub allow_workflow_changes: bool,
    }
}

impl Sandbox {
    pub(super) fn resolve(&mut self, workspace: &Workspace, checker: &mut Checker) {
        for (key, paths) in [("read", &mut self.read), ("write", &mut self.write)] {
            for (index, path) in paths.iter_mut().enumerate() {
                checker.anchor(&format!("routing.sandbox.{key}[{index}]"), path);
            }
        }
        if self.enabled && workspace.root.is_none() {
            checker.error(
                "routing.sandbox.enabled",
                "a confined agent needs a checkout of its own",
                "set routing.workspace.root, such as ~/the-loop-work",
            );
        }
    }
}
