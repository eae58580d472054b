//! Real git, against bare repositories in a scratch folder.

mod following;
mod interrupting;
mod making;
mod moving;
mod removing;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Released, prepare, release};
use crate::config::{Config, ConfigSource};
use crate::model::{ItemRef, PullHead, Result};
use crate::store::Store;
use crate::sys::process;

const STRATEGIES: [&str; 2] = ["strategy: worktree", "strategy: clone"];

struct Bench {
    config: Config,
    store: Store,
    dir: PathBuf,
    _scratch: tempfile::TempDir,
}

impl Bench {
    /// `keys` go under `routing.workspace`. `octo/app` exists, with one commit.
    fn new(keys: &str) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let dir = scratch.path().canonicalize().unwrap().join("a b");
        fs::create_dir(&dir).unwrap();
        let home = dir.display();
        let settings = format!(
            "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n\
             [protocol]\nallow = never\n[protocol \"file\"]\nallow = always\n\
             [url \"file://{home}/remotes/\"]\ninsteadOf = https://github.com/\n"
        );
        fs::write(dir.join(".gitconfig"), settings).unwrap();
        let git = format!(
            "#!/bin/sh\nexec env -i PATH=\"$PATH\" HOME='{home}' GIT_CONFIG_NOSYSTEM=1 \
             ${{GIT_INDEX_FILE:+\"GIT_INDEX_FILE=$GIT_INDEX_FILE\"}} git \"$@\"\n"
        );
        // Written by a child: a fork in another test could hold our own descriptor open on it.
        let written = process::run(
            process::command("tee").arg(dir.join("git")),
            git.as_bytes(),
            Duration::from_secs(60),
        );
        written.unwrap().success("tee").unwrap();
        fs::set_permissions(dir.join("git"), fs::Permissions::from_mode(0o755)).unwrap();
        let config = configure(&dir, keys);
        let bench = Self { store: Store::open(&config, "cli"), config, dir, _scratch: scratch };
        bench.add_remote("octo/app");
        bench
    }

    fn reconfigure(&mut self, keys: &str) {
        self.config = configure(&self.dir, keys);
    }

    fn add_remote(&self, name: &str) {
        let seed = format!("seeds/{name}");
        self.sh(&self.dir, &format!(
            "git init -q --bare remotes/{name}.git; git init -q {seed}; cd {seed}; git remote add origin https://github.com/{name}.git
             echo {name} > README; echo ignored > .gitignore; git add .; git commit -qm Begin; git push -q origin main"
        ));
    }

    /// Someone else's clone of `octo/app`.
    fn upstream(&self, script: &str) -> String {
        self.sh(&self.dir.join("seeds/octo/app"), script)
    }

    #[track_caller]
    fn sh(&self, dir: &Path, script: &str) -> String {
        let prelude = r#"git() { "$0" "$@"; }; commit() { echo "$1" > "$1"; git add "$1"; git commit -qm "$1"; }"#;
        let mut shell = process::command("sh");
        shell
            .args(["-ec", &format!("{prelude}\n{script}")])
            .arg(self.dir.join("git"))
            .env_remove("GIT_INDEX_FILE")
            .current_dir(dir);
        let output = process::run(&mut shell, b"", Duration::from_secs(120)).unwrap();
        output.success(script).unwrap().trim().to_string()
    }

    fn try_prepare(&self, item: &str, is_cancelled: &dyn Fn() -> bool) -> Result<PathBuf> {
        prepare(&self.config, &self.store, &item.parse().unwrap(), None, is_cancelled)
    }

    #[track_caller]
    fn prepare(&self, item: &str) -> PathBuf {
        self.try_prepare(item, &|| false).unwrap()
    }

    #[track_caller]
    fn prepare_pull(&self, item: &str, branch: &str, from: &str) -> PathBuf {
        let item: ItemRef = item.parse().unwrap();
        let head = PullHead {
            pull_request: item.clone(),
            branch: branch.into(),
            sha: String::new(),
            repo: from.parse().ok(),
        };
        prepare(&self.config, &self.store, &item, Some(&head), &|| false).unwrap()
    }

    #[track_caller]
    fn release(&self, item: &str, cwd: &Path) -> Released {
        release(&self.config, &self.store, &item.parse().unwrap(), Some(cwd)).unwrap()
    }

    #[track_caller]
    fn release_wherever(&self, item: &str) -> Released {
        release(&self.config, &self.store, &item.parse().unwrap(), None).unwrap()
    }

    fn events(&self) -> String {
        fs::read_to_string(self.store.layout().event_log()).unwrap()
    }

    /// Why the checkout was kept.
    #[track_caller]
    fn kept(&self, item: &str, cwd: &Path) -> String {
        match self.release(item, cwd) {
            Released::Kept { path, why } if path == cwd => why,
            other => panic!("not kept: {other:?}"),
        }
    }
}

fn configure(dir: &Path, keys: &str) -> Config {
    let text = format!(
        "env: {{file: .env, sessionPassthrough: PASSED}}\nrouting: {{workspace: {{root: work, gitBinary: ./git, {keys}}}}}"
    );
    let source = ConfigSource::named(&dir.join("config.yaml")).unwrap();
    Config::from_bytes(&source, Some(text.as_bytes())).unwrap()
}
